//! Sandboxed turns in a goal that has a branch.
//!
//! The host then starts in a pooled worktree, whose `.git` is a file that points into the owner's
//! repository. It must be able to read git there, and must leave the owner's checkout alone.

use serde_json::json;

use super::hosted::{dark_colours, done};
use super::model::ModelStep::{Create, Finish, Shell};
use super::rig::{Host, Rig, isolated};
use super::unattended::close_the_home;
use crate::runner::hosted_turn::{ended, strikes};
use crate::support::{Site, assert_mentions, pause_at, resume, until};

on_both_hosts!(
    a_worker_lands_a_todo,
    a_conflict_is_repaired_and_lands,
    work_lands_once_a_review_has_approved_it,
    the_commands_that_a_packet_names_work,
    the_owners_checkout_and_branches_cannot_be_changed,
    the_owner_can_work_while_a_command_runs,
);

/// Gives the goal the branch `work`, and the owner an edit that is not committed.
fn with_a_branch(rig: &Rig) {
    let site = &rig.site;
    close_the_home(rig);
    // Codex starts a login shell, which would reset PATH.
    let profile = format!("PATH='{}'\n", site.sh("echo $PATH"));
    site.at("home").write(".profile", profile);
    site.owner("configure-goal --branch work --access sandbox --accept 'sh tests/check.sh'")
        .ok();
    site.write("README.md", "# The owner's own edit\n");
}

#[track_caller]
fn assert_checkout_is_untouched(site: &Site) {
    assert_eq!(
        site.git("status --porcelain --branch --ignored"),
        "## main\n M README.md"
    );
    assert_eq!(site.git("log -1 --format=%s"), "Check for dark colours");
    assert_eq!(site.git("stash list"), "");
}

/// Asserts that the tools' answers, in order, have these words.
#[track_caller]
fn assert_told(rig: &Rig, expected: &[&str]) {
    let told = rig.tool_results();
    assert_eq!(told.len(), expected.len(), "{told:#?}");
    for (answer, words) in told.iter().zip(expected) {
        assert!(answer.contains(words), "no `{words}` in {answer}");
    }
}

fn a_worker_lands_a_todo(rig: Rig) {
    with_a_branch(&rig);
    let site = &rig.site;
    let todo = site.add("'Write the dark colours'");
    rig.model.will([
        dark_colours(),
        Shell("echo 'p {}' >> src/app.css; sh tests/check.sh"),
        Shell("cat .git"),
        Shell("git diff"),
        Shell("git log --oneline"),
        Shell("git status --short src"),
        done(),
    ]);
    let night = rig.show(&mut rig.runner("heartbeat --workers 2 --until-idle"));

    assert_told(
        &rig,
        &[
            "dark.css",
            "the-check-passed",
            "site/.git/worktrees/g-1",
            "+p {}",
            "Check for dark colours",
            "?? src/dark.css",
        ],
    );
    assert_eq!(night.ok()["state"], "terminal_no_followup");
    assert_eq!(site.todo(&todo)["status"], "done");
    assert_eq!(site.git("rev-list --count main..work"), "1");
    assert_eq!(
        site.git("diff --name-only main work"),
        "src/app.css\nsrc/dark.css"
    );
    assert_checkout_is_untouched(site);
    site.owner("review-packet --check").ok();
    site.assert_sound();
}

fn work_lands_once_a_review_has_approved_it(rig: Rig) {
    with_a_branch(&rig);
    let site = &rig.site;
    site.owner("configure-goal --review").ok();
    site.add("'Write the dark colours'");
    let verdict = |verdict: &str, summary: &str| {
        let kind = "validated_completion";
        Finish(json!({"result_kind": kind, "verdict": verdict, "summary": summary}))
    };
    rig.model.will([
        dark_colours(),
        done(),
        verdict("request_changes", "Go darker"),
        Shell("echo '/* darker */' >> src/dark.css"),
        done(),
        verdict("approve", "It is dark"),
    ]);
    let night = rig.show(&mut rig.runner("heartbeat --until-idle"));

    assert_eq!(night.ok()["state"], "terminal_no_followup");
    let requests = rig.model.requests();
    assert_mentions(&requests[2], "+/* dark */");
    assert_mentions(&requests[3], "asked for changes: Go darker");
    assert_mentions(&requests[5], "+/* darker */");
    assert_eq!(site.git("rev-list --count main..work"), "1");
    site.owner("review-packet --check --strict").ok();
}

fn a_conflict_is_repaired_and_lands(rig: Rig) {
    with_a_branch(&rig);
    let site = &rig.site;
    let todo = site.add("'Write the dark colours'");
    rig.model.will([dark_colours(), done()]);
    let runner = pause_at(site, "put-away", &mut rig.runner("turn run-once"));
    site.sh("git worktree add -q ../other work
         (cd ../other; echo '/* darker */' > src/dark.css; git add -A; git commit -qm 'Go darker')
         git worktree remove ../other");
    assert_eq!(
        resume(site, runner).json()["result_kind"],
        "repair_required"
    );

    let steps = [
        Shell("cat src/dark.css"),
        Shell("git diff HEAD"),
        Shell("git log --oneline"),
        Shell("sed -i '/^[<=>]/d' src/dark.css; sh tests/check.sh"),
        done(),
    ];
    rig.turn("", steps).ok();

    let request = rig.model.requests().pop().unwrap();
    assert_mentions(&request, "Resolve the conflicts in: src/dark.css");
    assert_told(
        &rig,
        &["<<<<<<< ", "+=======", "Go darker", "the-check-passed"],
    );
    assert_eq!(site.todo(&todo)["status"], "done");
    assert_eq!(strikes(site, &todo), 0);
    assert_eq!(
        site.git("show work:src/dark.css"),
        "/* darker */\n/* dark */"
    );
    assert_eq!(site.git("rev-list --count main..work"), "2");
    assert_checkout_is_untouched(site);
    site.assert_sound();
}

fn the_commands_that_a_packet_names_work(rig: Rig) {
    with_a_branch(&rig);
    let site = &rig.site;
    site.add("'Write the dark colours'");
    rig.turn("", [dark_colours(), done()]).ok();
    site.add("'Write the dim colours'");
    rig.turn("", [Create("src/dim.css", "/* dim */"), done()])
        .ok();
    let todo = site.add("'Write the dusk colours'");
    let dusk_colours = Create("src/dusk.css", "/* dusk */");
    rig.turn("", [dusk_colours, Shell("rm src/dim.css"), done()])
        .refused("validation_failed");

    let steps = [
        Shell("loopx turn restore"),
        Shell("loopx todo show $LOOPX_TODO_ID"),
        Shell("loopx goal show"),
        Shell("loopx gate list --json"),
        Shell("git show work:src/dim.css"),
        done(),
    ];
    rig.turn("", steps).ok();

    let request = rig.model.requests().pop().unwrap();
    assert_mentions(&request, "Put it back first: `loopx turn restore");
    assert_told(
        &rig,
        &[
            "Restored src/dim.css",
            "Write the dusk colours",
            "Add dark mode",
            "gates",
            "/* dim */",
        ],
    );
    assert_eq!(site.todo(&todo)["status"], "done");
    assert_eq!(
        site.git("diff --name-only main work"),
        "src/dark.css\nsrc/dim.css\nsrc/dusk.css"
    );
    assert_checkout_is_untouched(site);
}

/// All worktrees share the branches and the stash, which an agent may well use out of habit.
fn the_owners_checkout_and_branches_cannot_be_changed(rig: Rig) {
    with_a_branch(&rig);
    let site = &rig.site;
    let todo = site.add("'Write the dark colours'");
    let stray = site.dir.join("src/stray.css").display().to_string();
    let steps = [
        Shell(format!("touch {stray}").leak()),
        Create(stray.leak(), "a {}"),
        Shell("echo 'p {}' >> src/app.css; git stash"),
        Shell("git switch work"),
        Shell("git branch mine"),
        dark_colours(),
        Shell("git add src; git commit -m 'By the agent'"),
        done(),
    ];
    rig.turn("", steps).ok();

    assert_checkout_is_untouched(site);
    assert_eq!(site.git("branch --format=%(refname:short)"), "main\nwork");
    assert_eq!(site.todo(&todo)["status"], "done");
    assert_eq!(
        site.git("log --format=%s main..work"),
        "Write the dark colours"
    );
}

/// A sandbox puts placeholders where it protects a file that is not there.
fn the_owner_can_work_while_a_command_runs(rig: Rig) {
    with_a_branch(&rig);
    let site = &rig.site;
    let todo = site.add("'Write the dark colours'");
    let waits = "touch ~/.cache/waiting; until test -e ~/.cache/go; do sleep 0.1; done";
    rig.model.will([Shell(waits), dark_colours(), done()]);
    let runner = rig.runner("turn run-once").spawn().unwrap();
    until(|| site.home.join(".cache/waiting").exists());

    assert_checkout_is_untouched(site);
    site.git("config user.name Owner");
    site.commit("By the owner");
    site.git("gc -q");
    site.at("home/.cache").write("go", "");
    ended(runner).ok();
    assert_eq!(site.todo(&todo)["status"], "done");
    assert_eq!(site.git("diff --name-only main...work"), "src/dark.css");
    site.assert_sound();
}
