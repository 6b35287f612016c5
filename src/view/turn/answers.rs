//! The owner's answers at gates, as a later turn should read them.

use std::cmp::Reverse;

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::gate::effect;
use crate::model::{Answer, Gate, GateId, GateKind, Todo, Verdict};

#[derive(Serialize)]
pub struct AnsweredGate<'a> {
    gate: &'a Gate,
    answer: &'a Answer,
    /// Its command was approved, and has not run.
    to_exec: bool,
}

impl AnsweredGate<'_> {
    /// A bare approval of a scope or a grant tells an agent nothing that the goal does not.
    fn is_worth_reading(&self) -> bool {
        self.to_exec
            || self.answer.verdict != Verdict::Approved
            || self.answer.text.is_some()
            || matches!(self.gate.kind, GateKind::Question { .. })
    }
}

/// What the owner has said: about this todo first, then rejections, then the rest, each newest
/// first.
pub fn answers<'a>(goal: &'a GoalState, todo: Option<&Todo>) -> Vec<AnsweredGate<'a>> {
    let to_exec: Vec<GateId> = effect::pending(goal).map(|gate| gate.id).collect();
    let mut answers = vec![];
    for gate in &goal.gates {
        if let Some(answer) = goal.answer(gate) {
            answers.push(AnsweredGate {
                gate,
                answer,
                to_exec: to_exec.contains(&gate.id),
            });
        }
    }
    answers.retain(AnsweredGate::is_worth_reading);
    answers.sort_by_key(|item| {
        let is_about_todo = todo.is_some_and(|todo| item.gate.blocks.contains(&todo.id));
        let is_rejection = item.answer.verdict == Verdict::Rejected;
        Reverse((is_about_todo, is_rejection, item.answer.at))
    });
    answers
}
