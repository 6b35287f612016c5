//! Reads the `issues.jsonl` of beads, an issue tracker for agents.
//!
//! The file has one issue to a line, each with its dependencies and comments. All the issues become
//! the todos of one goal. `issue` converts one of them, and `dependencies` puts them in order.

mod dependencies;
mod issue;

use std::path::{Path, PathBuf};

use crate::import::json::{self, JsonObject};
use crate::kernel::State;
use crate::kernel::goal::import::{ImportBatch, ImportedGoal, Skipped, id_of};
use crate::model::{GoalId, Invalid, Terms, Text, Time};

const FILE: &str = ".beads/issues.jsonl";
const DEFAULT_GOAL: &str = "beads";
/// How many issues are looked for in each goal, to find where an earlier import went.
const MAX_ISSUES_COMPARED: usize = 100;

/// Whether a project has beads' file.
pub fn is_in(project: &Path) -> bool {
    project.join(FILE).is_file()
}

/// Reads the issues at `path`, which is the file, its folder or the project.
///
/// They go to the named goal, or else to the one that an earlier import of them went to.
pub fn read(
    path: &Path,
    named_goal: Option<&GoalId>,
    state: &State,
    now: Time,
) -> Result<ImportBatch, Invalid> {
    let file = find_file(path)?;
    let mut batch = ImportBatch::default();
    let issues = read_work_issues(&file, &mut batch.skipped)?;
    let positions = json::positions_by_id(&issues, "id")?;
    if issues.is_empty() {
        let reason = "it has no issues; if beads has some, run `bd export` again";
        batch.skipped.push(Skipped::new(file.display(), reason));
        return Ok(batch);
    }

    let goal_id = match named_goal {
        Some(id) => id.clone(),
        None => default_goal(&issues, state)?,
    };
    let mut todos = vec![];
    for issue in &issues {
        todos.push(issue::to_todo(&goal_id, issue, now, &mut batch.skipped)?);
    }
    dependencies::apply(&issues, &positions, &mut todos, &mut batch.skipped)?;
    todos.sort_by_key(|item| item.todo.created_at);

    batch.goals.push(ImportedGoal {
        id: goal_id,
        terms: Terms {
            objective: Some(Text::clipped("Finish the issues imported from beads")),
            ..Terms::default()
        },
        paused: false,
        todos,
        gates: vec![],
        spends: vec![],
    });
    Ok(batch)
}

fn find_file(path: &Path) -> Result<PathBuf, Invalid> {
    let candidates = [path.join(FILE), path.join("issues.jsonl"), path.to_owned()];
    let file = candidates.into_iter().find(|file| file.is_file());
    let absent = "there is no issues.jsonl; write one with `bd export -o .beads/issues.jsonl`";
    file.ok_or_else(|| Invalid::new(absent).at(path.display()))
}

/// The issues that are work. Each other line is added to `skipped`.
fn read_work_issues(file: &Path, skipped: &mut Vec<Skipped>) -> Result<Vec<JsonObject>, Invalid> {
    let text = json::read_if_present(file)?.unwrap_or_default();
    let mut issues = vec![];
    for line in JsonObject::parse_lines(&text, file) {
        let line = line?;
        if let Some(kind) = kind_other_than_work(&line)? {
            let name = line.text("id")?.unwrap_or(line.place);
            skipped.push(Skipped::new(name, format!("it is not work ({kind})")));
        } else {
            issues.push(line);
        }
    }
    Ok(issues)
}

/// What a line is, if it is not work. beads keeps its own bookkeeping in the same file.
fn kind_other_than_work(line: &JsonObject) -> Result<Option<String>, Invalid> {
    let record_type = line.word("_type")?;
    let issue_type = line.word("issue_type")?;
    let status = line.word("status")?;
    let kind = if !matches!(record_type.as_str(), "" | "issue") {
        &record_type
    } else if line.map.contains_key("_schema") && !line.map.contains_key("id") {
        "header"
    } else if status == "tombstone" {
        "deleted"
    } else if status == "pinned" || line.flag("pinned")? {
        "pinned"
    } else if line.flag("is_template")? {
        "template"
    } else if line.flag("ephemeral")? {
        "ephemeral"
    } else if ["message", "event", "agent", "role", "rig"].contains(&issue_type.as_str()) {
        &issue_type
    } else {
        return Ok(None);
    };
    Ok(Some(kind.to_owned()))
}

/// The goal that has one of these issues already, or else [`DEFAULT_GOAL`].
fn default_goal(issues: &[JsonObject], state: &State) -> Result<GoalId, Invalid> {
    for existing in &state.goals {
        let goal_id = &existing.goal.id;
        for issue in issues.iter().take(MAX_ISSUES_COMPARED) {
            let todo_id = id_of(goal_id, &issue.required("id")?);
            if existing.todo(todo_id).is_ok() {
                return Ok(goal_id.clone());
            }
        }
    }
    DEFAULT_GOAL.parse()
}
