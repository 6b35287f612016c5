//! What is remembered of an answer: a set of small facts, each of which must stay true.
//!
//! A recording has one line for each JSON object in the answer, and one for each phrase:
//!
//! ```text
//! . ok=false error_code=not_claimed error:string todos:list
//! .hint = loopx todo claim $STYLE
//! .todos[] todo_id:string status=done status=open
//! exit = 1
//! ```
//!
//! `.` is the whole answer, and `.todos[]` stands for all the items of a list. `key:type` says that
//! there is such a key, and `key=value` gives its value too. Prose is never remembered.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::is_strict;

/// Keys whose values are commands to run. These are remembered whole.
const COMMAND_KEYS: [&str; 7] = [
    "command",
    "hint",
    "next_command",
    "next_steps",
    "next_cli_actions",
    "connect_command",
    "import_commands",
];
/// Left out of an answer if a check takes less than a millisecond.
const UNRELIABLE_KEY: &str = "duration_ms";
/// Marks a fact that has spaces, and so needs a line of its own.
const PHRASE: &str = "= ";

/// Which values are remembered beside the keys and types.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Booleans, and lower-case words such as a status. These are the same in every run.
    Words,
    /// Also numbers, ids and times, which are the same only when they come from a stored state.
    Values,
}

/// The facts, by the place in the answer that they are about.
#[derive(Default)]
pub struct Facts(BTreeMap<String, BTreeSet<String>>);

impl Facts {
    /// Reads what [`Self::lines`] wrote.
    pub fn parse(lines: &[String]) -> Self {
        let mut facts = Self::default();
        for line in lines {
            let (place, rest) = line.split_once(' ').unwrap();
            if let Some(phrase) = rest.strip_prefix(PHRASE) {
                facts.add_phrase(place, phrase);
                continue;
            }
            for word in rest.split(' ') {
                facts.add(place, word.to_owned());
            }
        }
        facts
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![];
        for (place, facts) in &self.0 {
            let (phrases, words): (Vec<&str>, Vec<&str>) = facts
                .iter()
                .map(String::as_str)
                .partition(|fact| fact.starts_with(PHRASE));
            if !words.is_empty() {
                lines.push(format!("{place} {}", words.join(" ")));
            }
            for phrase in phrases {
                lines.push(format!("{place} {phrase}"));
            }
        }
        lines
    }

    pub fn add(&mut self, place: &str, fact: String) {
        self.0.entry(place.to_owned()).or_default().insert(fact);
    }

    pub fn add_phrase(&mut self, place: &str, phrase: &str) {
        self.add(place, format!("{PHRASE}{}", phrase.replace('\n', "\\n")));
    }

    /// Adds the error code and the hint of a refusal that was printed as text.
    pub fn add_refusal(&mut self, text: &str) {
        for line in text.lines() {
            if let Some(hint) = line.strip_prefix("next: ") {
                self.add_phrase("next", hint);
            }
            let labelled = line
                .strip_prefix("error[")
                .and_then(|rest| rest.split_once(']'));
            if let Some((code, _)) = labelled {
                self.add_phrase("error", code);
            }
        }
    }

    /// Adds every key of an answer. `normalise` is applied to the commands that it suggests.
    pub fn add_json(&mut self, answer: &Value, detail: Detail, normalise: &dyn Fn(&str) -> String) {
        let mut unvisited = vec![(String::new(), answer)];
        while let Some((path, value)) = unvisited.pop() {
            match value {
                Value::Object(fields) => {
                    let place = if path.is_empty() { "." } else { &path };
                    for (key, field) in fields.iter().filter(|(key, _)| *key != UNRELIABLE_KEY) {
                        self.add(place, format!("{key}{}", describe(field, detail)));
                        unvisited.push((format!("{path}.{key}"), field));
                    }
                }
                Value::Array(items) => {
                    for item in items {
                        if !item.is_object() {
                            self.add(
                                &format!("{path}[]"),
                                format!("item{}", describe(item, detail)),
                            );
                        }
                        unvisited.push((format!("{path}[]"), item));
                    }
                }
                Value::String(text) if holds_commands(&path) => {
                    // A suggested command may end in a comment, which is prose.
                    let command = text.split("   # ").next().unwrap_or(text);
                    self.add_phrase(&path, &normalise(command));
                }
                _ => {}
            }
        }
    }

    /// Describes each recorded fact that is gone, and in strict mode each that is new.
    pub fn differences_from(&self, recorded: &Self) -> Vec<String> {
        let mut gone = recorded.missing_from(self);
        gone.retain(|fact| !self.has_corrected(fact));
        let mut differences: Vec<String> =
            gone.iter().map(|fact| format!("gone: {fact}")).collect();
        // What is new also helps to explain what is gone.
        if is_strict() || !gone.is_empty() {
            let new = self.missing_from(recorded);
            differences.extend(new.iter().map(|fact| format!("new:  {fact}")));
        }
        differences
    }

    /// Whether a fact of 0.1.0 that is gone was a wrong result.
    fn has_corrected(&self, gone: &str) -> bool {
        let has = |place: &str, part: &str| {
            let mut facts = self.0.get(place).into_iter().flatten();
            facts.any(|fact| fact.contains(part))
        };
        // A gate whose own todos had no evidence showed that of others.
        let has_none_of_its_own = has(".gate", "blocks_all=false")
            && !has(".gate.evidence[]", "")
            && !has(".gate", "kind=audit");
        // Approving the gate about a protected path did not accept it.
        let asks_to_accept =
            has(".hint", "--protected") && gone.contains("I changed a protected path");
        // A completion with no work was given a hint that led nowhere.
        let hints_at_no_change = has(".hint", "--no-change");
        // A cron entry came with no command to start it now.
        let starts_cron_entry = has(".next_command", "nohup") && gone == ". next_command:null";
        // A machine with no owner key was shown somebody else's as its own.
        let has_no_owner_key = has(".", "owner_trusted=false") && has(".", "owner_public_key:null");
        starts_cron_entry
            || (has_no_owner_key && gone == ". owner_public_key:string")
            || (has_none_of_its_own && gone.starts_with(".gate.evidence[]"))
            || asks_to_accept
            || (hints_at_no_change && gone.starts_with(".hint = loopx todo show"))
    }

    fn missing_from(&self, other: &Self) -> Vec<String> {
        let mut missing = vec![];
        for (place, facts) in &self.0 {
            for fact in facts {
                let is_kept = other.0.get(place).is_some_and(|others| {
                    others.contains(fact) || others.iter().any(|it| now_leads_to_next(fact, it))
                });
                if !is_kept {
                    missing.push(format!("{place} {fact}"));
                }
            }
        }
        missing
    }
}

/// Whether a suggestion of 0.1.0 for finding work has become `next`, with at least the same flags.
fn now_leads_to_next(recorded: &str, today: &str) -> bool {
    ["loopx todo claim", "loopx todo list --ready"]
        .iter()
        .any(|old| {
            recorded.contains(old) && today.starts_with(&recorded.replace(old, "loopx next"))
        })
}

fn holds_commands(path: &str) -> bool {
    let key = path.trim_end_matches("[]").rsplit('.').next();
    key.is_some_and(|key| COMMAND_KEYS.contains(&key))
}

/// `=value` if the value is to be remembered, and else `:type`.
fn describe(value: &Value, detail: Detail) -> String {
    match value {
        Value::Null => ":null".to_owned(),
        Value::Bool(value) => format!("={value}"),
        Value::Number(number) if detail == Detail::Values => format!("={number}"),
        Value::Number(number) if number.is_f64() => ":float".to_owned(),
        Value::Number(_) => ":integer".to_owned(),
        Value::String(text) if is_remembered(text, detail) => format!("={text}"),
        Value::String(_) => ":string".to_owned(),
        Value::Array(_) => ":list".to_owned(),
        Value::Object(_) => ":object".to_owned(),
    }
}

fn is_remembered(text: &str, detail: Detail) -> bool {
    if text.is_empty() {
        return false;
    }
    match detail {
        Detail::Words => text.chars().all(|c| c.is_ascii_lowercase() || c == '_'),
        Detail::Values => !text.contains(char::is_whitespace),
    }
}

#[test]
fn a_key_that_is_gone_or_has_another_type_is_named() {
    let facts_of = |answer: Value| {
        let mut facts = Facts::default();
        facts.add_json(&answer, Detail::Words, &str::to_owned);
        facts
    };
    let old = serde_json::json!({ "hint": "loopx status", "todos": [{ "rank": 1, "gate": null }] });
    let recorded = Facts::parse(&facts_of(old.clone()).lines());
    assert!(facts_of(old).differences_from(&recorded).is_empty());

    let new = serde_json::json!({ "hint": "loopx doctor", "todos": [{ "rank": "1" }] });
    assert_eq!(
        recorded.missing_from(&facts_of(new)),
        [
            ".hint = loopx status",
            ".todos[] gate:null",
            ".todos[] rank:integer"
        ]
    );
}
