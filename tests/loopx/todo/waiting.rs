//! Todos that wait for another todo or for a time (`--resume-when`), and that recur (`--every`).

use serde_json::Value;

use super::monitors::ready;
use crate::runner::heartbeat::{beat, calls, host};
use crate::support::{Site, string};

#[test]
fn a_todo_resumes_after_another_or_at_a_time() {
    let site = Site::with_goal("");
    let first = site.add("First --read-only");
    let second = site.add(&format!(
        "Second --read-only --resume-when todo_done:{first}"
    ));
    let later = site.add("Later --read-only --resume-when resume_at:2030-01-07T10:00:00Z");
    assert_eq!(ready(&site), [first.as_str()]);
    beat(
        &site,
        &format!("--until-idle {}", host(&site, "shell", "echo Looked")),
    )
    .ok();
    assert_eq!(calls(&site), [format!("g {first}"), format!("g {second}")]);
    assert!(
        string(&site.should_run("ann")["scheduler_hint"]["wake_at"])
            .starts_with("2030-01-07T10:00:00")
    );
    site.wait_minutes(60);
    assert_eq!(ready(&site), [later]);
    site.owner("todo add Bad --resume-when soon")
        .refused("usage");
}

#[test]
fn a_recurring_todo_comes_due_again_and_skips_what_it_missed() {
    let site = Site::with_goal("--write-scope 'src/**' --validation-command true");
    site.add("Tidy --every 1h");
    let script = r#"case $(wc -l < ../calls | tr -d ' ') in
2) echo '{"result_kind":"repair_required","summary":"The mirror was down"}';;
*) echo '{"result_kind":"validated_completion","summary":"Nothing to tidy"}';;
esac"#;
    let flags = format!("--until-idle {}", host(&site, "generic-cli", script));
    for (minutes, turns, next) in [(0, 1, "T10:00"), (30, 0, "T10:00"), (300, 2, "T15:00")] {
        site.wait_minutes(minutes);
        let ran = beat(&site, &flags).ok();
        assert_eq!(ran["turns"], turns);
        assert_eq!(ran["state"], "waiting");
        assert!(string(&site.should_run("ann")["scheduler_hint"]["wake_at"]).contains(next));
    }
    let packet = string(&serde_json::from_str::<Value>(&site.read("../packet")).unwrap()["packet"]);
    for (label, summary) in [
        ("- Last success: ", "Nothing to tidy"),
        ("- Last failure: ", "The mirror was down"),
    ] {
        assert!(
            packet
                .lines()
                .any(|line| line.starts_with(label) && line.ends_with(summary)),
            "{packet}"
        );
    }
}

#[test]
fn a_recurring_todo_is_not_settled_by_words_alone() {
    let site = Site::with_goal("--write-scope 'src/**'");
    site.add("Tidy --every 1h");
    let ran = beat(
        &site,
        &format!("--until-idle {}", host(&site, "shell", "echo Tidied")),
    )
    .ok();
    assert_eq!(ran["turns"], 3);
    assert_eq!(ran["state"], "operator_gate");
}
