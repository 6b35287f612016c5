//! The YAML of the state's files.
//!
//! People read these files with `git show`, so `emit` writes them by hand: in a stable order, with
//! readable text. This module parses them, and refuses the YAML features by which a small file can
//! exhaust memory or the stack.

mod emit;
#[cfg(any(test, fuzzing))]
pub mod fuzz;

use saphyr_parser::{Event, Parser};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_yaml::{Mapping, Value};

pub use self::emit::to_text;
use crate::model::Invalid;

/// How deeply lists and maps may nest.
pub const MAX_DEPTH: usize = 32;

pub fn to_value(record: &impl Serialize) -> Value {
    serde_yaml::to_value(record).expect("records have only string keys, and no fallible fields")
}

/// Parses a file of the state.
pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Invalid> {
    let text = std::str::from_utf8(bytes).map_err(|_| Invalid::new("it is not UTF-8"))?;
    if text.trim().is_empty() {
        return Err(Invalid::new("it is empty"));
    }
    if may_expand(text) {
        events(text, |_, _| Ok(()))?;
    }
    serde_yaml::from_str(text).map_err(|error| Invalid(error.to_string()))
}

/// Whether a text has the characters for an alias, or for deep nesting in little space. Most files
/// have neither, and are spared a second parse.
fn may_expand(text: &str) -> bool {
    let may_have_alias = text.contains('*') && text.contains('&');
    let brackets = text.bytes().filter(|byte| b"[{".contains(byte));
    may_have_alias || brackets.count() > MAX_DEPTH
}

/// Passes each parser event on with its line number. Aliases and deep nesting are refused.
pub fn events(
    text: &str,
    mut each: impl FnMut(Event, usize) -> Result<(), Invalid>,
) -> Result<(), Invalid> {
    let mut depth = 0;
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| syntax_error(text, error.marker().line(), error.info()))?;
        let line = span.start.line();
        match event {
            Event::Alias(_) => {
                let problem = "YAML aliases are not supported; write the value out, \
                               or quote text that starts with *";
                return Err(Invalid::new(problem).at(format!("line {line}")));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => depth += 1,
            Event::SequenceEnd | Event::MappingEnd => depth -= 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(Invalid(format!(
                "line {line}: it nests deeper than {MAX_DEPTH} levels"
            )));
        }
        each(event, line)?;
    }
    Ok(())
}

/// Words a parser's error. For a line that is indented with a tab, the parser may blame the line
/// before it and does not say what to do, so that case gets a message of its own.
fn syntax_error(text: &str, blamed_line: usize, problem: &str) -> Invalid {
    let numbered = (1..).zip(text.lines());
    for (number, line) in numbered.skip(blamed_line.saturating_sub(1)).take(2) {
        if line.trim_start_matches(' ').starts_with('\t') {
            return Invalid(format!(
                "line {number}: it is indented with a tab, and YAML needs spaces"
            ));
        }
    }
    Invalid(format!("line {blamed_line}: {problem}"))
}

/// Copies into `new` those fields of a stored file that this release does not understand.
///
/// `known` is the stored file as this release would write it. So a field that `stored` has and
/// `known` lacks is a newer release's.
pub fn keep_unknown(stored: &Value, known: &Value, new: &mut Value) {
    match (stored, known, new) {
        (Value::Mapping(stored), Value::Mapping(known), Value::Mapping(new)) => {
            keep_unknown_fields(stored, known, new);
        }
        (Value::Sequence(stored), Value::Sequence(known), Value::Sequence(new)) => {
            keep_unknown_in_items(stored, known, new);
        }
        _ => {}
    }
}

fn keep_unknown_fields(stored: &Mapping, known: &Mapping, new: &mut Mapping) {
    for (key, value) in stored {
        match (known.get(key), new.get_mut(key)) {
            (Some(known), Some(new)) => keep_unknown(value, known, new),
            // The stored field held nothing but defaults and unknown fields.
            (None, Some(new)) => keep_unknown(value, &Value::Mapping(Mapping::new()), new),
            (None, None) => {
                new.insert(key.clone(), value.clone());
            }
            // The edit removed the field.
            (Some(_), None) => {}
        }
    }
}

/// Items of a list have no names, so an item keeps its unknown fields only if it was not edited.
fn keep_unknown_in_items(stored: &[Value], known: &[Value], new: &mut [Value]) {
    for (stored, known) in stored.iter().zip(known) {
        if stored == known {
            continue;
        }
        for item in new.iter_mut().filter(|item| *item == known) {
            *item = stored.clone();
        }
    }
}
