//! Why a reviewer may believe the state that a packet was made from.

use serde::Serialize;

use crate::model::{Oid, Role, Text, shell_word};
use crate::store::keys;
use crate::view::review::{Result, ReviewInputs};

/// It has no field for a bad commit, since no packet is made of a state that fails verification.
#[derive(Serialize)]
pub(super) struct Signatures {
    verified_commits: usize,
    root: Oid,
    /// Whether the reviewer named this root. If not, it is only as trustworthy as its source.
    root_pinned: bool,
    /// Their fingerprints.
    owner_keys: Vec<String>,
    /// Where the state was fetched from, if it is not this clone's.
    remote: Option<Text>,
    shared: bool,
    /// Commits of the state that a reviewer on another machine cannot see yet.
    unpushed_commits: usize,
    /// Shows the state's history. If the state is shared, it works in any clone.
    log_command: String,
}

impl ReviewInputs<'_> {
    pub(super) fn signatures(&self) -> Result<Signatures> {
        let store = self.view.store;
        let version = &self.view.snapshot.version;
        let state = &self.view.snapshot.state;
        let shared = state.settings.sharing.is_some();
        let mut unpushed_commits = 0;
        if shared
            && self.scope.remote.is_none()
            && let Some(known) = store.remote_state()
        {
            unpushed_commits = store.distance(&known, &version.commit)?.ahead;
        }
        let owners = state.trust.active().filter(|key| key.role == Role::Owner);
        Ok(Signatures {
            verified_commits: version.length,
            root: version.root.clone(),
            root_pinned: self.scope.root_pinned,
            owner_keys: owners.map(|owner| keys::fingerprint(&owner.key)).collect(),
            remote: self.scope.remote.clone(),
            shared,
            unpushed_commits,
            log_command: self.log_command(),
        })
    }

    /// A clone does not fetch the state by itself, so `git log loopx/state` works only in one that
    /// has connected.
    fn log_command(&self) -> String {
        let sharing = self.view.snapshot.state.settings.sharing.as_ref();
        let shared_ref = sharing.map(|sharing| &sharing.refname);
        let Some(refname) = self.scope.remote_ref.as_ref().or(shared_ref) else {
            return "git log loopx/state".to_owned();
        };
        let own = self.view.store.remote_state();
        let own_remote = own.map(|known| Text::clipped(&known.remote.name));
        let remote = self.scope.remote.clone().or(own_remote);
        let remote = shell_word(remote.as_deref().unwrap_or("origin"));
        format!(
            "git fetch {remote} {} && git log FETCH_HEAD",
            shell_word(refname)
        )
    }
}
