//! Writing a merge commit.
//!
//! It is built in two steps. The first is the union of the two trees, in which the kernel merges
//! each file that both sides edited. The second loads that union as a state, and lets the kernel
//! record the values that lost. Only the files in which the sides differ are merged.

use gix::ObjectId;
use gix::objs::Kind;
use serde::de::DeserializeOwned;
use serde_yaml::Value;

use crate::kernel::authority::path_rule;
use crate::kernel::share::merge::{self, FileVersions, MergedFile};
use crate::kernel::{Caller, Draft, Inputs, Refusal};
use crate::model::{
    Addition, Change, CommitMessage, Conflict, GoalId, Oid, Op, Role, Time, Todo, Trust, counted,
};
use crate::shell;
use crate::store::git::tree::NewTree;
use crate::store::keys::{Keys, Signer};
use crate::store::read::file;
use crate::store::share::join::{BothSides, Join, MergeVerdict, Side, is_owner_file};
use crate::store::tree_edit::TreeEdit;
use crate::store::verify;
use crate::store::verify::step::blob_of;
use crate::store::write::{Ancestry, message_by};
use crate::store::{
    PullOptions, Repo, Result, Store, StoreError, TRUST_FILE, UnsignedCommit, Version,
};

/// A merge commit, and the conflicts that it records.
pub(super) struct Merge {
    pub commit: UnsignedCommit,
    pub conflicts: Vec<Conflict>,
}

impl Store {
    /// Merges our tip with the published one. `theirs.length` must count the commits of both.
    pub(super) fn propose_merge(
        &self,
        ours: &Version,
        theirs: &Version,
        options: &PullOptions,
    ) -> Result<Merge> {
        let repo = &self.repo;
        let parents = BothSides {
            ours: &ours.commit,
            theirs: &theirs.commit,
        };
        let join = repo.join(parents)?;
        let trusts = BothSides {
            ours: parse_file(repo, join.trees.ours, TRUST_FILE)?,
            theirs: parse_file(repo, join.trees.theirs, TRUST_FILE)?,
        };
        let revoked = repo.commit_by_revoked_key(parents, &trusts)?;
        let accepts_revoked = options.accept_revoked && options.caller.is_owner;
        if let Some(commit) = &revoked
            && !accepts_revoked
        {
            return Err(StoreError::RevokedCommits(commit.clone()));
        }

        let union = Union::of(repo, &join, &trusts, options.now)?;
        let union_tree = self.store_tree(union.tree)?;
        let union_version = Version::new(ours.to_tip(), union_tree);
        let draft = self.record_losses(&union_version, &union.merged, options)?;
        let tree = self.store_tree(TreeEdit::of(repo, union_tree, &draft.state, &draft.edits)?)?;

        let role = match repo.judge_merge(&join, tree)? {
            MergeVerdict::Invalid(fault) => {
                let commit = theirs.commit.clone();
                return Err(StoreError::BadCommit { commit, fault });
            }
            MergeVerdict::AgentMaySign if revoked.is_none() => Role::Agent,
            MergeVerdict::AgentMaySign | MergeVerdict::NeedsOwner => Role::Owner,
        };
        if role == Role::Agent
            && let Some(violation) = verify::merge::violation(repo, &join, tree)?
        {
            return Err(StoreError::WouldBreakRule(violation));
        }
        let signer = self.merge_signer(&join, &trusts, role, options.caller)?;
        let detail = draft.edits.message.detail.clone();
        let conflicts = conflicts_in(draft);
        let summary = summary(&theirs.commit, &conflicts);
        let commit = UnsignedCommit {
            ancestry: Ancestry {
                // Theirs is the first parent, so that `git log --first-parent` follows the remote.
                parents: vec![theirs.commit.clone(), ours.commit.clone()],
                root: Some(ours.root.clone()),
                length: theirs.length + 1,
            },
            tree: NewTree {
                id: tree,
                objects: vec![],
            },
            message: CommitMessage {
                detail,
                ..message_by(&options.caller.agent, Op::Merge, summary)
            },
            at: options.now,
            signer,
        };
        Ok(Merge { commit, conflicts })
    }

    /// Stores a tree ahead of its commit, because the next step reads it.
    fn store_tree(&self, edit: TreeEdit) -> Result<ObjectId> {
        let tree = edit.finish()?;
        self.repo.store(&tree.objects)?;
        Ok(tree.id)
    }

    /// Loads the union, and drafts the records of what lost in it.
    fn record_losses(
        &self,
        union: &Version,
        merged: &[EditedFile],
        options: &PullOptions,
    ) -> Result<Draft> {
        let state = self.load_state(union, options.now)?;
        let inputs = Inputs {
            op: Op::Merge,
            caller: options.caller.clone(),
            now: options.now,
            seed: self.repo.env.random(),
            find_guard: shell::find_guard,
        };
        let mut draft = Draft::new(state, inputs);
        for file in merged {
            file.record_losses(&mut draft)
                .map_err(|refusal| StoreError::damaged("the merge", refusal))?;
        }
        Ok(draft)
    }

    fn merge_signer(
        &self,
        join: &Join,
        trusts: &BothSides<Trust>,
        role: Role,
        caller: &Caller,
    ) -> Result<Signer> {
        let keys = Keys(&self.repo.env);
        let trust = &trusts[join.owner_side.unwrap_or(Side::Theirs)];
        if role == Role::Agent {
            return keys.signer(trust, Role::Agent, caller);
        }
        if !caller.is_owner {
            return Err(StoreError::MergeNeedsOwner);
        }
        keys.owners(trust)
            .find(|signer| join.allows(trusts, &signer.public(), Role::Owner))
            .ok_or(StoreError::MergeNeedsOwner)
    }
}

/// Their tree, with all that ours has to add.
struct Union<'a> {
    repo: &'a Repo,
    join: &'a Join,
    trusts: &'a BothSides<Trust>,
    now: Time,
    tree: TreeEdit<'a>,
    merged: Vec<EditedFile>,
}

/// A file that both sides edited, and that has been merged.
struct EditedFile {
    /// None for `loopx.yaml`.
    goal: Option<GoalId>,
    /// The todo as the published side has it, if the file is one.
    published_todo: Option<Todo>,
    file: MergedFile,
}

impl<'a> Union<'a> {
    fn of(repo: &'a Repo, join: &'a Join, trusts: &'a BothSides<Trust>, now: Time) -> Result<Self> {
        let mut union = Self {
            repo,
            join,
            trusts,
            now,
            tree: TreeEdit::new(repo, join.trees.theirs),
            merged: vec![],
        };
        for difference in &join.differences {
            union.resolve(difference)?;
        }
        Ok(union)
    }

    /// Decides one file in which the sides differ. Doing nothing keeps theirs.
    fn resolve(&mut self, difference: &Change) -> Result<()> {
        if let Some(side) = self.join.owner_side
            && is_owner_file(difference)
        {
            if side == Side::Ours {
                self.tree.take_from_parent(difference);
            }
            return Ok(());
        }
        let Some(theirs) = blob_of(difference.before.as_ref()) else {
            self.tree.take_from_parent(difference);
            return Ok(());
        };
        if let Some(ours) = blob_of(difference.after.as_ref())
            && path_rule(&difference.path).may_edit
        {
            self.merge_file(difference, BothSides { ours, theirs })?;
        }
        Ok(())
    }

    fn merge_file(&mut self, difference: &Change, blobs: BothSides<ObjectId>) -> Result<()> {
        let path = &*difference.path;
        let base_blobs = self.join.blobs_in_bases(self.repo, path)?;
        let only_theirs_changed =
            !base_blobs.is_empty() && base_blobs.iter().all(|base| *base == blobs.ours);
        if only_theirs_changed {
            return Ok(());
        }
        if path == TRUST_FILE {
            let trust = merge::trust(&self.trusts.ours, &self.trusts.theirs);
            return self.tree.update(path, &trust);
        }

        let mut bases: Vec<Value> = vec![];
        for blob in base_blobs {
            bases.push(parse_blob(self.repo, path, blob)?);
        }
        let versions = FileVersions {
            bases: &bases,
            ours: &parse_blob(self.repo, path, blobs.ours)?,
            theirs: &parse_blob(self.repo, path, blobs.theirs)?,
        };
        // Todos are the only files that an agent may edit.
        let mut published_todo = None;
        let file = if is_owner_file(difference) {
            merge::settings(&versions)
        } else {
            let merged = merge::todo(&versions, self.now);
            let merged = merged.map_err(|invalid| StoreError::damaged(path, invalid))?;
            published_todo = Some(parse_blob(self.repo, path, blobs.theirs)?);
            merged
        };
        self.tree
            .set(path, difference.before.clone(), &file.value)?;
        self.merged.push(EditedFile {
            goal: goal_of(path),
            published_todo,
            file,
        });
        Ok(())
    }
}

impl EditedFile {
    fn record_losses(&self, draft: &mut Draft) -> std::result::Result<(), Refusal> {
        let Some(goal) = &self.goal else {
            return merge::record_losses_in_settings(draft, &self.file);
        };
        let mut tx = draft.within(goal)?;
        let todo_id = self.published_todo.as_ref().map(|todo| todo.id);
        merge::record_losses(&mut tx, todo_id, &self.file)?;
        if let Some(published) = &self.published_todo {
            merge::break_cycles(&mut tx, published)?;
        }
        Ok(())
    }
}

fn goal_of(path: &str) -> Option<GoalId> {
    let folder = path.strip_prefix("goals/")?.split('/').next()?;
    folder.parse().ok()
}

fn parse_blob<T: DeserializeOwned>(repo: &Repo, path: &str, blob: ObjectId) -> Result<T> {
    file::parse(&repo.read(&blob, Kind::Blob)?, path)
}

/// Reads a file that every state has.
pub(in crate::store) fn parse_file<T: DeserializeOwned>(
    repo: &Repo,
    tree: ObjectId,
    path: &str,
) -> Result<T> {
    match repo.lookup(tree, path.as_bytes())? {
        Some((_, blob)) => parse_blob(repo, path, blob),
        None => Err(StoreError::missing_file(path)),
    }
}

fn conflicts_in(draft: Draft) -> Vec<Conflict> {
    let mut conflicts = vec![];
    for (_, record) in draft.edits.additions {
        if let Addition::Conflict(conflict) = record {
            conflicts.push(*conflict);
        }
    }
    conflicts
}

fn summary(theirs: &Oid, conflicts: &[Conflict]) -> String {
    let summary = format!("merge {}", theirs.short());
    if conflicts.is_empty() {
        return summary;
    }
    format!("{summary}, with {}", counted(conflicts.len(), "conflict"))
}
