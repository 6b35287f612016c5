//! An audit that does not find the work of some finished todos in the code.
//!
//! It is refused, and not recorded: the work may only be on another branch. A runner has nobody to
//! read the refusal, so it asks the owner whether those todos are to be done again.

use crate::kernel::goal::audit;
use crate::kernel::{GateStatus, GoalState, Refusal, Tx, gate};
use crate::model::{Gate, GateKind, Id, Op, RepoPath, Status, Todo, TodoId, listed};

/// What the code lacks.
#[derive(Clone, Debug)]
pub struct MissingWork {
    /// In the order in which they were finished.
    pub todo_ids: Vec<TodoId>,
    /// The first of the paths that they changed.
    pub paths: Vec<RepoPath>,
    /// This clone has the files that they wrote.
    pub can_restore: bool,
}

/// The todos that a gate asks to do again. Empty for any other gate.
fn todos_of(gate: &Gate) -> &[TodoId] {
    match &gate.kind {
        GateKind::Question { missing_work, .. } => missing_work,
        _ => &[],
    }
}

pub fn is_about(gate: &Gate) -> bool {
    !todos_of(gate).is_empty()
}

/// Whether the owner has said that the goal can do without this todo's work.
pub fn is_given_up(goal: &GoalState, todo: &Todo) -> bool {
    goal.gates.iter().any(|gate| {
        todos_of(gate).contains(&todo.id)
            && Some(gate.at) >= todo.state.closed_at
            && goal.status(gate) == GateStatus::Rejected
    })
}

/// Whether a gate about missing work has been overtaken: the work was found, or is being redone.
pub fn is_moot(goal: &GoalState, gate: &Gate) -> bool {
    let is_as_it_was = |id: &TodoId| {
        let closed_at = goal.todo(*id).ok().and_then(|todo| todo.state.closed_at);
        closed_at.is_some_and(|at| at <= gate.at)
    };
    let is_later_audit =
        |other: &Gate| matches!(other.kind, GateKind::Audit { .. }) && other.at > gate.at;
    let was_audited_since =
        goal.audits.iter().any(|it| it.at > gate.at) || goal.gates.iter().any(is_later_audit);
    is_about(gate)
        && (!todos_of(gate).iter().all(is_as_it_was) || was_audited_since || audit::finished(goal))
}

pub(super) fn refuse(tx: &mut Tx, missing: &MissingWork) -> Refusal {
    let mut gate_id = tx
        .goal()
        .open_gates()
        .find(|it| is_about(it))
        .map(|it| it.id);
    if gate_id.is_none() && tx.caller.is_runner {
        let question = format!(
            "The code lacks the work of {} ({}). Do it again? Approve to reopen, or reject to go \
             on without it. If it is on another branch, merge that and run `loopx goal audit`",
            listed(missing.todo_ids.iter().map(|id| id.short()), 3),
            listed(&missing.paths, 3),
        );
        let kind = GateKind::Question {
            options: vec![],
            missing_work: missing.todo_ids.clone(),
            protected: false,
            access: None,
            broken_check: None,
        };
        gate_id = Some(gate::raise_about_finished(
            tx,
            &question,
            kind,
            &missing.todo_ids,
            vec![],
        ));
        tx.describe_as(Op::Ask, "audit asks the owner about missing work")
            .gate_id = gate_id;
        tx.edits.on_record = true;
    }
    Refusal::WorkMissing {
        todo_ids: missing.todo_ids.clone(),
        paths: missing.paths.clone(),
        gate_id,
        can_restore: missing.can_restore,
    }
}

/// Carries out the approval of such a gate. It does nothing for any other gate.
pub(in crate::kernel) fn reopen(tx: &mut Tx, gate: &Gate) -> Result<(), Refusal> {
    for id in todos_of(gate) {
        let state = &mut tx.edit(*id)?.state;
        state.status = Status::Open;
        state.closed_at = None;
    }
    Ok(())
}
