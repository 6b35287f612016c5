//! Text and YAML as people save them. Scalars stay text until a field says what they are, so `true` can be a command.

use std::collections::HashMap;
use std::io::Read;
use std::str::FromStr;

use saphyr_parser::{Event, ScalarStyle};

use crate::model::{Invalid, decode, excerpt};
use crate::store::yaml;
use crate::sys::files;

pub const MAX_FILE_BYTES: usize = 16 << 20;
/// Far more than the largest plan has. It bounds memory, since a value can be two bytes of file.
const MAX_VALUES: usize = 2_000_000;

pub fn read_text(source: impl Read) -> Result<String, Invalid> {
    let bytes =
        files::read_bounded(source, MAX_FILE_BYTES).map_err(|error| Invalid(error.to_string()))?;
    decode(&bytes.ok_or_else(|| {
        Invalid(format!(
            "it is larger than {} MB; split it",
            MAX_FILE_BYTES >> 20
        ))
    })?)
}

/// What is pasted from a chat is often one fenced block. The lines keep their numbers.
pub(super) fn unfenced(text: &str) -> &str {
    let inside = text
        .trim_end()
        .strip_suffix("```")
        .and_then(|rest| rest.strip_prefix("```"));
    inside
        .filter(|inside| !inside.contains("```"))
        .and_then(|inside| Some(&inside[inside.find('\n')?..]))
        .unwrap_or(text)
}

/// By line, what stands before the likes of ` #12`, which YAML takes for a comment and people do not.
fn before_numbers(text: &str) -> HashMap<usize, &str> {
    let cut = (1..)
        .zip(text.lines())
        .filter_map(|(number, line)| Some((number, line.split_once(" #")?)));
    cut.filter(|(_, (_, rest))| rest.starts_with(|c: char| c.is_ascii_digit()))
        .map(|(number, (before, _))| (number, before.trim_end()))
        .collect()
}

#[derive(Debug)]
pub struct Node {
    pub line: usize,
    pub value: Value,
}

#[derive(Debug)]
pub enum Value {
    Empty,
    Scalar(String),
    List(Vec<Node>),
    /// Keys and values in turn.
    Map(Vec<Node>),
}

/// Reads YAML, and so JSON.
pub fn parse(text: &str) -> Result<Node, Invalid> {
    // A web page's no-break spaces are not white space to YAML, or to a shell.
    let text = &unfenced(text).replace('\u{a0}', " ");
    let mut open = vec![Node {
        line: 1,
        value: Value::List(vec![]),
    }];
    let mut count = 0;
    // JSON goes through its own parser first, which reads surrogate pairs and tabs.
    let as_json = text.trim_start().starts_with(['[', '{'])
        && (text.contains("\\ud") || text.contains("\\uD") || text.contains('\t'));
    let plain = as_json
        .then(|| serde_json::from_str::<serde_json::Value>(text).ok())
        .flatten()
        .map(|json| format!("{json:#}"));
    let text = plain.as_deref().unwrap_or(text);
    let cut_short = before_numbers(text);
    yaml::events(text, |event, line| {
        let value = match event {
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                open.push(Node {
                    line,
                    value: if matches!(event, Event::MappingStart(..)) {
                        Value::Map(vec![])
                    } else {
                        Value::List(vec![])
                    },
                });
                return Ok(());
            }
            Event::SequenceEnd | Event::MappingEnd => open.pop(),
            Event::Scalar(_, _, _, Some(tag)) if !tag.is_yaml_core_schema() => {
                return Err(Invalid(format!(
                    "line {line}: YAML takes `!` for a tag; put the value in quotes"
                )));
            }
            Event::Scalar(text, ScalarStyle::Plain, ..)
                if matches!(&*text, "" | "~" | "null" | "Null" | "NULL") =>
            {
                Some(Node {
                    line,
                    value: Value::Empty,
                })
            }
            Event::Scalar(text, ScalarStyle::Plain, ..)
                if cut_short
                    .get(&line)
                    .is_some_and(|before| before.ends_with(&*text)) =>
            {
                return Err(Invalid(format!(
                    "line {line}: YAML takes ` #` for a comment; put the value in quotes, or a space after the `#`"
                )));
            }
            Event::Scalar(text, ..) => Some(Node {
                line,
                value: Value::Scalar(text.into_owned()),
            }),
            _ => None,
        };
        if let (
            Some(node),
            Some(Node {
                value: Value::List(items) | Value::Map(items),
                ..
            }),
        ) = (value, open.last_mut())
        {
            items.push(node);
            count += 1;
        }
        if count > MAX_VALUES {
            Err(Invalid(format!(
                "it has more than {MAX_VALUES} values; split it"
            )))
        } else {
            Ok(())
        }
    })?;
    let Some(Node {
        value: Value::List(mut documents),
        ..
    }) = open.pop()
    else {
        return Err(Invalid::new("it is empty"));
    };
    documents.retain(|document| !matches!(document.value, Value::Empty));
    match documents.get(1) {
        Some(second) => Err(second.fault("a second YAML document starts here; a file holds one")),
        None => documents.pop().ok_or_else(|| Invalid::new("it is empty")),
    }
}

/// A field and its spellings, the usual one first.
pub type Names<F> = [(F, &'static [&'static str])];

fn bare(key: &str) -> String {
    key.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

impl Node {
    /// JSON that is parsed already. It has no lines, so all of it counts as line 1.
    pub(super) fn from_json(json: &serde_json::Value) -> Self {
        let scalar = |text: &str| Value::Scalar(text.replace('\u{a0}', " "));
        let node = |value| Self { line: 1, value };
        node(match json {
            serde_json::Value::Null => Value::Empty,
            serde_json::Value::Bool(_) | serde_json::Value::Number(_) => scalar(&json.to_string()),
            serde_json::Value::String(text) => scalar(text),
            serde_json::Value::Array(items) => {
                Value::List(items.iter().map(Self::from_json).collect())
            }
            serde_json::Value::Object(fields) => {
                let pairs = fields.iter();
                let nodes =
                    pairs.flat_map(|(key, value)| [node(scalar(key)), Self::from_json(value)]);
                Value::Map(nodes.collect())
            }
        })
    }

    pub fn fault(&self, problem: impl Into<String>) -> Invalid {
        Invalid::new(problem).at(format!("line {}", self.line))
    }

    pub fn text(&self) -> Result<&str, Invalid> {
        match &self.value {
            Value::Scalar(text) => Ok(text.trim()),
            Value::Empty => Err(self.fault("a value is missing")),
            Value::List(_) => Err(self.fault(
                "one value belongs here, not a list; if it starts with `[`, put it in quotes",
            )),
            Value::Map(_) => {
                Err(self.fault("one value belongs here; if it has `: ` in it, put it in quotes"))
            }
        }
    }

    pub fn one<T: FromStr<Err = Invalid>>(&self) -> Result<T, Invalid> {
        self.text()?
            .parse()
            .map_err(|invalid: Invalid| self.fault(invalid.0))
    }

    /// A list's items. A single value is a list of one.
    pub fn items(&self) -> impl Iterator<Item = &Node> {
        let items = if let Value::List(items) = &self.value {
            items
        } else {
            std::slice::from_ref(self)
        };
        items.iter().filter(|item| !item.is_blank())
    }

    fn is_blank(&self) -> bool {
        matches!(self.value, Value::Empty) || self.text().is_ok_and(str::is_empty)
    }

    pub fn many<T: FromStr<Err = Invalid>>(&self) -> Result<Vec<T>, Invalid> {
        self.items().map(Node::one).collect()
    }

    pub fn flag(&self) -> Result<bool, Invalid> {
        match &*self.text()?.to_lowercase() {
            "true" | "yes" | "y" | "on" | "1" => Ok(true),
            "false" | "no" | "n" | "off" | "0" => Ok(false),
            other => Err(self.fault(Invalid::not(other, "true or false").0)),
        }
    }

    /// `24`, `24.0` and `1_000_000`. A comma could be either mark, so it is refused.
    pub fn number<T: FromStr>(&self) -> Result<T, Invalid> {
        let text = self.text()?;
        let digits = text.strip_suffix(".0").unwrap_or(text).replace('_', "");
        digits.parse().map_err(|_| {
            self.fault(Invalid::not(text, "a whole number in range, written with digits only").0)
        })
    }

    /// The fields that have a value. A key is matched whatever its case and its word separators.
    pub fn fields<F: Copy + PartialEq>(
        &self,
        names: &Names<F>,
    ) -> Result<Vec<(F, &Node)>, Invalid> {
        let Value::Map(entries) = &self.value else {
            return Err(self.fault(format!("fields such as `{}: …` belong here", names[0].1[0])));
        };
        let mut fields: Vec<(F, &Node)> = vec![];
        for [key, value] in entries.as_chunks().0 {
            let given = bare(key.text()?);
            let spelt = |name: &&str| name.bytes().filter(|byte| *byte != b'_').eq(given.bytes());
            let Some((field, _)) = names
                .iter()
                .find(|(_, spellings)| spellings.iter().any(spelt))
            else {
                return Err(key.unknown(&given, names));
            };
            if fields.iter().any(|(seen, _)| seen == field) {
                return Err(key.fault(format!("`{}` is given twice", excerpt(key.text()?, 40))));
            }
            fields.push((*field, value));
        }
        fields.retain(|(_, value)| !value.is_blank());
        Ok(fields)
    }

    fn unknown<F>(&self, given: &str, names: &Names<F>) -> Invalid {
        let given: String = given.chars().take(60).collect();
        let scored = names.iter().flat_map(|(_, spellings)| {
            spellings
                .iter()
                .map(|name| (strsim::jaro_winkler(&given, &bare(name)), spellings[0]))
        });
        let advice = match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((score, name)) if score > 0.8 => format!("did you mean `{name}`?"),
            _ => format!(
                "the keys are {}",
                names
                    .iter()
                    .map(|(_, spellings)| spellings[0])
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
        };
        self.fault(format!(
            "unknown key `{}`; {advice}",
            excerpt(self.text().unwrap_or(""), 40)
        ))
    }
}
