//! A JSON or TOML settings file, edited in place so that the rest keeps its comments and layout.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::model::Invalid;

pub enum Document {
    Json(CstRootNode),
    Toml(DocumentMut),
}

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

fn not_a(kind: &str, key: &str) -> Invalid {
    Invalid(format!("`{key}` is not {kind}"))
}

impl Document {
    pub fn json(text: &str) -> Result<Self, Invalid> {
        let root = CstRootNode::parse(text, &JSONC)
            .map_err(|error| Invalid(format!("it is not JSON: {error}")))?;
        root.object_value_or_create()
            .ok_or_else(|| Invalid::new("it is not a JSON object"))?;
        Ok(Self::Json(root))
    }

    pub fn toml(text: &str) -> Result<Self, Invalid> {
        text.parse()
            .map(Self::Toml)
            .map_err(|error: toml_edit::TomlError| {
                let before = text.bytes().take(error.span().map_or(0, |span| span.start));
                let line = before.filter(|byte| *byte == b'\n').count() + 1;
                Invalid(format!(
                    "it is not TOML: {} on line {line}",
                    error.message().trim()
                ))
            })
    }

    pub fn value(&self) -> Value {
        let value = match self {
            Self::Json(root) => root.to_serde_value(),
            Self::Toml(document) => toml_edit::de::from_document(document.clone()).ok(),
        };
        value.unwrap_or_default()
    }

    /// Adds a key that is not there, and the tables on the way to it.
    pub fn insert(&mut self, path: &[String], value: &Value) -> Result<(), Invalid> {
        let Some((key, parents)) = path.split_last() else {
            return Ok(());
        };
        match self {
            Self::Json(root) => drop(object(root, parents)?.append(key, json_input(value))),
            Self::Toml(document) => drop(table(document, parents)?.insert(key, toml_item(value))),
        }
        Ok(())
    }

    /// Appends to a list, which is made if need be. No TOML setting of ours is a member of a list.
    pub fn push(&mut self, path: &[String], value: &Value) -> Result<(), Invalid> {
        let (Self::Json(root), Some((key, parents))) = (self, path.split_last()) else {
            return Ok(());
        };
        let parent = object(root, parents)?;
        require_unique(&parent, key)?;
        parent
            .array_value_or_create(key)
            .ok_or_else(|| not_a("a list", key))?
            .append(json_input(value));
        Ok(())
    }

    /// In a list, a step of the path is an index.
    pub fn remove(&mut self, path: &[String]) {
        let Some((key, parents)) = path.split_last() else {
            return;
        };
        match self {
            Self::Json(root) => {
                let child = |node: CstNode, key: &String| match node.as_array() {
                    Some(list) => list.elements().into_iter().nth(key.parse().ok()?),
                    None => node.as_object()?.get(key)?.value(),
                };
                let Some(node) = root
                    .value()
                    .and_then(|top| path.iter().try_fold(top, child))
                else {
                    return;
                };
                match node.parent().and_then(|parent| parent.as_object_prop()) {
                    Some(property) => property.remove(),
                    None => node.remove(),
                }
            }
            Self::Toml(document) => drop(table(document, parents).map(|table| table.remove(key))),
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Json(root) => root.to_string(),
            Self::Toml(document) => document.to_string(),
        }
    }
}

/// Of two equal keys we would edit the first, and a host would read the last.
fn require_unique(object: &CstObject, key: &str) -> Result<(), Invalid> {
    let named = object
        .properties()
        .into_iter()
        .filter(|property| property.decoded_name().as_deref() == Some(key));
    if named.count() > 1 {
        Err(Invalid(format!("it has the key `{key}` twice")))
    } else {
        Ok(())
    }
}

fn object(root: &CstRootNode, path: &[String]) -> Result<CstObject, Invalid> {
    path.iter()
        .try_fold(root.object_value_or_set(), |parent, key| {
            require_unique(&parent, key)?;
            parent
                .object_value_or_create(key)
                .ok_or_else(|| not_a("an object", key))
        })
}

fn json_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(key, value)| (key.clone(), json_input(value)))
                .collect(),
        ),
    }
}

fn table<'a>(
    document: &'a mut DocumentMut,
    path: &[String],
) -> Result<&'a mut dyn TableLike, Invalid> {
    let mut parent: &mut dyn TableLike = document.as_table_mut();
    for key in path {
        if !parent.contains_key(key) {
            let mut unwritten = Table::new();
            unwritten.set_implicit(true);
            parent.insert(key, Item::Table(unwritten));
        }
        parent = parent
            .get_mut(key)
            .and_then(Item::as_table_like_mut)
            .ok_or_else(|| not_a("a table", key))?;
    }
    Ok(parent)
}

fn toml_item(value: &Value) -> Item {
    let value = serde::Serialize::serialize(value, toml_edit::ser::ValueSerializer::new());
    value
        .map_or(Item::None, Item::Value)
        .into_table()
        .map_or_else(|item| item, Item::Table)
}
