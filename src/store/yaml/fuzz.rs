//! Whatever is written as a file of the state is read back the same.

use serde_json::json;
use serde_yaml::Value;

use crate::fuzz::Target;
use crate::store::yaml::{from_bytes, to_text, to_value};

pub const YAML: Target = Target {
    name: "yaml",
    samples: SAMPLES,
    check,
};

const SAMPLES: &[&str] = &[
    "id: todo_8d28de93a1b04c57\ntext: |-\n  Style\n   the page\nafter: [a, 'b: c']\nclaim:\n  ttl: 2700\n",
    r#"{"a": [[], {}, null, 0.5, -1, "0x1f", " #", "~"], "? b": {"c": [{"d": true}]}}"#,
    "  two lines\n\n\tand a tab \n",
];

fn check(text: &str) {
    let _ = from_bytes::<Value>(text.as_bytes());
    let mut record = json!({"text": text, "list": [text, {"text": text}]});
    // Only an extension's data has keys of its own, and longer ones are refused before signing.
    if text.len() < 200 {
        record["data"] =
            json!({text: text, "parsed": serde_json::from_str::<serde_json::Value>(text).ok()});
    }
    let value = to_value(&record);
    match from_bytes::<Value>(to_text(&value).as_bytes()) {
        Ok(read) => assert_eq!(read, value),
        Err(invalid) => assert!(invalid.0.contains("nests deeper"), "{invalid}"),
    }
}
