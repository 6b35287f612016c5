//! Finds the items of a plan that is written as a Markdown list.
//!
//! It accepts more than CommonMark does, such as `•` and `–` for markers, because plans are
//! pasted from chats and word processors. A box on a line that is no list item is refused.

use crate::model::Invalid;

/// What opens each kind of block whose lines are not items, and what closes it.
const BLOCK_MARKS: [(&str, &str); 3] = [("```", "```"), ("~~~", "~~~"), ("<!--", "-->")];

/// One item of a list.
#[derive(Debug, PartialEq)]
pub struct ListItem {
    pub line: usize,
    /// With the lines that are indented under it.
    pub text: String,
    pub checkbox: Option<Checkbox>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Checkbox {
    Empty,
    Ticked,
}

/// Whether any item has a box and some text.
pub fn has_boxes(text: &str) -> bool {
    visible_lines(text).lines.iter().any(|line| {
        let boxed = after_marker(line.text.trim()).and_then(split_checkbox);
        boxed.is_some_and(|(_, rest)| !rest.is_empty())
    })
}

/// The items that have any text.
///
/// Every box is an item, however deep it is. Any other line that is indented under an item is a
/// part of that item's text.
pub fn items(text: &str) -> Result<Vec<ListItem>, Invalid> {
    let visible = visible_lines(text);
    if let Some(line) = visible.unclosed_block_at {
        return Err(Invalid(format!(
            "line {line}: this block or comment is never closed, and would hide the rest"
        )));
    }
    let mut items: Vec<ListItem> = vec![];
    // The indent of the last item, for as long as more lines can join it.
    let mut open_indent: Option<usize> = None;
    for line in visible.lines {
        let text = line.text.trim();
        if text.is_empty() {
            continue;
        }
        let indent = line.text.chars().take_while(|c| c.is_whitespace()).count();
        let new_item = item_starting_at(&line);
        let has_box = new_item
            .as_ref()
            .is_some_and(|item| item.checkbox.is_some());
        let is_indented = open_indent.is_some_and(|open| indent > open);

        if is_indented
            && !has_box
            && let Some(item) = items.last_mut()
        {
            item.text.push('\n');
            item.text.push_str(text);
        } else if let Some(item) = new_item {
            items.push(item);
            open_indent = Some(indent);
        } else if line.text.contains("[ ] ") && !text.contains('`') {
            return Err(Invalid(format!(
                "line {}: it has a box but is no list item; start it with `- [ ] `",
                line.number
            )));
        } else {
            open_indent = None;
        }
    }
    items.retain(|item| !item.text.trim().is_empty());
    Ok(items)
}

struct Line<'a> {
    number: usize,
    text: &'a str,
}

/// The lines that are in neither a code block nor a comment.
struct VisibleLines<'a> {
    lines: Vec<Line<'a>>,
    /// The line on which a block opens that is never closed.
    unclosed_block_at: Option<usize>,
}

fn visible_lines(text: &str) -> VisibleLines<'_> {
    let mut visible = VisibleLines {
        lines: vec![],
        unclosed_block_at: None,
    };
    let mut lines = (1..).zip(text.lines());
    while let Some((number, text)) = lines.next() {
        let trimmed = text.trim();
        let block = BLOCK_MARKS
            .iter()
            .find(|(open, _)| trimmed.starts_with(open));
        let Some((open, close)) = block else {
            visible.lines.push(Line { number, text });
            continue;
        };
        if trimmed[open.len()..].contains(close) {
            continue;
        }
        // This takes the rest of the block from `lines`.
        let closing_line = lines.find(|(_, later)| later.contains(close));
        if closing_line.is_none() {
            visible.unclosed_block_at = Some(number);
        }
    }
    visible
}

/// The item that a line starts, if it has a list marker.
fn item_starting_at(line: &Line) -> Option<ListItem> {
    let text = line.text.trim();
    let is_horizontal_rule = text.chars().all(|c| "-*_ ".contains(c));
    if is_horizontal_rule {
        return None;
    }
    let text = after_marker(text)?;
    let boxed = split_checkbox(text);
    let text = boxed.map_or(text, |(_, rest)| rest);
    Some(ListItem {
        line: line.number,
        text: without_closing_comment(text).to_owned(),
        checkbox: boxed.map(|(checkbox, _)| checkbox),
    })
}

/// The text after a list marker, if the line has one. A box needs no marker before it.
fn after_marker(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(['>', ' ', '\u{200b}', '\u{feff}']);
    if line.starts_with("[ ] ") || line.starts_with("[x] ") {
        return Some(line);
    }
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_digits.len() < line.len() {
        after_digits.strip_prefix(['.', ')'])?
    } else {
        line.strip_prefix(['-', '*', '+', '•', '–', '—'])?
    };
    if !rest.starts_with(char::is_whitespace) && split_checkbox(rest).is_none() {
        return None;
    }
    Some(rest.trim_start())
}

/// The box that a text starts with, and the text after it.
fn split_checkbox(text: &str) -> Option<(Checkbox, &str)> {
    let (mark, rest) = text.strip_prefix('[')?.split_once(']')?;
    // `[x](…)` is a link.
    if rest.starts_with('(') {
        return None;
    }
    let checkbox = match mark.trim() {
        "" => Checkbox::Empty,
        "x" | "X" | "✓" | "✔" => Checkbox::Ticked,
        _ => return None,
    };
    Some((checkbox, rest.trim_start()))
}

fn without_closing_comment(text: &str) -> &str {
    match text.split_once("<!--") {
        Some((before, comment)) if comment.trim_end().ends_with("-->") => before,
        _ => text,
    }
}
