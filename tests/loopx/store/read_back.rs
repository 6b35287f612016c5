//! A file that the reader would refuse is never signed.

use serde_json::{Value, json};

use crate::support::{Site, assert_mentions, string};

/// A goal whose extension proposes one observation with this data.
fn observing(data: &Value) -> Site {
    let site = Site::new();
    site.owner("extension new tools/survey").ok();
    let proposal = json!({ "key": "k", "summary": "Seen", "data": data });
    let answer = json!({ "protocol": 1, "proposals": [proposal] });
    site.write(
        "tools/survey/step.sh",
        format!("#!/bin/sh\ncat > \"$HOME/request\"\ncat <<'JSON'\n{answer}\nJSON\n"),
    );
    site.commit("Add the extension");
    site.owner("extension install tools/survey").ok();
    site.owner("capability start survey").ok();
    site
}

/// Adds a note to the goal `g`, and returns the path of its file.
fn add_note(site: &Site) -> String {
    let todo = site.add("Work");
    site.owner(&format!("todo update {todo} --note 'It is hunter2'"))
        .ok();
    site.state_path("records/note/")
}

/// Adds a note that lacks its required fields. No read of the whole state opens a note.
fn forge_damaged_note(site: &Site) -> String {
    let path = "goals/g/records/note/2020/01/01/a/note_a000000000000000.yaml";
    site.forge_as_agent(path, "text: It is hunter2\n");
    path.to_owned()
}

#[test]
fn a_key_that_is_too_long_for_plain_yaml_is_stored_and_read_again() {
    let data = json!({ "k".repeat(1100): { "深".repeat(400): [1, 2] } });
    let site = observing(&data);

    assert_eq!(site.owner("monitor poll").ok()["observed"], json!(["Seen"]));

    site.owner("status").ok();
    site.owner("monitor poll").ok();
    let request: Value = serde_json::from_str(&site.read("../home/request")).unwrap();
    assert_eq!(request["observations"][0]["data"], data);
    site.assert_sound();
}

#[test]
fn a_write_that_would_not_read_back_leaves_the_store_as_it_was() {
    let mut too_deep = json!("[".repeat(40));
    for _ in 0..40 {
        too_deep = json!([too_deep]);
    }
    let site = observing(&too_deep);
    let tip = site.tip();
    let objects = site.git("count-objects");

    let polled = site.owner("monitor poll").ok();

    assert_eq!(polled["faults"][0]["kind"], "refused");
    assert_mentions(&polled, "could not be read back");
    assert_mentions(&polled, "nests deeper than 32 levels");
    assert_eq!(site.tip(), tip);
    assert_eq!(site.git("count-objects"), objects);
    site.add("Continue");
    site.assert_sound();
}

#[test]
fn an_import_refuses_a_record_that_cannot_be_read() {
    let source = Site::with_goal("");
    let damaged = forge_damaged_note(&source);
    source.owner("status").ok();
    let site = source.at("other");
    site.git("init -q");
    site.owner("connect").ok();
    let tip = site.tip();

    let top = source.git("rev-parse --show-toplevel");
    let refusal = site
        .owner(&format!("import store {top}"))
        .refused("invalid_input");

    assert_mentions(&refusal, &format!("{damaged} could not be read back"));
    assert_eq!(site.tip(), tip);
    site.assert_sound();
}

#[test]
fn a_redaction_may_not_break_a_record_that_is_read_only_on_demand() {
    let site = Site::with_goal("");
    let path = add_note(&site);
    let note: Value = serde_yaml::from_str(&site.state_file(&path)).unwrap();
    let tip = site.tip();

    let id = string(&note["id"]);
    site.owner(&format!("repair --new-root --redact {id}"))
        .refused_saying("invalid_input", &format!("would damage {path}"));

    assert_eq!(site.tip(), tip);
}

#[test]
fn a_secret_can_be_redacted_from_a_record_that_was_damaged_already() {
    let site = Site::with_goal("");
    let damaged = forge_damaged_note(&site);

    site.owner("repair --new-root --redact hunter2").ok();

    assert_eq!(site.state_file(&damaged).trim(), "text: It is [REDACTED]");
    site.assert_sound();
}
