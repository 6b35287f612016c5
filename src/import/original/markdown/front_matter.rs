//! The `key: value` lines between two `---` at the top of a state file.
//!
//! They look like YAML, but need not be valid YAML, so they are read line by line.

use std::path::Path;

use crate::import::json::line_of;
use crate::import::original::markdown::StateFile;
use crate::model::Invalid;

/// Sets the objective and the status. Returns how many lines the front matter takes up.
pub fn read(text: &str, path: &Path, state: &mut StateFile) -> Result<usize, Invalid> {
    let mut lines = (1..)
        .zip(text.lines().map(str::trim))
        .skip_while(|(_, line)| line.is_empty());
    let Some((_, "---")) = lines.next() else {
        return Ok(0);
    };
    for (number, line) in lines {
        if line == "---" {
            return Ok(number);
        }
        let Some((key, value)) = line.split_once(':') else {
            continue;
        };
        let value = value.trim();
        match key.trim() {
            "objective" => {
                let Some(objective) = unquoted(value) else {
                    let problem = "the objective's quotes are not closed";
                    return Err(Invalid::new(problem).at(line_of(path, number)));
                };
                state.objective = Some(objective);
            }
            "status" => state.status = Some(value.trim_matches('"').to_owned()),
            _ => {}
        }
    }
    let problem = "the front matter has no closing `---`; is the file cut short?";
    Err(Invalid::new(problem).at(line_of(path, 1)))
}

/// A value without its quotes, if it has any. None if they are not closed.
fn unquoted(value: &str) -> Option<String> {
    let Some(after_quote) = value.strip_prefix('"') else {
        return Some(value.to_owned());
    };
    if let Ok(json_string) = serde_json::from_str(value) {
        return Some(json_string);
    }
    // Quotes that were typed by hand may have unescaped quotes inside.
    after_quote.strip_suffix('"').map(str::to_owned)
}
