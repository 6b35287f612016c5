//! Puts one of the original's goals together from its registry entry, its todos and its runs.

use std::path::{Path, PathBuf};

use crate::import::json::{self, JsonObject, clip_and_report};
use crate::import::original::markdown::{self, StateFile};
use crate::import::original::sqlite::{self, StoredTodos};
use crate::import::original::{GOAL_FOLDERS, STATE_FILE, parse_or_skip, rows, runs, stays_inside};
use crate::kernel::goal::import::{ImportedGoal, Skipped};
use crate::model::{GoalId, Invalid, Quota, Terms, Time, listed};

/// A goal whose status starts with one of these is imported as paused.
const INACTIVE_STATUSES: [&str; 8] = [
    "paused", "stopped", "archived", "done", "complete", "closed", "inactive", "retired",
];

/// The keys of a registry entry that loopx has no setting for.
const UNSUPPORTED_SETTINGS: [&str; 5] = [
    "guards",
    "execution_profile",
    "spawn_policy",
    "adapter",
    "parent_goal_id",
];

/// One of the original's goals, and where its files are.
pub struct GoalSource {
    /// Its id in loopx.
    pub id: GoalId,
    /// Its id in the original.
    pub name: String,
    /// None if no runtime root was found.
    pub runtime_root: Option<PathBuf>,
    /// The time of the import.
    pub now: Time,
}

impl GoalSource {
    /// The goal's folder under the runtime root.
    pub fn runtime_folder(&self) -> Option<PathBuf> {
        Some(self.runtime_root.as_ref()?.join("goals").join(&self.name))
    }

    /// Reads the goal. `entry` is its entry in the registry.
    pub fn read(
        &self,
        project: &Path,
        entry: &JsonObject,
        skipped: &mut Vec<Skipped>,
    ) -> Result<ImportedGoal, Invalid> {
        if self.runtime_root.is_none() {
            let what =
                "its runs, spend and SQLite store: no runtime root was found; give --runtime-root";
            skipped.push(Skipped::new(&self.name, what));
        }
        let state = self.read_newest_state(project, entry, skipped)?;
        let mut goal = ImportedGoal {
            id: self.id.clone(),
            terms: self.terms(entry, &state, skipped)?,
            paused: is_inactive(entry, &state)?,
            todos: vec![],
            gates: vec![],
            spends: vec![],
        };
        let agents = entry.child("coordination")?.list("registered_agents")?;
        rows::add_to_goal(self, &state.rows, agents.len(), &mut goal, skipped)?;
        runs::add_to_goal(self, &mut goal, skipped)?;
        self.report_unsupported(entry, &state, skipped);
        Ok(goal)
    }

    /// The goal's Markdown file, with its rows brought up to date from the SQLite store.
    fn read_newest_state(
        &self,
        project: &Path,
        entry: &JsonObject,
        skipped: &mut Vec<Skipped>,
    ) -> Result<StateFile, Invalid> {
        let path = self.find_state_file(project, entry)?;
        let stored = match &self.runtime_root {
            Some(root) => sqlite::read(root, &self.name)?,
            None => None,
        };
        if path.is_none() && stored.is_none() {
            return Err(entry.error(format!("the goal's {STATE_FILE} is missing; restore it")));
        }
        let mut state = match path {
            Some(path) => markdown::read(&path, skipped)?,
            None => StateFile::default(),
        };
        if let Some(stored) = stored {
            update_rows(&mut state, stored)?;
        }
        Ok(state)
    }

    /// The state file that the entry names, or else the one in a usual place.
    fn find_state_file(
        &self,
        project: &Path,
        entry: &JsonObject,
    ) -> Result<Option<PathBuf>, Invalid> {
        let mut candidates = vec![];
        let repo = entry.text("repo")?.unwrap_or_default();
        if let Some(named) = entry.text("state_file")? {
            // A copied project still names the folder that it came from.
            let named = Path::new(&named);
            let relative = named.strip_prefix(&repo).unwrap_or(named);
            if stays_inside(relative) {
                candidates.push(project.join(relative));
            }
        }
        for folder in GOAL_FOLDERS {
            candidates.push(project.join(folder).join(&self.name).join(STATE_FILE));
        }
        Ok(candidates.into_iter().find(|file| file.exists()))
    }

    fn terms(
        &self,
        entry: &JsonObject,
        state: &StateFile,
        skipped: &mut Vec<Skipped>,
    ) -> Result<Terms, Invalid> {
        let display_name = entry.text("display_name")?;
        let coordination = entry.child("coordination")?;
        let quota = read_quota(&entry.child("quota")?)?;

        let objective = state.objective.as_ref().or(display_name.as_ref());
        let objective = clip_and_report(&self.name, objective.unwrap_or(&self.name), skipped);
        let mut non_goals = vec![];
        for text in &state.non_goals {
            non_goals.push(clip_and_report(&self.name, text, skipped));
        }
        let write_scope = parse_or_skip(&self.name, coordination.list("write_scope")?, skipped);
        Ok(Terms {
            objective: Some(objective),
            non_goals: Some(non_goals),
            write_scope: Some(write_scope),
            quota,
            ..Terms::default()
        })
    }

    fn report_unsupported(
        &self,
        entry: &JsonObject,
        state: &StateFile,
        skipped: &mut Vec<Skipped>,
    ) {
        let settings = UNSUPPORTED_SETTINGS
            .into_iter()
            .filter(|key| entry.value(key).is_some());
        let sections = state.other_sections.iter().map(String::as_str);
        let names: Vec<&str> = settings.chain(sections).collect();
        if !names.is_empty() {
            let what = format!(
                "settings and prose with no place here: {}",
                listed(names, 12)
            );
            skipped.push(Skipped::new(&self.name, what));
        }
    }
}

/// Takes the store's rows if they are newer than the file's.
fn update_rows(state: &mut StateFile, stored: StoredTodos) -> Result<(), Invalid> {
    if state.revision.is_none_or(|shown| shown < stored.revision) {
        state.rows = stored.rows;
    } else if state.revision == Some(stored.revision) {
        // A Markdown file can lose whole rows and still look sound.
        let in_file = json::positions_by_id(&state.rows, "todo_id")?;
        for row in stored.rows {
            let is_in_file = row
                .required("todo_id")
                .is_ok_and(|id| in_file.contains_key(&id));
            if !is_in_file {
                state.rows.push(row);
            }
        }
    }
    Ok(())
}

fn is_inactive(entry: &JsonObject, state: &StateFile) -> Result<bool, Invalid> {
    let status = entry.text("status")?.or(state.status.clone());
    let status = status.unwrap_or_default().to_lowercase();
    Ok(INACTIVE_STATUSES
        .iter()
        .any(|word| status.starts_with(word)))
}

fn read_quota(quota: &JsonObject) -> Result<Quota, Invalid> {
    Ok(Quota {
        compute: quota.parsed("compute")?,
        window_hours: rounded_up(quota, "window_hours", Quota::MAX_WINDOW_HOURS)?,
        slot_minutes: rounded_up(quota, "slot_minutes", Quota::MAX_SLOT_MINUTES)?,
        ..Quota::default()
    })
}

/// A whole number from 1 to `max`, where the original also allows fractions.
fn rounded_up(quota: &JsonObject, key: &str, max: u32) -> Result<Option<u32>, Invalid> {
    let Some(number) = quota.parsed::<f64>(key)? else {
        return Ok(None);
    };
    let number = number.ceil();
    if !(1.0..=f64::from(max)).contains(&number) {
        return Err(quota.error(format!("`{key}` must be from 1 to {max}")));
    }
    Ok(Some(number as u32))
}
