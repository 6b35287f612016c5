//! `repair`: setting bad commits aside, putting the ref back, and starting a new root.

use crate::support::{Site, ask, shown, string};

const SECRET: &str = "swordfish";

#[test]
fn a_foreign_commit_stops_work_until_repair_sets_it_aside() {
    let site = Site::with_goal("");
    let todo = site.add("Work");
    let good = site.tip();
    let bad = site.forge(None, &[("notes.txt", Some("hello"))]);
    let on_top = site.forge(Some(&site.key("owner")), &[("more.txt", Some("hello"))]);
    assert_eq!(
        site.owner("verify").refused("state_damaged")["bad_commit"],
        bad
    );
    let decision = site.should_run("ann");
    assert_eq!(decision["state"], "blocked_health");
    assert_eq!(decision["should_run"], false);
    assert_eq!(site.owner("doctor").code, Some(1));
    site.agent("ann", "repair --dry-run").ok();
    assert_eq!(site.tip(), on_top);
    let backup = string(&site.agent("ann", "repair").ok()["backup_ref"]);
    assert_eq!(site.tip(), good);
    assert_eq!(site.git(&format!("rev-parse {backup}")), on_top);
    assert_eq!(site.agent("ann", "repair").ok()["changed"], false);
    assert_eq!(site.agent("ann", "todo claim").ok()["todo_id"], todo);
}

#[test]
fn a_well_signed_commit_that_does_not_load_is_named_and_set_aside() {
    let site = Site::with_goal("");
    site.add("Work");
    let good = site.tip();
    let path = site.git("ls-tree -r --name-only refs/loopx/state goals/g/todos");
    site.forge(Some(&site.key("agent")), &[(&path, Some("{"))]);
    assert!(string(&site.owner("verify").refused("state_damaged")["error"]).contains(&path));
    assert_eq!(site.owner("repair").ok()["commit"], good);
}

#[test]
fn a_rewound_deleted_or_torn_ref_is_put_back() {
    for damage in [
        "git update-ref refs/loopx/state refs/loopx/state~",
        "git update-ref refs/loopx/state HEAD",
        "git update-ref -d refs/loopx/state",
        ": > .git/refs/loopx/state",
        "echo 12ab > .git/refs/loopx/state",
        "git rev-parse HEAD | tr a-f 0-5 > .git/refs/loopx/state",
    ] {
        let site = Site::with_goal("");
        site.add("Work");
        let good = site.tip();
        site.sh(damage);
        assert_eq!(
            site.should_run("ann")["state"],
            "blocked_health",
            "{damage}"
        );
        assert_eq!(
            site.agent("ann", "todo claim").json()["hint"],
            "loopx repair",
            "{damage}"
        );
        assert_eq!(site.agent("ann", "repair").ok()["commit"], good, "{damage}");
        site.assert_sound();
    }
}

#[test]
fn a_new_root_recovers_from_a_lost_owner_key() {
    let site = Site::with_goal("");
    let todo = site.add("Work");
    let old = site.tip();
    let root = site.owner("verify").ok()["root"].take();
    std::fs::remove_file(site.key("owner")).unwrap();
    site.owner("goal pause").refused("owner_required");
    assert!(site.text("owner", "doctor").contains("repair --new-root"));
    assert!(
        site.text("owner", "repair --new-root --dry-run")
            .contains("would retire")
    );
    assert_eq!(site.tip(), old);
    let repaired = site.owner("repair --new-root").ok();
    assert_eq!(repaired["retired_root"], root);
    assert_eq!(site.commits(), 1);
    assert_eq!(
        site.git(&format!("rev-parse {}", string(&repaired["backup_ref"]))),
        old
    );
    site.owner("configure-goal --quota-turns 5").ok();
    assert_eq!(site.agent("ann", "todo claim").ok()["todo_id"], todo);
    site.assert_sound();
}

#[test]
fn a_redaction_leaves_no_trace_and_work_goes_on() {
    let site = Site::new();
    site.git("config core.logAllRefUpdates always");
    site.owner(&format!(
        "start-goal -g g --goal-text 'Hide {SECRET}' --write-scope 'src/**'"
    ))
    .ok();
    site.owner(&format!("trust new-key --name {SECRET}")).ok();
    let held = site.add(&format!("'Use {SECRET}'"));
    let rejected = site.add("Other");
    site.agent("ann", &format!("todo claim {held}")).ok();
    site.agent(
        "ann",
        &format!("todo update --note 'It is {SECRET}' --idempotency-key k"),
    )
    .ok();
    let no = ask(&site, &format!("'Print {SECRET}?' --blocks {rejected}"));
    site.owner(&format!("gate reject {no} --reason 'Never {SECRET}'"))
        .ok();
    let [ran, unrun] =
        ["Now?", "Later?"].map(|words| ask(&site, &format!("{words} --command 'echo {SECRET}'")));
    let unaltered = ask(&site, &format!("'With {SECRET}?' --command true"));
    for gate in [&ran, &unrun, &unaltered] {
        site.owner(&format!("gate approve {gate}")).ok();
    }
    site.agent("ann", &format!("gate exec {ran}")).ok();
    site.forge(None, &[("notes.txt", Some(SECRET))]);
    site.owner("repair").ok();

    let repaired = site
        .owner(&format!("repair --new-root --redact {SECRET}"))
        .ok();
    assert!(repaired["backup_ref"].is_null());
    site.git("gc -q --prune=now");
    let objects = site.git("cat-file --batch-all-objects --batch");
    assert!(!objects.contains(SECRET));
    assert_eq!(site.sh(&format!("grep -rl {SECRET} .git || true")), "");
    assert_eq!(shown(&site, &no)["status"], "rejected");
    assert_eq!(shown(&site, &ran)["status"], "approved");
    assert_eq!(shown(&site, &unaltered)["status"], "approved");
    // The redaction altered its command, which has not run, so the approval no longer holds.
    assert_eq!(shown(&site, &unrun)["status"], "open");
    site.agent("ann", &format!("todo update {rejected} --status open"))
        .refused("gated");
    site.agent("ann", &format!("gate exec {ran}"))
        .refused("already_executed");
    site.write("src/app.css", "dark\n");
    // The redaction has reworded the todo, so its holder reads it again.
    site.agent("ann", "next").ok();
    assert_eq!(
        site.agent("ann", "todo complete --summary Done").ok()["todo_id"],
        held
    );
    site.assert_sound();
}

#[test]
fn a_redaction_that_would_break_the_state_is_refused() {
    let site = Site::new();
    site.owner("start-goal -g dark-mode --goal-text Restyle")
        .ok();
    let todo = site.add("Work");
    let tip = site.tip();
    for text in ["abc", "dark", &todo] {
        site.owner(&format!("repair --new-root --redact {text}"))
            .refused("invalid_input");
    }
    assert_eq!(site.tip(), tip);
}
