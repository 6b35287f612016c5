//! One turn from its claim to its settlement, which records the evidence and the charge.

use std::fs;

use crate::support::{Site, each};

pub const CHECKED: &str = "--write-scope 'src/**' --validation-command 'sh tests/check.sh'";

/// All of the repository that is the user's, and that loopx must leave alone.
#[derive(Debug, PartialEq)]
struct Footprint {
    index: Vec<u8>,
    /// The branches, the configuration, the hooks and the worktree, as text.
    rest: String,
}

fn footprint(site: &Site) -> Footprint {
    let rest = "git for-each-ref refs/heads refs/tags
                cat .git/HEAD .git/config src/* README.md
                ls -AR src tests .git/hooks
                ls -A";
    Footprint {
        index: fs::read(site.dir.join(".git/index")).unwrap(),
        rest: site.sh(&format!("({rest}) 2>&1")),
    }
}

#[test]
fn a_failed_check_keeps_the_claim_and_the_fix_settles_in_one_signed_commit() {
    let site = Site::new();
    let before = footprint(&site);
    site.owner(&format!(
        "start-goal -g g --goal-text 'Add dark mode' {CHECKED}"
    ))
    .ok();
    let id = site.add("'Write the styles'");
    let claim = site.agent("a", "todo claim").ok();
    assert_eq!(claim["todo_id"], id);
    assert_eq!(claim["claimed_by"], "a");

    let failed = site
        .agent("a", "todo complete --summary 'It works'")
        .refused("validation_failed");
    assert_eq!(failed["result_kind"], "repair_required");
    assert_eq!(site.todo(&id)["claimed_by"], "a");
    assert_eq!(site.should_run("a")["decision"], "repair");
    assert_eq!(footprint(&site), before);

    site.write("src/app.css", ".dark {}\n");
    let before = footprint(&site);
    let commits = site.commits();
    let done = site
        .agent("a", "todo complete --summary 'Added the class'")
        .ok();
    assert_eq!(done["turn_id"], claim["turn_id"]);
    assert_eq!(done["commit"], site.tip());
    assert_eq!(done["result_kind"], "validated_completion");
    assert_eq!(each(&done["evidence"], "grade"), ["verified", "observed"]);
    assert_eq!(site.commits(), commits + 1);
    let changed = site.git("diff-tree -r --name-only loopx/state~ loopx/state");
    let folders: Vec<&str> = changed
        .lines()
        .map(|path| path.split('/').nth(2).unwrap())
        .collect();
    for folder in ["evidence", "receipts", "todos"] {
        assert!(folders.contains(&folder), "{folder}: {changed}");
    }
    assert_eq!(
        site.git("log -1 '--format=%an %s' loopx/state"),
        format!("a g: complete {} Write the styles", &id[..13])
    );
    assert_eq!(site.todo(&id)["status"], "done");

    site.write("../home/signers", site.text("owner", "trust signers"));
    let git = "git -c gpg.ssh.allowedSignersFile=\"$HOME/signers\"";
    let verified = site.sh(&format!(
        "{git} verify-commit $(git rev-list loopx/state) 2>&1"
    ));
    assert_eq!(
        verified.matches("Good \"git\" signature for").count(),
        site.commits(),
        "{verified}"
    );
    site.assert_sound();
    assert_eq!(footprint(&site), before);
}

#[test]
fn the_long_form_is_the_same_turn_and_is_charged_once() {
    let site = Site::with_goal(CHECKED);
    let id = site.add("Styles");
    assert_eq!(site.should_run("a")["selected_todo"]["todo_id"], id);
    site.agent("a", &format!("todo claim --todo-id {id}")).ok();
    site.agent("a", "quota spend-slot")
        .refused("no_settled_turn");
    site.write("src/app.css", ".dark {}\n");
    site.agent(
        "a",
        &format!("todo update --todo-id {id} --status done --evidence src/app.css"),
    )
    .ok();

    for (flags, slots, commits) in [
        ("", 1, 0),
        ("--slots 7", 7, 1),
        ("--slots 7", 7, 0),
        ("--slots 3", 7, 0),
    ] {
        let before = site.commits();
        let spent = site.agent("a", &format!("quota spend-slot {flags}")).ok();
        assert_eq!(spent["quota"]["spent_slots"], slots, "{flags}");
        assert_eq!(spent["quota"]["spent_turns"], 1, "{flags}");
        assert_eq!(site.commits() - before, commits);
        assert_eq!(spent["already_charged"], commits == 0);
    }
    site.agent("b", "quota spend-slot --slots 9")
        .refused("no_settled_turn");
}

#[test]
fn evidence_without_done_settles_progress_and_leaves_the_todo_open() {
    let site = Site::with_goal(CHECKED);
    let id = site.add("Styles");
    site.agent("a", "todo claim").ok();
    site.agent("a", "todo update --evidence 'I thought hard'")
        .refused("evidence_required");
    site.write("src/half.css", "a {}\n");
    let printed = site.text("a", "todo update --evidence src/half.css");
    assert!(
        printed.starts_with(&format!(
            "Progress on {}, charged 1 slot\n  observed",
            &id[..13]
        )),
        "{printed}"
    );
    let todo = site.todo(&id);
    assert_eq!(todo["status"], "open");
    assert_eq!(todo["claimed_by"].as_str(), None);
}
