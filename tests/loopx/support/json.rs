//! Reading the JSON that commands print.

use serde_json::Value;

/// The text of a value that must be a string.
#[track_caller]
pub fn string(value: &Value) -> String {
    assert!(value.is_string(), "not a string: {value}");
    value.as_str().unwrap().to_owned()
}

/// One string field of each item in a list.
#[track_caller]
pub fn each(list: &Value, field: &str) -> Vec<String> {
    let items = list.as_array().unwrap();
    items.iter().map(|item| string(&item[field])).collect()
}

/// Asserts that the words occur somewhere in the value, written as compact JSON.
#[track_caller]
pub fn assert_mentions(json: &Value, words: &str) {
    assert!(json.to_string().contains(words), "no `{words}` in {json}");
}
