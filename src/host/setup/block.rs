//! loopx's instructions in the user's Markdown file: a block of lines between two markers.

use std::ops::Range;

use crate::model::Invalid;

const BEGIN: &str = "<!-- loopx:begin -->";
const END: &str = "<!-- loopx:end -->";

/// Where the block is in the text, markers included.
pub fn find(text: &str) -> Result<Option<Range<usize>>, Invalid> {
    let mut markers = vec![];
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        if [BEGIN, END].contains(&line.trim()) {
            markers.push((line.trim(), start..end));
        }
        start = end;
    }
    match markers.as_slice() {
        [] => Ok(None),
        [(BEGIN, first), (END, last)] => Ok(Some(first.start..last.end)),
        _ => Err(Invalid(format!(
            "it needs one `{BEGIN}` line and then one `{END}` line, or neither"
        ))),
    }
}

/// Replaces the block, or else adds it at the end, after a blank line.
pub fn put(text: &str, body: &str) -> Result<String, Invalid> {
    let block = format!("{BEGIN}\n{body}{END}\n");
    if let Some(old) = find(text)? {
        return Ok([&text[..old.start], &block, &text[old.end..]].concat());
    }
    if text.is_empty() {
        Ok(block)
    } else if text.ends_with('\n') {
        Ok(format!("{text}\n{block}"))
    } else {
        Ok(format!("{text}\n\n{block}"))
    }
}

/// Takes the block out, with the blank line above it unless text follows directly.
pub fn remove(text: &str) -> Result<String, Invalid> {
    let Some(block) = find(text)? else {
        return Ok(text.to_owned());
    };
    let mut above = &text[..block.start];
    let below = &text[block.end..];
    if above.ends_with("\n\n") && (below.is_empty() || below.starts_with('\n')) {
        above = &above[..above.len() - 1];
    }
    Ok([above, below].concat())
}
