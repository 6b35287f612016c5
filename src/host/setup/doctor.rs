//! What `doctor` reports about the hosts that are set up in a project.

use crate::host::InteractiveHost;
use crate::host::setup::project::ProjectFiles;
use crate::ops::store::doctor::{Health, HealthCheck};
use crate::store::Store;

/// For each host: that it is live, or else what is missing, and then the limits that it has.
pub fn check_hosts(store: &Store) -> Vec<HealthCheck> {
    let Ok(project) = ProjectFiles::of(store) else {
        return vec![];
    };
    let mut checks = vec![];
    for host in InteractiveHost::ALL {
        if !host.is_set_up(&project) {
            continue;
        }
        let status = host.status(&project);
        let check =
            |health, detail: &str| HealthCheck::new("setup", health, format!("{host}: {detail}"));
        if status.is_live() {
            checks.push(check(Health::Ok, "live"));
        }
        for pending in status.pending {
            checks.push(check(Health::Warn, &pending.problem).with_hint(pending.fix));
        }
        for note in &status.notes {
            checks.push(check(Health::Warn, note));
        }
    }
    checks
}
