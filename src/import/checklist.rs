//! A plan written as a Markdown list.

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
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if numbered.len() < line.len() {
        numbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•'])
    }?;
    (rest.starts_with(char::is_whitespace) || after_box(rest).is_some()).then(|| rest.trim_start())
}

fn after_box(text: &str) -> Option<(bool, &str)> {
    let (mark, rest) = text.strip_prefix('[')?.split_once(']')?;
    let ticked = matches!(mark.trim(), "x" | "X" | "✓" | "✔");
    ((ticked || mark.trim().is_empty()) && !rest.starts_with('(')).then(|| (ticked, rest.trim_start()))
}

/// The lines that are neither code nor comment, with their numbers.
fn content(text: &str) -> impl Iterator<Item = (usize, &str)> {
    // A plan pasted from a chat is often one fenced block.
    let all_fenced = text.trim().starts_with("```") && text.matches("```").count() == 2 && text.trim().ends_with("```");
    let mut closer: Option<&str> = None;
    (1..).zip(text.lines()).filter(move |(_, line)| {
        let line = line.trim();
        if let Some(mark) = closer {
            closer = closer.filter(|_| !line.contains(mark));
            return false;
        }
        let opened =
            [("```", "```"), ("~~~", "~~~"), ("<!--", "-->")].into_iter().find(|(open, _)| line.starts_with(open));
        closer = opened
            .filter(|(open, close)| !(line[open.len()..].contains(close) || (all_fenced && *open == "```")))
            .map(|(_, close)| close);
        opened.is_none()
    })
}

pub fn has_boxes(text: &str) -> bool {
    content(text)
        .any(|(_, line)| after_marker(line.trim()).and_then(after_box).is_some_and(|(_, rest)| !rest.is_empty()))
}

/// Every box is an item, however deep. Any other line that is indented under an item is a part of its text.
pub fn items(text: &str) -> Vec<Item> {
    let mut items: Vec<Item> = vec![];
    let mut open_at: Option<usize> = None;
    for (number, line) in content(text).filter(|(_, line)| !line.trim().is_empty()) {
        let indent = line.chars().take_while(|c| c.is_whitespace()).count();
        let is_rule = line.trim().chars().all(|c| "-*_ ".contains(c));
        let listed = after_marker(line.trim()).filter(|_| !is_rule);
        let boxed = listed.and_then(after_box);
        match (items.last_mut().filter(|_| boxed.is_none() && open_at.is_some_and(|at| indent > at)), listed) {
            (Some(item), _) => item.text.extend(["\n", line.trim()]),
            (None, Some(rest)) => {
                let text = boxed.map_or(rest, |(_, rest)| rest);
                let text = text
                    .split_once("<!--")
                    .filter(|(_, comment)| comment.trim_end().ends_with("-->"))
                    .map_or(text, |(text, _)| text);
                items.push(Item { line: number, text: text.to_owned(), ticked: boxed.map(|(ticked, _)| ticked) });
                open_at = Some(indent);
            }
            (None, None) => open_at = None,
        }
    }
    items.retain(|item| !item.text.trim().is_empty());
    items
}
