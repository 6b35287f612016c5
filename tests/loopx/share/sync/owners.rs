//! A second owner, and agents' keys that are made owners' by mistake.

use serde_json::Value;

use super::{clone, shared};
use crate::support::{Site, assert_mentions, string};

/// The `trust add` lines of a text, without `loopx`.
fn trust_lines(said: &str) -> Vec<&str> {
    let commands = said
        .lines()
        .filter_map(|line| line.strip_prefix("  loopx "));
    commands.collect()
}

fn agent_key_check(site: &Site) -> Value {
    let report = site.owner("doctor").ok();
    let mut checks = report["checks"].as_array().unwrap().iter();
    checks.find(|it| it["name"] == "agent_key").unwrap().clone()
}

#[test]
fn a_second_owner_gets_a_key_of_their_own_and_their_agents_stay_agents() {
    let (site, origin) = shared("");
    let other = clone(&origin, "other", "");
    other
        .agent("bob", "connect --owner")
        .refused("owner_required");
    other.owner("connect --owner --dry-run").ok();
    assert!(!other.key("owner").exists());

    let said = other.text("owner", "connect --owner");
    assert_eq!(trust_lines(&said).len(), 2, "{said}");
    let waiting = other.owner("connect --owner").ok();
    assert_eq!(waiting["owner_trusted"], false);
    assert_eq!(waiting["trust_commands"].as_array().unwrap().len(), 2);
    for line in trust_lines(&said) {
        assert_eq!(site.owner(line).ok()["warning"], Value::Null, "{line}");
    }

    let joined = other.owner("connect --owner").ok();
    assert_eq!(joined["trusted"], true);
    assert_eq!(joined["owner_trusted"], true);
    assert_eq!(joined["trust_commands"], serde_json::json!([]));
    other.owner("configure-goal --quota-turns 9").ok();
    other.agent("bob", "todo add Work").ok();
    let keys = site.owner("trust list").ok()["keys"].take();
    let role_of = |key: &Value| {
        let mut listed = keys.as_array().unwrap().iter();
        listed.find(|it| it["key"] == *key).unwrap()["role"].clone()
    };
    assert_eq!(role_of(&joined["public_key"]), "agent");
    assert_eq!(role_of(&joined["owner_public_key"]), "owner");
    site.owner("sync").ok();
    site.assert_sound();
}

#[test]
fn connect_shows_only_this_machines_own_keys() {
    let (site, origin) = shared("");
    let other = clone(&origin, "other", "");
    let connected = other.owner("connect").ok();
    assert_eq!(connected["owner_public_key"], Value::Null);
    assert_eq!(connected["owner_trusted"], false);
    assert!(!other.key("owner").exists());
    assert_eq!(site.owner("connect").ok()["owner_trusted"], true);
}

#[test]
fn an_agents_key_that_is_trusted_as_an_owners_is_warned_of_and_can_be_put_right() {
    let (site, origin) = shared("");
    let other = clone(&origin, "other", "");
    let said = other.text("bob", "connect");
    let line = trust_lines(&said)[0];
    let warned = site.text("owner", &format!("{line} --role owner"));
    assert!(
        warned.contains("Agents that hold it can now sign as the owner"),
        "{warned}"
    );
    assert!(warned.contains("loopx connect --owner"), "{warned}");
    other.agent("bob", "sync").ok();
    let check = agent_key_check(&other);
    assert_eq!(check["status"], "warn");

    let said = other.text("owner", "connect --owner");
    site.owner(trust_lines(&said)[0]).ok();
    let hint = string(&check["hint"]);
    other.owner(hint.strip_prefix("loopx ").unwrap()).ok();
    assert_eq!(agent_key_check(&other)["status"], "ok");
    other.owner("configure-goal --quota-turns 9").ok();
}

#[test]
fn each_sign_of_an_agents_key_is_named() {
    let (site, origin) = shared("");
    let promote = |key: &str| site.owner(&format!("trust add '{key}' --role owner")).ok();
    let other = clone(&origin, "other", "");
    other.agent("bob", "connect").ok();
    let file_of = |site: &Site| format!("{}.pub", site.key("agent").display());
    assert_mentions(&promote(&file_of(&other))["warning"], "comment says");
    assert_mentions(
        &promote(&file_of(&site))["warning"],
        "this machine's agents",
    );
    let ci = string(&site.owner("trust new-key").ok()["public_key"]);
    assert_mentions(&promote(&format!("{ci} job"))["warning"], "until now");
}
