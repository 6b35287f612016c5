//! `status --public`: a status that is fit for sharing.
//!
//! It has types of its own and copies only the fields named here, so that nothing added to the full
//! view can leak.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::decide::RunState;
use crate::kernel::goal::quota::Budget;
use crate::model::{GateId, GoalId, Oid, Text, TodoId, public_line};
use crate::view::goal::TodoCounts;
use crate::view::goal::attention::{AttentionItem, AttentionKind};
use crate::view::{Page, View};

const MAX_TEXT_CHARS: usize = 300;

/// The goals and what needs a person, with no logs, commands, or names of machines or agents.
#[derive(Serialize)]
pub struct PublicStatus {
    state_commit: Oid,
    goals: Vec<PublicGoal>,
    #[serde(flatten)]
    page: Page,
    attention: Vec<PublicItem>,
    attention_total: usize,
}

#[derive(Serialize)]
struct PublicGoal {
    goal_id: GoalId,
    objective: String,
    should_run: bool,
    state: RunState,
    todos: TodoCounts,
    quota: Option<Budget>,
}

#[derive(Serialize)]
struct PublicItem {
    kind: AttentionKind,
    goal_id: GoalId,
    gate_id: Option<GateId>,
    todo_id: Option<TodoId>,
    /// The question or the todo. Reasons are left out: they may quote a log or name a machine.
    text: String,
}

impl PublicItem {
    fn of(goal: &GoalState, item: AttentionItem) -> Self {
        Self {
            text: public_line(subject_of(goal, &item), MAX_TEXT_CHARS),
            kind: item.kind,
            goal_id: item.goal_id,
            gate_id: item.gate_id,
            todo_id: item.todo_id,
        }
    }
}

/// The question of the item's gate, else the text of its todo, else the goal's objective.
fn subject_of<'a>(goal: &'a GoalState, item: &AttentionItem) -> &'a Text {
    if let Some(gate) = item.gate_id.and_then(|id| goal.gate(id).ok()) {
        return &gate.question;
    }
    if let Some(todo) = item.todo_id.and_then(|id| goal.todo(id).ok()) {
        return &todo.spec.text;
    }
    &goal.goal.objective
}

impl<'a> View<'a> {
    /// Finished goals come last. Each list is cut to `limit`.
    pub fn public_status(&self, goals: &'a [GoalState], limit: usize) -> PublicStatus {
        let mut rows = vec![];
        let mut attention = vec![];
        for goal in goals {
            rows.push(self.public_goal(goal));
            for item in self.attention(goal) {
                attention.push(PublicItem::of(goal, item));
            }
        }
        rows.sort_by_key(|row| row.state == RunState::Terminal);
        let page = Page::cut(&mut rows, limit);
        attention.sort_by_key(|item| item.kind);
        let attention_total = Page::cut(&mut attention, limit).total;
        PublicStatus {
            state_commit: self.snapshot.version.commit.clone(),
            goals: rows,
            page,
            attention,
            attention_total,
        }
    }

    fn public_goal(&self, goal: &'a GoalState) -> PublicGoal {
        let decision = self.should_run(goal);
        PublicGoal {
            goal_id: goal.goal.id.clone(),
            objective: public_line(&goal.goal.objective, MAX_TEXT_CHARS),
            should_run: decision.should_run,
            state: decision.state,
            todos: TodoCounts::of(goal),
            quota: decision.quota,
        }
    }
}
