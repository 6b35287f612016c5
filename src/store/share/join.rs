//! What makes a merge valid. Whoever writes one and whoever verifies it ask the same questions here.

use std::collections::HashSet;

use gix::ObjectId;

use crate::kernel::authority::path_rule;
use crate::model::{Change, Oid, PublicKey, Role, Trust};
use crate::store::{Repo, Result};

/// Two commits that are to be joined: ours, then theirs.
pub struct Join {
    pub trees: [ObjectId; 2],
    /// Their nearest common ancestors' trees.
    pub bases: Vec<ObjectId>,
    /// From theirs to ours.
    pub differences: Vec<Change>,
    /// The side that has every change to the owner's files, if one has.
    pub authority: Option<usize>,
}

pub fn is_owners(change: &Change) -> bool {
    path_rule(&change.path).role == Role::Owner
}

/// Both sides may hold a result under one idempotency key, and either will do.
pub fn may_differ(path: &str) -> bool {
    path_rule(path).may_edit || path.split('/').skip(2).take(2).eq(["records", "key"])
}

impl Repo {
    pub fn join(&self, ours: &Oid, theirs: &Oid) -> Result<Join> {
        let trees = [self.tree_of(Some(ours))?, self.tree_of(Some(theirs))?];
        let listing = self.git(["merge-base", "--all", ours, theirs]).text()?;
        let bases = listing
            .lines()
            .filter_map(|id| id.parse().ok())
            .map(|id| self.tree_of(Some(&id)))
            .collect::<Result<Vec<_>>>()?;
        let differences = self.diff(trees[1], trees[0])?;
        let mut authority = Some(1);
        if differences.iter().any(is_owners) {
            // A side has no owner change of its own if its owner files are exactly a common ancestor's.
            let mut unchanged = [false; 2];
            for (side, base) in (0..2).flat_map(|side| bases.iter().map(move |base| (side, base))) {
                unchanged[side] =
                    unchanged[side] || !self.diff(*base, trees[side])?.iter().any(is_owners);
            }
            authority = (unchanged[0] != unchanged[1]).then_some(usize::from(unchanged[0]));
        }
        Ok(Join {
            trees,
            bases,
            differences,
            authority,
        })
    }

    /// A commit on one side that was signed by a key which the other side has revoked.
    pub fn revoked_signature(
        &self,
        parents: [&Oid; 2],
        trusts: [&Trust; 2],
    ) -> Result<Option<Oid>> {
        for (side, other) in [(0, 1), (1, 0)] {
            let is_revoked = |key: &PublicKey| {
                trusts[other]
                    .keys
                    .iter()
                    .any(|known| known.key == *key && known.revoked_at.is_some())
            };
            if !trusts[side].keys.iter().any(|known| is_revoked(&known.key))
                || trusts[side] == trusts[other]
            {
                continue;
            }
            for (id, _) in self.commits_between(Some(parents[other]), parents[side])? {
                if self.signer_of(&id)?.is_some_and(|key| is_revoked(&key)) {
                    return Ok(Some(id));
                }
            }
        }
        Ok(None)
    }

    /// Whether the merged tree takes an owner's signature, or why nobody may sign it.
    pub fn merge_needs_owner(
        &self,
        join: &Join,
        merged: ObjectId,
    ) -> Result<std::result::Result<bool, String>> {
        // A record that the sides disagree on may be either side's, and only an owner may choose.
        let disputed: Vec<&Change> = join
            .differences
            .iter()
            .filter(|change| change.before.is_some() && change.after.is_some())
            .collect();
        let mut needs_owner =
            join.authority.is_none() || disputed.iter().any(|change| !may_differ(&change.path));
        let differing: HashSet<&str> = join
            .differences
            .iter()
            .map(|change| &*change.path)
            .collect();
        for side in 0..2 {
            let mut changes = self.diff(join.trees[side], merged)?;
            // An agent may edit a todo, but not in a merge, where the log would not show it.
            let is_smuggled = |change: &&Change| {
                change.before.is_some()
                    && change.after.is_some()
                    && !is_owners(change)
                    && !differing.contains(&*change.path)
            };
            if let Some(change) = changes.iter().find(is_smuggled) {
                return Ok(Err(format!(
                    "it rewrites {}, which both sides agree on",
                    change.path
                )));
            }
            needs_owner |= join.authority == Some(side) && changes.iter().any(is_owners);
            let is_a_sides = |change: &Change| {
                change.after.is_some()
                    && disputed.iter().any(|both| {
                        both.path == change.path
                            && [&both.before, &both.after].contains(&&change.after)
                    })
            };
            changes.retain(|change| !is_a_sides(change));
            if let Err(fault) = crate::store::verify::role_needed(&changes) {
                return Ok(Err(fault));
            }
        }
        Ok(Ok(needs_owner))
    }
}
