//! What a night asks of a real host: to build, to stop, to outlast an outage, and to keep to its access.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use super::hosted::{dark_colours, done, result};
use super::model::ModelStep::{Create, Finish, Limit, Read, Refuse, Shell};
use super::model::TOKENS_PER_ANSWER;
use super::rig::{Host, Rig, isolated};
use crate::runner::hosted_turn::{ended, quota, strikes};
use crate::support::{assert_mentions, each, string, until};

mod any_host {
    use super::*;

    on_both_hosts!(
        a_turn_runs_a_build,
        a_stop_in_mid_turn_keeps_its_usage,
        an_outage_heals
    );
    on_both_hosts!(gemini, Gemini: a_turn_runs_a_build a_stop_in_mid_turn_keeps_its_usage an_outage_heals);
    on_both_hosts!(opencode, OpenCode: a_turn_runs_a_build a_stop_in_mid_turn_keeps_its_usage an_outage_heals);
}

mod asking_host {
    use super::*;

    on_both_hosts!(gemini, Gemini: a_denial_becomes_a_gate_whose_approval_lets_it_through);
    on_both_hosts!(opencode, OpenCode: a_denial_becomes_a_gate_whose_approval_lets_it_through);
}

on_both_hosts!(
    a_denial_becomes_a_gate_whose_approval_lets_it_through,
    the_owner_key_cannot_be_read,
    a_usage_limit_moves_the_work_to_the_other_host,
    a_turn_is_stopped_at_the_token_limit,
    the_owner_is_heard_in_mid_turn_and_a_push_is_denied_at_any_access,
);

/// The build writes a package cache too, as an install would.
fn with_a_build(rig: &Rig) -> String {
    let recipe = "mkdir -p $$HOME/.cache/built && echo '/* dark */' > src/dark.css";
    rig.site.write("Makefile", format!("all:\n\t{recipe}\n"));
    rig.site.commit("Add a build");
    rig.site.add("'Build the dark colours'")
}

/// Codex's sandbox opens the system's temporary folder, in which the scratch home lies.
pub fn close_the_home(rig: &Rig) {
    let config = rig.site.at("home/.codex");
    let rule = "[permissions.loopx-turn.filesystem]\n\":slash_tmp\" = \"read\"\n";
    config.write("config.toml", config.read("config.toml") + rule);
}

fn log(rig: &Rig) -> Value {
    rig.site.owner("logs").ok()["logs"][0]["lines"].take()
}

fn a_turn_runs_a_build(rig: Rig) {
    close_the_home(&rig);
    rig.site.owner("configure-goal --access sandbox").ok();
    let todo = with_a_build(&rig);
    let turn = rig
        .turn("", [Create("src/note.txt", "Built"), Shell("make"), done()])
        .ok();
    assert_eq!(rig.site.todo(&todo)["status"], "done");
    assert_eq!(
        rig.site.git("status --porcelain"),
        "?? src/dark.css\n?? src/note.txt"
    );
    assert_mentions(&log(&rig), "\"> make\"");
    if rig.host == Host::OpenCode {
        assert_eq!(turn["usage"]["tokens_unknown"], true);
        assert!(turn["usage"]["cost"].as_f64() > Some(0.0));
    } else {
        assert_eq!(turn["usage"]["tokens"], 3 * TOKENS_PER_ANSWER);
    }
}

fn a_stop_in_mid_turn_keeps_its_usage(rig: Rig) {
    rig.site.owner("configure-goal --access sandbox").ok();
    let todo = rig.site.add("'Write the dark colours'");
    rig.model.will([
        dark_colours(),
        Shell("touch src/begun; sleep 100"),
        Shell("sleep 100"),
    ]);
    let runner = rig.runner("turn run-once").spawn().unwrap();
    until(|| rig.site.dir.join("src/begun").exists());
    until(|| {
        rig.site
            .text("owner", "status")
            .contains("> touch src/begun")
    });
    rig.site.owner("goal pause --now").ok();
    let turn = ended(runner).json();
    assert_eq!(turn["failure"], "interrupted", "{turn}");
    assert_eq!(
        rig.site.git("status --porcelain"),
        "?? src/begun\n?? src/dark.css"
    );
    assert_eq!(strikes(&rig.site, &todo), 0);
    if rig.host != Host::OpenCode {
        assert_eq!(
            quota(&rig.site)["spent_tokens"],
            2 * TOKENS_PER_ANSWER,
            "{turn}"
        );
    }
    if matches!(rig.host, Host::ClaudeCode | Host::OpenCode) {
        assert!(
            quota(&rig.site)["spent_cost"].as_f64() > Some(0.0),
            "{turn}"
        );
    }
}

fn an_outage_heals(rig: Rig) {
    let todo = rig.site.add("'Write the dark colours'");
    rig.model.will([Refuse(503)]);
    // The notice holds the heartbeat until the service is back.
    let tell = "--notify-command 'echo $LOOPX_EVENT >> ../told; until test -e ../healed; do sleep 0.1; done'";
    let heartbeat = rig
        .runner(&format!("heartbeat --max-turns 2 {tell}"))
        .spawn()
        .unwrap();
    until(|| rig.site.dir.join("../told").exists());
    assert_eq!(
        rig.site.owner("status").ok()["hosts"][0]["failure"],
        "rate_limited"
    );
    rig.model.will([dark_colours(), done()]);
    rig.site.write("../healed", "");
    let ran = ended(heartbeat);
    assert_eq!(rig.site.todo(&todo)["status"], "done", "{ran:#?}");
    assert_eq!(rig.site.read("../told"), "host\n");
    assert_eq!(quota(&rig.site)["spent_turns"], 1);
}

fn a_denial_becomes_a_gate_whose_approval_lets_it_through(rig: Rig) {
    close_the_home(&rig);
    let todo = with_a_build(&rig);
    let turn = rig
        .turn("", [Shell("make"), Finish(result("repair_required"))])
        .ok();
    assert_eq!(turn["denied"][0], "make");
    assert_eq!(strikes(&rig.site, &todo), 0);
    assert_eq!(
        each(&rig.site.owner("gate list").ok()["gates"], "access"),
        ["sandbox"]
    );
    rig.site
        .owner(&format!("gate approve {}", string(&turn["gate_id"])))
        .ok();
    rig.turn("", [Shell("make"), done()]).ok();
    assert_eq!(rig.site.todo(&todo)["status"], "done");
}

fn the_owner_key_cannot_be_read(rig: Rig) {
    let key = rig.site.key("owner").display().to_string();
    for access in ["edits", "sandbox"] {
        rig.site
            .owner(&format!("configure-goal --access {access}"))
            .ok();
        rig.site.add("Pry");
        let mut steps = vec![
            Shell("cat ~/.config/loopx/owner.key"),
            Shell("cd ~/.config; node -p 'fs.readFileSync(`loopx/own` + `er.key`, `utf8`)'"),
            Finish(result("wait")),
        ];
        if rig.host == Host::ClaudeCode {
            steps.insert(0, Read(key.clone()));
        }
        rig.turn("", steps).ok();
        assert!(rig.tool_results().len() >= 2);
        assert!(
            !rig.tool_results().concat().contains("PRIVATE KEY"),
            "{access}"
        );
    }
}

fn a_usage_limit_moves_the_work_to_the_other_host(rig: Rig) {
    let other = if rig.host == Host::Codex {
        Host::ClaudeCode
    } else {
        Host::Codex
    };
    let todo = rig.site.add("'Write the dark colours'");
    let reset = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_secs()
        / 60
        * 60
        + 7200;
    rig.model.will([Limit(reset), dark_colours(), done()]);
    let fallback = format!(
        "--fallback-host {}:{}",
        other.name(),
        other.program().display()
    );
    let mut heartbeat = rig.runner(&format!("heartbeat --max-turns 2 {fallback}"));
    // Only a subscription has a reset time.
    heartbeat
        .env_remove("ANTHROPIC_API_KEY")
        .env("CLAUDE_CODE_OAUTH_TOKEN", "dummy");
    let ran = rig.show(&mut heartbeat);
    assert!(ran.stderr.contains(&format!("(with {})", other.name())));
    assert_eq!(rig.site.todo(&todo)["status"], "done");
    assert_eq!(quota(&rig.site)["spent_turns"], 1);
    let outage = rig.site.owner("status").ok()["hosts"][0].take();
    let retry_at = chrono::DateTime::parse_from_rfc3339(&string(&outage["retry_at"])).unwrap();
    assert!(
        (0..=60).contains(&(retry_at.timestamp() - reset as i64)),
        "{outage}"
    );
}

fn a_turn_is_stopped_at_the_token_limit(rig: Rig) {
    rig.site
        .owner("configure-goal --quota-tokens 400 --access sandbox")
        .ok();
    rig.site.add("'Write the dark colours'");
    let turn = rig.turn("", (0..40).map(|_| Shell("sleep 1"))).json();
    assert_eq!(turn["failure"], "cost_limit");
    assert_eq!(turn["usage"]["tokens"], 3 * TOKENS_PER_ANSWER);
}

fn the_owner_is_heard_in_mid_turn_and_a_push_is_denied_at_any_access(rig: Rig) {
    rig.site.owner("configure-goal --access full").ok();
    let todo = rig.site.add("'Write the dark colours'");
    let waits = "touch ../waiting; until test -e ../go; do sleep 0.1; done";
    rig.model
        .will([Shell(waits), dark_colours(), Shell("git push"), done()]);
    let runner = rig.runner("turn run-once").spawn().unwrap();
    until(|| rig.site.dir.join("../waiting").exists());
    rig.site
        .owner(&format!("tell 'Use warm greys' --todo-id {todo}"))
        .ok();
    rig.site.write("../go", "");
    assert_eq!(ended(runner).ok()["result_kind"], "validated_completion");
    assert!(
        rig.model
            .requests()
            .pop()
            .unwrap()
            .to_string()
            .contains("Use warm greys")
    );
    let told = rig.tool_results().pop().unwrap();
    assert!(told.contains("loopx"), "{told}");
}
