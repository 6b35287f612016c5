//! What the hooks do for an agent that holds a turn: pass on news, and deny harm before it is done.

use serde_json::{Value, json};

use super::{continuation, hook, shell};
use crate::support::{Site, string};

/// One finished todo has left `src/first.css` and a line of `src/app.css` uncommitted. The
/// conversation `s` holds the second.
fn in_a_turn() -> (Site, String) {
    let site = Site::with_goal(
        "--write-scope src --write-scope tests --protect-existing tests --accept true",
    );
    site.add("First");
    let second = site.add("Second");
    shell(&site, "s", "next");
    site.sh(
        "echo first > src/first.css; echo dark >> src/app.css; echo build >> .git/info/exclude",
    );
    shell(&site, "s", "todo complete");
    shell(&site, "s", "next");
    (site, second)
}

fn before_tool(site: &Site, tool: &str, input: Value) -> Value {
    let event = json!({ "session_id": "s", "tool_name": tool, "tool_input": input });
    hook(site, "claude-code pre-tool", event)["hookSpecificOutput"].clone()
}

fn before_line(site: &Site, line: &str) -> Value {
    before_tool(site, "Bash", json!({ "command": line }))
}

fn denies_edit(site: &Site, path: &str) -> Option<String> {
    let answer = before_tool(site, "Write", json!({ "file_path": site.dir.join(path) }));
    answer["permissionDecisionReason"]
        .as_str()
        .map(str::to_owned)
}

#[test]
fn an_edit_outside_the_scope_is_denied_and_no_other() {
    let (site, _) = in_a_turn();
    assert!(
        denies_edit(&site, "README.md")
            .unwrap()
            .contains("--write-scope")
    );
    assert!(
        denies_edit(&site, "src/../docs/new.md")
            .unwrap()
            .contains("docs/new.md")
    );
    assert!(
        denies_edit(&site, "tests/check.sh")
            .unwrap()
            .contains("protected")
    );
    for allowed in [
        "src/app.css",
        "src/a/new.css",
        "tests/new.sh",
        "build/out.txt",
        "../scratch.txt",
    ] {
        assert_eq!(denies_edit(&site, allowed), None, "{allowed}");
    }
    // The edit may be what takes a stray change out again.
    site.sh("echo stray >> README.md");
    assert_eq!(denies_edit(&site, "README.md"), None);
    site.git("checkout -q README.md");

    shell(&site, "s", "todo release");
    assert_eq!(denies_edit(&site, "README.md"), None);
}

#[test]
fn a_command_that_would_wipe_earlier_work_is_denied_and_no_other() {
    let (site, _) = in_a_turn();
    site.sh("echo own > src/own.css; echo stray >> README.md");
    let wipes = [
        "git reset --hard; git clean -fdx",
        "git reset --hard",
        "git clean -fd",
        "cd src && git checkout .",
        "git restore src/app.css",
    ];
    for line in wipes {
        let reason = string(&before_line(&site, line)["permissionDecisionReason"]);
        assert!(
            reason.contains("the finished work of todo_"),
            "{line}: {reason}"
        );
    }
    for line in [
        "git checkout README.md",
        "git clean -f src/own.css",
        "git clean -n",
        "git reset",
        "git stash; git stash pop",
        "git -C ../elsewhere reset --hard",
    ] {
        assert_eq!(before_line(&site, line), Value::Null, "{line}");
    }

    shell(&site, "s", "todo release");
    assert_eq!(before_line(&site, wipes[0])["permissionDecision"], "deny");
    site.commit("All of it");
    assert_eq!(before_line(&site, wipes[0]), Value::Null);
    assert_eq!(
        before_line(&site, "git reset --hard HEAD~")["permissionDecision"],
        "deny"
    );
}

#[test]
fn the_owners_words_reach_a_working_agent_once() {
    let (site, id) = in_a_turn();
    assert_eq!(before_line(&site, "ls"), Value::Null);
    site.owner("tell 'Use no new fonts'").ok();
    site.owner(&format!("todo update {id} --text 'Add blue'"))
        .ok();

    let from_a_subagent = json!({ "session_id": "s", "agent_id": "a", "tool_name": "Bash", "tool_input": { "command": "ls" } });
    assert_eq!(
        hook(&site, "claude-code pre-tool", from_a_subagent),
        Value::Null
    );
    assert_eq!(before_line(&site, "loopx todo complete"), Value::Null);
    let answer = before_line(&site, "ls");
    assert_eq!(answer["permissionDecision"], Value::Null);
    let news = string(&answer["additionalContext"]);
    assert!(
        news.contains("The owner says: Use no new fonts") && news.contains("Add blue"),
        "{news}"
    );
    assert_eq!(before_line(&site, "ls"), Value::Null);

    site.owner(&format!("tell 'Dark blue' --todo-id {id}")).ok();
    assert!(continuation(&site, "s").unwrap().contains("Dark blue"));
    site.sh("echo blue >> src/app.css");
    shell(&site, "s", "todo complete");
}

#[test]
fn a_push_is_left_alone_once_every_goal_is_over() {
    for ending in ["goal close", "goal audit"] {
        let (site, _) = in_a_turn();
        site.sh("echo blue >> src/app.css");
        shell(&site, "s", "todo complete");
        assert_eq!(before_line(&site, "git push")["permissionDecision"], "deny");
        site.owner(ending).ok();
        assert_eq!(before_line(&site, "git push"), Value::Null);
        assert_eq!(
            before_line(&site, "loopx goal resume")["permissionDecision"],
            "deny"
        );
    }
}
