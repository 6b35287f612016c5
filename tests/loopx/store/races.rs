//! Many processes at once, and single processes held at the worst moment.

use std::fs;

use crate::support::{Ran, Site, checklist, each, pause_at, resume, sole_winner, string, texts};

/// Takes back what `write` commits, as if it had been made elsewhere. Returns its commit.
fn held_back(site: &Site, write: impl FnOnce()) -> String {
    let before = site.tip();
    write();
    let commit = site.tip();
    site.git(&format!("update-ref refs/loopx/state {before}"));
    fs::remove_file(site.dir.join(".git/loopx/verified")).unwrap();
    commit
}

/// Moves the state to this commit, and packs the refs, as a rival and `git gc` would.
fn land_and_pack(site: &Site, commit: &str) {
    site.git(&format!("update-ref refs/loopx/state {commit}"));
    site.git("pack-refs --all");
}

#[test]
fn sixteen_claims_of_one_todo_have_one_winner_whatever_their_names() {
    for names in [16, 1] {
        let site = Site::with_goal("");
        let id = site.add("Survey");
        let before = site.commits();
        let claims = (0..16).map(|n| {
            site.command(
                &format!("agent-{}", n % names),
                &format!("--json todo claim {id}"),
            )
        });
        let winner = sole_winner(&Ran::race(claims), "already_claimed");
        assert_eq!(site.todo(&id)["claimed_by"], winner["claimed_by"]);
        assert_eq!(site.commits(), before + 1);
        assert_eq!(site.tip(), string(&winner["commit"]));
    }
}

#[test]
fn agents_that_race_for_the_next_todo_each_get_a_different_one() {
    let site = Site::with_goal("");
    site.write("plan.md", checklist("Step", 0..8));
    site.owner("todo add --from plan.md").ok();
    let results =
        Ran::race((0..8).map(|n| site.command(&format!("agent-{n}"), "--json todo claim")));
    let claimed: std::collections::HashSet<_> = results
        .iter()
        .map(|ran| string(&ran.ok()["todo_id"]))
        .collect();
    assert_eq!(claimed.len(), 8);
}

#[test]
fn one_of_many_agents_gets_the_last_of_a_budget() {
    // 1,440 slots times 0.0014 rounds to 2.
    for (flags, spent) in [
        ("--quota-compute 0.0014", "spent_slots"),
        ("--quota-turns 2", "spent_turns"),
    ] {
        let site = Site::with_goal(flags);
        site.write("plan.md", checklist("Step", 0..13));
        site.owner("todo add --from plan.md").ok();
        site.agent("early", "todo claim").ok();
        site.agent("early", "todo release --reason Later").ok();

        let claims = (0..12).map(|n| site.command(&format!("agent-{n}"), "--json todo claim"));
        sole_winner(&Ran::race(claims), "throttled");
        assert_eq!(site.owner("quota status").ok()["quota"][spent], 2);

        site.wait_minutes(26 * 60);
        site.agent("late", "todo claim").ok();
    }
}

#[test]
fn racing_repeats_of_one_key_make_one_commit_and_share_its_result() {
    let site = Site::with_goal("");
    let results = Ran::race(
        (0..8).map(|_| site.command("ann", "--json todo add Survey --idempotency-key k")),
    );
    let ids = each(&site.owner("todo list").ok()["todos"], "todo_id");
    let tip = site.tip();
    for ran in &results {
        let result = ran.ok();
        assert_eq!(ids, [string(&result["todo_id"])]);
        assert_eq!(result["commit"], tip);
    }
}

#[test]
fn thirty_two_writers_beside_pack_refs_lose_nothing() {
    let site = Site::with_goal("");
    let before = site.commits();
    // The loop also ends with the scratch folder, should the test fail.
    site.write("packing", "");
    let script = "while test -e packing; do git pack-refs --all 2>/dev/null; done";
    let mut packer = site.program("sh").args(["-c", script]).spawn().unwrap();
    let results = Ran::race(
        (0..32).map(|n| site.command(&format!("agent-{n}"), &format!("--json todo add T{n:02}"))),
    );
    fs::remove_file(site.dir.join("packing")).unwrap();
    packer.wait().unwrap();

    let history = site.git("rev-list refs/loopx/state");
    for result in &results {
        assert!(
            history.contains(&string(&result.ok()["commit"])),
            "{result:#?}"
        );
    }
    assert_eq!(
        texts(&site),
        (0..32).map(|n| format!("T{n:02}")).collect::<Vec<_>>()
    );
    assert_eq!(site.commits(), before + 32);
    site.assert_sound();
}

#[test]
fn racing_first_connects_agree_on_one_root_and_one_pair_of_keys() {
    let site = Site::new();
    let results: Vec<_> = Ran::race((0..12).map(|_| site.loopx("--json connect")))
        .iter()
        .map(Ran::ok)
        .collect();
    let creators = results.iter().filter(|result| result["created"] == true);
    assert_eq!(creators.count(), 1);
    let settled = site.owner("connect").ok();
    for result in &results {
        for field in ["root", "trusted", "public_key", "owner_public_key"] {
            assert_eq!(result[field], settled[field], "{field}");
        }
    }
    assert_eq!(settled["trusted"], true);
    assert_eq!(site.commits(), 1);
    site.assert_sound();
}

#[test]
fn racing_first_goals_all_land_in_one_store() {
    let site = Site::new();
    let starts = (0..8).map(|n| {
        site.command(
            "owner",
            &format!("--json start-goal -g g{n} --goal-text 'Goal {n}'"),
        )
    });
    let started: Vec<_> = Ran::race(starts)
        .iter()
        .map(|ran| string(&ran.ok()["goal_id"]))
        .collect();
    let mut listed = each(&site.owner("goal list").ok()["goals"], "goal_id");
    listed.sort();
    assert_eq!(listed, started);
    assert_eq!(site.commits(), 9);
    site.assert_sound();
}

#[test]
fn a_paused_writer_keeps_what_a_rival_committed_and_packed_meanwhile() {
    for point in ["signed", "objects-staged", "before-swap"] {
        let site = Site::with_goal("");
        // `packed-refs` now holds the very tip that the writer expects.
        site.git("pack-refs --all");
        let writer = pause_at(
            &site,
            point,
            &mut site.command("ann", "--json todo add Survey"),
        );
        let rival = site.forge_as_agent("goals/g/records/rival/00/00.yaml", "by: hand\n");
        site.git("pack-refs --all");

        assert_eq!(resume(&site, writer).ok()["commit"], site.tip());
        assert_eq!(site.git("rev-parse refs/loopx/state^"), rival, "{point}");
        assert_eq!(texts(&site), ["Survey"]);
        site.assert_sound();
    }
}

#[test]
fn a_paused_claim_is_decided_again_and_loses_to_the_rival() {
    let site = Site::with_goal("");
    let id = site.add("Survey");
    let rival = held_back(&site, || {
        site.agent("bob", "todo claim").ok();
    });
    site.git("pack-refs --all");
    let writer = pause_at(
        &site,
        "before-swap",
        &mut site.command("ann", &format!("--json todo claim {id}")),
    );
    land_and_pack(&site, &rival);

    resume(&site, writer).refused("already_claimed");
    assert_eq!(site.tip(), rival);
    assert_eq!(site.todo(&id)["claimed_by"], "bob");
}

#[test]
fn a_paused_first_connect_does_not_replace_a_state_that_was_made_and_packed_meanwhile() {
    let site = Site::new();
    site.owner("connect").ok();
    let root = site.tip();
    site.sh("git update-ref -d refs/loopx/state; rm -r .git/loopx");
    let writer = pause_at(&site, "before-swap", &mut site.loopx("--json connect"));
    land_and_pack(&site, &root);

    let connected = resume(&site, writer).ok();
    assert_eq!(connected["created"], false);
    assert_eq!(connected["root"], root);
    assert_eq!(site.tip(), root);
}

#[test]
fn a_paused_reader_sees_what_was_committed_and_packed_meanwhile() {
    let site = Site::with_goal("");
    let rival = held_back(&site, || {
        site.add("Survey");
    });
    site.git("pack-refs --all");
    let reader = pause_at(
        &site,
        "between-ref-reads",
        &mut site.loopx("--json todo list"),
    );
    land_and_pack(&site, &rival);
    assert_eq!(
        each(&resume(&site, reader).ok()["todos"], "text"),
        ["Survey"]
    );
}

#[test]
fn a_reader_does_not_wait_for_a_writer() {
    let site = Site::with_goal("");
    let writer = pause_at(
        &site,
        "before-swap",
        &mut site.command("ann", "--json todo add Survey"),
    );
    assert_eq!(texts(&site), [""; 0]);
    resume(&site, writer).ok();
    assert_eq!(texts(&site), ["Survey"]);
}
