//! One state on several machines: taking in the remote's commits, and publishing ours. The caller holds the lock.

pub mod join;
pub mod merge;

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentId, CommitMessage, Conflict, GoalId, Oid, Op, Role, Text, Time, is_default, listed,
};
use crate::store::git::remote::{Push, Remote};
use crate::store::local::Pin;
use crate::store::share::merge::Merger;
use crate::store::{LocalRecord, Lock, Result, Snapshot, Store, StoreError, Version};

const PUSH_ATTEMPTS: usize = 3;

/// What this clone knows of its remote.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoteState {
    pub remote: Remote,
    /// The remote's tip as it was last taken in.
    pub tip: Option<Oid>,
    pub synced_at: Option<Time>,
    /// When a read last tried to fetch.
    pub tried_at: Option<Time>,
    /// Why the last try failed.
    pub problem: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Pulled {
    /// Commits that were new here.
    pub fetched: usize,
    pub merged: bool,
    pub conflicts: Vec<Conflict>,
    /// The remote no longer had all that it once had.
    #[serde(skip_serializing_if = "is_default")]
    pub rewound: bool,
}

/// What a pull may do that a routine one may not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RecoveryMode {
    Nothing,
    /// Go on although the remote was moved back.
    Rewound,
    /// Go on although the remote has no state, too.
    Missing,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Distance {
    pub ahead: usize,
    pub behind: usize,
}

impl RemoteState {
    pub fn new(remote: Remote) -> Self {
        Self {
            remote,
            tip: None,
            synced_at: None,
            tried_at: None,
            problem: None,
        }
    }
}

impl Store {
    pub fn remote_state(&self) -> Option<RemoteState> {
        self.local.load(LocalRecord::Remote)
    }

    pub fn save_contact(&self, contact: &RemoteState) -> Result<()> {
        Ok(self.local.save(LocalRecord::Remote, contact)?)
    }

    /// Notes that the remote stands at `tip`. Failing to only costs a lost race.
    pub fn note_synced(&self, contact: &mut RemoteState, tip: Option<Oid>, now: Time) {
        (
            contact.tip,
            contact.synced_at,
            contact.tried_at,
            contact.problem,
        ) = (tip, Some(now), Some(now), None);
        self.save_contact(contact)
            .unwrap_or_else(|error| tracing::debug!(%error, "the remote's tip was not noted"));
    }

    /// A remote's whole state, verified and read. Nothing here moves. None if it has none.
    pub fn fetch_whole(&self, remote: &Remote, now: Time) -> Result<Option<Snapshot>> {
        // git would report this as a failed transfer, which would put the blame on the remote.
        let objects = self.repo.common_dir.join("objects");
        if crate::sys::files::denies_writes(&objects) {
            return Err(StoreError::ReadOnly(format!(
                "{} cannot be written",
                objects.display()
            )));
        }
        let whole = |tip: Oid| self.read_at(self.verify_since(None, &tip, &|_, _| ())?, now);
        match self.repo.fetch(remote, false)?.map(whole).transpose() {
            // A clone that is shallow or partial may have had a part of the state already.
            Err(error) if error.blocks_health() && self.is_incomplete() => {
                self.repo.fetch(remote, true)?.map(whole).transpose()
            }
            found => found,
        }
        .map_err(|error| error.on(remote))
    }

    fn is_incomplete(&self) -> bool {
        let packs = std::fs::read_dir(self.repo.common_dir.join("objects/pack"))
            .into_iter()
            .flatten()
            .flatten();
        self.repo.gix.is_shallow().unwrap_or(false)
            || packs.into_iter().any(|pack| {
                pack.path()
                    .extension()
                    .is_some_and(|ending| ending == "promisor")
            })
    }

    /// Fetches, verifies, and then moves the local ref: forward, or to a merge.
    pub fn pull(
        &self,
        lock: &Lock,
        contact: &mut RemoteState,
        ours: &Version,
        merger: &Merger,
        recovery: RecoveryMode,
    ) -> Result<Pulled> {
        let tip = self.repo.fetch(&contact.remote, false)?;
        self.take_in(lock, contact, tip, ours, merger, recovery)
    }

    pub fn take_in(
        &self,
        lock: &Lock,
        contact: &mut RemoteState,
        tip: Option<Oid>,
        ours: &Version,
        merger: &Merger,
        recovery: RecoveryMode,
    ) -> Result<Pulled> {
        let remote = contact.remote.clone();
        let Some(tip) = tip else {
            if recovery != RecoveryMode::Missing {
                return Err(StoreError::RemoteDeleted(remote.label()));
            }
            contact.tip = None;
            return Ok(Pulled::default());
        };
        let mut pulled = Pulled::default();
        let commits = if tip == ours.commit {
            vec![]
        } else {
            self.commits_between(Some(&ours.commit), &tip)
                .map_err(|error| error.on(&remote))?
        };
        if let Some((root, _)) = commits.iter().find(|(_, parents)| parents.is_empty()) {
            return Err(self.other_root(ours, root, &tip, &remote, merger.now));
        }
        let follows =
            |old: &Oid| *old == tip || commits.iter().any(|(_, parents)| parents.contains(old));
        pulled.rewound = contact
            .tip
            .as_ref()
            .is_some_and(|old| !follows(old) && self.repo.has(old) && !self.is_ancestor(old, &tip));
        if pulled.rewound && recovery == RecoveryMode::Nothing {
            return Err(StoreError::RemoteRewound(remote.label()));
        }
        if !commits.is_empty() {
            let pin = Pin {
                root: ours.root.clone(),
                commit: tip.clone(),
                length: ours.length + commits.len(),
            };
            let theirs = self
                .check_all(&commits, &|_, _| ())
                .and_then(|()| self.read_at(pin, merger.now));
            let mut target = theirs.map_err(|error| error.on(&remote))?.version;
            (pulled.fetched, pulled.merged) = (commits.len(), !follows(&ours.commit));
            if pulled.merged {
                let proposal;
                (proposal, pulled.conflicts) =
                    self.propose_merge(ours, &target, target.length + 1, merger)?;
                target = self.sign(proposal)?;
            }
            if !self.publish(lock, Some(&ours.commit), &target)? {
                return Err(StoreError::Busy(
                    "the state ref moved while the remote's commits were being taken in".to_owned(),
                ));
            }
        }
        self.note_synced(contact, Some(tip), merger.now);
        Ok(pulled)
    }

    fn other_root(
        &self,
        ours: &Version,
        root: &Oid,
        tip: &Oid,
        remote: &Remote,
        now: Time,
    ) -> StoreError {
        let theirs = self.read_at(
            Pin {
                root: root.clone(),
                commit: tip.clone(),
                length: 0,
            },
            now,
        );
        let retires_ours =
            theirs.is_ok_and(|theirs| theirs.state.settings.retired_roots.contains(&ours.root));
        StoreError::RemoteRoot {
            remote: remote.clone(),
            pinned: ours.root.clone(),
            found: root.clone(),
            retires_ours,
        }
    }

    /// Makes `new` the remote's tip, or a part of its history. Otherwise returns where the remote stands, fetched.
    ///
    /// A push can land and still report failure, so every failure is followed by a look.
    pub fn offer(
        &self,
        contact: &mut RemoteState,
        new: &Oid,
        now: Time,
    ) -> Result<std::result::Result<(), Option<Oid>>> {
        let remote = contact.remote.clone();
        let mut doubt = None;
        for attempt in 1..=PUSH_ATTEMPTS {
            let said = self.repo.push(&remote, contact.tip.as_ref(), new)?;
            if let Push::Unknown(problem) = &said {
                doubt = Some(StoreError::OutcomeUnknown {
                    remote: remote.label(),
                    problem: problem.clone(),
                });
            }
            let tip = match &said {
                Push::Landed => Some(new.clone()),
                _ => match self.repo.fetch(&remote, false) {
                    Ok(tip) => tip,
                    Err(error) => return Err(doubt.unwrap_or(error)),
                },
            };
            if tip != contact.tip
                && tip
                    .as_ref()
                    .is_some_and(|tip| tip == new || self.is_ancestor(new, tip))
            {
                self.note_synced(contact, Some(new.clone()), now);
                return Ok(Ok(()));
            } else if tip != contact.tip {
                return Ok(Err(tip));
            }
            match said {
                Push::Refused(problem) => {
                    return Err(doubt.unwrap_or(StoreError::RemoteRefused {
                        remote: remote.label(),
                        problem,
                    }));
                }
                Push::Unreachable(problem) => {
                    return Err(doubt.unwrap_or(remote.unavailable(problem)));
                }
                // The same commit again: should the first push land late, nothing is done twice.
                _ => std::thread::sleep(std::time::Duration::from_millis(20 * attempt as u64)),
            }
        }
        Err(doubt.unwrap_or_else(|| remote.unavailable(Text::clipped("its ref stays locked"))))
    }

    /// The one forced push: a new root in place of whatever the remote has.
    pub fn replace_remote(&self, contact: &mut RemoteState, new: &Oid, now: Time) -> Result<()> {
        contact.tip = self.repo.fetch(&contact.remote, false)?;
        self.offer(contact, new, now)?
            .map_err(|_| StoreError::Busy("the remote moved meanwhile".to_owned()))
    }

    /// Commits here that the remote lacks, and fetched ones that are not taken in, as far as this clone knows.
    pub fn distance(&self, contact: &RemoteState, ours: &Oid) -> Result<Distance> {
        let tracked = self.repo.read_ref(&contact.remote.tracking_ref())?;
        let known: Vec<&Oid> = contact
            .tip
            .iter()
            .chain(&tracked)
            .filter(|tip| self.repo.has(tip))
            .collect();
        let count = |from: &[&Oid], not: &[&Oid]| -> Result<usize> {
            if from.iter().all(|tip| not.contains(tip)) {
                return Ok(0);
            }
            let mut new = std::collections::HashSet::new();
            for tip in from {
                let mut lists = not.iter().map(|old| self.commits_between(Some(old), tip));
                let mut own = lists
                    .next()
                    .unwrap_or_else(|| self.commits_between(None, tip))?;
                for list in lists {
                    let list: std::collections::HashSet<_> = list?.into_iter().collect();
                    own.retain(|commit| list.contains(commit));
                }
                new.extend(own);
            }
            Ok(new.len())
        };
        Ok(Distance {
            ahead: count(&[ours], &known)?,
            behind: count(&known, &[ours])?,
        })
    }

    /// Any verified history in this repository, such as one under a backup ref.
    pub fn read_whole(&self, tip: &Oid, now: Time) -> Result<Snapshot> {
        self.read_at(self.verify_since(None, tip, &|_, _| ())?, now)
    }

    /// A commit that copies whole goals from another store. It takes the owner's key.
    pub fn propose_import(
        &self,
        into: &Snapshot,
        from: &Version,
        goals: &[GoalId],
        author: &AgentId,
        at: Time,
    ) -> Result<crate::store::UnsignedCommit> {
        let mut files = crate::store::encode::Files::new(&self.repo, into.version.tree);
        files.changes = self.repo.diff(self.repo.empty_tree(), from.tree)?;
        files.changes.retain(|change| {
            change
                .path
                .strip_prefix("goals/")
                .and_then(|rest| rest.split('/').next())
                .is_some_and(|id| goals.iter().any(|goal| **goal == *id))
        });
        let (tree, objects) = files.into_tree()?;
        let summary = format!(
            "import {} from the store {}",
            listed(goals, 5),
            from.root.short()
        );
        let message = CommitMessage {
            agent_id: Some(author.clone()),
            ..CommitMessage::new(Op::Import, summary)
        };
        let signer = crate::store::keys::Keys(&self.repo.env).signer(
            &into.state.trust,
            Role::Owner,
            true,
        )?;
        Ok(crate::store::UnsignedCommit::after(
            Some(&into.version),
            tree,
            objects,
            message,
            at,
            signer,
        ))
    }
}
