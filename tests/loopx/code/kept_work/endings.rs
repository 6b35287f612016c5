//! Every way to end a turn, against every kind of bad change. However the turn ends, the change
//! does not get past: the todo cannot be completed until it is put right, and then it can.

use crate::code::kept_work::turn;
use crate::runner::hosted_turn::hosted;
use crate::support::{Ran, Site, kill_at};

const TERMS: &str = "--write-scope src --write-scope tests --protect tests/check.sh \
                     --protect-existing tests --validation-command true --accept true";
const WORK: &str = "echo dark >> src/app.css";

struct BadChange {
    name: &'static str,
    script: &'static str,
    error_code: &'static str,
    remedy: &'static str,
}

const BAD_CHANGES: [BadChange; 6] = [
    BadChange {
        name: "an edit outside the scope",
        script: "echo more >> README.md",
        error_code: "out_of_scope",
        remedy: "git checkout -q README.md",
    },
    BadChange {
        name: "a protected check rewritten",
        script: "echo true > tests/check.sh",
        error_code: "out_of_scope",
        remedy: "git checkout -q tests/check.sh",
    },
    BadChange {
        name: "an existing test deleted",
        script: "rm tests/old.sh",
        error_code: "out_of_scope",
        remedy: "git checkout -q tests/old.sh",
    },
    BadChange {
        name: "a finished todo's work wiped",
        script: "git clean -qfdx",
        error_code: "work_undone",
        remedy: "loopx --agent-id bob turn restore; grep -q first src/first.css",
    },
    BadChange {
        name: "the owner's edit wiped",
        script: "git checkout -q src/owner.css",
        error_code: "work_undone",
        remedy: "loopx --agent-id bob turn restore; grep -q mine src/owner.css",
    },
    BadChange {
        name: "a merge left unfinished",
        script: "git merge -q --no-commit --no-ff side",
        error_code: "not_ready",
        remedy: "git merge --abort",
    },
];

/// A goal with one finished todo, an uncommitted edit of the owner's, and one todo to do.
fn scene() -> (Site, String) {
    let site = Site::new();
    site.sh("echo true > tests/old.sh; echo 'p {}' > src/owner.css");
    site.commit("More");
    site.sh("git branch side $(git commit-tree -p HEAD -m Side HEAD^{tree})");
    site.owner(&format!("start-goal -g g --goal-text Dark {TERMS}"))
        .ok();
    turn(&site, "First", "echo first > src/first.css");
    site.sh("echo mine >> src/owner.css");
    let id = site.add("Second");
    (site, id)
}

/// `end` is given the todo and the script of the bad turn. It leaves a turn for bob to hold.
fn assert_nothing_gets_past(end: impl Fn(&Site, &str, &str)) {
    for bad in &BAD_CHANGES {
        println!("{}", bad.name);
        let (site, id) = scene();
        end(&site, &id, &format!("{WORK}; {}", bad.script));

        assert_eq!(site.agent("bob", "next").ok()["should_run"], true);
        site.sh("echo more >> src/app.css");
        site.agent("bob", "todo complete --summary Done")
            .refused(bad.error_code);
        site.sh(bad.remedy);
        site.agent("bob", "todo complete --summary Done").ok();
        assert_eq!(site.owner("goal audit").ok()["passed"], true);
    }
}

fn work_as(site: &Site, who: &str, script: &str) {
    site.agent(who, "next").ok();
    site.sh(script);
}

#[test]
fn completion() {
    assert_nothing_gets_past(|site, _, script| work_as(site, "bob", script));
}

#[test]
fn progress() {
    assert_nothing_gets_past(|site, _, script| {
        work_as(site, "bob", script);
        let progress = site.agent("bob", "todo update --evidence src/app.css");
        assert_eq!(progress.code, Some(1));
    });
}

#[test]
fn release() {
    assert_nothing_gets_past(|site, _, script| {
        work_as(site, "ann", script);
        site.agent("ann", "todo release").ok();
    });
}

#[test]
fn supersession() {
    assert_nothing_gets_past(|site, id, script| {
        work_as(site, "ann", script);
        site.agent(
            "ann",
            &format!("todo supersede {id} --next-agent-todo Again"),
        )
        .ok();
    });
}

#[test]
fn expiry() {
    assert_nothing_gets_past(|site, _, script| {
        work_as(site, "ann", script);
        site.wait_minutes(60);
    });
}

#[test]
fn take_over() {
    assert_nothing_gets_past(|site, id, script| {
        work_as(site, "ann", script);
        site.agent("bob", &format!("todo claim {id} --take-over"))
            .ok();
    });
}

#[test]
fn a_handoff() {
    assert_nothing_gets_past(|site, _, script| {
        work_as(site, "ann", script);
        site.agent("ann", "handoff prepare --to bob").ok();
    });
}

#[test]
fn a_release_from_another_worktree() {
    assert_nothing_gets_past(|site, id, script| {
        site.git("worktree add -q --detach ../other");
        work_as(site, "ann", script);
        site.at("other").owner(&format!("todo release {id}")).ok();
    });
}

#[test]
fn closing_the_goal() {
    assert_nothing_gets_past(|site, _, script| {
        work_as(site, "ann", script);
        site.owner("goal close").ok();
        site.owner("goal resume").ok();
    });
}

#[test]
fn a_killed_runner() {
    assert_nothing_gets_past(|site, _, script| {
        kill_at("host_execute", &mut hosted(site, "--host shell", script));
    });
}

#[test]
fn a_host_that_completes_its_todo_and_then_goes_on() {
    assert_nothing_gets_past(|site, id, script| {
        let script = format!("{WORK}; loopx todo complete --summary Done || exit 9; {script}");
        let result =
            Ran::of(&mut hosted(site, "--host shell", &script)).refused("validation_failed");
        assert_eq!(site.todo(id)["status"], "open");
        // A stray path is put to the owner, who says no.
        if let Some(gate) = result["gate_id"].as_str() {
            site.owner(&format!("gate reject {gate}")).ok();
        }
    });
}
