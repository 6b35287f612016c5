//! Two machines that wrote apart, and merges that nobody may make.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

/// The owner's machine, with the goal `g` shared at a bare `origin`.
pub fn shared(goal_flags: &str) -> Site {
    let site = Site::with_goal(&format!(
        "--write-scope '**' --validation-command true {goal_flags}"
    ));
    site.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -q origin main");
    site.owner("share").ok();
    site
}

/// A clone with a home and a trusted key of its own.
pub fn machine(first: &Site, name: &str) -> Site {
    let site = first.at(name).with_home(&format!("{name}-home"));
    site.git("clone -q ../origin.git .");
    let key = string(&site.agent(name, "connect").ok()["public_key"]);
    first
        .owner(&format!("trust add '{key}' --name {name}"))
        .ok();
    site
}

/// The owner's machine, where `ann` works, and `bob`'s. Both know two todos.
fn pair() -> (Site, Site, [String; 2]) {
    let a = shared("");
    let b = machine(&a, "bob");
    let todos = ["One", "Two"].map(|text| a.add(text));
    b.agent("bob", "sync").ok();
    (a, b, todos)
}

fn apart(site: &Site, who: &str, line: &str) -> Value {
    site.agent(who, &format!("--offline {line}")).ok()
}

/// `first` publishes, and an agent on `second` merges. Returns what the merge said.
#[track_caller]
fn meet(first: &Site, second: &Site) -> Value {
    first.agent("ann", "sync").ok();
    let merged = second.agent("bob", "sync").ok();
    assert_eq!(merged["merged"], true);
    first.agent("ann", "sync").ok();
    assert_eq!(first.tip(), second.tip());
    first.assert_sound();
    merged
}

fn conflicts(site: &Site) -> Value {
    let listed = site.owner("conflict list").ok();
    listed["conflicts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|c| json!([c["field"], c["kept"], c["lost"]]))
        .collect()
}

fn quota(site: &Site) -> Value {
    site.owner("quota status").ok()["quota"].take()
}

#[test]
fn records_join_by_union_and_fields_of_one_todo_merge() {
    let (a, b, [one, _]) = pair();
    apart(&a, "ann", "todo add Three");
    apart(
        &a,
        "owner",
        &format!("todo update {one} --priority P0 --note 'From here'"),
    );
    apart(&b, "bob", "todo add Four");
    apart(
        &b,
        "bob",
        &format!("todo update {one} --text Uno --note 'From there'"),
    );
    assert_eq!(meet(&a, &b)["conflicts"], json!([]));
    let mut texts = each(&a.owner("todo list").ok()["todos"], "text");
    texts.sort();
    assert_eq!(texts, ["Four", "Three", "Two", "Uno"]);
    let todo = a.todo(&one);
    assert_eq!(todo["priority"], "P0");
    assert_eq!(each(&todo["notes"], "text"), ["From here", "From there"]);
}

#[test]
fn of_two_texts_the_published_wins_and_the_conflict_shows_until_it_is_cleared() {
    let (a, b, [one, _]) = pair();
    apart(&a, "ann", &format!("todo update {one} --text Eins"));
    apart(&b, "bob", &format!("todo update {one} --text Uno"));
    assert_eq!(each(&meet(&a, &b)["conflicts"], "lost"), ["Uno"]);
    assert_eq!(a.todo(&one)["text"], "Eins");
    assert_eq!(conflicts(&a), json!([["text", "Eins", "Uno"]]));
    assert!(
        a.text("owner", "conflict list")
            .contains("\n  kept  Eins\n  lost  Uno\n")
    );
    assert_eq!(
        each(&b.owner("status").ok()["attention"], "kind"),
        ["conflict"]
    );
    b.agent("bob", "conflict clear").refused("owner_required");
    a.owner("conflict clear").ok();
    b.agent("bob", "sync").ok();
    assert_eq!(
        (conflicts(&b), b.owner("status").ok()["attention"].take()),
        (json!([]), json!([]))
    );
}

#[test]
fn of_two_claims_the_unpublished_is_charged_and_loses_its_lease() {
    let (a, b, [one, _]) = pair();
    apart(&a, "ann", &format!("todo claim {one}"));
    apart(&b, "bob", &format!("todo claim {one}"));
    b.wait_minutes(10);
    meet(&a, &b);
    assert_eq!(
        conflicts(&a),
        json!([["status", "claimed by ann", "claimed by bob"]])
    );
    let spent = quota(&a);
    assert_eq!(
        json!([spent["spent_turns"], spent["spent_slots"]]),
        json!([2, 12])
    );
    b.agent("bob", "todo complete --summary Late")
        .refused("lease_lost");
    a.agent("ann", "todo complete --summary Done").ok();
    assert_eq!(each(&a.todo(&one)["notes"], "text"), ["Late"]);
}

#[test]
fn of_two_completions_both_keep_their_evidence_and_charge() {
    let (a, b, [one, _]) = pair();
    for (site, who, tokens) in [(&a, "ann", 100), (&b, "bob", 20)] {
        apart(site, who, &format!("todo claim {one}"));
        apart(
            site,
            who,
            &format!("todo complete --summary Done --evidence 'Seen by {who}' --tokens {tokens}"),
        );
    }
    meet(&a, &b);
    assert_eq!(
        conflicts(&a),
        json!([["status", "done by ann", "done by bob"]])
    );
    let (todo, spent) = (a.todo(&one), quota(&a));
    assert_eq!(
        json!([todo["status"], spent["spent_turns"], spent["spent_tokens"]]),
        json!(["done", 2, 120])
    );
    assert!(
        ["Seen by ann", "Seen by bob"]
            .iter()
            .all(|text| todo["evidence"].to_string().contains(text)),
        "{todo}"
    );
    b.agent("bob", &format!("todo complete {one} --summary Again"))
        .refused("lease_lost");
}

#[test]
fn unpublished_work_stays_closed_unless_the_published_side_holds_it() {
    for (minutes, status) in [(0, "open"), (60, "done")] {
        let (a, b, [one, _]) = pair();
        apart(&a, "ann", &format!("todo claim {one}"));
        apart(&b, "bob", &format!("todo claim {one}"));
        apart(&b, "bob", "todo complete --summary Done");
        b.wait_minutes(minutes);
        assert_eq!(each(&meet(&a, &b)["conflicts"], "field"), ["status"]);
        assert_eq!(a.todo(&one)["status"], status);
    }
}

#[test]
fn only_a_dependency_that_would_close_a_cycle_gives_way() {
    let (a, b, [one, two]) = pair();
    let [free, beside] = ["Free", "Beside"].map(|text| a.add(text));
    b.agent("bob", "sync").ok();
    apart(&a, "ann", &format!("todo update {one} --after {two}"));
    apart(&b, "bob", &format!("todo update {beside} --after {one}"));
    apart(
        &b,
        "bob",
        &format!("todo update {two} --after {one} --after {free}"),
    );
    assert_eq!(each(&meet(&a, &b)["conflicts"], "todo"), [&*two]);
    for (id, after) in [(&one, &two), (&two, &free), (&beside, &one)] {
        assert_eq!(a.todo(id)["after"], json!([after]));
    }
}

#[test]
fn an_agent_merges_the_owners_files_from_the_side_that_changed_them() {
    for owner_publishes in [true, false] {
        let (a, b, _) = pair();
        apart(&a, "owner", "configure-goal --quota-turns 7");
        apart(&b, "bob", "todo add Three");
        if owner_publishes {
            meet(&a, &b)
        } else {
            meet(&b, &a)
        };
        assert_eq!(quota(&b)["allowed_turns"], 7);
        a.write("../signers", a.text("owner", "trust signers"));
        let signer =
            a.git("-c gpg.ssh.allowedSignersFile=../signers log -1 --format=%GS refs/loopx/state");
        assert_eq!(signer, if owner_publishes { "bob" } else { "agent" });
    }
}

/// As `pair`, with a copy of the owner's key on the second machine.
fn two_desks() -> (Site, Site) {
    let (a, b, _) = pair();
    a.sh(&format!(
        "cp '{}'* '{}'",
        a.key("owner").display(),
        b.key("owner").parent().unwrap().display()
    ));
    (a, b)
}

#[test]
fn only_an_owner_merges_when_both_sides_changed_the_owners_files() {
    let (a, b) = two_desks();
    a.owner("configure-goal --quota-turns 7 --quota-tokens 500")
        .ok();
    a.owner("trust new-key --name here").ok();
    apart(&b, "owner", "configure-goal --quota-turns 9 --quota-cost 3");
    apart(&b, "owner", "trust new-key --name there");
    let tip = b.tip();
    b.agent("bob", "sync").refused("owner_required");
    assert_eq!(b.tip(), tip);
    b.owner("sync").ok();
    a.agent("ann", "sync").ok();
    let merged = quota(&a);
    assert_eq!(
        json!([
            merged["allowed_turns"],
            merged["allowed_tokens"],
            merged["allowed_cost"]
        ]),
        json!([7, 500, 3.0])
    );
    assert_eq!(conflicts(&a), json!([["quota.turns", "7", "9"]]));
    assert_eq!(
        each(&a.owner("trust list").ok()["keys"], "name"),
        ["owner", "agent", "bob", "here", "there"]
    );
    a.assert_sound();
}

#[test]
fn a_rejection_wins_over_an_approval_whichever_is_published() {
    for (published, local) in [("approve", "reject"), ("reject", "approve")] {
        let (a, b) = two_desks();
        let gate = string(&a.agent("ann", "gate ask 'May I?' --command true").ok()["gate_id"]);
        b.agent("bob", "sync").ok();
        a.owner(&format!("gate {published} {gate}")).ok();
        apart(&b, "owner", &format!("gate {local} {gate}"));
        b.owner("sync").ok();
        a.agent("ann", "sync").ok();
        assert_eq!(crate::gate::answers::shown(&a, &gate)["status"], "rejected");
    }
}

#[test]
fn commits_by_a_revoked_key_are_kept_only_on_the_owners_word() {
    let (a, b, _) = pair();
    apart(&a, "owner", "trust revoke bob");
    let late = string(&b.agent("bob", "todo add Late").ok()["todo_id"]);
    let tip = a.tip();
    assert!(string(&a.owner("sync").json()["hint"]).contains("--accept-revoked"));
    a.agent("ann", "sync --accept-revoked")
        .refused("owner_required");
    assert_eq!(a.tip(), tip);
    a.owner("sync --accept-revoked").ok();
    assert_eq!(a.todo(&late)["text"], "Late");
    b.agent("bob", "todo add Later").refused("untrusted_key");
    a.assert_sound();
}

#[test]
fn what_plain_git_forges_on_the_remote_is_refused_before_the_local_ref_moves() {
    let (a, b, [one, _]) = pair();
    a.agent("ann", &format!("todo claim {one}")).ok();
    let old = a.tip();
    a.agent("ann", "todo complete --summary Done").ok();
    a.owner("configure-goal --quota-turns 7").ok();
    a.owner("trust new-key --name ci").ok();
    b.agent("bob", "sync").ok();
    b.sh("ssh-keygen -q -t ed25519 -N '' -f ../stranger");
    let (tip, agent, stranger) = (a.tip(), b.key("agent"), b.root.path().join("stranger"));
    let find = |part: &str| {
        b.sh(&format!(
            "git ls-tree -r --name-only {old} | grep {part} | head -1"
        ))
    };
    let (receipt, todo) = (find("receipts/"), find(&one));
    let was = |path: &str| b.git(&format!("show {old}:{path}")) + "\n";
    let (goal, trust, open) = (was("goals/g/goal.yaml"), was("trust.yaml"), was(&todo));
    let rewritten = was(&receipt).replace("ann", "bob");
    let record = ("goals/g/records/x/a.yaml", Some("a: 1\n"));

    // A side branch from before the owner's changes, which an agent may well make.
    b.git(&format!("update-ref refs/loopx/state {old}"));
    let side = b.forge(Some(&agent), &[record]);
    b.git(&format!("update-ref refs/loopx/state {tip}"));
    let beside = b.forge(Some(&agent), &[record]);
    let offer = |key: Option<&Path>, parents: &[&String], file| {
        b.git(&format!("update-ref refs/loopx/state {tip}"));
        let mut commit = b.forge(key, &[record, file]);
        if let ([first, second], Some(key)) = (parents, key) {
            let sign = format!("-c gpg.format=ssh commit-tree -S'{}'", key.display());
            commit = b.git(&format!(
                "{sign} -p {first} -p {second} -m Merge {commit}^{{tree}}"
            ));
        }
        b.git(&format!("push -qf origin {commit}:refs/loopx/state"));
        a.agent("ann", "sync")
    };
    let (agent, stranger) = (Some(&*agent), Some(&*stranger));
    for (key, parents, file, fault) in [
        (None, &[][..], record, "not signed"),
        (stranger, &[], record, "not trusted"),
        (stranger, &[&tip, &side], record, "not trusted"),
        (
            agent,
            &[&tip, &side],
            ("goals/g/goal.yaml", Some(&*goal)),
            "no owner signed",
        ),
        (
            agent,
            &[&side, &tip],
            ("goals/g/goal.yaml", Some(&*goal)),
            "no owner signed",
        ),
        (
            agent,
            &[&old, &tip],
            ("trust.yaml", Some(&*trust)),
            "no owner signed",
        ),
        (agent, &[&tip, &side], (&*receipt, None), "deletes"),
        (
            agent,
            &[&tip, &side],
            (&*receipt, Some(&*rewritten)),
            "rewrites",
        ),
        (agent, &[&tip, &side], (&*todo, None), "deletes"),
        (agent, &[&tip, &beside], (&*todo, Some(&*open)), "rewrites"),
    ] {
        let refusal = offer(key, parents, file).refused("state_damaged");
        assert!(
            string(&refusal["error"]).contains(fault),
            "{file:?}: {refusal}"
        );
        assert_eq!(a.tip(), tip);
    }
    assert_eq!(offer(agent, &[&tip, &side], record).ok()["fetched"], 2);
}

#[test]
fn history_lists_each_commit_once_even_from_a_slow_clock() {
    let (a, b, [one, _]) = pair();
    for minutes in [0, 120] {
        apart(&a, "ann", &format!("todo update {one} --note Here"));
        b.wait_minutes(-minutes);
        apart(&b, "bob", &format!("todo update {one} --note There"));
        b.wait_minutes(minutes);
        meet(&a, &b);
    }
    let listed = |flags: &str| {
        each(
            &a.owner(&format!("history --limit 0 {flags}")).ok()["events"],
            "commit",
        )
    };
    let (mut all, mut expected) = (
        listed(""),
        a.git("rev-list refs/loopx/state")
            .lines()
            .map(String::from)
            .collect::<Vec<_>>(),
    );
    all.sort();
    expected.sort();
    assert_eq!(all, expected);
    assert_eq!(listed(&format!("--todo-id {one}")).len(), 5);
    b.wait_minutes(-120);
    b.agent("bob", "todo add Slow").ok();
    b.wait_minutes(120);
    a.agent("ann", "sync").ok();
    assert_eq!(listed("--since 1h").len(), all.len() - 1);
}

#[test]
fn a_long_run_of_commits_from_a_slow_clock_still_merges() {
    let (a, b, _) = pair();
    apart(&a, "ann", "todo add Here");
    b.wait_minutes(-120);
    for _ in 0..8 {
        apart(&b, "bob", "todo add There");
    }
    b.wait_minutes(120);
    assert_eq!(meet(&a, &b)["fetched"], 1);
    assert_eq!(a.owner("history").ok()["total"], a.commits());
}
