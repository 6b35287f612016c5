//! The audit, which alone ends a goal.

use serde::{Deserialize, Serialize};

use crate::kernel::code::scope;
use crate::kernel::todo::plan;
use crate::kernel::{Board, GateStatus, GoalState, Refusal, Tx, gate};
use crate::model::{
    Allows, Audit, Basis, Change, Code, CodeRef, Digest, Gate, GateId, GateKind, Goal, Id, Op, Run,
    RunOutcome, counted,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Audited {
    pub passed: bool,
    pub checks: Vec<Run>,
    /// The gate at which the owner judges what no check can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate_id: Option<GateId>,
}

/// What an audit would judge now. None while work is unfinished, or if there never was any.
pub fn basis(state: &GoalState) -> Option<Basis> {
    let goal = &state.goal;
    let mut work = Vec::new();
    for todo in state.todos.summaries().filter(|head| head.is_work()) {
        if !todo.is_closed() {
            return None;
        }
        work.extend(todo.id.bits().to_be_bytes());
        work.extend(todo.closed_at.millis().to_be_bytes());
    }
    let acceptance = [&*goal.objective]
        .into_iter()
        .chain(goal.accept.iter().map(|check| &**check))
        .chain(goal.criteria.iter().map(|text| &**text));
    (!work.is_empty()).then(|| Basis {
        acceptance: Digest::of_fields(acceptance),
        work: Digest::of(&work),
    })
}

fn standing(goal: &GoalState) -> Vec<&Audit> {
    let basis = if goal.audits.is_empty() {
        None
    } else {
        basis(goal)
    };
    goal.audits
        .iter()
        .filter(|audit| Some(&audit.basis) == basis.as_ref())
        .collect()
}

/// The audit that finished the goal. Where the owner must judge, a receipt without the owner's answer is nothing.
pub fn passed(goal: &GoalState) -> Option<&Audit> {
    let approved = |audit: &Audit| {
        let gate = audit.gate.and_then(|id| goal.gate(id).ok());
        gate.is_some_and(|gate| {
            asks_about(gate, &audit.basis) && goal.status(gate) == GateStatus::Approved
        })
    };
    standing(goal)
        .into_iter()
        .find(|audit| audit.passed && (!needs_owner(&goal.goal) || approved(audit)))
}

pub fn finished(goal: &GoalState) -> bool {
    passed(goal).is_some()
}

/// The latest audit of the work as it stands, if that failed.
pub fn failed(goal: &GoalState) -> Option<&Audit> {
    standing(goal)
        .into_iter()
        .filter(|audit| !audit.passed)
        .max_by_key(|audit| audit.at)
        .filter(|_| !finished(goal))
}

fn needs_owner(goal: &Goal) -> bool {
    !goal.criteria.is_empty() || goal.accept.is_empty()
}

/// What an audit would judge, or why none can be held.
pub fn admit(board: &Board) -> Result<Basis, Refusal> {
    let not_due = |reason: String| Refusal::AuditNotDue { reason };
    if let Some(reason) = board.pause() {
        return Err(Refusal::Paused {
            goal_id: board.goal.goal.id.clone(),
            reason,
        });
    }
    if let Some(gate) = board.open_gates.iter().find(|gate| gate.blocks_all) {
        return Err(Refusal::Gated {
            gate_id: gate.id,
            reason: format!("the audit waits for the owner at {}", gate.id.short()),
        });
    }
    if let Some((todo, _)) = board.goal.claims().find(|(todo, _)| todo.is_plan()) {
        return Err(not_due(format!(
            "the planning turn on {} is open",
            todo.id.short()
        )));
    }
    if !board.caller.is_owner && failed(board.goal).is_some_and(|audit| audit.gate.is_some()) {
        return Err(not_due(
            "the owner judged it unfinished, and no work was done since".to_owned(),
        ));
    }
    basis(board.goal).ok_or_else(|| {
        match board
            .goal
            .todos
            .summaries()
            .filter(|head| head.is_work() && !head.is_closed())
            .count()
        {
            0 => not_due("it has no todos yet".to_owned()),
            open => not_due(format!("{} unfinished", counted(open, "todo"))),
        }
    })
}

pub fn is_due(board: &Board) -> bool {
    board.goal.todos.are_closed()
        && admit(board)
            .is_ok_and(|basis| !board.open_gates.iter().any(|gate| asks_about(gate, &basis)))
        && failed(board.goal).is_none()
}

fn asks_about(gate: &Gate, work: &Basis) -> bool {
    matches!(&gate.kind, GateKind::Audit { basis, .. } if basis == work)
}

/// What loopx saw for an audit.
pub struct AuditFindings {
    pub basis: Basis,
    pub code: Code,
    pub checks: Vec<Run>,
    /// Those of `scope::outstanding` that are in today's code.
    pub out_of_scope: Vec<Change>,
}

/// A finished goal needs no findings, and is left as it is.
pub fn record(
    tx: &mut Tx,
    findings: Option<&AuditFindings>,
    accept_paths: bool,
) -> Result<Audited, Refusal> {
    if let Some(audit) = passed(tx.goal()) {
        return Ok(Audited {
            passed: true,
            checks: audit.checks.clone(),
            gate_id: audit.gate,
        });
    }
    let basis = admit(&tx.board())?;
    let findings = findings
        .filter(|findings| findings.basis == basis)
        .ok_or(Refusal::Outdated {})?;
    if accept_paths {
        tx.require_owner("accept paths outside the write scope")?;
        tx.permit(Allows::Paths {
            changes: findings.out_of_scope.clone(),
        });
    }
    // Strays fail the audit like a check does, so that an unattended loop plans a repair and does not spin.
    let out_of_scope = scope::refuse_out_of_scope(
        &tx.goal().goal,
        None,
        if accept_paths {
            &[]
        } else {
            &findings.out_of_scope
        },
    );
    let checks = findings.checks.clone();
    if let Some(run) = checks
        .iter()
        .find(|run| run.outcome == RunOutcome::NotYet)
        .filter(|_| {
            checks
                .iter()
                .all(|run| run.passed() || run.outcome == RunOutcome::NotYet)
        })
    {
        return Err(Refusal::AuditWaits {
            check: Box::new(run.clone()),
        });
    }
    let green = checks.iter().all(Run::passed) && out_of_scope.is_ok();
    let detail = checks
        .iter()
        .map(Run::describe)
        .chain(out_of_scope.as_ref().err().map(Refusal::to_string))
        .collect::<Vec<_>>()
        .join("\n")
        .parse()
        .ok();
    if green && needs_owner(&tx.goal().goal) {
        let asked = tx
            .goal()
            .open_gates()
            .find(|gate| asks_about(gate, &basis))
            .map(|gate| gate.id);
        let gate_id = asked.unwrap_or_else(|| {
            let code = tx.add_code(&findings.code);
            let question = if tx.goal().goal.criteria.is_empty() {
                "No check says whether the goal is met. Is it done?"
            } else {
                "Are the goal's criteria met?"
            };
            gate::raise(tx, question, GateKind::Audit { basis, code }, vec![])
        });
        plan::retire_planning(tx)?;
        let message = tx.describe_as(Op::Audit, "audit asks the owner whether the goal is done");
        (message.gate_id, message.detail) = (Some(gate_id), detail);
        return Ok(Audited {
            passed: false,
            checks,
            gate_id: Some(gate_id),
        });
    }
    let code = tx.add_code(&findings.code);
    add(tx, green, basis, checks.clone(), None, code)?;
    tx.describe_as(
        Op::Audit,
        if green {
            "audit passed: the goal is finished"
        } else {
            "audit failed"
        },
    )
    .detail = detail;
    out_of_scope.map_err(|refusal| tx.on_record(refusal))?;
    Ok(Audited {
        passed: green,
        checks,
        gate_id: None,
    })
}

/// The owner's answer decides an audit whose checks passed on `code`.
pub fn conclude(
    tx: &mut Tx,
    gate: GateId,
    basis: &Basis,
    code: &CodeRef,
    passed: bool,
) -> Result<(), Refusal> {
    add(tx, passed, basis.clone(), vec![], Some(gate), code.clone())
}

fn add(
    tx: &mut Tx,
    passed: bool,
    basis: Basis,
    checks: Vec<Run>,
    gate: Option<GateId>,
    code: CodeRef,
) -> Result<(), Refusal> {
    let audit = Audit {
        id: tx.id(),
        passed,
        basis,
        checks,
        gate,
        code,
        by: tx.caller.agent.clone(),
        at: tx.now,
    };
    tx.add(audit);
    if passed {
        plan::retire_planning(tx)
    } else {
        Ok(())
    }
}
