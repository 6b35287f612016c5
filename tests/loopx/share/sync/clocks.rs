//! A machine whose clock is wrong, and leases that run out in earnest.

use serde_json::Value;

use super::{machine, shared};
use crate::support::{Ran, Site, assert_mentions};

/// Runs `act` with the clock two hours ahead.
fn ahead<T>(site: &Site, act: impl FnOnce() -> T) -> T {
    site.wait_minutes(120);
    let result = act();
    site.wait_minutes(-120);
    result
}

fn reports_clocks(site: &Site) -> bool {
    let [doctor, diagnosis] = ["doctor", "diagnose"].map(|report| {
        let text = site.text("owner", report);
        text.contains("clocks differ")
    });
    assert_eq!(doctor, diagnosis);
    doctor
}

/// The owner's machine, with one todo, and `bob`'s.
fn two_machines() -> (Site, Site) {
    let (site, origin) = shared("");
    let other = machine(&site, &origin, "");
    site.add("One");
    (site, other)
}

#[test]
fn both_sides_are_told_when_a_fast_clock_takes_a_live_lease() {
    let (site, fast) = two_machines();
    ahead(&fast, || fast.agent("bob", "sync").ok());
    site.agent("ann", "todo claim").ok();
    let said = ahead(&fast, || fast.text("bob", "todo claim"));
    assert!(said.contains("ann may still be working"), "{said}");
    assert!(said.contains("clocks differ"), "{said}");

    let lost = site.agent("ann", "todo complete --no-change Fine");
    lost.refused_saying("lease_lost", "by bob is dated 2h ahead");
    assert!(reports_clocks(&site));
}

#[test]
fn the_fast_machine_has_proof_once_its_own_commit_is_followed_by_an_earlier_one() {
    let (site, fast) = two_machines();
    ahead(&fast, || fast.agent("bob", "gate ask 'Which blue?'").ok());
    site.agent("ann", "todo claim").ok();
    ahead(&fast, || {
        let host = "--host shell -- sh -c 'echo dark > src/app.css'";
        let ran = Ran::of(&mut fast.command("bob", &format!("turn run-once {host}")));
        assert!(ran.stdout.contains("by ann is dated 2h before"), "{ran:#?}");
        assert!(reports_clocks(&fast));
    });
    site.wait_minutes(6 * 60);
    assert!(!reports_clocks(&fast));
}

#[test]
fn a_lease_that_has_really_run_out_is_taken_without_a_word_of_clocks() {
    let (site, other) = two_machines();
    // A few minutes are what leases allow for.
    other.wait_minutes(4);
    other.agent("bob", "gate ask 'Which blue?'").ok();
    other.wait_minutes(-4);
    site.agent("ann", "todo claim").ok();
    assert!(!reports_clocks(&site));
    site.wait_minutes(120);
    assert_eq!(
        other.agent("bob", "todo claim").ok()["clock_warning"],
        Value::Null
    );
    let lost = site.agent("ann", "todo complete --no-change Fine");
    assert!(!lost.refused("lease_lost").to_string().contains("clock"));
    assert!(!reports_clocks(&site) && !reports_clocks(&other));
}

#[test]
fn work_that_is_pushed_late_is_no_proof_of_a_wrong_clock() {
    for (minutes_since_it_came, is_doubted) in [(0, true), (60, false)] {
        let (site, other) = two_machines();
        site.agent("ann", "--offline todo claim").ok();
        site.wait_minutes(120);
        other.agent("bob", "sync").ok();
        site.agent("ann", "sync").ok();
        other.agent("bob", "sync").ok();
        assert!(!reports_clocks(&other));
        site.wait_minutes(minutes_since_it_came);
        let warning = other.agent("bob", "todo claim").ok()["clock_warning"].take();
        if is_doubted {
            assert_mentions(&warning, "unless that claim was made offline");
        } else {
            assert_eq!(warning, Value::Null);
        }
    }
}
