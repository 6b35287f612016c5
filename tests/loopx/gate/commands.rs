//! A command that the owner approved at a gate runs at most once.

use crate::support::{Ran, Site, ask, each, kill_at, shown, string, until};

/// A command that adds a line to `../runs` each time that it runs.
const COUNTED: &str = "--command 'echo ran >> ../runs'";
/// Tells loopx afterwards whether that command has run.
const READBACK: &str = "--readback 'test -s ../runs'";

/// A gate that the owner approved.
struct Approved {
    site: Site,
    gate: String,
    /// The loopx command line that runs the gate's command.
    exec: String,
}

fn approved(flags: &str) -> Approved {
    let site = Site::with_goal("");
    site.write("../runs", "");
    let gate = ask(&site, &format!("Run? {flags}"));
    site.owner(&format!("gate approve {gate}")).ok();
    let exec = format!("gate exec {gate}");
    Approved { site, gate, exec }
}

fn runs(site: &Site) -> usize {
    site.read("../runs").lines().count()
}

#[test]
fn of_racing_callers_one_runs_the_command() {
    let Approved { site, exec, .. } = approved(&format!("{COUNTED} {READBACK}"));
    let before = site.commits();
    site.agent("ann", &format!("{exec} --dry-run")).ok();
    assert_eq!(runs(&site), 0);
    assert_eq!(site.commits(), before);
    let results =
        Ran::race((0..8).map(|n| site.command(&format!("agent{n}"), &format!("--json {exec}"))));
    let (won, lost): (Vec<_>, Vec<_>) = results.iter().partition(|ran| ran.code == Some(0));
    assert_eq!(won.len(), 1, "{results:#?}");
    assert_eq!(runs(&site), 1, "{results:#?}");
    assert_eq!(site.commits(), before + 2, "{results:#?}");
    for ran in lost {
        let code = &ran.json()["error_code"];
        assert!(code == "busy" || code == "already_executed", "{ran:#?}");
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
        let Approved { site, gate, exec } = approved(&format!("{COUNTED} {READBACK}"));
        kill_at(point, &mut site.command("ann", &exec));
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
        let Approved { site, gate, exec } = approved(COUNTED);
        kill_at("after-command", &mut site.command("ann", &exec));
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
    let Approved { site, gate, exec } = approved(&format!("--command '{slow}' {READBACK}"));
    let mut caller = site.command("ann", &exec).spawn().unwrap();
    until(|| site.dir.join("../started").exists());
    caller.kill().unwrap();
    caller.wait().unwrap();
    site.agent("bob", &exec).refused("busy");
    site.sh("rm ../started");
    until(|| site.agent("bob", &exec).json()["error_code"] != "busy");
    assert_eq!(runs(&site), 1);
    assert_eq!(shown(&site, &gate)["receipt"]["stage"], "succeeded");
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
        let Approved { site, exec, .. } = approved(flags);
        assert_eq!(
            site.agent("ann", &exec).json()["error_code"].as_str(),
            error,
            "{flags}"
        );
    }
}

#[test]
fn a_command_runs_only_for_the_commit_that_the_owner_approved() {
    let Approved { site, gate, exec } = approved(COUNTED);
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
    let Approved { site, exec, .. } = approved(COUNTED);
    site.owner("goal pause").ok();
    site.agent("ann", &exec).refused("paused");
    site.owner("goal resume").ok();
    let keyed = format!("{exec} --idempotency-key k");
    let first = site.agent("ann", &keyed).ok();
    let retried = site.agent("ann", &keyed).ok();
    assert_eq!(retried["receipt"], first["receipt"]);
    assert_eq!(runs(&site), 1);
}

#[test]
fn the_owner_can_take_an_approval_back_until_the_command_starts() {
    let Approved { site, gate, exec } = approved(COUNTED);
    site.owner("configure-goal --allow-relay").ok();
    site.agent("ann", &format!("gate reject {gate} --relayed"))
        .refused("already_answered");
    assert_eq!(
        site.owner(&format!("gate reject {gate}")).ok()["gate"]["status"],
        "rejected"
    );
    site.agent("ann", &exec).refused("gated");
    assert_eq!(runs(&site), 0);

    let Approved { site, gate, exec } = approved(COUNTED);
    kill_at("after-intent", &mut site.command("ann", &exec));
    site.owner(&format!("gate reject {gate}"))
        .refused("already_answered");
}

#[test]
fn a_few_digits_do_not_name_the_approved_commit() {
    let site = Site::with_goal("");
    let gate = ask(
        &site,
        "Run --command 'echo 0 1 2 3 4 5 6 7 8 9 a b c d e f'",
    );
    site.owner(&format!("gate approve {gate}")).ok();
    site.commit("Moved");
    site.agent("ann", &format!("gate exec {gate}"))
        .refused("code_moved");
}

#[test]
fn a_command_has_one_outcome_and_is_then_not_read_back() {
    let site = Site::with_goal("");
    let gate = ask(&site, "Run --command true --readback 'sh ../readback'");
    site.owner(&format!("gate approve {gate}")).ok();
    site.write("../readback", "exit 75\n");
    let outcome = string(
        &site
            .agent("ann", &format!("gate exec {gate}"))
            .refused("outcome_unknown")["gate_id"],
    );

    // The owner decides the outcome while the readback runs, and that decision stands.
    site.write(
        "../readback",
        format!("env -u LOOPX_CHILD -u LOOPX_AGENT_ID loopx --as-owner gate reject {outcome}\n"),
    );
    site.agent("ann", &format!("gate exec {gate}"))
        .refused_saying("already_executed", "failed");

    site.write("../readback", "touch ../read\n");
    site.agent("ann", &format!("gate exec {gate}"))
        .refused("already_executed");
    assert!(!site.dir.join("../read").exists());
}

#[test]
fn a_failed_command_needs_the_owner_until_it_is_asked_again_or_given_up() {
    const FAILING: &str = "--command 'echo no such remote >&2; exit 3'";
    let needs = |site: &Site| each(&site.owner("status").ok()["attention"], "kind");
    let failed = || {
        let approved = approved(FAILING);
        let site = &approved.site;
        site.agent("ann", &approved.exec).refused("effect_failed");
        assert_eq!(needs(site), ["failed"]);
        approved
    };

    let Approved { site, gate, .. } = failed();
    let status = site.owner("status").ok();
    assert!(string(&status["attention"][0]["text"]).ends_with("exit 3: no such remote"));
    assert!(site.text("ann", "gate list").contains("  failed  "));
    let shown = site.text("ann", &format!("gate show {gate}"));
    assert!(shown.contains("Output     no such remote"), "{shown}");
    assert!(site.text("ann", "status --public").contains("Failed"));
    ask(&site, &format!("Again? {FAILING}"));
    assert_eq!(needs(&site), ["gate"]);

    let Approved { site, gate, .. } = failed();
    site.owner(&format!("gate reject {gate}")).ok();
    assert_eq!(needs(&site), [""; 0]);
}
