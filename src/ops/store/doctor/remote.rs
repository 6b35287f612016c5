//! The check that `doctor` makes of a shared state's remote. It asks the remote, and fetches nothing.

use crate::model::NextStep;
use crate::ops::store::doctor::{Health, HealthCheck};
use crate::store::{Snapshot, Store, StoreError};
use crate::view::next_step::command_line;

/// No claim works without the remote, so a fault there is a failure. None if the state is not shared.
pub(super) fn check(store: &Store, snapshot: &Snapshot) -> Option<HealthCheck> {
    snapshot.state.settings.sharing.as_ref()?;
    let state = store.remote_state()?;
    let remote = &state.remote;
    let failed = |error: StoreError| HealthCheck::of_error("remote", Health::Fail, &error);
    let check = match store.repo.find_state(&remote.name, Some(&remote.refname)) {
        Err(error) => failed(error),
        Ok(found) if found.as_ref() != Some(remote) => {
            failed(StoreError::RemoteDeleted(remote.label()))
        }
        Ok(_) => match state.problem {
            Some(problem) => {
                let detail = format!("the last sync failed: {problem}");
                HealthCheck::new("remote", Health::Fail, detail)
                    .with_hint(command_line(&NextStep::Sync.into()))
            }
            None => HealthCheck::new("remote", Health::Ok, remote.describe()),
        },
    };
    Some(check)
}
