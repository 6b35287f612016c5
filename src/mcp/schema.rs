//! A tool's JSON Schema, which derives from the type of its arguments, and fitting a call to it.

use rmcp::model::JsonObject;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

use crate::mcp::arguments::CallerArguments;
use crate::model::{Invalid, excerpt};

/// As many as a command line may have arguments.
const MAX_LIST_ITEMS: usize = 2000;

/// The schema of a tool's own arguments, and then of those that every tool takes.
pub fn of_tool<T: JsonSchema>() -> JsonObject {
    let mut schema = derive::<T>();
    let mut all = properties(&schema);
    all.extend(properties(&derive::<CallerArguments>()));
    schema.insert("properties".to_owned(), all.into());
    schema
}

fn derive<T: JsonSchema>() -> JsonObject {
    let mut settings = SchemaSettings::default().with_transform(RecursiveTransform(shorten));
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    let schema = settings.into_generator().into_root_schema_for::<T>();
    schema.as_object().cloned().unwrap_or_default()
}

/// Drops what tells a model nothing, since every word is paid for in every conversation.
fn shorten(schema: &mut Schema) {
    schema.remove("title");
    schema.remove("default");
}

fn properties(schema: &JsonObject) -> JsonObject {
    let properties = schema.get("properties").and_then(Value::as_object);
    properties.cloned().unwrap_or_default()
}

/// Checks the names and JSON types of a call's arguments, and returns them in the schema's form.
///
/// Models often fill in what they mean to leave out, so null and the empty string count as absent.
/// They also give one string for a list, which is taken as a list of one.
pub fn fit(schema: &JsonObject, arguments: JsonObject) -> Result<JsonObject, Invalid> {
    let properties = properties(schema);
    let mut fitted = JsonObject::new();
    for (name, value) in arguments {
        if value.is_null() || value == "" {
            continue;
        }
        let Some(property) = properties.get(&name) else {
            let known: Vec<&str> = properties.keys().map(String::as_str).collect();
            return Err(Invalid::new(format!(
                "there is no argument `{}`; there are {}",
                excerpt(&name, 60),
                known.join(", ")
            )));
        };
        let value = fit_value(property, value).map_err(|invalid| invalid.at(&name))?;
        fitted.insert(name, value);
    }
    let required = schema.get("required").and_then(Value::as_array);
    for name in required.into_iter().flatten().filter_map(Value::as_str) {
        if !fitted.contains_key(name) {
            return Err(Invalid::new(format!("`{name}` is required")));
        }
    }
    Ok(fitted)
}

fn fit_value(property: &Value, value: Value) -> Result<Value, Invalid> {
    if property["items"]["type"] == "string" {
        return fit_strings(value);
    }
    let (fits, advice) = match property["type"].as_str() {
        Some("boolean") => (value.is_boolean(), "give true or false"),
        Some("array") => (value.is_array(), "give a list of todos"),
        _ => (value.is_string(), "give a string"),
    };
    if fits {
        Ok(value)
    } else {
        Err(Invalid::new(advice))
    }
}

fn fit_strings(value: Value) -> Result<Value, Invalid> {
    let mut items = match value {
        Value::Array(items) => items,
        single => vec![single],
    };
    if items.len() > MAX_LIST_ITEMS {
        return Err(Invalid(format!("give at most {MAX_LIST_ITEMS} items")));
    }
    if !items.iter().all(Value::is_string) {
        return Err(Invalid::new("give a list of strings"));
    }
    items.retain(|item| item != "");
    Ok(items.into())
}

#[cfg(test)]
mod tests {
    use super::{MAX_LIST_ITEMS, fit_strings};

    #[test]
    fn a_list_has_a_limit() {
        let list = |length| vec!["note"; length].into();
        assert!(fit_strings(list(MAX_LIST_ITEMS)).is_ok());
        let refusal = fit_strings(list(MAX_LIST_ITEMS + 1)).unwrap_err();
        assert_eq!(refusal.0, "give at most 2000 items");
    }
}
