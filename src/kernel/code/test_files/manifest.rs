//! Puts back the checks' part of a manifest, and keeps the rest, such as a new dependency.
//!
//! Each function returns the file to check with, or None if today's will do.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Map, Value};

use crate::kernel::code::test_files::names;

/// What `npm init` writes where there are no tests yet.
const NO_TEST_SCRIPT: &str = "no test specified";

/// Which keys of a manifest belong to the checks, as JSON pointers.
struct CheckKeys {
    /// These are put back as they were.
    fixed: &'static [&'static str],
    /// These lists may grow, and get back what they have lost.
    growing: &'static [&'static str],
}

const PACKAGE_KEYS: CheckKeys = CheckKeys {
    fixed: &[
        "/jest",
        "/mocha",
        "/ava",
        "/tap",
        "/nyc",
        "/c8",
        "/eslintConfig",
        "/eslintIgnore",
        "/config",
    ],
    growing: &["/workspaces", "/workspaces/packages"],
};

const CARGO_KEYS: CheckKeys = CheckKeys {
    fixed: &[
        "/test",
        "/package/autotests",
        "/lib/test",
        "/lib/doctest",
        "/lib/harness",
        "/lints",
        "/workspace/lints",
        "/workspace/default-members",
        "/workspace/exclude",
        "/profile/test",
        "/profile/dev/debug-assertions",
        "/profile/dev/overflow-checks",
    ],
    growing: &["/workspace/members", "/features/default"],
};

const PYPROJECT_KEYS: CheckKeys = CheckKeys {
    fixed: &[
        "/tool/pytest",
        "/tool/coverage",
        "/tool/tox",
        "/tool/ruff",
        "/tool/mypy",
        "/tool/pyright",
        "/tool/poe",
        "/tool/pdm/scripts",
        "/tool/hatch/envs/default/scripts",
        "/project/entry-points/pytest11",
    ],
    growing: &[],
};

/// `named` has the words of the goal's checks.
pub fn package_json(start: &str, now: &str, named: &HashSet<String>) -> Option<String> {
    let parse = |text: &str| serde_json::from_str(text.trim_start_matches('\u{feff}')).ok();
    let (Some(first), Some(today)): (Option<Value>, Option<Value>) = (parse(start), parse(now))
    else {
        return Some(start.to_owned());
    };
    let mut merged = with_keys_of(&first, &today, &PACKAGE_KEYS);
    for name in scripts_of_checks(&first, named) {
        for name in [format!("pre{name}"), format!("post{name}"), name] {
            let pointer = format!("/scripts/{}", name.replace('~', "~0").replace('/', "~1"));
            set(&mut merged, &pointer, first.pointer(&pointer));
        }
    }
    if merged == today {
        return None;
    }
    serde_json::to_string_pretty(&merged).ok()
}

/// The scripts that a check may run, directly or through one another.
fn scripts_of_checks(package: &Value, named: &HashSet<String>) -> BTreeSet<String> {
    let Some(scripts) = package["scripts"].as_object() else {
        return BTreeSet::new();
    };
    let body = |name: &str| scripts.get(name).and_then(Value::as_str).unwrap_or("");
    let is_check = |name: &&String| names::has_check_word(name) || named.contains(*name);
    let mut pending: Vec<&String> = scripts.keys().filter(is_check).collect();
    let mut found = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if body(name).contains(NO_TEST_SCRIPT) || !found.insert(name.clone()) {
            continue;
        }
        let hooks = [format!("pre{name}"), format!("post{name}")];
        let called: Vec<&str> = body(name).split([' ', '&', ';', '|', '"', '\'']).collect();
        let is_run = |other: &&String| hooks.contains(other) || called.contains(&other.as_str());
        pending.extend(scripts.keys().filter(is_run));
    }
    found
}

pub fn cargo_toml(start: &str, now: &str) -> Option<String> {
    merge_toml(start, now, |first, today| {
        let mut merged = with_keys_of(first, today, &CARGO_KEYS);
        let programs = merged.get_mut("bin").and_then(Value::as_array_mut);
        for program in programs.into_iter().flatten() {
            let mut earlier = first["bin"].as_array().into_iter().flatten();
            let earlier = earlier.find(|it| it["name"] == program["name"]);
            for key in ["/test", "/harness"] {
                set(program, key, earlier.and_then(|it| it.pointer(key)));
            }
        }
        merged
    })
}

pub fn pyproject(start: &str, now: &str) -> Option<String> {
    merge_toml(start, now, |first, today| {
        with_keys_of(first, today, &PYPROJECT_KEYS)
    })
}

fn merge_toml(start: &str, now: &str, merge: fn(&Value, &Value) -> Value) -> Option<String> {
    let parse = |text| toml_edit::de::from_str::<Value>(text);
    let (Ok(first), Ok(today)) = (parse(start), parse(now)) else {
        return Some(start.to_owned());
    };
    let merged = merge(&first, &today);
    if merged == today {
        return None;
    }
    Some(toml_edit::ser::to_string(&merged).unwrap_or_else(|_| start.to_owned()))
}

/// Vite's settings are a program, so the whole file is put back if its `test` block has changed.
pub fn vite_config(start: &str, now: &str) -> Option<String> {
    if test_block(start) == test_block(now) {
        return None;
    }
    Some(start.to_owned())
}

fn test_block(config: &str) -> String {
    let (_, rest) = config.split_once("test:").unwrap_or_default();
    let mut block = String::new();
    let mut depth = 0;
    for c in rest.chars() {
        match c {
            '{' => depth += 1,
            '}' if depth <= 1 => break,
            '}' => depth -= 1,
            // A formatter may change these.
            ',' | '"' | '\'' => {}
            _ if c.is_whitespace() => {}
            _ => block.push(c),
        }
    }
    block
}

fn with_keys_of(first: &Value, today: &Value, keys: &CheckKeys) -> Value {
    let mut merged = today.clone();
    for pointer in keys.fixed {
        set(&mut merged, pointer, first.pointer(pointer));
    }
    for pointer in keys.growing {
        let Some(earlier) = first.pointer(pointer).and_then(Value::as_array) else {
            continue;
        };
        let present = today.pointer(pointer).and_then(Value::as_array);
        let mut items = present.cloned().unwrap_or_default();
        let lost: Vec<&Value> = earlier.iter().filter(|it| !items.contains(it)).collect();
        if !lost.is_empty() {
            items.extend(lost.into_iter().cloned());
            set(&mut merged, pointer, Some(&Value::Array(items)));
        }
    }
    merged
}

/// Sets or removes what a pointer names, and makes the tables that lead to it.
fn set(document: &mut Value, pointer: &str, value: Option<&Value>) {
    if document.pointer(pointer) == value {
        return;
    }
    let Some((parent, key)) = pointer.rsplit_once('/') else {
        return;
    };
    if !document.pointer(parent).is_some_and(Value::is_object) {
        set(document, parent, Some(&Value::Object(Map::new())));
    }
    let Some(table) = document.pointer_mut(parent).and_then(Value::as_object_mut) else {
        return;
    };
    let key = key.replace("~1", "/").replace("~0", "~");
    match value {
        Some(value) => table.insert(key, value.clone()),
        None => table.shift_remove(&key),
    };
}
