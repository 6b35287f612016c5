//! Writing a merge: the union of two trees, with todos merged by the kernel.

use gix::objs::Kind;
use serde_yaml::Value;

use crate::kernel::authority::path_rule;
use crate::kernel::share::merge::{self, Merged, Sides};
use crate::kernel::{Caller, Draft, Refusal};
use crate::model::{
    Addition, CommitMessage, Conflict, Content, GoalId, Invalid, Op, PublicKey, Role, Time, Todo,
    Trust, counted,
};
use crate::store::encode::Files;
use crate::store::git::repo::parse_content;
use crate::store::keys::Keys;
use crate::store::share::join::{self, Join};
use crate::store::{Result, Store, StoreError, UnsignedCommit, Version, yaml};

/// Who merges.
pub struct Merger<'a> {
    pub caller: &'a Caller,
    pub now: Time,
    /// The owner's word that commits by a revoked key are to be kept.
    pub accept_revoked: bool,
}

/// A file that both sides changed, merged.
struct Outcome {
    goal: Option<GoalId>,
    /// The published side of a todo.
    todo: Option<Todo>,
    merged: Merged,
}

fn damaged(path: &str) -> impl Fn(Invalid) -> StoreError {
    move |invalid| StoreError::Damaged {
        path: path.to_owned(),
        problem: invalid.0,
    }
}

impl Store {
    fn value<T: serde::de::DeserializeOwned>(&self, path: &str, id: gix::ObjectId) -> Result<T> {
        yaml::from_bytes(&self.repo.read(&id, Kind::Blob)?).map_err(damaged(path))
    }

    pub fn trust_at(&self, tree: gix::ObjectId) -> Result<Trust> {
        let file = self
            .repo
            .lookup(tree, b"trust.yaml")?
            .ok_or_else(|| damaged("trust.yaml")(Invalid::new("it is missing")))?;
        self.value("trust.yaml", file.1)
    }

    /// Starts from their tree, and takes in what ours has to add. Its cost follows the differences.
    fn union(
        &self,
        join: &Join,
        trusts: &[Trust; 2],
        now: Time,
    ) -> Result<(Files<'_>, Vec<Outcome>)> {
        let (mut files, mut outcomes) = (Files::new(&self.repo, join.trees[1]), vec![]);
        for change in &join.differences {
            let path = &*change.path;
            let blob =
                |side: &Option<Content>| side.as_ref().and_then(parse_content).map(|(_, id)| id);
            let take_ours = match (blob(&change.before), blob(&change.after)) {
                _ if join::is_owners(change) && join.authority.is_some() => {
                    join.authority == Some(0)
                }
                (None, _) => true,
                (Some(theirs), Some(ours)) if path_rule(path).may_edit => {
                    let bases = join
                        .bases
                        .iter()
                        .map(|base| self.repo.lookup(*base, path.as_bytes()))
                        .collect::<Result<Vec<_>>>()?;
                    let bases: Vec<_> = bases.into_iter().flatten().map(|(_, id)| id).collect();
                    let goal: Option<GoalId> = path
                        .strip_prefix("goals/")
                        .and_then(|rest| rest.split('/').next()?.parse().ok());
                    let is_todo = !join::is_owners(change);
                    if bases.iter().all(|base| *base == ours) && !bases.is_empty() {
                        continue;
                    } else if path == "trust.yaml" {
                        files.replace(path, &merge::trust(&trusts[0], &trusts[1]))?;
                        continue;
                    }
                    let bases = bases
                        .into_iter()
                        .map(|id| self.value(path, id))
                        .collect::<Result<Vec<Value>>>()?;
                    let sides = Sides {
                        bases: &bases,
                        ours: &self.value(path, ours)?,
                        theirs: &self.value(path, theirs)?,
                    };
                    let merged = if is_todo {
                        merge::todo(&sides, now).map_err(damaged(path))?
                    } else {
                        merge::settings(&sides)
                    };
                    files.set(path, change.before.clone(), &merged.value)?;
                    outcomes.push(Outcome {
                        goal,
                        todo: is_todo.then(|| self.value(path, theirs)).transpose()?,
                        merged,
                    });
                    continue;
                }
                _ => false,
            };
            if take_ours {
                files.changes.push(change.clone());
            }
        }
        Ok((files, outcomes))
    }

    /// A merge of our tip and the published one, and the conflicts that it records.
    pub fn propose_merge(
        &self,
        ours: &Version,
        theirs: &Version,
        length: usize,
        merger: &Merger,
    ) -> Result<(UnsignedCommit, Vec<Conflict>)> {
        let join = self.repo.join(&ours.commit, &theirs.commit)?;
        let trusts = [self.trust_at(join.trees[0])?, self.trust_at(join.trees[1])?];
        let revoked = self
            .repo
            .revoked_signature([&ours.commit, &theirs.commit], [&trusts[0], &trusts[1]])?;
        if let Some(commit) = revoked
            .clone()
            .filter(|_| !(merger.accept_revoked && merger.caller.is_owner))
        {
            return Err(StoreError::RevokedCommits(commit));
        }
        let (files, outcomes) = self.union(&join, &trusts, merger.now)?;
        let (union, objects) = files.into_tree()?;
        self.repo.store(&objects)?;

        let state = self
            .load(Version::new(ours.pin.clone(), union), merger.now)?
            .state;
        let inputs = crate::kernel::Inputs {
            op: Op::Merge,
            caller: merger.caller.clone(),
            now: merger.now,
            seed: self.repo.env.random(),
            find_guard: crate::shell::find_guard,
        };
        let mut draft = Draft::new(state, inputs);
        record(&mut draft, &outcomes).map_err(|refusal| StoreError::Damaged {
            path: "the merge".to_owned(),
            problem: refusal.to_string(),
        })?;
        let (tree, objects) =
            Files::of(&self.repo, union, &draft.state, &draft.edits)?.into_tree()?;
        self.repo.store(&objects)?;
        let needs_owner =
            self.repo
                .merge_needs_owner(&join, tree)?
                .map_err(|fault| StoreError::BadCommit {
                    commit: theirs.commit.clone(),
                    fault,
                })?;

        let keys = Keys(&self.repo.env);
        let signer = match join.authority.filter(|_| !needs_owner && revoked.is_none()) {
            Some(side) => keys.signer(&trusts[side], Role::Agent, merger.caller.is_owner)?,
            None => {
                let may_sign = |key: &PublicKey| {
                    (0..2).all(|side| {
                        join.authority == Some(1 - side) || trusts[side].allows(key, Role::Owner)
                    })
                };
                let mut owners = keys
                    .owners(&trusts[join.authority.unwrap_or(1)])
                    .filter(|signer| merger.caller.is_owner && may_sign(&signer.public()));
                owners.next().ok_or(StoreError::MergeNeedsOwner)?
            }
        };
        let conflicts: Vec<Conflict> = draft
            .edits
            .additions
            .into_iter()
            .filter_map(|(_, record)| {
                if let Addition::Conflict(conflict) = record {
                    Some(*conflict)
                } else {
                    None
                }
            })
            .collect();
        let with = if conflicts.is_empty() {
            String::new()
        } else {
            format!(", with {}", counted(conflicts.len(), "conflict"))
        };
        let message = CommitMessage {
            agent_id: Some(merger.caller.agent.clone()),
            ..CommitMessage::new(Op::Merge, format!("merge {}{with}", theirs.commit.short()))
        };
        // The published side is the first parent, so that `git log --first-parent` follows the remote.
        let parents = vec![theirs.commit.clone(), ours.commit.clone()];
        Ok((
            UnsignedCommit {
                parents,
                root: Some(ours.root.clone()),
                length,
                tree,
                objects: vec![],
                message,
                at: merger.now,
                signer,
            },
            conflicts,
        ))
    }
}

fn record(draft: &mut Draft, outcomes: &[Outcome]) -> std::result::Result<(), Refusal> {
    for Outcome { goal, todo, merged } in outcomes {
        let Some(goal) = goal else { continue };
        let tx = &mut draft.within(goal)?;
        merge::record(tx, todo.as_ref().map(|todo| todo.id), merged)?;
        todo.iter()
            .try_for_each(|published| merge::break_cycles(tx, published))?;
    }
    Ok(())
}
