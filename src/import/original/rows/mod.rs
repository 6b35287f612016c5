//! Converts the original's todos, which are "rows" here to tell them from loopx's.
//!
//! An agent's row becomes a todo (`todo`), and the user's becomes a gate (`gate`). The todos are
//! converted first, since a gate needs to know which of them wait for it.

mod gate;
mod notes;
mod todo;

use std::collections::HashMap;

use crate::import::json::{self, JsonObject, clip_and_report};
use crate::import::original::goal::GoalSource;
use crate::import::plan::split_priority;
use crate::kernel::goal::import::{ImportedGoal, ImportedText, Skipped, id_of};
use crate::model::{AgentId, Invalid, Priority, Status, TodoId};

/// Adds a todo or a gate to the goal for each row. `agent_count` is how many agents it had.
pub fn add_to_goal(
    source: &GoalSource,
    rows: &[JsonObject],
    agent_count: usize,
    goal: &mut ImportedGoal,
    skipped: &mut Vec<Skipped>,
) -> Result<(), Invalid> {
    let mut converter = RowConverter {
        source,
        rows,
        positions: json::positions_by_id(rows, "todo_id")?,
        agent_count,
        todos_by_label: HashMap::new(),
        skipped,
    };
    let mut gate_rows = vec![];
    for row in rows {
        if is_gate(row)? {
            gate_rows.push(row);
        } else {
            goal.todos.push(converter.convert_todo(row)?);
        }
    }
    for row in gate_rows {
        goal.gates.push(converter.convert_gate(row)?);
    }
    Ok(())
}

/// A row's status. Old rows have only a `done` flag.
pub fn status(row: &JsonObject) -> Result<Status, Invalid> {
    if matches!(
        row.word("status")?.as_str(),
        "completed" | "closed" | "archived"
    ) {
        return Ok(Status::Done);
    }
    let status = row.parsed("status")?;
    let from_flag = if row.flag("done")? {
        Status::Done
    } else {
        Status::Open
    };
    Ok(status.unwrap_or(from_flag))
}

/// A row's text, and the priority that it starts with, as in `[P1] Price the goods`.
pub struct RowTitle {
    pub priority: Option<Priority>,
    /// Without the priority, and never empty.
    pub text: String,
}

pub fn title(row: &JsonObject) -> Result<RowTitle, Invalid> {
    let whole = row.text("text")?.or(row.text("title")?).unwrap_or_default();
    let tagged = split_priority(&whole);
    let text = tagged.map_or(whole.as_str(), |(_, rest)| rest.trim());
    if text.is_empty() {
        return Err(row.error("the todo has no text"));
    }
    Ok(RowTitle {
        priority: tagged.map(|(priority, _)| priority),
        text: text.to_owned(),
    })
}

fn is_gate(row: &JsonObject) -> Result<bool, Invalid> {
    Ok(row.word("role")? == "user" || row.word("task_class")?.starts_with("user_"))
}

/// Something about a todo by which a gate can pick it out, and so block it.
#[derive(PartialEq, Eq, Hash)]
enum TodoLabel {
    /// It waits for the user's row with this id.
    WaitsForGate(String),
    /// It needs a decision in this scope.
    NeedsDecision(String),
    /// This agent had claimed it.
    ClaimedBy(String),
}

/// What converting a row needs to know of the goal's other rows.
struct RowConverter<'a> {
    source: &'a GoalSource,
    rows: &'a [JsonObject],
    /// Each row's position in `rows`, by its id.
    positions: HashMap<String, usize>,
    agent_count: usize,
    /// Filled as todos are converted, and read as gates are.
    todos_by_label: HashMap<TodoLabel, Vec<TodoId>>,
    skipped: &'a mut Vec<Skipped>,
}

impl RowConverter<'_> {
    /// The todo that the row with this id becomes. None if there is no such row, or it is a gate.
    fn todo_id_of(&self, key: &str) -> Option<TodoId> {
        let row = &self.rows[*self.positions.get(key)?];
        if is_gate(row).ok()? {
            return None;
        }
        Some(id_of(&self.source.id, key))
    }

    /// A text from a row, with the agent that last touched the row and the time at which it did.
    fn attribute(&mut self, row: &JsonObject, text: &str) -> Result<ImportedText, Invalid> {
        let by = row
            .agent("last_actor_agent_id")?
            .or(row.agent("claimed_by")?)
            .or(row.agent("bound_agent")?);
        let text = clip_and_report(&row.required("todo_id")?, text, self.skipped);
        let at = row.parsed("completed_at")?.or(row.parsed("updated_at")?);
        Ok(ImportedText {
            text,
            by: by.unwrap_or_else(|| AgentId::lossy("imported")),
            at: at.unwrap_or(self.source.now),
        })
    }

    /// Tells the user what was not imported of the row with this id.
    fn skip(&mut self, key: &str, what: impl ToString) {
        self.skipped.push(Skipped::new(key, what));
    }
}
