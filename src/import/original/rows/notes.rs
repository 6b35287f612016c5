//! The notes in a row.
//!
//! The original keeps a handoff as JSON inside a note. It is taken apart into the decisions, failed
//! approaches and summary that later turns are shown.

use serde_json::Value;

use crate::import::json::JsonObject;
use crate::model::{Invalid, NoteKind};

/// The `kind` of a note that is a handoff.
const HANDOFF_KIND: &str = "loopx-explicit-continuation";

pub struct RowNote {
    pub kind: NoteKind,
    pub text: String,
}

/// The notes under a row's keys `note` and `handoff_note`.
pub fn of_row(row: &JsonObject) -> Result<Vec<RowNote>, Invalid> {
    let mut notes = vec![];
    if let Some(text) = row.text("note")? {
        notes.extend(unpack(text));
    }
    match row.value("handoff_note") {
        Some(Value::String(text)) => notes.extend(unpack(text.clone())),
        Some(json) => notes.extend(unpack(json.to_string())),
        None => {}
    }
    Ok(notes)
}

/// The parts of a handoff, or the note itself if it is not one.
fn unpack(text: String) -> Vec<RowNote> {
    let note = |kind, text| RowNote { kind, text };
    let handoff: Value = serde_json::from_str(&text).unwrap_or_default();
    if handoff["kind"] != HANDOFF_KIND {
        return vec![note(NoteKind::Note, text)];
    }
    let mut notes = vec![];
    for decision in list_in(&handoff, "key_decisions") {
        notes.push(note(NoteKind::Decision, decision));
    }
    for approach in list_in(&handoff, "approaches_tried") {
        notes.push(note(NoteKind::Tried, approach));
    }
    notes.push(note(NoteKind::Note, summary_of(&handoff)));
    notes
}

fn summary_of(handoff: &Value) -> String {
    let work = handoff["work_summary"].as_str().unwrap_or("");
    let mut summary = format!("Handoff: {work}");
    let lists = [
        ("next_steps", "Next"),
        ("open_questions", "Open"),
        ("files_touched", "Files"),
    ];
    for (key, heading) in lists {
        let list = list_in(handoff, key).join("; ");
        if !list.is_empty() {
            summary += &format!("\n{heading}: {list}");
        }
    }
    summary
}

fn list_in(handoff: &Value, key: &str) -> Vec<String> {
    match handoff[key].as_array() {
        Some(items) => items.iter().map(as_words).collect(),
        None => vec![],
    }
}

/// An item as prose. An object, such as an approach with its outcome, gives its values in order.
fn as_words(item: &Value) -> String {
    match item {
        Value::String(text) => text.clone(),
        Value::Object(fields) => {
            let values: Vec<String> = fields.values().map(as_words).collect();
            values.join(": ")
        }
        other => other.to_string(),
    }
}
