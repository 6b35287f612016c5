//! A commit is valid if its parent's `trust.yaml` gives its key the role that its diff needs. No clock is read.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use gix::ObjectId;
use gix::objs::{CommitRefIter, Kind};

use crate::kernel::authority::path_rule;
use crate::model::{Change, Oid, PublicKey, Role, Time, Trust};
use crate::store::git::repo::{to_gix, unreadable};
use crate::store::local::Pin;
use crate::store::{Repo, Result, Snapshot, Store, StoreError, keys, yaml};

/// Commits that a worker takes at a time. Neighbours share trees, so a run of them is cheaper than a scatter.
const BATCH: usize = 128;

/// What one worker knows.
struct Verifier {
    repo: Repo,
    trust_files: HashMap<ObjectId, Trust>,
}

/// The role that a set of changes needs, or why nobody may make them.
pub(super) fn role_needed(changes: &[Change]) -> std::result::Result<Role, String> {
    changes.iter().try_fold(
        Role::Agent,
        |role,
         Change {
             path,
             before,
             after,
         }| {
            let rule = path_rule(path);
            match (before, after) {
                (_, Some(content)) if content.mode_and_object().0 != "100644" => {
                    Err(format!("{path} is not a plain file"))
                }
                (Some(_), None) if !rule.may_delete => {
                    Err(format!("it deletes {path}, which is never deleted"))
                }
                (Some(_), Some(_)) if !rule.may_edit => {
                    Err(format!("it rewrites {path}, which is add-only"))
                }
                _ => Ok(role.max(rule.role)),
            }
        },
    )
}

/// The key that signed a commit, or what is wrong with its signature.
fn key_of(id: &Oid, data: &[u8]) -> Result<std::result::Result<PublicKey, &'static str>> {
    let id = to_gix(id);
    let signature =
        CommitRefIter::signature(data, id.kind()).map_err(|error| unreadable(&id, error))?;
    Ok(signature
        .ok_or("it is not signed")
        .and_then(|(signature, signed)| {
            keys::signed_by(&signed.to_bstring(), &signature)
                .ok_or("its signature is not a valid SSH signature")
        }))
}

impl Repo {
    /// The commits after `since` up to `tip`, oldest first, each with its parents.
    pub(super) fn commits_between(
        &self,
        since: Option<&Oid>,
        tip: &Oid,
    ) -> Result<Vec<(Oid, Vec<Oid>)>> {
        // One new commit is the usual case, and needs no process.
        let parents = self.commit(tip)?.parents;
        if parents.as_slice() == since.map_or(&[][..], std::slice::from_ref) {
            return Ok(vec![(tip.clone(), parents)]);
        }
        let range = [tip.to_string()]
            .into_iter()
            .chain(since.map(|since| format!("^{since}")));
        let listing = self
            .git(
                ["rev-list", "--parents", "--topo-order", "--reverse"]
                    .map(String::from)
                    .into_iter()
                    .chain(range),
            )
            .text();
        let listing = listing
            .map_err(|error| unreadable(&to_gix(tip), format!("its history is broken: {error}")))?;
        let commit = |line: &str| {
            let mut ids = line.split(' ').filter_map(|id| id.parse().ok());
            Some((ids.next()?, ids.collect()))
        };
        let mut commits: Vec<(Oid, Vec<Oid>)> = listing.lines().filter_map(commit).collect();
        // git ends its walk by dates, so after a slow clock it can list commits that `since` has. Then one of the
        // oldest listed is among them.
        if let Some(since) = since {
            let listed: HashSet<&Oid> = commits.iter().map(|(id, _)| id).collect();
            let mut oldest = commits.iter().filter(|(_, parents)| {
                parents.iter().all(|id| id != since && !listed.contains(id))
            });
            if oldest.any(|(id, _)| {
                self.git(["merge-base", "--is-ancestor", id, since])
                    .text()
                    .is_ok()
            }) {
                let listing = self.git(["rev-list", since]).text()?;
                let known: HashSet<&str> = listing.lines().collect();
                commits.retain(|(id, _)| !known.contains(&**id));
            }
        }
        Ok(commits)
    }

    pub(super) fn signer_of(&self, id: &Oid) -> Result<Option<PublicKey>> {
        Ok(key_of(id, &self.read_checked(&to_gix(id), Kind::Commit)?)?.ok())
    }
}

impl Verifier {
    fn trust_in(&mut self, tree: ObjectId) -> Result<&Trust> {
        let damaged = |problem: String| StoreError::Damaged {
            path: "trust.yaml".to_owned(),
            problem,
        };
        let (_, id) = self
            .repo
            .lookup(tree, b"trust.yaml")?
            .ok_or_else(|| damaged("it is missing".to_owned()))?;
        if !self.trust_files.contains_key(&id) {
            let trust = yaml::from_bytes(&self.repo.read_checked(&id, Kind::Blob)?)
                .map_err(|invalid| damaged(invalid.0))?;
            self.trust_files.insert(id, trust);
        }
        Ok(&self.trust_files[&id])
    }

    /// An agent's key may sign a merge that keeps every record, and copies the owner's files from the side that has all
    /// of the owner's changes. Anything more takes a key that is an owner's there, or on both sides if neither has all.
    fn merge_fault(
        &mut self,
        parents: [&Oid; 2],
        tree: ObjectId,
        key: &PublicKey,
    ) -> Result<Option<String>> {
        let join = self.repo.join(parents[0], parents[1])?;
        let trusts = [
            self.trust_in(join.trees[0])?.clone(),
            self.trust_in(join.trees[1])?.clone(),
        ];
        let needs_owner = match self.repo.merge_needs_owner(&join, tree)? {
            Ok(needed) => {
                needed
                    || self
                        .repo
                        .revoked_signature(parents, [&trusts[0], &trusts[1]])?
                        .is_some()
            }
            Err(fault) => return Ok(Some(format!("it is a merge, and {fault}"))),
        };
        let allows = |role| {
            (0..2).all(|side| join.authority == Some(1 - side) || trusts[side].allows(key, role))
        };
        Ok(match allows(Role::Owner) || (!needs_owner && allows(Role::Agent)) {
            true => None,
            false if needs_owner => {
                Some("it is a merge that decides what is the owner's to decide, and no owner signed it".to_owned())
            }
            false => Some(format!("it is signed by a key that is not trusted ({})", keys::fingerprint(key))),
        })
    }

    /// `parents` are those that git's walk saw, which are fewer in a shallow history.
    fn check(&mut self, id: &Oid, parents: &[Oid]) -> Result<()> {
        let bad = |fault: String| StoreError::BadCommit {
            commit: id.clone(),
            fault,
        };
        let data = self.repo.read_checked(&to_gix(id), Kind::Commit)?;
        let commit = self.repo.parse_commit(id, &data)?;
        if commit.parents != parents {
            return Err(bad(
                "the history before it is missing; fetch the state without a depth".to_owned(),
            ));
        }
        let key = key_of(id, &data)?.map_err(|fault| bad(fault.to_owned()))?;
        let (before, changes) = match parents {
            // A root vouches for itself, and is pinned. Anyone may make an empty store.
            [] => {
                let mut changes = self.repo.diff(self.repo.empty_tree(), commit.tree)?;
                changes.retain(|change| !matches!(&*change.path, "loopx.yaml" | "trust.yaml"));
                (commit.tree, changes)
            }
            [parent] => {
                let before = self.repo.tree_of(Some(parent))?;
                (before, self.repo.diff(before, commit.tree)?)
            }
            [theirs, ours] => {
                return self
                    .merge_fault([ours, theirs], commit.tree, &key)?
                    .map_or(Ok(()), |fault| Err(bad(fault)));
            }
            _ => return Err(bad("it has more than two parents".to_owned())),
        };
        let role = role_needed(&changes).map_err(bad)?;
        let trust = self.trust_in(before)?;
        if !trust.allows(&key, Role::Agent) {
            return Err(bad(format!(
                "it is signed by a key that is not trusted ({})",
                keys::fingerprint(&key)
            )));
        } else if !trust.allows(&key, role) {
            let path = changes
                .iter()
                .find(|change| path_rule(&change.path).role == Role::Owner)
                .map_or("", |change| &change.path);
            return Err(bad(format!(
                "it changes {path}, which is the owner's, and is signed by an agent key"
            )));
        }
        Ok(())
    }
}

/// How far a verification has come: commits done, and in all.
pub type VerifyProgress<'a> = &'a (dyn Fn(usize, usize) + Sync);

impl Store {
    pub(super) fn commits_between(
        &self,
        since: Option<&Oid>,
        tip: &Oid,
    ) -> Result<Vec<(Oid, Vec<Oid>)>> {
        self.repo.commits_between(since, tip)
    }

    /// Fails with the oldest commit that is not valid.
    pub(super) fn check_all(
        &self,
        commits: &[(Oid, Vec<Oid>)],
        progress: VerifyProgress,
    ) -> Result<()> {
        let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = |mut repo: Repo| {
            repo.gix.object_cache_size(4 << 20);
            let mut verifier = Verifier {
                repo,
                trust_files: HashMap::new(),
            };
            loop {
                let start = next.fetch_add(BATCH, Ordering::Relaxed);
                let batch = commits
                    .get(start..commits.len().min(start + BATCH))
                    .filter(|batch| !batch.is_empty())?;
                for (offset, (id, parents)) in batch.iter().enumerate() {
                    let fault = match verifier.check(id, parents) {
                        Ok(()) => continue,
                        Err(StoreError::BadCommit { fault, .. }) => fault,
                        Err(other) => other.to_string(),
                    };
                    return Some((
                        start + offset,
                        StoreError::BadCommit {
                            commit: id.clone(),
                            fault,
                        },
                    ));
                }
                progress(
                    done.fetch_add(batch.len(), Ordering::Relaxed) + batch.len(),
                    commits.len(),
                );
            }
        };
        let helpers = if commits.len() > BATCH {
            std::thread::available_parallelism()
                .map_or(1, usize::from)
                .min(8)
                - 1
        } else {
            0
        };
        let faults = std::thread::scope(|scope| {
            let helpers: Vec<_> = std::iter::repeat_n(self.repo.clone(), helpers)
                .map(|repo| scope.spawn(|| work(repo)))
                .collect();
            let own = work(self.repo.clone());
            let joined = helpers.into_iter().filter_map(|helper| {
                helper
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            joined.chain(own).min_by_key(|(index, _)| *index)
        });
        faults.map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Checks what is new since `pin`, or everything. Returns the new pin.
    pub(super) fn verify_since(
        &self,
        pin: Option<&Pin>,
        tip: &Oid,
        progress: VerifyProgress,
    ) -> Result<Pin> {
        let since = pin
            .map(|pin| &pin.commit)
            .filter(|verified| self.repo.has(verified));
        let commits = self.commits_between(since, tip)?;
        let mut root = pin.map(|pin| pin.root.clone());
        for (id, _) in commits.iter().filter(|(_, parents)| parents.is_empty()) {
            self.check_all(&[(id.clone(), vec![])], &|_, _| ())?;
            let pinned = root.get_or_insert_with(|| id.clone());
            if pinned != id {
                return Err(StoreError::DifferentRoot {
                    pinned: pinned.clone(),
                    found: id.clone(),
                });
            }
        }
        if let Some(since) =
            since.filter(|since| !commits.iter().any(|(_, parents)| parents.contains(since)))
        {
            return Err(StoreError::Rewound {
                verified: since.clone(),
                deleted: false,
            });
        }
        self.check_all(&commits, progress)?;
        tracing::debug!(commits = commits.len(), "verified");
        let length = commits.len() + pin.filter(|_| since.is_some()).map_or(0, |pin| pin.length);
        Ok(Pin {
            root: root.unwrap_or_else(|| tip.clone()),
            commit: tip.clone(),
            length,
        })
    }

    /// The root and the tip, once everything up to the tip is known to be valid.
    pub(super) fn verified_tip(&self) -> Result<Pin> {
        // The pin is read first and written last, so it is never ahead of the tip that is read here.
        let pin = self.local.pin();
        let Some(tip) = self.repo.read_ref(crate::store::STATE_REF)? else {
            let lost = pin.filter(|pin| self.repo.has(&pin.commit));
            return Err(
                lost.map_or(StoreError::NotConnected, |pin| StoreError::Rewound {
                    verified: pin.commit,
                    deleted: true,
                }),
            );
        };
        if let Some(pin) = pin.clone().filter(|pin| pin.commit == tip) {
            return Ok(pin);
        }
        self.verify_since(pin.as_ref(), &tip, &|_, _| ())
    }

    /// Checks every commit, whatever was checked before, and that the tip loads.
    pub fn verify(&self, now: Time, progress: VerifyProgress) -> Result<Snapshot> {
        let pin = self.local.pin();
        let tip = self
            .repo
            .read_ref(crate::store::STATE_REF)?
            .map_or_else(|| self.verified_tip().map(|pin| pin.commit), Ok)?;
        let found = self.verify_since(None, &tip, progress)?;
        match pin {
            Some(pin) if pin.root != found.root => Err(StoreError::DifferentRoot {
                pinned: pin.root,
                found: found.root,
            }),
            Some(pin)
                if self.repo.has(&pin.commit)
                    && pin.commit != tip
                    && !self.is_ancestor(&pin.commit, &tip) =>
            {
                Err(StoreError::Rewound {
                    verified: pin.commit,
                    deleted: false,
                })
            }
            _ => self.read_at(found, now),
        }
    }
}
