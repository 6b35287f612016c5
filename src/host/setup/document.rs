//! A JSON or TOML config, edited in place so that the rest of it keeps its comments and layout.
//!
//! A path here is a list of keys from the top of the file. Inside a list, a key is an index.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde::Serialize;
use serde_json::Value;
use toml_edit::ser::ValueSerializer;
use toml_edit::{DocumentMut, Item, Table, TableLike, TomlError};

use crate::model::Invalid;

/// What editors accept in a `.json` file, and no more.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

#[derive(Clone, Copy)]
pub enum ConfigFormat {
    Json,
    Toml,
}

impl ConfigFormat {
    /// An empty text is an empty config.
    pub fn parse(self, text: &str) -> Result<ConfigDocument, Invalid> {
        let text = text.trim_start_matches('\u{feff}');
        match self {
            Self::Json => parse_json(text).map(ConfigDocument::Json),
            Self::Toml => parse_toml(text).map(ConfigDocument::Toml),
        }
    }

    /// What a config says. Null if it does not parse.
    pub fn value_or_null(self, text: &str) -> Value {
        self.parse(text)
            .map_or(Value::Null, |document| document.value())
    }
}

/// A parsed config that prints back as it was written.
pub enum ConfigDocument {
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl ConfigDocument {
    /// What the config says, in either format as JSON.
    pub fn value(&self) -> Value {
        let value = match self {
            Self::Json(root) => root.to_serde_value(),
            Self::Toml(document) => toml_edit::de::from_document(document.clone()).ok(),
        };
        value.unwrap_or_default()
    }

    pub fn text(&self) -> String {
        match self {
            Self::Json(root) => root.to_string(),
            Self::Toml(document) => document.to_string(),
        }
    }

    /// Adds a key that is not there, and the tables on the way to it.
    pub fn insert(&mut self, path: &[String], value: &Value) -> Result<(), Invalid> {
        let Some((key, parents)) = path.split_last() else {
            return Ok(());
        };
        match self {
            Self::Json(root) => {
                ensure_json_object(root, parents)?.append(key, json_input(value));
            }
            Self::Toml(document) => {
                ensure_toml_table(document, parents)?.insert(key, toml_item(value));
            }
        }
        Ok(())
    }

    /// Appends to a list, which is made if need be. It does nothing in TOML, where no entry of
    /// loopx's is a member of a list.
    pub fn push(&mut self, path: &[String], value: &Value) -> Result<(), Invalid> {
        let Self::Json(root) = self else {
            return Ok(());
        };
        let Some((key, parents)) = path.split_last() else {
            return Ok(());
        };
        let parent = ensure_json_object(root, parents)?;
        require_unique(&parent, key)?;
        let Some(list) = parent.array_value_or_create(key) else {
            return Err(wrong_type(key, "a list"));
        };
        list.append(json_input(value));
        Ok(())
    }

    /// Removes a key, or a member of a list.
    pub fn remove(&mut self, path: &[String]) {
        let Some((key, parents)) = path.split_last() else {
            return;
        };
        match self {
            Self::Json(root) => {
                let Some(node) = find_json_node(root, path) else {
                    return;
                };
                match node.parent().and_then(|parent| parent.as_object_prop()) {
                    Some(property) => property.remove(),
                    None => node.remove(),
                }
            }
            Self::Toml(document) => {
                if let Ok(table) = ensure_toml_table(document, parents) {
                    table.remove(key);
                }
            }
        }
    }
}

fn wrong_type(key: &str, expected: &str) -> Invalid {
    Invalid(format!("`{key}` is not {expected}"))
}

fn parse_json(text: &str) -> Result<CstRootNode, Invalid> {
    let root = CstRootNode::parse(text, &JSONC)
        .map_err(|error| Invalid(format!("it is not JSON: {error}")))?;
    match root.object_value_or_create() {
        Some(_) => Ok(root),
        None => Err(Invalid::new("it is not a JSON object")),
    }
}

fn find_json_node(root: &CstRootNode, path: &[String]) -> Option<CstNode> {
    let mut node = root.value()?;
    for key in path {
        node = match node.as_array() {
            Some(list) => list.elements().into_iter().nth(key.parse().ok()?)?,
            None => node.as_object()?.get(key)?.value()?,
        };
    }
    Some(node)
}

/// The object at this path, which is made if need be.
fn ensure_json_object(root: &CstRootNode, path: &[String]) -> Result<CstObject, Invalid> {
    let mut object = root.object_value_or_set();
    for key in path {
        require_unique(&object, key)?;
        object = object
            .object_value_or_create(key)
            .ok_or_else(|| wrong_type(key, "an object"))?;
    }
    Ok(object)
}

/// Of two equal keys loopx would edit the first, and a host would read the last.
fn require_unique(object: &CstObject, key: &str) -> Result<(), Invalid> {
    let properties = object.properties();
    let same_key = properties
        .iter()
        .filter(|property| property.decoded_name().as_deref() == Some(key));
    if same_key.count() > 1 {
        return Err(Invalid(format!("it has the key `{key}` twice")));
    }
    Ok(())
}

fn json_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_input).collect()),
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, value)| (key.clone(), json_input(value)));
            CstInputValue::Object(fields.collect())
        }
    }
}

fn parse_toml(text: &str) -> Result<DocumentMut, Invalid> {
    text.parse().map_err(|error: TomlError| {
        let offset = error.span().map_or(0, |span| span.start);
        let newlines = text.bytes().take(offset).filter(|byte| *byte == b'\n');
        let line = newlines.count() + 1;
        let problem = error.message().trim();
        Invalid(format!("it is not TOML: {problem} on line {line}"))
    })
}

/// The table at this path, which is made if need be.
fn ensure_toml_table<'a>(
    document: &'a mut DocumentMut,
    path: &[String],
) -> Result<&'a mut dyn TableLike, Invalid> {
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in path {
        if !table.contains_key(key) {
            // An implicit table gets no header of its own while it holds only other tables.
            let mut new_table = Table::new();
            new_table.set_implicit(true);
            table.insert(key, Item::Table(new_table));
        }
        table = table
            .get_mut(key)
            .and_then(Item::as_table_like_mut)
            .ok_or_else(|| wrong_type(key, "a table"))?;
    }
    Ok(table)
}

/// An object becomes a table with a header, not an inline one.
fn toml_item(value: &Value) -> Item {
    let Ok(value) = value.serialize(ValueSerializer::new()) else {
        return Item::None;
    };
    match Item::Value(value).into_table() {
        Ok(table) => Item::Table(table),
        Err(item) => item,
    }
}
