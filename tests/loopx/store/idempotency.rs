//! `--idempotency-key`: a repeat gets the first result, and writes nothing.

use super::crashes::goal;
use crate::support::{Site, texts};

#[test]
fn a_repeat_returns_the_first_result_and_commit_however_much_has_happened_since() {
    let site = goal();
    let lines = [
        "todo add Style",
        "todo claim",
        "todo complete --summary Done",
    ];
    let run = |line: &str| {
        site.agent("ann", &format!("{line} --idempotency-key k"))
            .ok()
    };
    let mut firsts = vec![];
    for line in lines {
        firsts.push(run(line));
        // The style sheet is empty at the claim, and different after each later command.
        let styles = if line == lines[0] {
            String::new()
        } else {
            format!("dark {line}\n")
        };
        site.write("src/app.css", styles);
    }
    site.add("Later");
    let tip = site.tip();
    for (line, first) in lines.iter().zip(firsts) {
        let again = run(line);
        for field in ["commit", "todo_id", "turn_id", "result_kind", "slots"] {
            assert_eq!(again[field], first[field], "{line}: {field}");
        }
    }
    assert_eq!(site.tip(), tip);
}

#[test]
fn a_key_is_refused_with_other_arguments_and_belongs_to_one_agent() {
    let site = goal();
    site.agent("ann", "todo add One --idempotency-key k").ok();
    site.agent("ann", "todo add Two --idempotency-key k")
        .refused("idempotency_conflict");
    site.agent("bob", "todo add Three --idempotency-key k").ok();
    assert_eq!(texts(&site), ["One", "Three"]);
}

#[test]
fn a_key_does_not_swallow_a_plan_file_that_has_changed() {
    let site = Site::with_goal("");
    site.write("../plan.md", "- [ ] One\n");
    site.owner("todo add --from ../plan.md --idempotency-key k")
        .ok();
    site.write("../plan.md", "- [ ] Two\n");
    site.owner("todo add --from ../plan.md --idempotency-key k")
        .refused("idempotency_conflict");
}

#[test]
fn a_key_does_not_swallow_a_setting_that_is_turned_off() {
    let site = Site::with_goal("--allow-relay --commit-turns");
    let configure = "configure-goal --quota-turns 50 --idempotency-key k";
    site.owner(configure).ok();
    for flag in ["--allow-relay=false", "--commit-turns=false"] {
        site.owner(&format!("{configure} {flag}"))
            .refused("idempotency_conflict");
    }
}

#[test]
fn a_claim_with_other_capabilities_is_another_request() {
    let site = goal();
    site.add("Style");
    let claim = "todo claim --idempotency-key k";
    site.agent("ann", claim).ok();
    site.agent("ann", &format!("{claim} --available-capability gpu"))
        .refused("idempotency_conflict");
}
