//! The values that a line's variables can have, as far as the line itself shows.
//!
//! It does not follow which branches of the line would run. A variable keeps every value that was
//! given to it so far, so a path is known to be harmless only if all of them are. A variable that
//! the line did not set, or may not have set, could hold anything.

use std::collections::HashMap;

/// A variable with more values than this counts as unknown.
const MAX_VALUES: usize = 32;
/// So does one with a longer value, or each step of a long line could cost more than the last.
pub(super) const MAX_PATH_BYTES: usize = 4096;
/// Like any path that starts with a variable, this could be anywhere.
pub(super) const UNKNOWN: &str = "$";
/// Builtins whose arguments are assignments.
const DECLARERS: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];

#[derive(Default)]
pub(super) struct Variables(HashMap<String, Vec<String>>);

/// A word that starts with a variable, such as `${out:-dist}/app`.
struct Reference<'a> {
    name: &'a str,
    default: Option<&'a str>,
    rest: &'a str,
}

impl Variables {
    /// Takes note of the variables that a command sets. `preamble` is what precedes its program.
    pub fn learn(
        &mut self,
        preamble: &[String],
        program: &str,
        arguments: &[String],
        folder: &str,
        is_conditional: bool,
    ) {
        match (program, arguments) {
            // Before a program, an assignment holds only for that program.
            ("", _) => self.assign_all(preamble, folder, is_conditional),
            ("for", [name, keyword, values @ ..]) if keyword == "in" => {
                for value in values {
                    self.assign(name, value, folder);
                }
            }
            ("for" | "read" | "unset", names) => {
                for name in names {
                    self.assign(name, UNKNOWN, folder);
                }
            }
            ("printf", [option, name, ..]) if option == "-v" => self.assign(name, UNKNOWN, folder),
            // These can set any variable.
            ("source" | "." | "eval", _) => self.0.clear(),
            _ if DECLARERS.contains(&program) => self.assign_all(arguments, folder, is_conditional),
            _ => {}
        }
    }

    fn assign_all(&mut self, words: &[String], folder: &str, is_conditional: bool) {
        for (name, value) in words.iter().filter_map(|word| word.split_once('=')) {
            if let Some(extended) = name.strip_suffix('+') {
                self.assign(extended, UNKNOWN, folder);
            } else if is_conditional && !self.0.contains_key(name) {
                self.assign(name, UNKNOWN, folder);
            } else {
                self.assign(name, value, folder);
            }
        }
    }

    fn assign(&mut self, name: &str, value: &str, folder: &str) {
        // The items of an array are read as a subshell, which leaves the value empty.
        let is_a_list = value.is_empty() || (value.contains('{') && value.contains(','));
        let value = if is_a_list { UNKNOWN } else { value };
        let mut new_values = self.expand(value, folder);
        // Where the variable is used without quotes, each of its words is a path of its own.
        for word in value.split_whitespace().skip(1).take(MAX_VALUES) {
            new_values.extend(self.expand(word, folder));
        }
        let values = self.0.entry(name.to_owned()).or_default();
        values.extend(new_values);
        if values.len() > MAX_VALUES || values.iter().any(|value| value.len() > MAX_PATH_BYTES) {
            *values = vec![UNKNOWN.to_owned()];
        }
    }

    /// What a word can stand for, in a command that runs in `folder`. There is at least one result.
    /// Only a variable at its start is expanded, since that decides where a path lies.
    pub fn expand(&self, word: &str, folder: &str) -> Vec<String> {
        if word.len() > MAX_PATH_BYTES && word.starts_with('$') {
            return vec![UNKNOWN.to_owned()];
        }
        let Some(reference) = Reference::at_start_of(word) else {
            return vec![word.to_owned()];
        };
        let mut starts: Vec<&str> = match (self.0.get(reference.name), reference.name) {
            (Some(values), _) => values.iter().map(String::as_str).collect(),
            (None, "PWD") => vec![folder],
            (None, "TMPDIR") => vec!["/tmp"],
            (None, _) => return vec![word.to_owned()],
        };
        starts.extend(reference.default);
        starts
            .into_iter()
            .map(|start| format!("{start}{}", reference.rest))
            .collect()
    }
}

impl<'a> Reference<'a> {
    /// None too for a form that changes the value, such as `${name%/*}`.
    fn at_start_of(word: &'a str) -> Option<Self> {
        let after_dollar = word.strip_prefix('$')?;
        let Some(after_brace) = after_dollar.strip_prefix('{') else {
            let (name, rest) = split_name(after_dollar);
            return Some(Self {
                name,
                default: None,
                rest,
            });
        };
        let (inside, rest) = after_brace.split_once('}')?;
        let (name, modifier) = split_name(inside);
        let default = modifier.strip_prefix(":-");
        if default.is_none() && !modifier.is_empty() && !modifier.starts_with(":?") {
            return None;
        }
        Some(Self {
            name,
            default,
            rest,
        })
    }
}

/// The variable's name that a text starts with, and what follows it.
fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    text.split_at(end.unwrap_or(text.len()))
}
