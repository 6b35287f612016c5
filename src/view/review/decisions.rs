//! What was decided along the way: the decisions that agents noted, and the gates that they raised.
//!
//! A packet for a whole goal lists them all. One for a range lists those that bear on it.

use std::collections::HashSet;

use serde::Serialize;

use crate::kernel::gate::effect;
use crate::kernel::{GateStatus, GoalState};
use crate::model::{EffectStage, Gate, Note, Oid, TodoId};
use crate::view::gate::GateRow;
use crate::view::review::state_commits::StateCommits;
use crate::view::review::{Result, ReviewInputs};

#[derive(Serialize)]
pub(super) struct DecisionRow {
    #[serde(flatten)]
    note: Note,
    /// The commit of the turn in which it was made.
    state_commit: Option<Oid>,
}

#[derive(Serialize)]
pub(super) struct GateLine {
    #[serde(flatten)]
    row: GateRow,
    /// What came of its command.
    effect: Option<EffectStage>,
    /// The commit of the answer, or else of the question.
    state_commit: Option<Oid>,
}

/// A gate, with the goal that holds its answer.
pub(super) struct GoalGate<'a> {
    pub goal: &'a GoalState,
    pub gate: &'a Gate,
}

impl<'a> ReviewInputs<'a> {
    /// Oldest first. For a range, those about its todos or about a goal as a whole.
    pub(super) fn decisions(&self, commits: &StateCommits) -> Result<Vec<DecisionRow>> {
        let mut notes: Vec<Note> = vec![];
        for goal in &self.goals {
            notes.extend(self.view.decisions(goal, usize::MAX)?);
        }
        if self.scope.base.is_some() {
            let todos = self.todos();
            notes.retain(|note| note.todo.is_none_or(|todo| todos.contains(&todo)));
        }
        notes.sort_by_key(|note| (note.at, note.id));
        let row = |note: Note| DecisionRow {
            state_commit: note.turn.and_then(|turn| commits.turns.get(&turn).cloned()),
            note,
        };
        Ok(notes.into_iter().map(row).collect())
    }

    pub(super) fn gate_lines(&self, commits: &StateCommits) -> Vec<GateLine> {
        let line = |GoalGate { goal, gate }| GateLine {
            row: self.view.gate_row(goal, gate),
            effect: effect::latest(goal, gate.id).map(|effect| effect.stage),
            state_commit: commits.gates.get(&gate.id).cloned(),
        };
        self.gates().into_iter().map(line).collect()
    }

    /// For a range, the gates that are open, that blocked its todos, or that were asked or answered
    /// since its first turn began.
    pub(super) fn gates(&self) -> Vec<GoalGate<'a>> {
        let todos = self.todos();
        let start = self.turns.iter().map(|turn| turn.opened.at).min();
        let bears_on_range = |goal: &GoalState, gate: &Gate| {
            let last_event = goal.answer(gate).map_or(gate.at, |answer| answer.at);
            goal.status(gate) == GateStatus::Open
                || gate.blocks.iter().any(|todo| todos.contains(todo))
                || start.is_some_and(|start| last_event >= start)
        };
        let mut gates = vec![];
        for goal in &self.goals {
            for gate in &goal.gates {
                if self.scope.base.is_none() || bears_on_range(goal, gate) {
                    gates.push(GoalGate { goal, gate });
                }
            }
        }
        gates
    }

    /// The todos that the packet's turns worked on.
    fn todos(&self) -> HashSet<TodoId> {
        self.turns.iter().map(|turn| turn.opened.todo).collect()
    }
}
