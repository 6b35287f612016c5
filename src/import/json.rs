//! Another tool's JSON, read so that every fault names its file and line.

use std::collections::HashMap;
use std::path::Path;
use std::str::FromStr;

use serde_json::{Map, Value};

use crate::kernel::goal::import::Skipped;
use crate::model::{AgentId, Invalid, MAX_TEXT_CHARS, Text, decode, excerpt, scrub};
use crate::sys::files;

const MAX_SOURCE_BYTES: usize = 256 << 20;

/// None if the file is not there.
pub fn read(path: &Path) -> Result<Option<String>, Invalid> {
    let fault = |problem: &str| Invalid::new(problem).at(path.display());
    if !path
        .try_exists()
        .map_err(|error| fault(&error.to_string()))?
    {
        return Ok(None);
    } else if !path.is_file() {
        // Opening a pipe would wait for ever.
        return Err(fault("it is not a plain file"));
    }
    let bytes =
        std::fs::File::open(path).and_then(|file| files::read_bounded(file, MAX_SOURCE_BYTES));
    let bytes = bytes.map_err(|error| fault(&error.to_string()))?;
    let bytes =
        bytes.ok_or_else(|| fault(&format!("it is larger than {} MB", MAX_SOURCE_BYTES >> 20)))?;
    decode(&bytes)
        .map(Some)
        .map_err(|invalid| fault(&invalid.0))
}

pub fn line_of(path: &Path, line: usize) -> String {
    format!("{}: line {line}", path.display())
}

/// A JSON object, and where it stood.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    pub place: String,
    pub map: Map<String, Value>,
}

impl Fields {
    /// `text` starts at this line of the file.
    pub fn parse(text: &str, path: &Path, line: usize) -> Result<Self, Invalid> {
        let place = line_of(path, line);
        match serde_json::from_str(text) {
            Ok(Value::Object(map)) => Ok(Self { place, map }),
            Ok(_) => Err(Invalid::new("a JSON object belongs here").at(place)),
            Err(error) => {
                let message = error.to_string();
                let problem = match message.split(" at line ").next().unwrap_or("") {
                    _ if text.starts_with("<<<<<<<") => {
                        "it has a merge conflict; resolve that".to_owned()
                    }
                    _ if error.is_eof() => "the JSON is cut short; restore the file".to_owned(),
                    what => format!(
                        "it is not valid JSON ({what}, at column {}); correct it",
                        error.column()
                    ),
                };
                Err(Invalid(problem).at(line_of(path, line + error.line().saturating_sub(1))))
            }
        }
    }

    /// A file that is one object. None if it is not there.
    pub fn file(path: &Path) -> Result<Option<Self>, Invalid> {
        let fields = read(path)?
            .map(|text| Self::parse(&text, path, 1))
            .transpose()?;
        Ok(fields.map(|fields| Self {
            place: path.display().to_string(),
            ..fields
        }))
    }

    /// An object on each line that is not blank.
    pub fn lines<'a>(
        text: &'a str,
        path: &'a Path,
    ) -> impl Iterator<Item = Result<Self, Invalid>> + 'a {
        let lines = text
            .lines()
            .map(|line| line.trim_start_matches('\u{feff}').trim())
            .zip(1..);
        lines
            .filter(|(line, _)| !line.is_empty())
            .map(|(line, number)| Self::parse(line, path, number))
    }

    pub fn fault(&self, problem: impl std::fmt::Display) -> Invalid {
        Invalid::new(scrub(&problem.to_string())).at(&self.place)
    }

    /// None if it is absent or blank.
    pub fn text(&self, key: &str) -> Result<Option<String>, Invalid> {
        let text = match self.map.get(key) {
            None | Some(Value::Null) => return Ok(None),
            Some(Value::String(text)) => text.trim().to_owned(),
            Some(Value::Number(number)) => number.to_string().trim_end_matches(".0").to_owned(),
            Some(Value::Bool(flag)) => flag.to_string(),
            Some(_) => return Err(self.fault(format!("`{key}` must be one value"))),
        };
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    pub fn required(&self, key: &str) -> Result<String, Invalid> {
        self.text(key)?
            .ok_or_else(|| self.fault(format!("`{key}` is missing")))
    }

    /// In lower case, and empty if it is absent.
    pub fn word(&self, key: &str) -> Result<String, Invalid> {
        Ok(self.text(key)?.unwrap_or_default().to_lowercase())
    }

    pub fn flag(&self, key: &str) -> Result<bool, Invalid> {
        Ok(matches!(&*self.word(key)?, "true" | "1" | "yes"))
    }

    pub fn get<T: FromStr<Err: std::fmt::Display>>(&self, key: &str) -> Result<Option<T>, Invalid> {
        self.text(key)?
            .map(|text| {
                text.parse()
                    .map_err(|error| self.fault(format!("`{key}`: {error}")))
            })
            .transpose()
    }

    pub fn agent(&self, key: &str) -> Result<Option<AgentId>, Invalid> {
        Ok(self.text(key)?.map(|name| AgentId::lossy(&name)))
    }

    /// A list, or text with commas. A decision scope comes in its three-part form.
    pub fn list(&self, key: &str) -> Result<Vec<String>, Invalid> {
        let item = |value: &Value| match value {
            Value::String(text) => Ok(text.clone()),
            Value::Object(scope) if scope.contains_key("scope_key") => {
                Ok(["kind", "granularity", "scope_key"]
                    .map(|part| scope.get(part).and_then(Value::as_str).unwrap_or(""))
                    .join(":"))
            }
            _ => Err(self.fault(format!("`{key}` must be a list of strings"))),
        };
        match self.map.get(key) {
            None | Some(Value::Null) => Ok(vec![]),
            Some(Value::Array(items)) => items.iter().map(item).collect(),
            Some(Value::String(text)) => Ok(text
                .split(',')
                .map(str::trim)
                .filter(|item| !item.is_empty())
                .map(str::to_owned)
                .collect()),
            Some(other) => item(other).map(|only| vec![only]),
        }
    }

    /// Empty if it is absent.
    pub fn child(&self, key: &str) -> Result<Self, Invalid> {
        self.nested(key, self.map.get(key).unwrap_or(&Value::Null))
    }

    pub fn children(&self, key: &str) -> Result<Vec<Self>, Invalid> {
        match self.map.get(key) {
            None | Some(Value::Null) => Ok(vec![]),
            Some(Value::Array(items)) => items
                .iter()
                .enumerate()
                .map(|(index, item)| self.nested(&format!("{key}[{index}]"), item))
                .collect(),
            Some(_) => Err(self.fault(format!("`{key}` must be a list"))),
        }
    }

    fn nested(&self, name: &str, value: &Value) -> Result<Self, Invalid> {
        let place = format!("{}: {name}", self.place);
        match value {
            Value::Null => Ok(Self {
                place,
                map: Map::new(),
            }),
            Value::Object(map) => Ok(Self {
                place,
                map: map.clone(),
            }),
            _ => Err(Invalid::new("a JSON object belongs here").at(place)),
        }
    }
}

/// Each record's position by its id, which must be there and be unique.
pub fn index(records: &[Fields], key: &str) -> Result<HashMap<String, usize>, Invalid> {
    let mut positions = HashMap::with_capacity(records.len());
    for (position, record) in records.iter().enumerate() {
        let id = record.required(key)?;
        if let Some(first) = positions.insert(id.clone(), position) {
            let first: &Fields = &records[first];
            return Err(record.fault(format!(
                "`{}` is also at {}; keep one",
                excerpt(&id, 60),
                first.place
            )));
        }
    }
    Ok(positions)
}

/// Prose within the size limit. A cut is listed.
pub fn prose(key: &str, text: &str, skipped: &mut Vec<Skipped>) -> Text {
    if text.chars().count() > MAX_TEXT_CHARS {
        skipped.push(Skipped::new(
            key,
            format!("text past {MAX_TEXT_CHARS} characters"),
        ));
    }
    Text::clipped(text)
}
