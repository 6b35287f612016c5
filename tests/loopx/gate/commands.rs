//! An approved command runs at most once.

use crate::gate::answers::{ask, shown};
use crate::support::*;

const COUNTED: &str = "--command 'echo ran >> ../runs'";
const READBACK: &str = "--readback 'test -s ../runs'";

/// An approved gate, and the line that executes it.
fn approved(flags: &str) -> (Site, String, String) {
    let site = Site::with_goal("");
    site.write("../runs", "");
    let gate = ask(&site, &format!("Run? {flags}"));
    site.owner(&format!("gate approve {gate}")).ok();
    let exec = format!("gate exec {gate}");
    (site, gate, exec)
}

fn runs(site: &Site) -> usize {
    site.read("../runs").lines().count()
}

fn kill_at(site: &Site, exec: &str, point: &str) {
    assert_eq!(
        Ran::of(site.command("ann", exec).env("LOOPX_TEST_KILL_AT", point)).code,
        None
    );
}

#[test]
fn of_racing_callers_one_runs_the_command() {
    let (site, _, exec) = approved(&format!("{COUNTED} {READBACK}"));
    let before = site.commits();
    site.agent("ann", &format!("{exec} --dry-run")).ok();
    assert_eq!((runs(&site), site.commits()), (0, before));
    let results =
        Ran::race((0..8).map(|n| site.command(&format!("agent{n}"), &format!("--json {exec}"))));
    let (won, lost): (Vec<_>, Vec<_>) = results.iter().partition(|ran| ran.code == Some(0));
    assert_eq!(
        (won.len(), runs(&site), site.commits()),
        (1, 1, before + 2),
        "{results:#?}"
    );
    for ran in lost {
        assert!(
            ["busy", "already_executed"].contains(&&*string(&ran.json()["error_code"])),
            "{ran:#?}"
        );
    }
    site.owner(&exec).refused("already_executed");
    site.assert_sound();
}

#[test]
fn after_a_kill_the_readback_decides() {
    for (point, ran, stage) in [
        ("after-intent", 0, "failed"),
        ("after-command", 1, "succeeded"),
    ] {
        let (site, gate, exec) = approved(&format!("{COUNTED} {READBACK}"));
        kill_at(&site, &exec, point);
        assert_eq!(shown(&site, &gate)["receipt"]["stage"], "intent");
        assert_eq!(site.agent("bob", &exec).json()["ok"], ran == 1);
        assert_eq!(shown(&site, &gate)["receipt"]["stage"], stage);
        site.agent("bob", &exec).refused("already_executed");
        assert_eq!(runs(&site), ran);
    }
}

#[test]
fn after_a_kill_with_no_readback_the_owner_decides() {
    for (verdict, stage) in [("approve", "succeeded"), ("reject", "failed")] {
        let (site, gate, exec) = approved(COUNTED);
        kill_at(&site, &exec, "after-command");
        let outcome = string(&site.agent("ann", &exec).refused("outcome_unknown")["gate_id"]);
        assert_eq!(
            site.agent("ann", &exec).refused("outcome_unknown")["gate_id"],
            outcome
        );
        assert!(
            site.text("owner", &format!("gate show {outcome}"))
                .contains("Command    echo ran >> ../runs\n")
        );
        site.agent("ann", &format!("gate {verdict} {outcome}"))
            .refused("owner_required");
        site.owner(&format!("gate {verdict} {outcome}")).ok();
        assert_eq!(shown(&site, &gate)["receipt"]["stage"], stage);
        site.agent("ann", &exec).refused("already_executed");
        assert_eq!(runs(&site), 1);
    }
}

#[test]
fn a_command_that_outlives_its_killed_caller_is_not_read_back_until_it_ends() {
    let slow =
        "touch ../started; while test -e ../started; do sleep 0.02; done; echo ran >> ../runs";
    let (site, gate, exec) = approved(&format!("--command '{slow}' {READBACK}"));
    let mut caller = site.command("ann", &exec).spawn().unwrap();
    until(|| site.dir.join("../started").exists());
    caller.kill().unwrap();
    caller.wait().unwrap();
    site.agent("bob", &exec).refused("busy");
    site.sh("rm ../started");
    until(|| site.agent("bob", &exec).json()["error_code"] != "busy");
    assert_eq!(
        (
            runs(&site),
            string(&shown(&site, &gate)["receipt"]["stage"])
        ),
        (1, "succeeded".to_owned())
    );
}

#[test]
fn the_readback_outranks_the_commands_exit_code() {
    for (flags, error) in [
        ("--command false --readback true", None),
        ("--command true --readback false", Some("effect_failed")),
        ("--command false", Some("effect_failed")),
        (
            "--command true --readback 'exit 75'",
            Some("outcome_unknown"),
        ),
    ] {
        let (site, _, exec) = approved(flags);
        assert_eq!(
            site.agent("ann", &exec).json()["error_code"].as_str(),
            error,
            "{flags}"
        );
    }
}

#[test]
fn a_command_runs_only_for_the_commit_that_the_owner_approved() {
    let (site, gate, exec) = approved(COUNTED);
    let head = site.git("rev-parse HEAD");
    let naming = ask(&site, &format!("Named? --command 'echo {head} >> ../runs'"));
    let mentioning = ask(
        &site,
        &format!("Mentioned? --command 'echo ran >> ../runs # {head}'"),
    );
    let updated = ask(&site, &format!("Updated? {COUNTED}"));
    site.commit("Move on");
    assert_eq!(
        shown(&site, &gate)["moved_head"],
        site.git("rev-parse HEAD")
    );
    assert!(
        !site
            .text("ann", &format!("gate show {gate}"))
            .contains("gate exec")
    );
    for line in [&naming, &mentioning, &format!("{updated} --commit HEAD")] {
        site.owner(&format!("gate approve {line}")).ok();
    }
    site.agent("ann", &exec).refused("code_moved");
    site.agent("ann", &format!("gate exec {mentioning}"))
        .refused("code_moved");
    assert_eq!(runs(&site), 0);
    site.agent("ann", &format!("gate exec {naming}")).ok();
    site.agent("ann", &format!("gate exec {updated}")).ok();
    assert_eq!(site.read("../runs"), format!("{head}\nran\n"));
}

#[test]
fn a_paused_goal_runs_no_command_and_a_retry_with_a_key_gets_the_first_receipt() {
    let (site, _, exec) = approved(COUNTED);
    site.owner("goal pause").ok();
    site.agent("ann", &exec).refused("paused");
    site.owner("goal resume").ok();
    let keyed = || {
        site.agent("ann", &format!("{exec} --idempotency-key k"))
            .ok()["receipt"]
            .take()
    };
    assert_eq!(keyed(), keyed());
    assert_eq!(runs(&site), 1);
}

#[test]
fn the_owner_can_take_an_approval_back_until_the_command_starts() {
    let (site, gate, exec) = approved(COUNTED);
    site.owner("configure-goal --allow-relay").ok();
    site.agent("ann", &format!("gate reject {gate} --relayed"))
        .refused("already_answered");
    assert_eq!(
        site.owner(&format!("gate reject {gate}")).ok()["gate"]["status"],
        "rejected"
    );
    site.agent("ann", &exec).refused("gated");
    assert_eq!(runs(&site), 0);

    let (site, gate, exec) = approved(COUNTED);
    kill_at(&site, &exec, "after-intent");
    site.owner(&format!("gate reject {gate}"))
        .refused("already_answered");
}
