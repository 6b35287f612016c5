//! Gathers the dates by which `kernel::share::clocks` judges the machines' clocks.

use crate::kernel::share::clocks::{Dated, LateLease, Skew};
use crate::model::{AgentId, Op, Time};
use crate::store::git::ancestry::ListedCommit;
use crate::store::{Commit, LocalRecord, RemoteState, Result, Snapshot, Store};

/// How many of the newest commits are looked at.
const COMMITS_EXAMINED: usize = 200;
const LATE_LEASES_KEPT: usize = 100;

impl Store {
    /// The newest proof that a clock is wrong. None if the state is not shared.
    pub fn clock_skew(&self, snapshot: &Snapshot, now: Time) -> Result<Option<Skew>> {
        if snapshot.state.settings.sharing.is_none() {
            return Ok(None);
        }
        let log = self.repo.log(&snapshot.version.commit);
        for commit in log.take(COMMITS_EXAMINED) {
            let commit = commit?;
            for parent in &commit.parents {
                let parent = self.repo.commit(parent)?;
                if let Some(skew) = Skew::of(&dated(&commit), &dated(&parent), now) {
                    return Ok(Some(skew));
                }
            }
        }
        Ok(None)
    }

    pub fn late_leases(&self) -> Vec<LateLease> {
        self.local.load(LocalRecord::LateLeases).unwrap_or_default()
    }

    /// Notes the leases among newly fetched commits that are dated before the previous fetch. They
    /// serve only a warning, so nothing here fails.
    pub(super) fn note_late_leases(&self, state: &RemoteState, new: &[ListedCommit], now: Time) {
        let Some(absent_at) = state.synced_at else {
            return;
        };
        let mut late = vec![];
        for listed in new {
            if let Ok(commit) = self.repo.commit(&listed.id)
                && matches!(commit.message.op, Some(Op::Claim | Op::Renew))
                && let Some(turn) = commit.message.turn_id
            {
                late.extend(LateLease::of(turn, commit.at, absent_at, now));
            }
        }
        if late.is_empty() {
            return;
        }
        late.extend(self.late_leases());
        late.truncate(LATE_LEASES_KEPT);
        if let Err(error) = self.local.save(LocalRecord::LateLeases, &late) {
            tracing::debug!(%error, "the late leases were not noted");
        }
    }
}

fn dated(commit: &Commit) -> Dated {
    let author = commit.message.agent_id.clone();
    Dated {
        by: author.unwrap_or_else(|| AgentId::lossy("loopx")),
        at: commit.at,
    }
}
