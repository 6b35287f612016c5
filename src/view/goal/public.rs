//! `status --public`: only the fields named here, so that nothing added to the full view can leak.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::decide::RunState;
use crate::kernel::goal::quota::Budget;
use crate::model::{GateId, GoalId, Oid, TodoId, public_line};
use crate::view::goal::Counts;
use crate::view::goal::status::Concern;
use crate::view::{Page, View};

#[derive(Serialize)]
pub struct PublicStatus<'a> {
    state_commit: &'a Oid,
    goals: Vec<PublicGoal<'a>>,
    #[serde(flatten)]
    page: Page,
    attention: Vec<PublicItem<'a>>,
    attention_total: usize,
}

#[derive(Serialize)]
struct PublicGoal<'a> {
    goal_id: &'a GoalId,
    objective: String,
    should_run: bool,
    state: RunState,
    todos: Counts,
    quota: Option<Budget>,
}

#[derive(Serialize)]
struct PublicItem<'a> {
    kind: Concern,
    goal_id: &'a GoalId,
    gate_id: Option<GateId>,
    todo_id: Option<TodoId>,
    /// The question or the todo. Reasons are left out: they may quote a log or name a machine.
    text: String,
}

impl<'a> View<'a> {
    pub fn public_status(&self, goals: &'a [GoalState], limit: usize) -> PublicStatus<'a> {
        let mut attention: Vec<PublicItem> = vec![];
        for (goal, item) in goals
            .iter()
            .flat_map(|goal| self.attention(goal).into_iter().map(move |it| (goal, it)))
        {
            let question = item
                .gate_id
                .and_then(|id| goal.gate(id).ok())
                .map(|gate| &gate.question);
            let text = question
                .or_else(|| Some(&goal.todo(item.todo_id?).ok()?.spec.text))
                .unwrap_or(&goal.goal.objective);
            let (kind, goal_id, gate_id, todo_id) =
                (item.kind, item.goal_id, item.gate_id, item.todo_id);
            attention.push(PublicItem {
                kind,
                goal_id,
                gate_id,
                todo_id,
                text: public_line(text, 300),
            });
        }
        attention.sort_by_key(|item| item.kind);
        let public = |goal: &'a GoalState| {
            let decision = self.should_run(goal);
            PublicGoal {
                goal_id: &goal.goal.id,
                objective: public_line(&goal.goal.objective, 300),
                should_run: decision.should_run,
                state: decision.state,
                todos: Counts::of(goal),
                quota: decision.quota,
            }
        };
        let mut goals: Vec<PublicGoal> = goals.iter().map(public).collect();
        goals.sort_by_key(|goal| goal.state == RunState::Terminal);
        PublicStatus {
            state_commit: &self.snapshot.version.commit,
            page: Page::cut(&mut goals, limit),
            goals,
            attention_total: Page::cut(&mut attention, limit).total,
            attention,
        }
    }
}
