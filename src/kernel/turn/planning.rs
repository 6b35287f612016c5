//! Planning turns, which loopx opens when a goal has no work to hand out.
//!
//! A planning turn holds a read-only todo that loopx makes for it. It has succeeded as soon as a
//! todo is added or a question is asked, so it then counts as complete however it is closed.

use crate::kernel::goal::audit;
use crate::kernel::todo::plan;
use crate::kernel::{GoalState, Tx};
use crate::model::{Gate, GateKind, Text, Todo, TodoId, TodoKind};

/// Adds the todo that a planning turn holds.
pub fn add_todo(tx: &mut Tx) -> TodoId {
    let text = match audit::failed(tx.goal()) {
        Some(_) => "Plan the work that the failed audit calls for",
        None => "Plan the work: break the objective into todos",
    };
    let id = tx.id();
    let rank = plan::next_rank(tx.goal());
    let author = tx.caller.agent.clone();
    let mut todo = Todo::new(id, Text::clipped(text), rank, author, tx.now);
    todo.kind = TodoKind::Plan;
    todo.spec.read_only = true;
    tx.insert(vec![todo]);
    id
}

/// Whether this is a planning todo that has led to a todo or a question.
pub fn has_planned(goal: &GoalState, todo: &Todo) -> bool {
    if !todo.is_plan() {
        return false;
    }
    let mut todos = goal.todos.summaries();
    if todos.any(|other| other.is_work() && other.rank > todo.rank) {
        return true;
    }
    let since = match &todo.state.claim {
        Some(claim) => claim.opened_at,
        None => todo.created_at,
    };
    let mut gates = goal.gates.iter();
    gates.any(|gate| gate.at >= since && is_question(gate))
}

/// Whether a gate is of a kind that an agent can ask at, as opposed to one that only loopx raises.
fn is_question(gate: &Gate) -> bool {
    matches!(
        gate.kind,
        GateKind::Question { .. } | GateKind::Command { .. } | GateKind::Scope { .. }
    )
}
