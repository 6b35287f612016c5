//! A push that lands, though its sender never learns that.

use super::{
    WORKS, approved, come_back, fleet, lose_answers, published, published_commits, shimmed,
};
use crate::support::{Ran, each, kill_at};

#[test]
fn a_write_that_landed_unseen_is_not_doubled_by_a_retry_under_its_key() {
    let [site] = fleet("");
    lose_answers(&site, "mv ../remote.git ../away.git");
    for is_killed in [false, true] {
        let add = format!("todo add 'Work {is_killed}' --require-sync");
        for line in [&add, "todo claim"] {
            let line = format!("{line} --idempotency-key {is_killed}");
            let who = format!("agent-{is_killed}");
            let tip = site.tip();
            let before = published_commits(&site);
            if is_killed {
                kill_at("after-push", &mut site.command(&who, &line));
            } else {
                Ran::of(&mut shimmed(&site, &who, &line)).refused("outcome_unknown");
                come_back(&site);
            }
            assert_eq!(site.tip(), tip, "{line}");
            assert_eq!(published_commits(&site), before + 1, "{line}");

            let again = site.agent(&who, &line).ok();
            assert_eq!(again["replayed"], true, "{line}");
            assert_eq!(again["commit"], published(&site), "{line}");
            assert_eq!(site.tip(), published(&site), "{line}");
            assert_eq!(published_commits(&site), before + 1, "{line}");
        }
    }
    site.assert_sound();
}

#[test]
fn an_add_whose_outcome_is_unknown_stays_local_and_is_there_once_after_a_sync() {
    let [site] = fleet("");
    lose_answers(&site, "mv ../remote.git ../away.git");
    assert_eq!(
        Ran::of(&mut shimmed(&site, "ann", "todo add Work")).ok()["synced"],
        false
    );
    come_back(&site);
    let synced = site.owner("sync").ok();
    assert_eq!(synced["pushed"], 0);
    assert_eq!(synced["merged"], false);
    assert_eq!(site.tip(), published(&site));
    assert_eq!(
        each(&site.owner("todo list").ok()["todos"], "text"),
        ["Work"]
    );
}

#[test]
fn a_command_whose_intent_landed_unseen_is_run_by_nobody() {
    for is_killed in [false, true] {
        let [site, other] = fleet("");
        let exec = format!("gate exec {}", approved(&site));
        if is_killed {
            kill_at("after-push", &mut site.command("ann", &exec));
        } else {
            lose_answers(&site, "mv ../remote.git ../away.git");
            Ran::of(&mut shimmed(&site, "ann", &exec)).refused("outcome_unknown");
            come_back(&site);
        }
        other.agent("bob", &exec).refused("busy");
        site.agent("ann", &exec).refused("effect_failed");
        assert_eq!(site.read("../runs"), "");
        assert_eq!(site.tip(), published(&site));
    }
}

#[test]
fn a_host_is_not_run_on_a_claim_whose_outcome_is_unknown() {
    let [site] = fleet("");
    site.add("Work");
    lose_answers(&site, "mv ../remote.git ../away.git");
    Ran::of(&mut shimmed(
        &site,
        "ann",
        &format!("turn run-once {WORKS}"),
    ))
    .refused("outcome_unknown");
    assert_eq!(site.read("src/app.css"), "body {}\n");
    come_back(&site);
    assert_eq!(
        site.agent("ann", &format!("turn run-once {WORKS}")).ok()["result_kind"],
        "validated_completion"
    );
    assert_eq!(site.read("src/app.css").lines().count(), 2);
}
