//! The commands that describe the rest: help, the man page, completions and the reference.

use std::fs;

use crate::support::{Ran, Site, each, string};

#[test]
fn every_command_and_option_is_described_and_completed() {
    let site = Site::empty();
    for command in site.owner("commands").ok()["commands"].as_array().unwrap() {
        let help = site.text("a", &format!("{} --help", string(&command["name"])));
        let help = help.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            help.starts_with(&format!("{} Usage:", string(&command["about"]))),
            "{help}"
        );
        assert!(
            each(&command["flags"], "help")
                .iter()
                .all(|help| !help.is_empty()),
            "{command}"
        );
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            site.text("a", &format!("completions {shell}"))
                .contains("required-write-scope"),
            "{shell}"
        );
    }
}

#[test]
fn the_first_help_page_and_the_man_page_have_every_command() {
    let site = Site::empty();
    let help = site.text("a", "--help");
    let man = site.text("a", "man").replace("\\-", "-");
    assert_eq!(
        Ran::of(&mut site.loopx("")).stderr.trim_end(),
        help.trim_end()
    );
    assert!(help.contains("\nTake turns:\n  next "), "{help}");
    assert!(man.contains("\n.TH LOOPX 1 "), "{help}");
    for command in site.owner("commands").ok()["commands"].as_array().unwrap() {
        let name = string(&command["name"]);
        assert!(
            help.contains(&format!("\n  {} ", name.split(' ').next().unwrap())),
            "{name} is in no group"
        );
        let section = man
            .split(".SS ")
            .find(|section| section.starts_with(&format!("\"loopx {name}\"\n")))
            .unwrap();
        for flag in each(&command["flags"], "name")
            .iter()
            .filter(|flag| flag.starts_with("--"))
        {
            assert!(section.contains(flag), "{name} {flag}");
        }
        assert!(
            !section.contains("\\fB--idempotency-key"),
            "{name} repeats the global options"
        );
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let site = Site::empty();
    site.write("try", r#"eval "$(loopx completions bash)"
        COMP_WORDS=(loopx "$@"); COMP_CWORD=$#; _loopx loopx "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[*]}""#);
    for (typed, completed) in [
        ("dash", "dashboard"),
        ("todo cl", "claim"),
        ("task-lease ren", "renew"),
        ("todo claim --take", "--take-over"),
    ] {
        assert_eq!(site.sh(&format!("bash try {typed}")), completed);
    }
}

#[test]
fn the_command_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/cli.md");
    let generated = Site::empty().text("a", "commands --format markdown");
    if std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        fs::write(path, &generated).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == generated,
        "docs/cli.md is stale; run INSTA_UPDATE=always cargo test"
    );
}
