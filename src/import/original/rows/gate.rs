//! Turns one of the user's rows into a gate, with its answer if the row is closed.

use crate::import::json::JsonObject;
use crate::import::original::rows::{self, RowConverter, TodoLabel};
use crate::kernel::goal::import::{ImportedAnswer, ImportedGate};
use crate::model::{Invalid, TodoId, Verdict, counted};

/// The work that waits for a gate.
struct BlockedWork {
    todos: Vec<TodoId>,
    is_whole_goal: bool,
}

impl RowConverter<'_> {
    pub(super) fn convert_gate(&mut self, row: &JsonObject) -> Result<ImportedGate, Invalid> {
        let key = row.required("todo_id")?;
        let is_closed = rows::status(row)?.is_closed();
        let mut blocked = BlockedWork {
            todos: self.todos_tied_to(&key, row)?,
            is_whole_goal: false,
        };
        // The user's other rows are things to read or to do, which stop no other work.
        if !is_closed && row.word("task_class")? == "user_gate" {
            self.block_goal_or_agent(&mut blocked, &key, row)?;
        }
        blocked.todos.sort();
        blocked.todos.dedup();

        let mut question = rows::title(row)?.text;
        let remarks: Vec<String> = row
            .text("evidence")?
            .into_iter()
            .chain(row.text("note")?)
            .collect();
        let remarks = remarks.join("\n");
        let mut answer = None;
        if is_closed {
            answer = Some(self.convert_answer(row, &remarks)?);
        } else {
            question += &format!("\n\n{remarks}");
        }
        Ok(ImportedGate {
            question: self.attribute(row, &question)?,
            key,
            blocks: blocked.todos,
            blocks_all: blocked.is_whole_goal,
            answer,
        })
    }

    fn todos_with(&self, label: &TodoLabel) -> &[TodoId] {
        self.todos_by_label.get(label).map_or(&[], Vec::as_slice)
    }

    /// The todos that need this gate's decision, that wait for it, or that it names.
    fn todos_tied_to(&self, key: &str, row: &JsonObject) -> Result<Vec<TodoId>, Invalid> {
        let mut todos = vec![];
        for scope in row.list("decision_scope")? {
            todos.extend(self.todos_with(&TodoLabel::NeedsDecision(scope)));
        }
        todos.extend(self.todos_with(&TodoLabel::WaitsForGate(key.to_owned())));
        if let Some(named) = row.text("unblocks_todo_id")? {
            todos.extend(self.todo_id_of(&named));
        }
        Ok(todos)
    }

    /// Adds what an open gate stops beside its own todos: the whole goal, or one agent.
    fn block_goal_or_agent(
        &mut self,
        blocked: &mut BlockedWork,
        key: &str,
        row: &JsonObject,
    ) -> Result<(), Invalid> {
        let agent = row.text("blocks_agent")?;
        if row.flag("global_gate")? {
            blocked.is_whole_goal = true;
            return Ok(());
        }
        if !blocked.todos.is_empty() {
            return Ok(());
        }
        // A gate here cannot block an agent. Its claimed todos are the nearest thing, unless it is
        // the only agent.
        if let Some(agent) = agent
            && self.agent_count > 1
        {
            blocked.todos = self
                .todos_with(&TodoLabel::ClaimedBy(agent.clone()))
                .to_vec();
            let held = counted(blocked.todos.len(), "todo");
            let what = format!(
                "its hold on the agent {agent}: it blocks the {held} that they had claimed"
            );
            self.skip(key, what);
        } else {
            blocked.is_whole_goal = true;
        }
        Ok(())
    }

    fn convert_answer(
        &mut self,
        row: &JsonObject,
        remarks: &str,
    ) -> Result<ImportedAnswer, Invalid> {
        let (verdict, word) = match row.word("decision_outcome")?.as_str() {
            "approve" => (Verdict::Approved, "approved"),
            "reject" => (Verdict::Rejected, "rejected"),
            "cancel" => (Verdict::Answered, "cancelled"),
            _ => (Verdict::Answered, "closed"),
        };
        let body = self.attribute(row, &format!("{word}. {remarks}"))?;
        Ok(ImportedAnswer { verdict, body })
    }
}
