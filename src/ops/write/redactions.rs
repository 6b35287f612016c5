//! Finds where the scrubber has changed a caller's words, so that the response can say so.
//!
//! A text is scrubbed as it is parsed, in every front end. What is left of that is the mark.

use serde::Serialize;
use serde_json::Value;

use crate::model::{REDACTED, excerpt};

const MAX_SHOWN: usize = 3;
const CHARS_BEFORE_MARK: usize = 30;

/// The first marks in a request, each with the words that lead up to it.
pub(super) fn in_request(request: &impl Serialize) -> Vec<String> {
    let mut found = vec![];
    collect(
        &serde_json::to_value(request).unwrap_or_default(),
        &mut found,
    );
    found.truncate(MAX_SHOWN);
    found
}

fn collect(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) => found.extend(first_mark(text)),
        Value::Array(items) => {
            for item in items {
                collect(item, found);
            }
        }
        Value::Object(fields) => {
            for item in fields.values() {
                collect(item, found);
            }
        }
        _ => {}
    }
}

fn first_mark(text: &str) -> Option<String> {
    let (before, _) = text.split_once(REDACTED)?;
    let start = before.floor_char_boundary(before.len().saturating_sub(CHARS_BEFORE_MARK));
    let marked = format!("{}{REDACTED}", &before[start..]);
    Some(excerpt(&marked, 2 * CHARS_BEFORE_MARK))
}
