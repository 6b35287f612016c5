//! What `doctor` reports about the hosts that are set up in a project.

use crate::host::setup::statuses;
use crate::ops::store::doctor::{Health, HealthCheck};
use crate::store::Store;

/// For each host: that it is live, or else what is missing, and then the limits that it has.
pub fn check_hosts(store: &Store) -> Vec<HealthCheck> {
    let mut checks = vec![];
    for (host, status) in statuses(store) {
        let check =
            |health, detail: &str| HealthCheck::new("setup", health, format!("{host}: {detail}"));
        if status.pending.is_empty() {
            checks.push(check(Health::Ok, "live"));
        }
        for gap in status.pending {
            checks.push(check(Health::Warn, &gap.problem).with_hint(gap.fix));
        }
        for note in &status.notes {
            checks.push(check(Health::Warn, note));
        }
    }
    checks
}
