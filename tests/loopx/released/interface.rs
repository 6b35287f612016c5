//! Every command, flag and MCP tool that a release offered is still offered.
//!
//! The recordings are the release's whole answers to `commands --json` and to MCP's `tools/list`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::facts::{Detail, Facts};
use super::player::Player;
use super::{assert_no_differences, is_strict, mcp_client, recordings};
use crate::support::{Ran, string};

pub const COMMANDS_FILE: &str = "commands.json";
pub const TOOLS_FILE: &str = "mcp-tools.json";

pub fn offered_commands() -> Value {
    let mut player = Player::new(Detail::Words);
    Ran::of(player.loopx("nobody").args(["commands", "--json"])).ok()
}

pub fn offered_tools() -> Value {
    let mut player = Player::new(Detail::Words);
    let mut response = mcp_client::request(player.loopx("ann").arg("mcp"), "tools/list", json!({}));
    response["result"].take()
}

pub fn read_json(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// The items of a list, or none if it is absent.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The entry of `commands --json` that a line of a script runs, if it starts with one's name.
pub fn command_of<'a>(commands: &'a Value, line: &str) -> Option<&'a Value> {
    let line = format!("{line} ");
    items(&commands["commands"])
        .iter()
        .filter(|command| line.starts_with(&format!("{} ", string(&command["name"]))))
        .max_by_key(|command| string(&command["name"]).len())
}

fn command_facts(commands: &Value) -> Facts {
    let mut facts = Facts::default();
    add_flags(&mut facts, "loopx", &commands["global_flags"]);
    for command in items(&commands["commands"]) {
        let place = format!("loopx {}", string(&command["name"]));
        facts.add(&place, "exists".to_owned());
        if is_strict() {
            facts.add(&place, format!("about: {}", command["about"]));
        }
        add_flags(&mut facts, &place, &command["flags"]);
    }
    facts
}

fn add_flags(facts: &mut Facts, command: &str, flags: &Value) {
    let mut positionals = 0;
    for flag in items(flags) {
        let name = string(&flag["name"]);
        let mut place = format!("{command} {name}");
        // A positional argument is known by its position, and its name lists its values.
        let mut values = flag["value"].as_str().unwrap_or("none");
        if !name.starts_with("--") {
            positionals += 1;
            place = format!("{command}, argument {positionals},");
            values = &name;
        }
        for value in values.split('|') {
            facts.add(&place, format!("value: {value}"));
        }
        for key in ["short", "repeats", "file_twin"] {
            if let Some(value) = flag.get(key) {
                facts.add(&place, format!("{key}: {value}"));
            }
        }
        let help = string(&flag["help"]);
        if let Some((_, default)) = help.split_once("[default: ") {
            facts.add(
                &place,
                format!("default: {}", default.trim_end_matches(']')),
            );
        }
        if is_strict() {
            facts.add(&place, format!("help: {help}"));
        }
    }
}

fn tool_facts(tools: &Value) -> Facts {
    let mut facts = Facts::default();
    for tool in items(&tools["tools"]) {
        add_fields(&mut facts, &string(&tool["name"]), tool);
    }
    facts
}

/// Adds every value in a tool's listing, or in a part of it.
fn add_fields(facts: &mut Facts, place: &str, object: &Value) {
    // To require more is a change too, so the absence of the list is a fact.
    if object["type"] == "object" && object.get("required").is_none() {
        facts.add(place, "required: []".to_owned());
    }
    for (key, value) in object.as_object().unwrap() {
        if value.is_object() {
            add_fields(facts, &format!("{place}.{key}"), value);
        } else if key != "description" || is_strict() {
            facts.add(place, format!("{key}: {value}"));
        }
    }
}

fn assert_still_offered(file_name: &str, offered: &Value, facts_of: fn(&Value) -> Facts) {
    for file in recordings(file_name) {
        let recorded = read_json(&file);
        assert_no_differences(&facts_of(offered).differences_from(&facts_of(&recorded)));
        if is_strict() {
            assert!(
                *offered == recorded,
                "an order or a key differs from {}",
                file.display()
            );
        }
    }
}

#[test]
fn every_released_command_and_flag_is_still_offered() {
    assert_still_offered(COMMANDS_FILE, &offered_commands(), command_facts);
}

#[test]
fn every_released_mcp_tool_still_takes_its_arguments() {
    assert_still_offered(TOOLS_FILE, &offered_tools(), tool_facts);
}
