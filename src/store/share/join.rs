//! What makes a merge valid. Whoever writes one and whoever verifies it ask the same questions
//! here.
//!
//! An agent's key may sign a merge that keeps every record of both sides, and takes the owner's
//! files from the one side that has all of the owner's changes. Any other choice is the owner's.

use std::collections::HashSet;
use std::ops::Index;

use gix::ObjectId;
use gix::objs::Kind;

use crate::kernel::authority::path_rule;
use crate::model::{Change, Oid, PublicKey, Role, Trust};
use crate::store::git::repo::to_gix;
use crate::store::verify::commit::{CommitSignature, role_needed};
use crate::store::{Repo, Result};

/// One parent of a merge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    /// The tip of the clone that merges.
    Ours,
    /// The tip that was published on the remote.
    Theirs,
}

impl Side {
    const BOTH: [Self; 2] = [Self::Ours, Self::Theirs];

    fn other(self) -> Self {
        match self {
            Self::Ours => Self::Theirs,
            Self::Theirs => Self::Ours,
        }
    }
}

/// One value for each parent of a merge.
#[derive(Clone, Copy)]
pub struct BothSides<T> {
    pub ours: T,
    pub theirs: T,
}

impl<T> Index<Side> for BothSides<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Ours => &self.ours,
            Side::Theirs => &self.theirs,
        }
    }
}

/// How the two parents of a merge relate.
pub struct Join {
    pub trees: BothSides<ObjectId>,
    /// The trees of their nearest common ancestors.
    pub bases: Vec<ObjectId>,
    /// The files in which they differ. `before` is theirs, and `after` is ours.
    pub differences: Vec<Change>,
    /// The side that has every change to the owner's files. None if both sides changed them.
    pub owner_side: Option<Side>,
}

impl Join {
    /// A file's content in each common ancestor that has it.
    pub fn blobs_in_bases(&self, repo: &Repo, path: &str) -> Result<Vec<ObjectId>> {
        let mut blobs = vec![];
        for base in &self.bases {
            if let Some((_, blob)) = repo.lookup(*base, path.as_bytes())? {
                blobs.push(blob);
            }
        }
        Ok(blobs)
    }

    /// Whether a key has a role for this merge: on the side that has all of the owner's changes,
    /// or on both sides if neither has.
    pub fn allows(&self, trusts: &BothSides<Trust>, key: &PublicKey, role: Role) -> bool {
        match self.owner_side {
            Some(side) => trusts[side].allows(key, role),
            None => trusts.ours.allows(key, role) && trusts.theirs.allows(key, role),
        }
    }
}

/// Who may sign a merged tree.
pub enum MergeVerdict {
    AgentMaySign,
    NeedsOwner,
    /// Nobody may, for this reason.
    Invalid(String),
}

/// Whether only the owner may change this file.
pub fn is_owner_file(change: &Change) -> bool {
    path_rule(&change.path).role == Role::Owner
}

fn is_rewrite(change: &Change) -> bool {
    change.before.is_some() && change.after.is_some()
}

/// Whether honest clones can hold different content at this path. Beside the files that are edited,
/// both may have stored a result under one idempotency key, and then either will do.
fn may_differ(path: &str) -> bool {
    let in_goal = path.split('/').skip(2);
    path_rule(path).may_edit || in_goal.take(2).eq(["records", "key"])
}

impl Repo {
    pub(in crate::store) fn join(&self, parents: BothSides<&Oid>) -> Result<Join> {
        let trees = BothSides {
            ours: self.tree_of(Some(parents.ours))?,
            theirs: self.tree_of(Some(parents.theirs))?,
        };
        let args = ["merge-base", "--all", parents.ours, parents.theirs];
        let listing = self.git(args).text()?;
        let mut bases = vec![];
        for base in listing.lines().filter_map(|id| id.parse().ok()) {
            bases.push(self.tree_of(Some(&base))?);
        }
        let differences = self.diff(trees.theirs, trees.ours)?;
        let owner_side = if differences.iter().any(is_owner_file) {
            let ours_changed = self.changed_owner_files(&bases, trees.ours)?;
            let theirs_changed = self.changed_owner_files(&bases, trees.theirs)?;
            match (ours_changed, theirs_changed) {
                (true, false) => Some(Side::Ours),
                (false, true) => Some(Side::Theirs),
                // With several ancestors, both sides can look unchanged and still differ.
                (true, true) | (false, false) => None,
            }
        } else {
            Some(Side::Theirs)
        };
        Ok(Join {
            trees,
            bases,
            differences,
            owner_side,
        })
    }

    /// Whether the owner's files in a tree differ from those of every common ancestor.
    fn changed_owner_files(&self, bases: &[ObjectId], tree: ObjectId) -> Result<bool> {
        for base in bases {
            if !self.diff(*base, tree)?.iter().any(is_owner_file) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Finds a commit on one side whose key the other side has revoked.
    pub(in crate::store) fn commit_by_revoked_key(
        &self,
        parents: BothSides<&Oid>,
        trusts: &BothSides<Trust>,
    ) -> Result<Option<Oid>> {
        if trusts.ours == trusts.theirs {
            return Ok(None);
        }
        for side in Side::BOTH {
            let other = side.other();
            let is_revoked = |key: &PublicKey| {
                let mut listed = trusts[other].keys.iter();
                listed.any(|listed| listed.key == *key && listed.revoked_at.is_some())
            };
            if !trusts[side].keys.iter().any(|it| is_revoked(&it.key)) {
                continue;
            }
            for commit in self.commits_between(Some(parents[other]), parents[side])? {
                let data = self.read_checked(&to_gix(&commit.id), Kind::Commit)?;
                if let CommitSignature::By(key) = CommitSignature::of(&commit.id, &data)?
                    && is_revoked(&key)
                {
                    return Ok(Some(commit.id));
                }
            }
        }
        Ok(None)
    }

    /// Judges a merged tree by how it differs from each parent.
    pub(in crate::store) fn judge_merge(
        &self,
        join: &Join,
        merged: ObjectId,
    ) -> Result<MergeVerdict> {
        let differing: HashSet<&str> = join.differences.iter().map(|it| &*it.path).collect();
        // The files that both sides have, with different content.
        let disputed: Vec<&Change> = join
            .differences
            .iter()
            .filter(|it| is_rewrite(it))
            .collect();
        // Only an owner may choose between two versions of an add-only record.
        let has_disputed_record = disputed.iter().any(|change| !may_differ(&change.path));
        let mut needs_owner = join.owner_side.is_none() || has_disputed_record;

        for side in Side::BOTH {
            let mut changes = self.diff(join.trees[side], merged)?;
            // An agent may edit a todo, but not inside a merge, where the log would not show it.
            let hidden_edit = changes.iter().find(|change| {
                is_rewrite(change) && !is_owner_file(change) && !differing.contains(&*change.path)
            });
            if let Some(Change { path, .. }) = hidden_edit {
                let fault = format!("it rewrites {path}, which both sides agree on");
                return Ok(MergeVerdict::Invalid(fault));
            }
            if join.owner_side == Some(side) && changes.iter().any(is_owner_file) {
                needs_owner = true;
            }
            changes.retain(|change| !picks_a_side(change, &disputed));
            if let Err(fault) = role_needed(&changes) {
                return Ok(MergeVerdict::Invalid(fault));
            }
        }
        if needs_owner {
            Ok(MergeVerdict::NeedsOwner)
        } else {
            Ok(MergeVerdict::AgentMaySign)
        }
    }
}

/// Whether a change sets a disputed file to one side's content. That does not count as a rewrite.
fn picks_a_side(change: &Change, disputed: &[&Change]) -> bool {
    disputed.iter().any(|both| {
        both.path == change.path && (change.after == both.before || change.after == both.after)
    })
}
