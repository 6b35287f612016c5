//! The owner's answers at gates, as a later turn should read them.

use std::cmp::Reverse;

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::gate::{self, effect};
use crate::model::{Answer, Effect, EffectStage, Gate, GateKind, Run, Time, Todo, Verdict};

#[derive(Serialize)]
pub struct AnsweredGate<'a> {
    gate: &'a Gate,
    answer: &'a Answer,
    /// Its command was approved, and has not run.
    to_exec: bool,
    /// What came of its command, if that concerns the todo.
    result: Option<CommandResult<'a>>,
    /// It was given while the reader's turn was open.
    is_new: bool,
}

#[derive(Serialize)]
struct CommandResult<'a> {
    stage: EffectStage,
    /// The run that shows why it failed.
    cause: Option<&'a Run>,
}

impl<'a> CommandResult<'a> {
    fn of(effect: &'a Effect) -> Option<Self> {
        let cause = match effect.stage {
            EffectStage::Intent => return None,
            EffectStage::Succeeded => None,
            EffectStage::Failed => effect.cause(),
        };
        let stage = effect.stage;
        Some(Self { stage, cause })
    }
}

impl AnsweredGate<'_> {
    /// An earlier, bare approval of a scope or a grant tells an agent nothing that the goal does not.
    fn is_worth_reading(&self) -> bool {
        self.to_exec
            || self.is_new
            || self.gate.is_after_the_fact()
            || self.result.is_some()
            || self.answer.verdict != Verdict::Approved
            || self.answer.text.is_some()
            || matches!(self.gate.kind, GateKind::Question { .. })
    }
}

/// What the owner has said: since `new_since` first, then about this todo, then rejections, then
/// the rest, each newest first. A rejection that the owner has since overruled is left out.
pub fn answers<'a>(
    goal: &'a GoalState,
    todo: Option<&Todo>,
    new_since: Option<Time>,
) -> Vec<AnsweredGate<'a>> {
    let mut answers = vec![];
    for gate in &goal.gates {
        let Some(answer) = goal.answer(gate) else {
            continue;
        };
        if gate::is_overruled(goal, gate) {
            continue;
        }
        let is_relevant = todo.is_some_and(|todo| concerns(gate, todo));
        let effect = effect::latest(goal, gate.id).filter(|_| is_relevant);
        answers.push(AnsweredGate {
            gate,
            answer,
            to_exec: effect::is_pending(goal, gate),
            result: effect.and_then(CommandResult::of),
            is_new: is_relevant && new_since.is_some_and(|since| answer.at >= since),
        });
    }
    answers.retain(AnsweredGate::is_worth_reading);
    answers.sort_by_key(|item| {
        let is_about_todo = todo.is_some_and(|todo| item.gate.blocks.contains(&todo.id));
        let is_rejection = item.answer.verdict == Verdict::Rejected;
        Reverse((item.is_new, is_about_todo, is_rejection, item.answer.at))
    });
    answers
}

/// Whether a gate names this todo, or names none and was asked while the todo existed.
fn concerns(gate: &Gate, todo: &Todo) -> bool {
    gate.blocks.contains(&todo.id) || (gate.blocks.is_empty() && gate.at >= todo.created_at)
}
