//! A plan written as a Markdown list.

use crate::model::Invalid;

/// One item, with the lines indented under it.
#[derive(Debug, PartialEq)]
pub struct Item {
    pub line: usize,
    pub text: String,
    /// Whether its box is ticked. None if it has no box.
    pub ticked: Option<bool>,
}

/// The text after a list marker, if the line has one.
fn after_marker(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(['>', ' ', '\u{200b}', '\u{feff}']);
    if line.starts_with("[ ] ") || line.starts_with("[x] ") {
        return Some(line);
    }
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if numbered.len() < line.len() {
        numbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•', '–', '—'])
    }?;
    (rest.starts_with(char::is_whitespace) || after_box(rest).is_some()).then(|| rest.trim_start())
}

fn after_box(text: &str) -> Option<(bool, &str)> {
    let (mark, rest) = text.strip_prefix('[')?.split_once(']')?;
    let ticked = matches!(mark.trim(), "x" | "X" | "✓" | "✔");
    ((ticked || mark.trim().is_empty()) && !rest.starts_with('('))
        .then(|| (ticked, rest.trim_start()))
}

/// The lines that are neither code nor comment, with their numbers, and where a block opens that is never closed.
fn content(text: &str) -> (Vec<(usize, &str)>, Option<usize>) {
    let mut lines = vec![];
    let mut block: Option<(usize, &str)> = None;
    for (number, line) in (1..).zip(text.lines()) {
        let marks = [("```", "```"), ("~~~", "~~~"), ("<!--", "-->")];
        let opened = marks
            .into_iter()
            .find_map(|(open, close)| Some((line.trim().strip_prefix(open)?, close)));
        match (block, opened) {
            (Some((_, close)), _) => block = block.filter(|_| !line.contains(close)),
            (None, Some((rest, close))) => {
                block = (!rest.contains(close)).then_some((number, close))
            }
            (None, None) => lines.push((number, line)),
        }
    }
    (lines, block.map(|(number, _)| number))
}

pub fn has_boxes(text: &str) -> bool {
    let boxed = |line: &str| {
        after_marker(line.trim())
            .and_then(after_box)
            .is_some_and(|(_, rest)| !rest.is_empty())
    };
    content(text).0.into_iter().any(|(_, line)| boxed(line))
}

/// Every box is an item, however deep. Any other line that is indented under an item is a part of its text.
pub fn items(text: &str) -> Result<Vec<Item>, Invalid> {
    let (lines, unclosed) = content(text);
    if let Some(line) = unclosed {
        return Err(Invalid(format!(
            "line {line}: this block or comment is never closed, and would hide the rest"
        )));
    }
    let mut items: Vec<Item> = vec![];
    let mut open_at: Option<usize> = None;
    for (number, line) in lines
        .into_iter()
        .filter(|(_, line)| !line.trim().is_empty())
    {
        let indent = line.chars().take_while(|c| c.is_whitespace()).count();
        let is_rule = line.trim().chars().all(|c| "-*_ ".contains(c));
        let listed = after_marker(line.trim()).filter(|_| !is_rule);
        let boxed = listed.and_then(after_box);
        match (
            items
                .last_mut()
                .filter(|_| boxed.is_none() && open_at.is_some_and(|at| indent > at)),
            listed,
        ) {
            (Some(item), _) => item.text.extend(["\n", line.trim()]),
            (None, Some(rest)) => {
                let text = boxed.map_or(rest, |(_, rest)| rest);
                let text = text
                    .split_once("<!--")
                    .filter(|(_, comment)| comment.trim_end().ends_with("-->"))
                    .map_or(text, |(text, _)| text);
                items.push(Item {
                    line: number,
                    text: text.to_owned(),
                    ticked: boxed.map(|(ticked, _)| ticked),
                });
                open_at = Some(indent);
            }
            (None, None) if line.contains("[ ] ") && !line.contains('`') => {
                return Err(Invalid(format!(
                    "line {number}: it has a box but is no list item; start it with `- [ ] `"
                )));
            }
            (None, None) => open_at = None,
        }
    }
    items.retain(|item| !item.text.trim().is_empty());
    Ok(items)
}
