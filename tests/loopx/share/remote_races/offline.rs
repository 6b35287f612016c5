//! What may be written while the remote cannot be reached.

use super::{WORKS, approved, come_back, fleet, go_away, published};
use crate::support::string;

#[test]
fn a_hosted_turn_that_ends_with_the_remote_away_says_that_it_stayed_local() {
    let [site] = fleet("");
    let id = site.add("Work");
    let host = WORKS.replace("echo Wrote", "mv ../remote.git ../away.git; echo Wrote");
    let turn = site.agent("ann", &format!("turn run-once {host}")).ok();
    assert!(
        string(&turn["warning"]).contains("only on this machine"),
        "{turn}"
    );
    assert_eq!(site.todo(&id)["status"], "done");
}

#[test]
fn with_the_remote_away_only_what_is_safe_is_written_and_it_says_so() {
    let [site] = fleet("");
    site.add("Work");
    let exec = format!("gate exec {}", approved(&site));
    let tip = site.tip();
    go_away(&site);
    let offline_exec = format!("{exec} --offline");
    for line in [
        "todo claim",
        "todo claim --require-sync",
        "todo add More --require-sync",
        &exec,
        &offline_exec,
    ] {
        site.agent("ann", line).refused("remote_unavailable");
        assert_eq!(site.tip(), tip, "{line}");
        assert_eq!(site.read("../runs"), "", "{line}");
    }
    let added = site.agent("ann", "todo add More").ok();
    assert_eq!(added["synced"], false);
    assert!(added["sync_error"].is_string());
    assert!(
        site.text("ann", "todo add Other")
            .contains("Only on this machine")
    );
    let claimed = site.agent("ann", "todo claim --offline").ok();
    assert_eq!(claimed["provisional"], true);
    assert_eq!(claimed["synced"], false);
    assert!(
        site.text("bob", "todo claim --offline")
            .contains("This claim is provisional")
    );

    come_back(&site);
    assert_eq!(published(&site), tip);
    assert_eq!(site.agent("ann", "todo add Last").ok()["synced"], true);
    assert_eq!(published(&site), site.tip());
    site.assert_sound();
}

#[test]
fn a_retry_does_not_pass_off_a_local_write_as_published() {
    let [site] = fleet("");
    go_away(&site);
    let add = "todo add Work --idempotency-key k";
    let claim = "todo claim --idempotency-key k";
    for _ in 0..2 {
        assert_eq!(site.agent("ann", add).ok()["synced"], false);
        assert_eq!(
            site.agent("ann", &format!("{claim} --offline")).ok()["provisional"],
            true
        );
    }
    site.agent("ann", &format!("{add} --require-sync"))
        .refused("remote_unavailable");
    site.agent("ann", claim).refused("remote_unavailable");

    come_back(&site);
    let tip = site.tip();
    let again = site.agent("ann", claim).ok();
    assert_eq!(again["replayed"], true);
    assert_eq!(again["synced"], true);
    assert_eq!(published(&site), tip);
}
