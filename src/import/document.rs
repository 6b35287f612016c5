//! Reads a file that a person wrote, and parses YAML or JSON into a tree of [`Node`]s.
//!
//! YAML has traps for people who do not know it well. Where it would quietly read something other
//! than what was meant, such as `Fix #12` as `Fix`, the file is refused.

use std::collections::HashMap;
use std::io::Read;

use saphyr_parser::{Event, ScalarStyle};

use crate::import::node::{Node, NodeValue};
use crate::model::{Invalid, decode};
use crate::store::yaml;
use crate::sys::files;

const MAX_FILE_BYTES: usize = 16 << 20;
/// Far more than the largest plan has. It bounds memory, since a value can be two bytes of file.
const MAX_VALUES: usize = 2_000_000;

/// All the text of a file or of stdin.
pub fn read_text(source: impl Read) -> Result<String, Invalid> {
    match files::read_bounded(source, MAX_FILE_BYTES) {
        Ok(Some(bytes)) => decode(&bytes),
        Ok(None) => {
            let megabytes = MAX_FILE_BYTES >> 20;
            Err(Invalid(format!(
                "it is larger than {megabytes} MB; split it"
            )))
        }
        Err(error) => Err(Invalid(error.to_string())),
    }
}

/// The inside of a text that is one fenced code block, as a paste from a chat often is. Any other
/// text is returned as it is. Lines keep their numbers.
pub(super) fn unfenced(text: &str) -> &str {
    let inside = text
        .trim_end()
        .strip_suffix("```")
        .and_then(|rest| rest.strip_prefix("```"));
    if let Some(inside) = inside
        && !inside.contains("```")
        && let Some(end_of_first_line) = inside.find('\n')
    {
        return &inside[end_of_first_line..];
    }
    text
}

/// Parses the one YAML document in a text. JSON is YAML too.
pub(super) fn parse(text: &str) -> Result<Node, Invalid> {
    // A web page's no-break spaces are not white space to YAML, or to a shell.
    let text = unfenced(text).replace('\u{a0}', " ");
    refuse_comments_in_json(&text)?;
    let text = json_rewritten_for_yaml(&text).unwrap_or(text);
    let mut builder = TreeBuilder::new(&text);
    yaml::events(&text, |event, line| builder.take(event, line))?;
    builder.into_document()
}

/// YAML would take a `//` line in JSON for a part of the next value.
fn refuse_comments_in_json(text: &str) -> Result<(), Invalid> {
    let is_comment = |line: &str| line.trim_start().starts_with("//");
    let first_content = text
        .lines()
        .find(|line| !line.trim().is_empty() && !is_comment(line));
    if first_content.is_some_and(looks_like_json)
        && let Some(index) = text.lines().position(is_comment)
    {
        let line = index + 1;
        return Err(Invalid(format!(
            "line {line}: JSON has no `//` comments; remove it"
        )));
    }
    Ok(())
}

fn looks_like_json(text: &str) -> bool {
    text.trim_start().starts_with(['[', '{'])
}

/// JSON may have surrogate pairs and tabs, which the YAML parser refuses. Such JSON is written out
/// again without them. None for any other text, whose line numbers are then kept.
fn json_rewritten_for_yaml(text: &str) -> Option<String> {
    let may_trouble_yaml = text.contains("\\ud") || text.contains("\\uD") || text.contains('\t');
    if !looks_like_json(text) || !may_trouble_yaml {
        return None;
    }
    let json: serde_json::Value = serde_json::from_str(text).ok()?;
    Some(format!("{json:#}"))
}

/// Builds nodes from the YAML parser's events.
struct TreeBuilder<'a> {
    /// The lists and maps that have started and not ended, outermost first.
    open: Vec<Node>,
    documents: Vec<Node>,
    value_count: usize,
    /// By line number, what stands before the likes of ` #12`. YAML takes that for a comment, and
    /// people mean the number of an issue.
    before_issue_number: HashMap<usize, &'a str>,
}

impl<'a> TreeBuilder<'a> {
    fn new(text: &'a str) -> Self {
        let mut before_issue_number = HashMap::new();
        for (number, line) in (1..).zip(text.lines()) {
            if let Some((before, comment)) = line.split_once(" #")
                && comment.starts_with(|c: char| c.is_ascii_digit())
            {
                before_issue_number.insert(number, before.trim_end());
            }
        }
        Self {
            open: vec![],
            documents: vec![],
            value_count: 0,
            before_issue_number,
        }
    }

    fn take(&mut self, event: Event, line: usize) -> Result<(), Invalid> {
        let node = |value| Node { line, value };
        match event {
            Event::SequenceStart(..) => self.open.push(node(NodeValue::List(vec![]))),
            Event::MappingStart(..) => self.open.push(node(NodeValue::Map(vec![]))),
            Event::SequenceEnd | Event::MappingEnd => {
                if let Some(finished) = self.open.pop() {
                    self.add(finished)?;
                }
            }
            Event::Scalar(_, _, _, Some(tag)) if !tag.is_yaml_core_schema() => {
                return Err(Invalid(format!(
                    "line {line}: YAML takes `!` for a tag; put the value in quotes"
                )));
            }
            Event::Scalar(text, ScalarStyle::Plain, ..) => {
                let value = self.unquoted_value(text.into_owned(), line)?;
                self.add(node(value))?;
            }
            Event::Scalar(text, ..) => self.add(node(NodeValue::Scalar(text.into_owned())))?,
            _ => {}
        }
        Ok(())
    }

    fn unquoted_value(&self, text: String, line: usize) -> Result<NodeValue, Invalid> {
        if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL") {
            return Ok(NodeValue::Empty);
        }
        if let Some(before) = self.before_issue_number.get(&line)
            && before.ends_with(&text)
        {
            return Err(Invalid(format!(
                "line {line}: YAML takes ` #` for a comment; \
                 put the value in quotes, or a space after the `#`"
            )));
        }
        Ok(NodeValue::Scalar(text))
    }

    /// Adds a finished node to the list or map that it is in.
    fn add(&mut self, node: Node) -> Result<(), Invalid> {
        match self.open.last_mut().map(|parent| &mut parent.value) {
            Some(NodeValue::List(children) | NodeValue::Map(children)) => children.push(node),
            _ => self.documents.push(node),
        }
        self.value_count += 1;
        if self.value_count > MAX_VALUES {
            return Err(Invalid(format!(
                "it has more than {MAX_VALUES} values; split it"
            )));
        }
        Ok(())
    }

    fn into_document(self) -> Result<Node, Invalid> {
        let mut documents = self
            .documents
            .into_iter()
            .filter(|document| !matches!(document.value, NodeValue::Empty));
        let first = documents
            .next()
            .ok_or_else(|| Invalid::new("it is empty"))?;
        if let Some(second) = documents.next() {
            return Err(second.error("a second YAML document starts here; a file holds one"));
        }
        Ok(first)
    }
}
