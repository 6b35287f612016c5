//! The original LoopX: a registry and Markdown in the project, runs and SQLite under a runtime root.

mod markdown;
mod rows;
mod runs;
mod sqlite;

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use crate::import::record::{self, Fields, prose};
use crate::kernel::goal::import::{ImportBatch, ImportedGoal, Skipped};
use crate::model::{Digest, GoalId, Invalid, Quota, Terms, Time, listed};
use crate::sys::Env;

const REGISTRY: &str = ".loopx/registry.json";
/// Today's place for goals, then the older one.
const GOAL_FOLDERS: [&str; 2] = [".loopx/goals", ".codex/goals"];
const STATE_FILE: &str = "ACTIVE_GOAL_STATE.md";

pub fn is_in(project: &Path) -> bool {
    project.join(REGISTRY).is_file() || goal_folders(project).next().is_some()
}

fn goal_folders(project: &Path) -> impl Iterator<Item = String> {
    let entries = GOAL_FOLDERS
        .iter()
        .flat_map(|folder| project.join(folder).read_dir())
        .flatten()
        .flatten();
    let goals = entries.filter(|entry| entry.path().join(STATE_FILE).is_file());
    goals.map(|entry| entry.file_name().to_string_lossy().into_owned())
}

/// `path` is the project, or anything in its `.loopx` or `.codex`.
pub fn read(
    env: &Env,
    path: &Path,
    root: Option<&Path>,
    only: Option<&GoalId>,
) -> Result<ImportBatch, Invalid> {
    let path = path
        .canonicalize()
        .map_err(|error| Invalid(error.to_string()).at(path.display()))?;
    let own = path
        .ancestors()
        .take(4)
        .find(|folder| folder.ends_with(".loopx") || folder.ends_with(".codex"));
    let project = own
        .and_then(Path::parent)
        .filter(|_| !is_in(&path))
        .unwrap_or(&path);
    if !is_in(project) {
        return Err(Invalid(format!(
            "it has no {REGISTRY} or .codex/goals/; give the project's folder"
        ))
        .at(path.display()));
    }
    if let Some(root) = root.filter(|root| {
        !["goals", "authority"]
            .iter()
            .any(|name| root.join(name).is_dir())
    }) {
        return Err(
            Invalid::new("it has no goals/ or authority/, so it is not a runtime root")
                .at(root.display()),
        );
    }
    let registry = Fields::file(&project.join(REGISTRY))?;
    if let Some(registry) = registry
        .as_ref()
        .filter(|registry| !registry.map.contains_key("goals"))
    {
        return Err(registry.fault("`goals` is missing"));
    }
    let registry = registry.unwrap_or_default();
    let mut entries = registry.children("goals")?;
    let registered = record::index(&entries, "id")?;
    let mut others: Vec<String> = goal_folders(project)
        .filter(|name| !registered.contains_key(name))
        .collect();
    others.sort();
    others.dedup();
    let unregistered = |name: String| Fields {
        place: name.clone(),
        map: [("id".to_owned(), name.into())].into_iter().collect(),
    };
    entries.extend(others.into_iter().map(unregistered));

    let named_root = root
        .map(Path::to_owned)
        .or(registry.text("common_runtime_root")?.map(|root| {
            root.strip_prefix("~/")
                .zip(env.home())
                .map_or(project.join(&root), |(rest, home)| home.join(rest))
        }));
    let (mut old, mut seen) = (ImportBatch::default(), HashSet::new());
    for entry in entries {
        let name = entry.required("id")?;
        if !is_inside(Path::new(&name)) {
            return Err(entry.fault(Invalid::not(&name, "a goal's id")));
        }
        let id = name
            .parse()
            .or_else(|_| format!("goal-{}", &Digest::of(name.as_bytes()).hex()[..8]).parse())?;
        if !seen.insert(GoalId::clone(&id)) {
            return Err(entry.fault(format!("two goals would have the id {id}; rename one")));
        } else if only.is_some_and(|only| *only != id) {
            continue;
        }
        let mut usual = env
            .home()
            .into_iter()
            .flat_map(|home| [home.join(".loopx"), home.join(".codex/loopx")]);
        let root = named_root
            .clone()
            .or_else(|| usual.find(|root| root.join("goals").join(&name).is_dir()));
        let source = Source {
            id,
            name,
            root: root.filter(|root| root.is_dir()),
            now: env.now(),
        };
        old.goals
            .push(source.goal(project, &entry, &mut old.skipped)?);
    }
    match only {
        Some(only) if old.goals.is_empty() => {
            Err(Invalid(format!("it has no goal {only}")).at(project.display()))
        }
        _ => Ok(old),
    }
}

/// The source names files, and must not lead the reader out of its own folders.
fn is_inside(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// One goal of the original's.
struct Source {
    id: GoalId,
    /// Its id there.
    name: String,
    root: Option<PathBuf>,
    now: Time,
}

impl Source {
    /// Its folder under the runtime root.
    fn folder(&self) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join("goals").join(&self.name))
    }

    fn goal(
        &self,
        project: &Path,
        entry: &Fields,
        skipped: &mut Vec<Skipped>,
    ) -> Result<ImportedGoal, Invalid> {
        if self.root.is_none() {
            let reason =
                "its runs, spend and SQLite store: no runtime root was found; give --runtime-root";
            skipped.push(Skipped::new(&self.name, reason));
        }
        // A copied project still names the folder that it came from.
        let repo = entry.text("repo")?.unwrap_or_default();
        let named = entry.text("state_file")?.map(PathBuf::from);
        let named = named
            .as_deref()
            .map(|file| file.strip_prefix(&repo).unwrap_or(file))
            .filter(|file| is_inside(file));
        let usual =
            GOAL_FOLDERS.map(|folder| project.join(folder).join(&self.name).join(STATE_FILE));
        let file = named
            .map(|file| project.join(file))
            .into_iter()
            .chain(usual)
            .find(|file| file.exists());
        let store = self
            .root
            .as_ref()
            .map(|root| sqlite::read(root, &self.name))
            .transpose()?
            .flatten();
        let mut page = match file {
            Some(file) => markdown::read(&file, skipped)?,
            None if store.is_some() => markdown::Page::default(),
            None => {
                return Err(entry.fault(format!("the goal's {STATE_FILE} is missing; restore it")));
            }
        };
        match store {
            Some(store) if page.cursor.is_none_or(|cursor| cursor < store.cursor) => {
                page.rows = store.rows
            }
            // A Markdown file can lose whole rows and still look sound.
            Some(store) if page.cursor == Some(store.cursor) => {
                let listed = record::index(&page.rows, "todo_id")?;
                let is_listed = |row: &Fields| {
                    row.required("todo_id")
                        .is_ok_and(|id| listed.contains_key(&id))
                };
                page.rows
                    .extend(store.rows.into_iter().filter(|row| !is_listed(row)));
            }
            _ => {}
        }
        let objective = page
            .objective
            .or(entry.text("display_name")?)
            .unwrap_or(self.name.clone());
        let (coordination, quota) = (entry.child("coordination")?, quota(&entry.child("quota")?)?);
        let terms = Terms {
            objective: Some(prose(&self.name, &objective, skipped)),
            non_goals: Some(
                page.non_goals
                    .iter()
                    .map(|text| prose(&self.name, text, skipped))
                    .collect(),
            ),
            write_scope: Some(usable(
                &self.name,
                &coordination.list("write_scope")?,
                skipped,
            )),
            quota,
            ..Terms::default()
        };
        let status = entry
            .text("status")?
            .or(page.status)
            .unwrap_or_default()
            .to_lowercase();
        let paused = [
            "paused", "stopped", "archived", "done", "complete", "closed", "inactive", "retired",
        ]
        .iter()
        .any(|word| status.starts_with(word));
        let mut goal = ImportedGoal {
            id: self.id.clone(),
            terms,
            paused,
            todos: vec![],
            gates: vec![],
            spends: vec![],
        };
        rows::read(
            self,
            &page.rows,
            coordination.list("registered_agents")?.len(),
            &mut goal,
            skipped,
        )?;
        runs::read(self, &mut goal, skipped)?;
        let settings = [
            "guards",
            "execution_profile",
            "spawn_policy",
            "adapter",
            "parent_goal_id",
        ];
        let settings = settings
            .into_iter()
            .filter(|key| entry.map.get(*key).is_some_and(|value| !value.is_null()));
        let rest: Vec<String> = settings
            .map(str::to_owned)
            .chain(page.other_sections)
            .collect();
        if !rest.is_empty() {
            skipped.push(Skipped::new(
                &self.name,
                format!(
                    "settings and prose with no place here: {}",
                    listed(rest, 12)
                ),
            ));
        }
        Ok(goal)
    }
}

fn quota(fields: &Fields) -> Result<Quota, Invalid> {
    let whole = |key: &str, max: u32| match fields.get::<f64>(key)?.map(f64::ceil) {
        Some(number) if !(1.0..=f64::from(max)).contains(&number) => {
            Err(fields.fault(format!("`{key}` must be from 1 to {max}")))
        }
        number => Ok(number.map(|number| number as u32)),
    };
    Ok(Quota {
        compute: fields.get("compute")?,
        window_hours: whole("window_hours", Quota::MAX_WINDOW_HOURS)?,
        slot_minutes: whole("slot_minutes", Quota::MAX_SLOT_MINUTES)?,
        ..Quota::default()
    })
}

/// The values that are valid here. The original took any text, so the others are listed and stop nothing.
fn usable<T: std::str::FromStr<Err = Invalid>>(
    key: &str,
    values: &[String],
    skipped: &mut Vec<Skipped>,
) -> Vec<T> {
    let mut skip =
        |invalid| skipped.push(Skipped::new(key, format!("a value is left out: {invalid}")));
    values
        .iter()
        .filter_map(|value| value.parse().map_err(&mut skip).ok())
        .collect()
}
