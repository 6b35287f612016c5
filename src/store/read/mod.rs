//! From a commit to records.
//!
//! A read takes no lock, and its cost follows the size of the answer, not of the history. A
//! [`Snapshot`] holds what the rules need: the goals, todos, gates and recent receipts. Evidence,
//! notes and the like are read on demand, through `records`.
//!
//! `tree` walks the folders through the cache, `goals` and `todos` assemble a goal, and `file` has
//! the rules that a single file must meet. `read_back` applies those same rules to a file that is
//! about to be written.

pub(super) mod file;
mod goals;
pub(super) mod read_back;
mod records;
mod todos;
mod tree;

use self::file::FormatNumber;
use self::tree::TreeItem;
use crate::kernel::{GoalState, State};
use crate::model::{Goal, Settings, Time, Trust};
use crate::store::git::repo::to_oid;
use crate::store::version::VerifiedTip;
use crate::store::{
    Result, SETTINGS_FILE, STATE_REF, Snapshot, Store, StoreError, TRUST_FILE, Version,
};

impl Store {
    /// The state at the verified tip, with the receipts that matter at `now`.
    pub fn read(&self, now: Time) -> Result<Snapshot> {
        let snapshot = self.read_at(self.verify_new_commits()?, now)?;
        if self.saves_reads {
            self.save_read(&snapshot.version);
        }
        Ok(snapshot)
    }

    /// The verified tip with its settings and keys but no goals, for a reader of the log.
    pub fn read_without_goals(&self) -> Result<Snapshot> {
        let version = self.version_at(self.verify_new_commits()?)?;
        // The cache holds every todo, and costs more to open than these two files do.
        let state = Self::uncached(self.repo.clone()).load_top_files(&version)?;
        Ok(Snapshot { version, state })
    }

    /// The goals at the verified tip, without their todos, gates and other records.
    pub fn goals(&self) -> Result<Vec<Goal>> {
        let version = self.version_at(self.verify_new_commits()?)?;
        let folders = self.goal_folders(&version)?;
        folders.iter().map(|it| self.load_goal(it)).collect()
    }

    /// The state of a repository that is not connected, for trying a first command on.
    pub fn empty(&self) -> Snapshot {
        let no_commit = to_oid(&self.repo.gix.object_hash().null());
        let tip = VerifiedTip {
            root: no_commit.clone(),
            commit: no_commit,
            length: 0,
        };
        Snapshot {
            version: Version::new(tip, self.repo.empty_tree()),
            state: State {
                settings: Settings::default(),
                trust: Trust::default(),
                goals: vec![],
            },
        }
    }

    /// Whether the ref still stands at this version.
    pub fn is_current(&self, version: &Version) -> Result<bool> {
        let tip = self.repo.read_ref(STATE_REF)?;
        Ok(tip.as_ref() == Some(&version.commit))
    }

    /// Saves a version as the verified tip, and lets the cache be saved. This comes after loading
    /// it, so that `repair` is free to go back from a commit that does not load.
    fn save_read(&self, version: &Version) {
        self.cache.borrow_mut().is_worth_saving = true;
        let tip = version.to_tip();
        if self.local.tip_with_legal_steps().as_ref() == Some(&tip) {
            return;
        }
        // A slow reader must not move the verified tip back behind a writer that overtook it.
        if self.is_current(version).unwrap_or(false) {
            self.local.try_save_verified_tip(version);
        }
    }

    pub(super) fn read_at(&self, tip: VerifiedTip, now: Time) -> Result<Snapshot> {
        let version = self.version_at(tip)?;
        let state = self.load_state(&version, now)?;
        Ok(Snapshot { version, state })
    }

    fn version_at(&self, tip: VerifiedTip) -> Result<Version> {
        let tree = self.repo.commit(&tip.commit)?.tree;
        Ok(Version::new(tip, tree))
    }

    /// Loads all that a snapshot holds from the version's tree.
    pub(super) fn load_state(&self, version: &Version, now: Time) -> Result<State> {
        let mut state = self.load_top_files(version)?;
        for folder in self.goal_folders(version)? {
            state.goals.push(self.load_goal_state(&folder)?);
        }
        // An open turn needs to know who worked beside it, in any goal.
        let oldest_open_turn = state
            .goals
            .iter()
            .flat_map(GoalState::claims)
            .map(|(_, claim)| claim.opened_at)
            .fold(now, Time::min);
        for goal in &mut state.goals {
            let since = oldest_open_turn.min(now - goal.goal.quota.window());
            goal.receipts = self.receipts_since(version, &goal.goal.id, since)?;
        }
        Ok(state)
    }

    /// A state with the version's settings and keys, and no goals.
    fn load_top_files(&self, version: &Version) -> Result<State> {
        let top = TreeItem::top(version);
        let required = |name: &str| {
            let file = self.find(&top, name)?;
            file.ok_or_else(|| StoreError::missing_file(name))
        };
        let settings = required(SETTINGS_FILE)?;
        let format: FormatNumber = file::load(&self.repo, &settings.id, &settings.path)?;
        format.require_supported()?;
        Ok(State {
            settings: self.load_file(&settings)?,
            trust: self.load_file(&required(TRUST_FILE)?)?,
            goals: vec![],
        })
    }
}
