//! What people do to a goal's branch while its agents work, and what they take back.

use super::rig::{
    GOAL, add, assert_finished, calls, commit_on_branch, follow, landed, night, on_branch, project,
    run_once, start_goal, status_of, with_goal,
};
use crate::support::{Site, assert_mentions, kill_at, string};

/// Two todos have landed, and a third is ready.
fn under_way() -> (Site, [String; 3]) {
    let site = with_goal("");
    let todos = ["a", "b", "c"].map(|name| add(&site, &format!("echo {name} > src/{name}"), ""));
    run_once(&site).ok();
    run_once(&site).ok();
    (site, todos)
}

/// The branch is checked out with an edit, and a todo's work waits for that.
fn held_up() -> (Site, String) {
    let site = with_goal("");
    site.sh("git switch -q work; echo mine >> README.md");
    let todo = add(&site, "echo a > src/a", "");
    assert_eq!(run_once(&site).ok()["waits_to_land"], true);
    (site, todo)
}

#[test]
fn starting_a_goal_makes_its_branch_and_leaves_the_checkout() {
    let site = project();
    site.write("notes", "uncommitted");
    let started = start_goal(&site, "");
    assert_eq!(site.git("rev-parse work"), site.git("rev-parse main"));
    assert_eq!(site.git("branch --show-current"), "main");
    assert_eq!(started["goal"]["base"], "main");
    assert_eq!(started["goal"]["access"], "sandbox");
    assert_mentions(
        &started["warnings"],
        "lacks what is uncommitted here: notes",
    );
    assert!(
        site.git("show refs/loopx/state:loopx.yaml")
            .contains("format: 2")
    );

    site.git("switch -q work");
    assert_eq!(start_goal(&site, "")["created"], false);
}

#[test]
fn terms_that_cannot_work_are_refused_at_the_start() {
    let site = with_goal("");
    let start = |flags: &str| site.owner(&format!("start-goal --goal-text Other {flags}"));
    start("--branch work").refused_saying("invalid_input", "the goal g owns the branch work");
    start("--branch work/sub").refused_saying("invalid_input", "beside work");
    start("--branch x --base nowhere").refused_saying("invalid_input", "--base");
    start("--branch x --push-branch origin").refused_saying("invalid_input", "a remote");
    start("--worktree-setup true").refused_saying("invalid_input", "give --branch too");
    start("--branch 'a b'").refused("usage");
    assert_eq!(site.git("branch --format=%(refname:short)"), "main\nwork");
}

#[test]
fn an_agents_goal_gets_its_branch_only_from_the_owner() {
    let site = project();
    site.owner("connect").ok();
    let started = site
        .agent("ann", &format!("start-goal --goal-text Work {GOAL}"))
        .ok();
    assert_eq!(site.git("branch --list work"), "");
    site.owner(&format!("gate approve {}", string(&started["gate_id"])))
        .ok();
    add(&site, "echo a > src/a", "");
    assert_finished(&night(&site, 1));
    assert_eq!(landed(&site), 1);
}

#[test]
fn the_owners_commit_is_built_on_and_checked() {
    let (site, _) = under_way();
    commit_on_branch(&site, "echo mine > src/mine");
    assert_finished(&night(&site, 1));
    assert_eq!(
        site.git("ls-tree --name-only work src/c src/mine"),
        "src/c\nsrc/mine"
    );
    assert_eq!(landed(&site), 4);
}

#[test]
fn the_audit_runs_the_goals_check_on_a_tip_that_no_landing_checked() {
    let site = project();
    let terms =
        "--branch work --write-scope src --validation-command 'sh tests/check.sh' --accept true";
    site.owner(&format!("start-goal --goal-text Work {terms}"))
        .ok();
    add(&site, "echo a > src/a", "");
    run_once(&site).ok();
    commit_on_branch(&site, "echo broken > src/mine");
    site.owner("goal audit").refused("validation_failed");
}

#[test]
fn a_clean_checkout_is_brought_along() {
    let site = with_goal("");
    site.sh("git switch -q work; echo mine > untracked");
    add(&site, "echo a > src/a", "");
    assert_finished(&night(&site, 2));
    assert_eq!(site.read("src/a"), "a\n");
    assert_eq!(site.git("status --porcelain"), "?? untracked");
}

#[test]
fn a_dirty_checkout_makes_landing_wait_and_other_work_go_on() {
    let (site, todo) = held_up();
    let dependant = add(&site, "cp src/a src/b", &format!("--after {todo}"));
    add(&site, "echo c > src/c", "");
    let stopped = night(&site, 2).refused("not_ready");
    assert_mentions(
        &stopped["error"],
        "there are uncommitted changes (README.md)",
    );
    assert_eq!(calls(&site).len(), 2);
    assert_eq!(status_of(&site, &todo), "open");
    site.agent("ann", &format!("todo claim {dependant}"))
        .refused("dependency_pending");

    let status = site.owner("status").ok();
    assert_eq!(status["attention"][0]["kind"], "branch");
    assert_eq!(status["goals"][0]["branch"]["waiting"][0]["todo_id"], todo);
    assert!(follow(&site, &status["attention"][0]["command"]).contains("README.md"));
    let text = site.text("owner", "status");
    assert!(
        text.contains("To land") && text.contains("Branch    work at "),
        "{text}"
    );

    site.commit("Mine");
    let events = site.agent("ann", "branch land").ok()["events"].take();
    assert_eq!(events.as_array().unwrap().len(), 2);
    assert_eq!(site.owner("status").ok()["attention_total"], 0);
    assert_finished(&night(&site, 2));
    assert_eq!(site.read("README.md"), "# Site\nmine\n");
}

#[test]
fn an_untracked_file_in_the_way_and_a_rebase_also_make_it_wait() {
    let (site, _) = held_up();
    site.sh("git checkout -q README.md; echo mine > src/a");
    site.owner("branch land")
        .refused_saying("not_ready", "src/a");
    assert_eq!(site.read("src/a"), "mine\n");

    site.sh("rm src/a; GIT_SEQUENCE_EDITOR='sed -i s/^pick/edit/' git rebase -qi HEAD~1 2>&1");
    site.owner("branch land")
        .refused_saying("not_ready", "a rebase is under way");
    site.git("rebase --abort");
    site.owner("branch land").ok();
    assert_eq!(landed(&site), 1);
}

#[test]
fn landing_asks_again_whether_the_todo_is_wanted() {
    let (site, dropped) = held_up();
    let reworded = add(&site, "echo b > src/b", "");
    let paused = add(&site, "echo c > src/c", "");
    night(&site, 2).refused("not_ready");
    site.owner(&format!("todo supersede {dropped} --reason No"))
        .ok();
    site.owner(&format!("todo update {reworded} --text 'echo B >> src/b'"))
        .ok();
    site.git("checkout -q README.md");

    site.owner("goal pause").ok();
    site.owner("branch land").ok();
    assert_eq!(
        (landed(&site), status_of(&site, &paused)),
        (0, "open".to_owned())
    );
    site.owner("goal resume").ok();
    assert_finished(&night(&site, 2));
    assert_eq!(site.git("diff --name-only main work"), "src/b\nsrc/c");
    assert_eq!(on_branch(&site, "src/b"), "b\nB");
}

#[test]
fn a_check_that_changes_while_work_waits_is_run_on_it() {
    let (site, todo) = held_up();
    site.owner("configure-goal --validation-command 'test ! -e src/a'")
        .ok();
    site.git("checkout -q README.md");
    assert_eq!(site.owner("branch land").ok()["events"][0]["cause"], "red");
    assert_eq!(
        (landed(&site), status_of(&site, &todo)),
        (0, "open".to_owned())
    );
}

#[test]
fn a_deleted_branch_stops_the_work_until_the_hint_restores_it() {
    let (site, _) = under_way();
    site.sh("git branch -qD work; git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_mentions(
        &site.owner("status").ok()["attention"],
        "the branch work is gone",
    );
    let stopped = night(&site, 2).refused("code_missing");
    assert_eq!(calls(&site).len(), 2);
    follow(&site, &stopped["hint"]);
    assert_finished(&night(&site, 2));
    assert_eq!(landed(&site), 3);
}

#[test]
fn a_rewrite_that_keeps_the_work_troubles_nobody() {
    let (site, _) = under_way();
    site.sh(
        "git switch -q work; git reset -q --soft main; git commit -qm Squashed; git switch -q main",
    );
    assert_finished(&night(&site, 1));
    assert_eq!(landed(&site), 2);
    site.owner("review-packet --check").ok();
}

#[test]
fn a_rewrite_that_loses_work_stops_until_that_todo_is_reopened() {
    let (site, [_, lost, _]) = under_way();
    site.git("branch -f work work~1");
    let stopped = night(&site, 2).refused("code_missing");
    assert_mentions(&stopped["error"], &lost[..13]);
    assert_eq!(
        site.owner("status").ok()["attention"][0]["command"],
        stopped["hint"]
    );
    follow(&site, &stopped["hint"]);
    assert_finished(&night(&site, 2));
    assert_eq!(
        site.git("diff --name-only main work"),
        "src/a\nsrc/b\nsrc/c"
    );
}

#[test]
fn an_undo_is_a_revert_that_can_be_undone() {
    let (site, [first, ..]) = under_way();
    let undone = site
        .owner(&format!("turn undo {first} --reason 'Not so'"))
        .ok();
    assert_eq!(undone["code_commit"], site.git("rev-parse work"));
    assert_eq!(
        site.git("log -1 --format=%s work"),
        "Revert: echo a > src/a"
    );
    assert_eq!(site.git("diff --name-only main work"), "src/b");
    assert_eq!(status_of(&site, &first), "open");
    assert_eq!(site.git("status --porcelain"), "");

    site.owner("turn undo").ok();
    assert_eq!(status_of(&site, &first), "done");
    assert_eq!(site.git("diff --name-only main work"), "src/a\nsrc/b");
    site.owner(&format!("turn undo {first}")).ok();
    assert_eq!(site.git("diff --name-only main work"), "src/b");
    assert_finished(&night(&site, 1));
    assert_eq!(
        site.git("diff --name-only main work"),
        "src/a\nsrc/b\nsrc/c"
    );
    site.owner("review-packet --check").ok();
}

#[test]
fn an_undo_that_would_conflict_or_be_red_changes_nothing() {
    let site = with_goal("");
    let name = add(&site, "echo new >> src/names", "");
    let line = add(&site, "echo a >> src/list", "");
    add(&site, "echo new > src/a.uses; sed -i s/^a$/A/ src/list", "");
    night(&site, 1).ok();
    let (state, tip) = (site.tip(), site.git("rev-parse work"));
    site.owner(&format!("turn undo {name}"))
        .refused_saying("not_ready", "unknown name: new");
    site.owner(&format!("turn undo {line}"))
        .refused_saying("not_ready", "later work in src/list");
    assert_eq!((site.tip(), site.git("rev-parse work")), (state, tip));
}

#[test]
fn an_undo_that_is_cut_off_is_finished_by_repeating_it() {
    let (site, [first, ..]) = under_way();
    kill_at(
        "reverted",
        &mut site.command("owner", &format!("turn undo {first}")),
    );
    let undone = site.owner(&format!("turn undo {first}")).ok();
    assert_eq!(undone["paths"], serde_json::json!(["src/a"]));
    assert_eq!(
        (landed(&site), status_of(&site, &first)),
        (3, "open".to_owned())
    );
}

#[test]
fn undoing_work_that_has_not_landed_makes_the_todo_start_afresh() {
    let (site, todo) = held_up();
    site.owner(&format!("turn undo {todo}")).ok();
    site.git("checkout -q README.md");
    site.owner(&format!("todo update {todo} --text 'echo b > src/b'"))
        .ok();
    assert_finished(&night(&site, 1));
    assert_eq!(site.git("diff --name-only main work"), "src/b");
}
