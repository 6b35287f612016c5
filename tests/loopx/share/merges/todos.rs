//! Merging todos. Records are joined. Where both sides changed one field, the published side wins
//! and the conflict is recorded.

use serde_json::json;

use super::{Pair, conflicts, merge, offline, pair, quota};
use crate::support::{assert_mentions, each};

#[test]
fn records_join_by_union_and_fields_of_one_todo_merge() {
    let Pair { a, b, one, .. } = pair();
    offline(&a, "ann", "todo add Three");
    offline(
        &a,
        "owner",
        &format!("todo update {one} --priority P0 --note 'From here'"),
    );
    offline(&b, "bob", "todo add Four");
    offline(
        &b,
        "bob",
        &format!("todo update {one} --text Uno --note 'From there'"),
    );
    assert_eq!(merge(&a, &b)["conflicts"], json!([]));
    let mut texts = each(&a.owner("todo list").ok()["todos"], "text");
    texts.sort();
    assert_eq!(texts, ["Four", "Three", "Two", "Uno"]);
    let todo = a.todo(&one);
    assert_eq!(todo["priority"], "P0");
    assert_eq!(each(&todo["notes"], "text"), ["From here", "From there"]);
}

#[test]
fn of_two_texts_the_published_wins_and_the_conflict_shows_until_it_is_cleared() {
    let Pair { a, b, one, .. } = pair();
    offline(&a, "ann", &format!("todo update {one} --text Eins"));
    offline(&b, "bob", &format!("todo update {one} --text Uno"));
    assert_eq!(each(&merge(&a, &b)["conflicts"], "lost"), ["Uno"]);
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
    assert_eq!(conflicts(&b), json!([]));
    assert_eq!(b.owner("status").ok()["attention"], json!([]));
}

#[test]
fn of_two_claims_the_unpublished_is_charged_and_loses_its_lease() {
    let Pair { a, b, one, .. } = pair();
    offline(&a, "ann", &format!("todo claim {one}"));
    offline(&b, "bob", &format!("todo claim {one}"));
    b.wait_minutes(10);
    merge(&a, &b);
    assert_eq!(
        conflicts(&a),
        json!([["status", "claimed by ann", "claimed by bob"]])
    );
    let spent = quota(&a);
    assert_eq!(spent["spent_turns"], 2);
    assert_eq!(spent["spent_slots"], 12);
    b.agent("bob", "todo complete --summary Late")
        .refused("lease_lost");
    a.write("src/app.css", "dark\n");
    a.agent("ann", "todo complete --summary Done").ok();
    assert_eq!(each(&a.todo(&one)["notes"], "text"), ["Late"]);
}

#[test]
fn of_two_completions_both_keep_their_evidence_and_charge() {
    let Pair { a, b, one, .. } = pair();
    for (site, who, tokens) in [(&a, "ann", 100), (&b, "bob", 20)] {
        offline(site, who, &format!("todo claim {one}"));
        site.write("src/app.css", "dark\n");
        offline(
            site,
            who,
            &format!("todo complete --summary Done --evidence 'Seen by {who}' --tokens {tokens}"),
        );
    }
    merge(&a, &b);
    assert_eq!(
        conflicts(&a),
        json!([["status", "done by ann", "done by bob"]])
    );
    let todo = a.todo(&one);
    let spent = quota(&a);
    assert_eq!(todo["status"], "done");
    assert_eq!(spent["spent_turns"], 2);
    assert_eq!(spent["spent_tokens"], 120);
    assert_mentions(&todo["evidence"], "Seen by ann");
    assert_mentions(&todo["evidence"], "Seen by bob");
    b.agent("bob", &format!("todo complete {one} --summary Again"))
        .refused("lease_lost");
}

#[test]
fn unpublished_work_stays_closed_unless_the_published_side_holds_it() {
    for (minutes, status) in [(0, "open"), (60, "done")] {
        let Pair { a, b, one, .. } = pair();
        offline(&a, "ann", &format!("todo claim {one}"));
        offline(&b, "bob", &format!("todo claim {one}"));
        b.write("src/app.css", "dark\n");
        offline(&b, "bob", "todo complete --summary Done");
        b.wait_minutes(minutes);
        assert_eq!(each(&merge(&a, &b)["conflicts"], "field"), ["status"]);
        assert_eq!(a.todo(&one)["status"], status);
    }
}

#[test]
fn only_a_dependency_that_would_close_a_cycle_gives_way() {
    let Pair { a, b, one, two } = pair();
    let [free, beside] = ["Free", "Beside"].map(|text| a.add(text));
    b.agent("bob", "sync").ok();
    offline(&a, "ann", &format!("todo update {one} --after {two}"));
    offline(&b, "bob", &format!("todo update {beside} --after {one}"));
    offline(
        &b,
        "bob",
        &format!("todo update {two} --after {one} --after {free}"),
    );
    assert_eq!(each(&merge(&a, &b)["conflicts"], "todo"), [&*two]);
    for (id, after) in [(&one, &two), (&two, &free), (&beside, &one)] {
        assert_eq!(a.todo(id)["after"], json!([after]));
    }
}
