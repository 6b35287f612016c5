//! Reads the state of the original LoopX, whose commands this program also accepts.
//!
//! The original keeps its state in two places:
//!
//! ```text
//! PROJECT/.loopx/registry.json                    the goals and their settings   (here, `goal`)
//! PROJECT/.loopx/goals/G/ACTIVE_GOAL_STATE.md     a goal's objective and todos   (`markdown`)
//! RUNTIME_ROOT/authority/sqlite-v0/*.sqlite       the same todos, perhaps newer  (`sqlite`)
//! RUNTIME_ROOT/goals/G/runs/                      what was done and spent        (`runs`)
//! ```
//!
//! A todo from either place is a "row", a JSON object with the same keys, which `rows` converts.
//! None of the original's files is changed.

mod goal;
mod markdown;
mod rows;
mod runs;
mod sqlite;

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use self::goal::GoalSource;
use crate::import::json::{self, JsonObject};
use crate::kernel::goal::import::{ImportBatch, Skipped};
use crate::model::{Digest, GoalId, Invalid};
use crate::sys::Env;

const REGISTRY: &str = ".loopx/registry.json";
/// Where the original's newer versions keep goals, then where its older ones do.
const GOAL_FOLDERS: [&str; 2] = [".loopx/goals", ".codex/goals"];
const STATE_FILE: &str = "ACTIVE_GOAL_STATE.md";

/// Whether a project has any of the original's state.
pub fn is_in(project: &Path) -> bool {
    project.join(REGISTRY).is_file() || !goals_with_folders(project).is_empty()
}

/// Reads every goal of a project, or only one.
///
/// `path` is the project, or anything in its `.loopx` or `.codex`. Without a `runtime_root`, the
/// one that the registry names is used, or else the usual one in the home folder.
pub fn read(
    env: &Env,
    path: &Path,
    runtime_root: Option<&Path>,
    only: Option<&GoalId>,
) -> Result<ImportBatch, Invalid> {
    let project = find_project(path)?;
    if let Some(root) = runtime_root {
        check_runtime_root(root)?;
    }
    let registry = read_registry(&project)?;
    let entries = goal_entries(&project, &registry)?;
    let registered_root = registered_runtime_root(env, &project, &registry)?;
    let named_root = runtime_root.map(Path::to_owned).or(registered_root);

    let mut batch = ImportBatch::default();
    let mut used_ids = HashSet::new();
    for entry in entries {
        let name = entry.required("id")?;
        if !stays_inside(Path::new(&name)) {
            return Err(entry.error(Invalid::not(&name, "a goal's id")));
        }
        let id = goal_id_for(&name)?;
        if !used_ids.insert(id.clone()) {
            return Err(entry.error(format!("two goals would have the id {id}; rename one")));
        }
        if only.is_some_and(|only| *only != id) {
            continue;
        }
        let root = named_root
            .clone()
            .or_else(|| usual_runtime_root(env, &name));
        let source = GoalSource {
            id,
            name,
            runtime_root: root.filter(|root| root.is_dir()),
            now: env.now(),
        };
        let goal = source.read(&project, &entry, &mut batch.skipped)?;
        batch.goals.push(goal);
    }
    if let Some(only) = only
        && batch.goals.is_empty()
    {
        return Err(Invalid(format!("it has no goal {only}")).at(project.display()));
    }
    Ok(batch)
}

/// The project that `path` is, or whose `.loopx` or `.codex` it is in.
fn find_project(path: &Path) -> Result<PathBuf, Invalid> {
    let path = path
        .canonicalize()
        .map_err(|error| Invalid(error.to_string()).at(path.display()))?;
    if is_in(&path) {
        return Ok(path);
    }
    // The deepest file, `.loopx/goals/G/FILE`, is three levels below the folder.
    let state_folder = path
        .ancestors()
        .take(4)
        .find(|folder| folder.ends_with(".loopx") || folder.ends_with(".codex"));
    if let Some(project) = state_folder.and_then(Path::parent)
        && is_in(project)
    {
        return Ok(project.to_owned());
    }
    let problem = format!("it has no {REGISTRY} or .codex/goals/; give the project's folder");
    Err(Invalid(problem).at(path.display()))
}

fn check_runtime_root(root: &Path) -> Result<(), Invalid> {
    if root.join("goals").is_dir() || root.join("authority").is_dir() {
        return Ok(());
    }
    let problem = "it has no goals/ or authority/, so it is not a runtime root";
    Err(Invalid::new(problem).at(root.display()))
}

/// The project's registry. It is empty if there is no such file.
fn read_registry(project: &Path) -> Result<JsonObject, Invalid> {
    let Some(registry) = JsonObject::read_file(&project.join(REGISTRY))? else {
        return Ok(JsonObject::default());
    };
    if !registry.map.contains_key("goals") {
        return Err(registry.error("`goals` is missing"));
    }
    Ok(registry)
}

/// The registry's entry for each goal, then an entry with only an id for each goal that it lacks.
fn goal_entries(project: &Path, registry: &JsonObject) -> Result<Vec<JsonObject>, Invalid> {
    let mut entries = registry.children("goals")?;
    let registered = json::positions_by_id(&entries, "id")?;
    for name in goals_with_folders(project) {
        if !registered.contains_key(&name) {
            let mut entry = JsonObject::default();
            entry.map.insert("id".to_owned(), name.as_str().into());
            entry.place = name;
            entries.push(entry);
        }
    }
    Ok(entries)
}

/// The names of the folders that hold a state file, sorted.
fn goals_with_folders(project: &Path) -> Vec<String> {
    let mut names = vec![];
    for folder in GOAL_FOLDERS {
        let Ok(entries) = project.join(folder).read_dir() else {
            continue;
        };
        for entry in entries.flatten() {
            if entry.path().join(STATE_FILE).is_file() {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
    }
    names.sort();
    names.dedup();
    names
}

fn registered_runtime_root(
    env: &Env,
    project: &Path,
    registry: &JsonObject,
) -> Result<Option<PathBuf>, Invalid> {
    let Some(root) = registry.text("common_runtime_root")? else {
        return Ok(None);
    };
    if let Some(below_home) = root.strip_prefix("~/")
        && let Some(home) = env.home()
    {
        return Ok(Some(home.join(below_home)));
    }
    Ok(Some(project.join(root)))
}

/// The runtime root in the home folder that has this goal.
fn usual_runtime_root(env: &Env, goal_name: &str) -> Option<PathBuf> {
    let home = env.home()?;
    [home.join(".loopx"), home.join(".codex/loopx")]
        .into_iter()
        .find(|root| root.join("goals").join(goal_name).is_dir())
}

/// The goal's name if that is a valid id here, or else an id made from its digest.
fn goal_id_for(name: &str) -> Result<GoalId, Invalid> {
    name.parse().or_else(|_| {
        let digest = Digest::of(name.as_bytes());
        format!("goal-{}", &digest.hex()[..8]).parse()
    })
}

/// Whether a path that the source names stays inside the folder that it is joined to.
fn stays_inside(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Parses the values that are valid here. The original took any text, so each of the others is
/// added to `skipped` under the item's `key`, and does not stop the import.
fn parse_or_skip<T: FromStr<Err = Invalid>>(
    key: &str,
    values: impl IntoIterator<Item = String>,
    skipped: &mut Vec<Skipped>,
) -> Vec<T> {
    let mut valid = vec![];
    for value in values {
        match value.parse() {
            Ok(parsed) => valid.push(parsed),
            Err(invalid) => {
                skipped.push(Skipped::new(key, format!("a value is left out: {invalid}")));
            }
        }
    }
    valid
}
