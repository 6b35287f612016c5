//! The check that `doctor` makes of a shared state's remote. It fetches, and takes nothing in.

use crate::model::NextStep;
use crate::ops::store::doctor::{Health, HealthCheck};
use crate::store::{Snapshot, Store};
use crate::sys::files;
use crate::view::next_step::command_line;

/// No claim works without the remote, so a fault there is a failure. None if the state is not
/// shared, or nothing can be fetched into this clone.
pub(super) fn check(store: &Store, snapshot: &Snapshot) -> Option<HealthCheck> {
    snapshot.state.settings.sharing.as_ref()?;
    let state = store.remote_state()?;
    if files::denies_writes(&store.repo.common_dir.join("objects")) {
        return None;
    }
    if let Err(error) = store.rehearse_pull(&state, &snapshot.version, store.repo.env.now()) {
        return Some(HealthCheck::of_error("remote", Health::Fail, &error));
    }
    // A refused push, or a merge that needs the owner, shows only in a sync.
    let Some(problem) = state.problem else {
        return Some(HealthCheck::new(
            "remote",
            Health::Ok,
            state.remote.describe(),
        ));
    };
    let detail = format!("the last sync failed: {problem}");
    let sync = command_line(&NextStep::Sync.into());
    Some(HealthCheck::new("remote", Health::Fail, detail).with_hint(sync))
}
