//! Another tool's JSON, read so that every error names its file and line.
//!
//! Those tools have changed their formats over time, so reading is lenient: unknown keys are
//! ignored, a null is the same as an absent key, and a number may be written as a string.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use serde_json::{Map, Value};

use crate::kernel::goal::import::Skipped;
use crate::model::{AgentId, Invalid, MAX_TEXT_CHARS, Text, decode, excerpt, scrub};
use crate::sys::files;

const MAX_SOURCE_BYTES: usize = 256 << 20;

/// The text of one of a source's files, or None if it is not there.
pub fn read_if_present(path: &Path) -> Result<Option<String>, Invalid> {
    read_plain_file(path).map_err(|invalid| invalid.at(path.display()))
}

fn read_plain_file(path: &Path) -> Result<Option<String>, Invalid> {
    let io_error = |error: std::io::Error| Invalid(error.to_string());
    if !path.try_exists().map_err(io_error)? {
        return Ok(None);
    }
    // Opening a pipe would wait for ever.
    if !path.is_file() {
        return Err(Invalid::new("it is not a plain file"));
    }
    let file = std::fs::File::open(path).map_err(io_error)?;
    let Some(bytes) = files::read_bounded(file, MAX_SOURCE_BYTES).map_err(io_error)? else {
        let megabytes = MAX_SOURCE_BYTES >> 20;
        return Err(Invalid(format!("it is larger than {megabytes} MB")));
    };
    decode(&bytes).map(Some)
}

/// `PATH: line N`, for messages.
pub fn line_of(path: &Path, line: usize) -> String {
    format!("{}: line {line}", path.display())
}

/// A JSON object, and where it stood.
#[derive(Clone, Debug, Default)]
pub struct JsonObject {
    /// For messages: a file, and a line or a key in it.
    pub place: String,
    pub map: Map<String, Value>,
}

impl JsonObject {
    /// A text that is one object, and is all that the file at `path` has to say.
    pub fn parse_whole(text: &str, path: &Path) -> Result<Self, Invalid> {
        let mut object = Self::parse(text, path, 1)?;
        object.place = path.display().to_string();
        Ok(object)
    }

    /// A file that is one object, or None if it is not there.
    pub fn read_file(path: &Path) -> Result<Option<Self>, Invalid> {
        let Some(text) = read_if_present(path)? else {
            return Ok(None);
        };
        Self::parse_whole(&text, path).map(Some)
    }

    /// JSON Lines: an object on each line that is not blank.
    pub fn parse_lines<'a>(
        text: &'a str,
        path: &'a Path,
    ) -> impl Iterator<Item = Result<Self, Invalid>> + 'a {
        // Files that were joined with `cat` can have a byte-order mark on any line.
        let lines = text
            .lines()
            .map(|line| line.trim_start_matches('\u{feff}').trim());
        (1..)
            .zip(lines)
            .filter(|(_, line)| !line.is_empty())
            .map(|(number, line)| Self::parse_line(line, path, number))
    }

    fn parse_line(line: &str, path: &Path, number: usize) -> Result<Self, Invalid> {
        // The `[` that opens an array of many lines would otherwise be called cut short.
        if line == "[" {
            let problem = "a JSON array starts here; write one object to a line instead";
            return Err(Invalid::new(problem).at(line_of(path, number)));
        }
        Self::parse(line, path, number)
    }

    fn parse(text: &str, path: &Path, first_line: usize) -> Result<Self, Invalid> {
        match serde_json::from_str(text) {
            Ok(Value::Object(map)) => Ok(Self {
                place: line_of(path, first_line),
                map,
            }),
            Ok(_) => Err(not_an_object(line_of(path, first_line))),
            Err(error) => {
                let line = first_line + error.line().saturating_sub(1);
                Err(syntax_error(text, &error).at(line_of(path, line)))
            }
        }
    }

    /// An error that names this object's place. It may quote the source, so it is scrubbed.
    pub fn error(&self, problem: impl Display) -> Invalid {
        Invalid::new(scrub(&problem.to_string())).at(&self.place)
    }

    /// The value of a key, unless it is absent or null.
    pub fn value(&self, key: &str) -> Option<&Value> {
        self.map.get(key).filter(|value| !value.is_null())
    }

    /// A string, number or boolean as text. None if it is absent or blank.
    pub fn text(&self, key: &str) -> Result<Option<String>, Invalid> {
        let text = match self.value(key) {
            None => return Ok(None),
            Some(Value::String(text)) => text.trim().to_owned(),
            Some(Value::Number(number)) => number.to_string().trim_end_matches(".0").to_owned(),
            Some(Value::Bool(flag)) => flag.to_string(),
            Some(_) => return Err(self.error(format!("`{key}` must be one value"))),
        };
        if text.is_empty() {
            return Ok(None);
        }
        Ok(Some(text))
    }

    /// Like [`Self::text`], for a key that must be there.
    pub fn required(&self, key: &str) -> Result<String, Invalid> {
        self.text(key)?
            .ok_or_else(|| self.error(format!("`{key}` is missing")))
    }

    /// Like [`Self::text`], but in lower case, and empty if it is absent.
    pub fn word(&self, key: &str) -> Result<String, Invalid> {
        Ok(self.text(key)?.unwrap_or_default().to_lowercase())
    }

    pub fn flag(&self, key: &str) -> Result<bool, Invalid> {
        Ok(matches!(self.word(key)?.as_str(), "true" | "1" | "yes"))
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>, Invalid> {
        let Some(text) = self.text(key)? else {
            return Ok(None);
        };
        match text.parse() {
            Ok(value) => Ok(Some(value)),
            Err(error) => Err(self.error(format!("`{key}`: {error}"))),
        }
    }

    /// The nearest valid id to the name under this key.
    pub fn agent(&self, key: &str) -> Result<Option<AgentId>, Invalid> {
        Ok(self.text(key)?.map(|name| AgentId::lossy(&name)))
    }

    /// A list of strings, which may also be written as one string with commas.
    pub fn list(&self, key: &str) -> Result<Vec<String>, Invalid> {
        let item = |value: &Value| {
            list_item(value).ok_or_else(|| self.error(format!("`{key}` must be a list of strings")))
        };
        match self.value(key) {
            None => Ok(vec![]),
            Some(Value::Array(items)) => items.iter().map(item).collect(),
            Some(Value::String(text)) => {
                let items = text.split(',').map(str::trim);
                Ok(items
                    .filter(|item| !item.is_empty())
                    .map(str::to_owned)
                    .collect())
            }
            Some(only) => Ok(vec![item(only)?]),
        }
    }

    /// The object under a key. It is empty if the key is absent.
    pub fn child(&self, key: &str) -> Result<Self, Invalid> {
        self.nested(key, self.value(key).unwrap_or(&Value::Null))
    }

    /// The list of objects under a key.
    pub fn children(&self, key: &str) -> Result<Vec<Self>, Invalid> {
        match self.value(key) {
            None => Ok(vec![]),
            Some(Value::Array(items)) => items
                .iter()
                .enumerate()
                .map(|(index, item)| self.nested(&format!("{key}[{index}]"), item))
                .collect(),
            Some(_) => Err(self.error(format!("`{key}` must be a list"))),
        }
    }

    fn nested(&self, name: &str, value: &Value) -> Result<Self, Invalid> {
        let place = format!("{}: {name}", self.place);
        let map = match value {
            Value::Null => Map::new(),
            Value::Object(map) => map.clone(),
            _ => return Err(not_an_object(place)),
        };
        Ok(Self { place, map })
    }
}

fn not_an_object(place: String) -> Invalid {
    Invalid::new("a JSON object belongs here").at(place)
}

fn syntax_error(text: &str, error: &serde_json::Error) -> Invalid {
    if text.starts_with("<<<<<<<") {
        return Invalid::new("it has a merge conflict; resolve that");
    }
    if error.is_eof() {
        return Invalid::new("the JSON is cut short; restore the file");
    }
    // The parser's message ends in a line number that counts from the start of `text`.
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or("");
    let column = error.column();
    Invalid(format!(
        "it is not valid JSON ({cause}, at column {column}); correct it"
    ))
}

/// A string, or one of the original's decision scopes, which it writes either as an object or as
/// `KIND:GRANULARITY:KEY`.
fn list_item(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Object(scope) if scope.contains_key("scope_key") => {
            let part = |key: &str| scope.get(key).and_then(Value::as_str).unwrap_or("");
            Some(["kind", "granularity", "scope_key"].map(part).join(":"))
        }
        _ => None,
    }
}

/// Each object's position, by the id under `key`, which must be there and be unique.
pub fn positions_by_id(
    objects: &[JsonObject],
    key: &str,
) -> Result<HashMap<String, usize>, Invalid> {
    let mut positions: HashMap<String, usize> = HashMap::with_capacity(objects.len());
    for (position, object) in objects.iter().enumerate() {
        let id = object.required(key)?;
        if let Some(&first) = positions.get(&id) {
            let id = excerpt(&id, 60);
            let first_place = &objects[first].place;
            return Err(object.error(format!("`{id}` is also at {first_place}; keep one")));
        }
        positions.insert(id, position);
    }
    Ok(positions)
}

/// A source's prose, cut to the size limit. A cut is added to `skipped`, under the item's `key`.
pub fn clip_and_report(key: &str, text: &str, skipped: &mut Vec<Skipped>) -> Text {
    if text.chars().count() > MAX_TEXT_CHARS {
        let what = format!("text past {MAX_TEXT_CHARS} characters");
        skipped.push(Skipped::new(key, what));
    }
    Text::clipped(text)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::JsonObject;

    #[test]
    fn a_line_that_is_no_object_is_refused_with_its_cause() {
        let cases = [
            ("[\n{}\n]", "f: line 1: a JSON array starts here"),
            ("{}\n\n[{}]", "f: line 3: a JSON object belongs here"),
            ("{}\n{\"id\":", "f: line 2: the JSON is cut short"),
            ("<<<<<<< HEAD", "f: line 1: it has a merge conflict"),
        ];
        for (text, start) in cases {
            let mut lines = JsonObject::parse_lines(text, Path::new("f"));
            let message = lines.find_map(Result::err).unwrap().0;
            assert!(message.starts_with(start), "{message}");
        }
    }
}
