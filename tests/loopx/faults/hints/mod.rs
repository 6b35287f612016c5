//! Every error code is made to occur, and its hint is run. `cases` has the table.

mod cases;

use std::collections::BTreeSet;

use self::cases::{CASES, Case};
use crate::support::{Ran, Site, string, unprivileged};

/// The shell functions of a case. `made KEY …` runs a command, and prints that key of its result.
const FUNCTIONS: &str = r#"
owner() { LOOPX_AS_OWNER=1 loopx --json "$@"; }
ann() { LOOPX_AGENT_ID=ann loopx --json "$@"; }
bob() { LOOPX_AGENT_ID=bob loopx --json "$@"; }
made() { key=$1; shift; "$@" | sed "s/.*\"$key\":\"\([^\"]*\)\".*/\1/"; }
share() { git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -q origin main; owner share; }
forge() { git update-ref refs/loopx/state $(git commit-tree -p refs/loopx/state -m Unsigned refs/loopx/state^{tree}); }
"#;

/// Only a fault in one of loopx's own templates gives this. A project's own falls back on ours.
const OUT_OF_REACH: [&str; 1] = ["template_failed"];

/// The codes whose hint is for the owner to run, whoever was refused.
const FOR_THE_OWNER: [&str; 2] = ["owner_required", "untrusted_key"];

fn check(case: &Case) -> Result<(), String> {
    let site = Site::with_goal("--write-scope src --validation-command 'test ! -e ../red'");
    let todo = site.add("Work");
    let shell = |script: &str| {
        let script = format!(
            "{FUNCTIONS}\nTODO={todo} UNPRIVILEGED='{}'\n{script}",
            unprivileged()
        );
        Ran::of(site.program("sh").args(["-c", &script]))
    };
    let (before, last) = case.script.rsplit_once('\n').unwrap_or(("", case.script));
    let refused = shell(&format!("set -e\n{{ :\n{before}\n}} >&2\n{last}"));
    let refusal: serde_json::Value = serde_json::from_str(&refused.stdout).unwrap_or_default();
    if refusal["error_code"] != case.code {
        return Err(format!(
            "{}{}",
            refused.stdout,
            refused.stderr.lines().last().unwrap_or("")
        ));
    }

    let hint = string(&refusal["hint"]);
    for flag in ["--accept-loss", "--redact", "--force"] {
        assert!(!hint.contains(flag), "{hint}");
    }
    let mut caller = "LOOPX_AS_OWNER=1";
    if !FOR_THE_OWNER.contains(&case.code) {
        if last.contains("ann ") {
            caller = "LOOPX_AGENT_ID=ann";
        } else if last.contains("bob ") {
            caller = "LOOPX_AGENT_ID=bob";
        }
    }
    let followed = shell(&format!(
        "{{ :\n{}\n}} >&2\nexport {caller}\n{hint}",
        case.cure
    ));
    if followed.code != Some(0) {
        return Err(format!("`{hint}`: {}{}", followed.stdout, followed.stderr));
    }
    if case.then_works && shell(last).code != Some(0) {
        return Err(format!("`{hint}` did not help: {}", shell(last).stdout));
    }
    Ok(())
}

#[test]
fn every_error_code_occurs_and_its_hint_works() {
    let source = include_str!("../../../../src/model/error.rs");
    let lines = source.lines().filter_map(|line| line.split_once(" = \""));
    let codes: BTreeSet<&str> = lines
        .map(|(_, rest)| rest.trim_end_matches("\","))
        .collect();
    let covered = CASES.iter().map(|case| case.code).chain(OUT_OF_REACH);
    assert_eq!(covered.collect::<BTreeSet<_>>(), codes);

    let mut failures = vec![];
    for case in CASES {
        if let Err(problem) = check(case) {
            failures.push(format!("{}: {problem}", case.code));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
