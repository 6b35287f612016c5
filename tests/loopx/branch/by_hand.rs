//! An agent that works by hand, on the goal's branch and on others.

use super::rig::{
    add, assert_finished, follow, landed, night, on_branch, project, run_once, status_of, with_goal,
};
use crate::support::{Site, ask, assert_mentions, string};

#[test]
fn completing_a_todo_on_the_branch_lands_it() {
    let site = with_goal("");
    let todo = site.add("'Add a'");
    let refused = site.agent("ann", "next").refused("wrong_branch");
    follow(&site, &refused["hint"]);
    site.agent("ann", "next").ok();
    site.write("src/a", "a\n");
    let settled = site.agent("ann", "todo complete --summary Added").ok();
    assert_eq!(settled["code_commit"], site.git("rev-parse HEAD"));
    assert_eq!(site.git("log --format=%s main..work"), "Add a");
    assert_eq!(site.git("status --porcelain"), "");
    assert_eq!(status_of(&site, &todo), "done");
    assert_eq!(site.read("../checks").lines().count(), 1);
    site.agent("ann", "goal audit").ok();
    site.owner("review-packet --check").ok();
}

#[test]
fn a_plan_can_be_made_on_any_branch() {
    let site = with_goal("");
    assert_eq!(site.agent("ann", "next").ok()["decision"], "plan");
    site.add_as("ann", "Work");
    site.agent("ann", "todo complete --summary Planned").ok();
}

#[test]
fn work_that_passes_only_beside_uncommitted_edits_does_not_land() {
    let site = with_goal("");
    let todo = site.add("'Use the name'");
    site.sh("git switch -q work; echo new >> src/names");
    site.agent("ann", "next").ok();
    site.write("src/a.uses", "new\n");
    let refused = site
        .agent("ann", "todo complete --summary Used")
        .refused("validation_failed");
    assert_eq!(refused["cause"], "red");
    assert_eq!(
        (landed(&site), status_of(&site, &todo)),
        (0, "open".to_owned())
    );
    assert_eq!(site.git("status --porcelain"), " M src/names");

    let packet = string(&site.agent("ann", "next").ok()["packet"]);
    assert!(packet.contains("unknown name: new"), "{packet}");
    assert_eq!(site.read("src/a.uses"), "new\n");
    site.write("src/a.uses", "old\n");
    site.agent("ann", "todo complete --summary Used").ok();
    assert_eq!(site.git("diff --name-only main work"), "src/a.uses");
    assert_eq!(site.git("status --porcelain"), " M src/names");
}

#[test]
fn an_agents_own_commits_count() {
    let site = with_goal("");
    let todo = site.add("'Add a'");
    site.git("switch -q work");
    site.agent("ann", "next").ok();
    site.write("src/a", "a\n");
    site.commit("Mine");
    site.agent("ann", "todo complete --summary Added").ok();
    assert_eq!(site.git("log --format=%s main..work"), "Mine");
    assert_eq!(status_of(&site, &todo), "done");
    site.owner("review-packet --check").ok();
}

#[test]
fn it_lands_ahead_of_the_workers_that_its_checkout_holds_up() {
    let site = with_goal("");
    site.add("'Add to the list'");
    site.git("switch -q work");
    site.agent("ann", "next").ok();
    site.write("src/list", "first\nann\n");
    add(&site, "echo b > src/b", "");
    assert_eq!(run_once(&site).ok()["waits_to_land"], true);
    site.agent("ann", "todo complete --summary Added").ok();
    assert_eq!(
        site.git("log --format=%s main..work"),
        "echo b > src/b\nAdd to the list"
    );
    assert_eq!(site.read("src/b"), "b\n");
}

#[test]
fn it_goes_on_from_a_workers_unfinished_work() {
    let site = with_goal("");
    add(&site, "echo broken > src/half", "");
    run_once(&site).refused("validation_failed");
    site.git("switch -q work");
    assert_mentions(
        &site.agent("ann", "next").ok()["packet"],
        "has been put in this worktree",
    );
    site.sh("sed -i s/broken/whole/ src/half");
    site.agent("ann", "todo complete --summary Mended").ok();
    assert_eq!(on_branch(&site, "src/half"), "whole");
    assert_finished(&night(&site, 1));
}

#[test]
fn the_current_branch_picks_the_goal_and_a_switch_settles_nothing() {
    let site = project();
    for goal in ["one", "two"] {
        site.owner(&format!(
            "start-goal --goal-text {goal} --branch {goal} --write-scope src"
        ))
        .ok();
    }
    site.owner("todo add Work").refused("ambiguous");
    site.git("switch -q two");
    site.add("Work");
    assert_eq!(site.agent("ann", "next").ok()["goal_id"], "two");
    site.write("src/a", "a\n");
    for other in ["one", "main", "--detach"] {
        site.git(&format!("switch -q {other}"));
        let refused = site
            .agent("ann", "todo complete --summary Done")
            .refused("wrong_branch");
        assert_eq!(refused["hint"], "git switch two");
    }
    site.git("switch -q two");
    site.agent("ann", "todo complete --summary Done").ok();
    assert_eq!(site.git("diff --name-only one two"), "src/a");
}

#[test]
fn without_a_goal_branch_a_turn_is_settled_where_it_began() {
    let site = Site::with_goal("--write-scope src");
    site.add("Work");
    site.agent("ann", "next").ok();
    site.sh("git switch -qc other; echo dark > src/app.css");
    let ran = site.agent("ann", "todo complete --summary Done");
    ran.refused_saying("wrong_branch", "release the todo and claim it again");
    site.agent("ann", "todo release").ok();
    site.agent("ann", "next").ok();
    site.agent("ann", "todo complete --summary Done").ok();
}

#[test]
fn a_dependency_from_elsewhere_is_named_until_its_commit_is_here() {
    let site = Site::with_goal("--write-scope src --commit-turns");
    let first = site.add("First");
    site.add(&format!("Second --after {first}"));
    site.git("worktree add -q -b other ../other");
    let line = "turn run-once --host shell -- sh -c 'echo dark >> src/app.css'";
    let commit = string(&site.at("other").agent("bob", line).ok()["code_commit"]);
    site.write("src/app.css", "/* mine */\nbody {}\n");
    let packet = || string(&site.agent("ann", "next").ok()["packet"]);
    assert!(
        packet().contains(&format!("at {}. Merge that first", &commit[..8])),
        "{}",
        packet()
    );
    site.agent("ann", "todo release").ok();
    site.sh("git commit -qam Mine; git merge -q --no-edit other");
    assert!(!packet().contains("Merge that first"));
}

#[test]
fn an_approved_command_runs_in_the_worktree_that_asked() {
    let site = Site::with_goal("--write-scope src");
    site.git("worktree add -q ../other");
    let other = site.at("other");
    other.commit("Elsewhere");
    let gates =
        ["one", "two"].map(|name| ask(&other, &format!("{name}? --command 'touch {name}'")));
    site.owner(&format!("gate approve {} {}", gates[0], gates[1]))
        .ok();
    site.agent("bob", &format!("gate exec {}", gates[0])).ok();
    assert!(other.dir.join("one").exists() && !site.dir.join("one").exists());

    site.git("worktree remove --force ../other");
    let ran = site.agent("bob", &format!("gate exec {}", gates[1]));
    assert_mentions(&ran.refused("not_ready")["hint"], "--here");
}

#[test]
fn no_turn_starts_on_top_of_work_that_has_not_landed() {
    let site = with_goal("");
    site.add("First");
    site.add("Second");
    site.git("switch -q work");
    site.agent("ann", "next").ok();
    site.write("src/a", "a\n");
    site.write(".git/refs/heads/work.lock", "");
    site.agent("ann", "todo complete --summary Done").ok();

    let idle = site.agent("ann", "next").ok();
    assert_eq!(idle["should_run"], false);
    assert_mentions(&idle["next_command"], "branch land");
    site.sh("rm .git/refs/heads/work.lock");
    site.agent("ann", "branch land").ok();
    assert_eq!(site.agent("ann", "next").ok()["should_run"], true);
}
