//! Assembling a goal from the files in its folder.

use crate::kernel::{self, GoalState};
use crate::model::{Answer, Gate, Goal, Permit, RecordKind};
use crate::store::read::file::{self, GOAL_FILE};
use crate::store::read::tree::TreeItem;
use crate::store::{Result, Store, StoreError, Version};

impl Store {
    pub(super) fn goal_folders(&self, version: &Version) -> Result<Vec<TreeItem>> {
        let mut folders = self.children_at(&TreeItem::top(version), "goals")?;
        folders.retain(|node| node.is_folder);
        Ok(folders)
    }

    /// A goal's terms. A goal that an agent started has no `goal.yaml` until the owner grants it,
    /// and takes its terms from the gate that asks for the grant.
    pub(super) fn load_goal(&self, folder: &TreeItem) -> Result<Goal> {
        let id = file::goal_id_of(&folder.path)?;
        let goal: Goal = match self.find(folder, GOAL_FILE)? {
            Some(file) => self.load_file(&file)?,
            None => {
                let gates: Vec<Gate> = self.all_records(folder, RecordKind::Gates)?;
                kernel::goal::provisional(id, &gates).ok_or_else(|| {
                    StoreError::missing_file(format!("{}/{GOAL_FILE}", folder.path))
                })?
            }
        };
        file::require_goal_folder(&goal.id, &folder.path)?;
        Ok(goal)
    }

    /// A goal with all that the rules need of it, except its receipts.
    pub(super) fn load_goal_state(&self, folder: &TreeItem) -> Result<GoalState> {
        let mut state = GoalState::new(self.load_goal(folder)?);
        let gates: Vec<Gate> = self.all_records(folder, RecordKind::Gates)?;
        state.todos = self.load_todos(folder)?;
        for gate in gates {
            state.absorb(gate.into());
        }
        for kind in [RecordKind::Answers, RecordKind::Relays] {
            for mut answer in self.all_records::<Answer>(folder, kind)? {
                // The folder decides this, because the folder decides whose key signed the file.
                answer.relayed = kind == RecordKind::Relays;
                state.absorb(answer.into());
            }
        }
        for permit in self.all_records::<Permit>(folder, RecordKind::Permits)? {
            state.absorb(permit.into());
        }
        state.owner_notes = self.all_records(folder, RecordKind::OwnerNotes)?;
        state.owner_notes.sort_by_key(|note| note.at);
        state.effects = self.all_records(folder, RecordKind::Effects)?;
        state.audits = self.all_records(folder, RecordKind::Audits)?;
        state.conflicts = self.all_records(folder, RecordKind::Conflicts)?;
        state.observations = self.all_records(folder, RecordKind::Observations)?;
        state.observations.sort_by_key(|it| it.rank);
        Ok(state)
    }
}
