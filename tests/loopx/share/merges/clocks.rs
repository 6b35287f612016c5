//! Merging commits from a machine whose clock is behind.

use super::{Pair, merge, offline, pair};
use crate::support::each;

#[test]
fn history_lists_each_commit_once_even_from_a_slow_clock() {
    let Pair { a, b, one, .. } = pair();
    for minutes in [0, 120] {
        offline(&a, "ann", &format!("todo update {one} --note Here"));
        b.wait_minutes(-minutes);
        offline(&b, "bob", &format!("todo update {one} --note There"));
        b.wait_minutes(minutes);
        merge(&a, &b);
    }
    let listed = |flags: &str| {
        each(
            &a.owner(&format!("history --limit 0 {flags}")).ok()["events"],
            "commit",
        )
    };
    let mut all = listed("");
    let mut expected = a
        .git("rev-list refs/loopx/state")
        .lines()
        .map(String::from)
        .collect::<Vec<_>>();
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
    let Pair { a, b, .. } = pair();
    offline(&a, "ann", "todo add Here");
    b.wait_minutes(-120);
    for _ in 0..8 {
        offline(&b, "bob", "todo add There");
    }
    b.wait_minutes(120);
    assert_eq!(merge(&a, &b)["fetched"], 1);
    assert_eq!(a.owner("history").ok()["total"], a.commits());
}
