//! Copying goals from a store with another root. Two roots never merge, so this is how their goals
//! come together.

use crate::model::{AgentId, GoalId, Op, Time, listed};
use crate::store::keys::Keys;
use crate::store::tree_edit::TreeEdit;
use crate::store::write::{Ancestry, message_by};
use crate::store::{Result, Snapshot, Store, UnsignedCommit, Version};

impl Store {
    /// A commit that adds all the files of these goals, unchanged. It takes the owner's key.
    pub fn propose_import(
        &self,
        into: &Snapshot,
        from: &Version,
        goals: &[GoalId],
        author: &AgentId,
        at: Time,
    ) -> Result<UnsignedCommit> {
        let folders: Vec<String> = goals.iter().map(|goal| format!("goals/{goal}/")).collect();
        let mut tree = TreeEdit::new(&self.repo, into.version.tree);
        for file in self.repo.diff(self.repo.empty_tree(), from.tree)? {
            if folders.iter().any(|folder| file.path.starts_with(folder)) {
                tree.import(file)?;
            }
        }
        let names = listed(goals, 5);
        let summary = format!("import {names} from the store {}", from.root.short());
        Ok(UnsignedCommit {
            ancestry: Ancestry::child_of(&into.version),
            tree: tree.finish()?,
            message: message_by(author, Op::Import, summary),
            at,
            signer: Keys(&self.repo.env).owner_signer(&into.state.trust)?,
        })
    }
}
