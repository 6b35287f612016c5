//! How a turn is closed and charged, and when a todo has had its last.

use serde::{Deserialize, Serialize};

use crate::kernel::code::scope::{self, TurnDiff};
use crate::kernel::draft::keep_link;
use crate::kernel::todo::monitor;
use crate::kernel::turn::{lease, require_holder, settle};
use crate::kernel::{GoalState, Refusal, Tx, gate};
use crate::model::{
    Claim, CodeRef, Condition, Fact, Gate, GateId, GateKind, Grade, Link, NoteKind, Op,
    OutOfScopeChange, Prefix, Receipt, ReceiptKind, Record, ResultKind, RunOutcome, Span, Status,
    Text, Todo, TodoId, TurnId, Usage, counted, excerpt,
};

/// Strikes in a row that ask for another approach.
pub const REPLAN_AFTER: u32 = 2;
/// Strikes in a row that put a todo behind a gate.
pub const STALL_AFTER: u32 = 3;
const FIRST_WAIT: Span = Span::minutes(5);
const LONGEST_WAIT: Span = Span::hours(6);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strike {
    Add,
    Keep,
    Clear,
}

pub struct Ending {
    pub result: ResultKind,
    pub strike: Strike,
    pub summary: Option<Text>,
    pub usage: Usage,
    pub evidence: Vec<Link>,
    pub code: Option<CodeRef>,
}

impl Ending {
    pub fn new(result: ResultKind, strike: Strike) -> Self {
        Self {
            result,
            strike,
            summary: None,
            usage: Usage::default(),
            evidence: vec![],
            code: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closed {
    pub todo_id: TodoId,
    pub turn_id: TurnId,
    pub result_kind: ResultKind,
    pub slots: u64,
    pub strikes: u32,
    /// The gate that this turn put the todo behind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate_id: Option<GateId>,
}

pub fn new_receipt(
    tx: &mut Tx,
    todo: TodoId,
    claim: &Claim,
    kind: ReceiptKind,
    slots: u64,
) -> Receipt {
    Receipt {
        id: tx.id(),
        kind,
        turn: claim.turn,
        todo,
        agent: claim.agent.clone(),
        result: None,
        summary: None,
        slots,
        usage: Usage::default(),
        charged_at: None,
        evidence: vec![],
        write_scope: vec![],
        worktree: claim.place.worktree.clone(),
        code: None,
        at: tx.now,
    }
}

/// Ends the turn, however it went. Every turn is charged here.
pub fn close(tx: &mut Tx, id: TodoId, ending: Ending) -> Result<Closed, Refusal> {
    let (todo, now) = (tx.goal().todo(id)?, tx.now);
    let lease = lease::Lease::of(tx.goal(), todo, now).ok_or(Refusal::Outdated {})?;
    let (claim, slots) = (
        lease.claim.clone(),
        lease::slots(&tx.goal().goal.quota, lease.used),
    );
    let receipt = Receipt {
        result: Some(ending.result),
        summary: ending.summary,
        usage: ending.usage,
        // A lapsed turn has counted since it lapsed, and closing it must not start its time in the window again.
        charged_at: Some(lease.expires_at)
            .filter(|at| *at < now && ending.result == ResultKind::LeaseLost),
        evidence: ending.evidence,
        write_scope: todo.spec.write_scope.clone(),
        code: ending.code,
        ..new_receipt(tx, id, &claim, ReceiptKind::Closed, slots)
    };
    let link = tx.add(receipt);
    let todo = tx.edit(id)?;
    todo.state.claim = None;
    keep_link(&mut todo.state.turns, link);
    todo.state.strikes = match ending.strike {
        Strike::Add => todo.state.strikes.saturating_add(1),
        Strike::Keep => todo.state.strikes,
        Strike::Clear => 0,
    };
    if todo.spec.every.is_some() && ending.strike == Strike::Add {
        todo.state.last_failure = Some(link);
    }
    match ending.result {
        ResultKind::ValidatedCompletion if let Some(every) = todo.spec.every => {
            todo.state.resume_when = Some(Condition::ResumeAt {
                at: monitor::next_occurrence(todo, every, now),
            });
            (todo.state.last_success, todo.state.last_check) = (Some(link), None);
            todo.state.turns.clear();
        }
        ResultKind::ValidatedCompletion => {
            (
                todo.state.status,
                todo.state.closed_at,
                todo.state.last_check,
            ) = (Status::Done, Some(now), None)
        }
        ResultKind::Wait => {
            let doubled =
                Span::seconds(FIRST_WAIT.as_seconds() << (todo.state.turns.len() - 1).min(10));
            (todo.state.not_before, todo.state.last_check) =
                (Some(now + doubled.min(LONGEST_WAIT)), None);
        }
        _ => {}
    }
    let strikes = todo.state.strikes;
    let gate_id = gate_if_stalled(tx, id)?;
    Ok(Closed {
        todo_id: id,
        turn_id: claim.turn,
        result_kind: ending.result,
        slots,
        strikes,
        gate_id,
    })
}

/// Puts a todo that is going nowhere in front of the owner.
pub fn gate_if_stalled(tx: &mut Tx, id: TodoId) -> Result<Option<GateId>, Refusal> {
    let todo = tx.goal().todo(id)?;
    let why = match todo.spec.max_turns {
        _ if todo.is_closed() => return Ok(None),
        _ if todo.state.strikes >= STALL_AFTER => {
            format!("made no progress in {} turns in a row", todo.state.strikes)
        }
        Some(limit) if todo.state.turns.len() >= limit as usize => {
            format!("has used its {}", counted(limit as usize, "turn"))
        }
        _ => return Ok(None),
    };
    let question = format!("\"{}\" {why}. Let it go on?", excerpt(&todo.spec.text, 120));
    Ok(Some(gate::raise(tx, &question, GateKind::Stall, vec![id])))
}

/// Clears what stalled a todo, or its next claim would only stall it again.
pub fn clear_stall(todo: &mut Todo) {
    todo.state.strikes = 0;
    if todo
        .spec
        .max_turns
        .is_some_and(|limit| todo.state.turns.len() >= limit as usize)
    {
        todo.state.turns.clear();
    }
}

pub fn turn_diff_of<'a>(todo: &Todo, turn_diffs: &'a [TurnDiff]) -> Option<&'a TurnDiff> {
    turn_diffs.iter().find(|turn_diff| {
        todo.state
            .claim
            .as_ref()
            .is_some_and(|claim| claim.turn == turn_diff.turn)
    })
}

/// Whether a planning todo has led to a todo or a question.
pub fn has_planned(goal: &GoalState, todo: &Todo) -> bool {
    let since = todo
        .state
        .claim
        .as_ref()
        .map_or(todo.created_at, |claim| claim.opened_at);
    let asked = |gate: &Gate| {
        gate.at >= since
            && matches!(
                gate.kind,
                GateKind::Question { .. } | GateKind::Command { .. } | GateKind::Scope { .. }
            )
    };
    todo.is_plan()
        && (goal
            .todos
            .summaries()
            .any(|new| new.is_work() && new.rank > todo.rank)
            || goal.gates.iter().any(asked))
}

/// Closes a turn that was not settled. What it changed goes on record, so that starting again launders nothing.
pub fn abandon(
    tx: &mut Tx,
    id: TodoId,
    mut ending: Ending,
    turn_diff: Option<&TurnDiff>,
) -> Result<Closed, Refusal> {
    let todo = tx.goal().todo(id)?;
    if has_planned(tx.goal(), todo) {
        (ending.result, ending.strike) = (ResultKind::ValidatedCompletion, Strike::Clear);
    }
    if let Some(turn_diff) = turn_diff.filter(|_| todo.state.claim.is_some()) {
        ending.evidence.extend(record_changes(tx, id, turn_diff)?);
        ending.code = Some(turn_diff.code.at.clone());
    }
    close(tx, id, ending)
}

/// Keeps what an open turn has changed: its own work as evidence, and the rest as strays.
pub fn record_changes(tx: &mut Tx, id: TodoId, turn_diff: &TurnDiff) -> Result<Vec<Link>, Refusal> {
    let todo = tx.goal().todo(id)?;
    let claim = todo
        .state
        .claim
        .as_deref()
        .filter(|claim| claim.turn == turn_diff.turn)
        .cloned()
        .ok_or(Refusal::Outdated {})?;
    let judged = scope::judge(&tx.board(), todo, turn_diff)?;
    let code = tx.add_code(&turn_diff.code);
    let diff = (!judged.in_scope.is_empty()).then_some((
        Grade::Observed,
        Fact::Diff {
            changes: judged.in_scope,
        },
    ));
    let evidence = settle::add_evidence(tx, id, &code, diff)?
        .iter()
        .map(Record::link)
        .collect();
    let out_of_scope = &mut tx.edit(id)?.state.out_of_scope;
    out_of_scope.retain(|stray| stray.worktree != claim.place.worktree);
    out_of_scope.extend(
        judged
            .out_of_scope
            .into_iter()
            .map(|change| OutOfScopeChange {
                change,
                agent: claim.agent.clone(),
                worktree: claim.place.worktree.clone(),
            }),
    );
    Ok(evidence)
}

pub struct Release<'a> {
    pub reason: Option<Text>,
    pub tried: Vec<Text>,
    /// Absent when the turn's worktree is not the caller's.
    pub turn_diff: Option<&'a TurnDiff>,
}

/// Gives a todo back. That is a strike, unless the holder was made to wait.
pub fn release(
    tx: &mut Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
    release: &Release,
) -> Result<Closed, Refusal> {
    require_holder(tx, id, turn)?;
    tx.add_notes(id, NoteKind::Tried, &release.tried)?;
    tx.describe_todo_as(Op::Release, "release", id)?.detail = release.reason.clone();
    give_back(tx, id, release, Strike::Add)
}

fn give_back(
    tx: &mut Tx,
    id: TodoId,
    release: &Release,
    strike: Strike,
) -> Result<Closed, Refusal> {
    let todo = tx.goal().todo(id)?;
    let by_holder = todo
        .state
        .claim
        .as_ref()
        .is_some_and(|claim| claim.agent == tx.caller.agent);
    let (result, strike) = match todo.state.last_check {
        _ if tx.board().gate_on(todo).is_some() => (ResultKind::UserActionRequired, Strike::Keep),
        Some(RunOutcome::NotYet) => (ResultKind::Wait, Strike::Keep),
        _ if !by_holder && tx.caller.is_owner => (ResultKind::Released, Strike::Keep),
        _ => (ResultKind::Released, strike),
    };
    abandon(
        tx,
        id,
        Ending {
            summary: release.reason.clone(),
            ..Ending::new(result, strike)
        },
        release.turn_diff,
    )
}

/// Ends any turn on a todo that is being parked or dropped. Another's live turn is not the caller's to end.
pub fn end_open_turn(
    tx: &mut Tx,
    id: TodoId,
    release: &Release,
    strike: Strike,
) -> Result<(), Refusal> {
    let Some(lease) = lease::Lease::of(tx.goal(), tx.goal().todo(id)?, tx.now) else {
        return Ok(());
    };
    if lease.keeps_out(&tx.caller) {
        require_holder(tx, id, None)?;
    }
    give_back(tx, id, release, strike).map(drop)
}
