//! An open turn: who holds it, how it is kept alive or passed on, and how it is closed and charged.

use serde::{Deserialize, Serialize};

use super::draft::keep_link;
use super::guard::{self, Sighting};
use super::{Board, Caller, GoalState, Hold, Refusal, State, Tx, gate, lease, settle};
use crate::model::*;

/// Strikes in a row that ask for another approach.
pub const REPLAN_AFTER: u32 = 2;
/// Strikes in a row that put a todo behind a gate.
const STALL_AFTER: u32 = 3;
const FIRST_WAIT: Span = Span::minutes(5);
const LONGEST_WAIT: Span = Span::hours(6);

/// The todo that a command without an id is about: the caller's claim in this worktree.
pub fn implied<'a>(
    state: &'a State,
    goal: Option<&GoalId>,
    caller: &'a Caller,
    now: Time,
    turn: Option<Prefix<TurnId>>,
) -> Result<(&'a GoalState, TodoId), Refusal> {
    let goals = state.goals_within(goal)?;
    // A claim that waits at a gate or has lapsed counts only when there is no other.
    let mut claims: Vec<((bool, bool, bool), &GoalState, TodoId)> = vec![];
    for here in goals {
        let board = Board::new(state, here, caller, now);
        let own: Vec<TodoId> = board.own_claims().map(|todo| todo.id).collect();
        for (todo, claim) in here.claims() {
            let is_own = own.contains(&todo.id);
            if turn.map_or(is_own || (caller.is_owner && claim.place.worktree == caller.place.worktree), |turn| {
                turn.matches(claim.turn)
            }) {
                claims.push((
                    (!is_own, board.gate_on(todo).is_some(), board.lease(todo).is_some_and(|lease| !lease.is_live())),
                    here,
                    todo.id,
                ));
            }
        }
    }
    let best = claims.iter().map(|(rank, ..)| *rank).min();
    claims.retain(|(rank, ..)| Some(*rank) == best);
    match claims[..] {
        [(_, here, id)] => Ok((here, id)),
        [] => {
            // With no claim left, the caller's last turn says whether it was taken away.
            let is_ours = |receipt: &Receipt| {
                turn.map_or(receipt.agent == caller.agent && receipt.worktree == caller.place.worktree, |turn| {
                    turn.matches(receipt.turn)
                })
            };
            let receipts = goals.iter().flat_map(|here| here.receipts.iter().map(move |receipt| (here, receipt)));
            let last = receipts
                .filter(|(_, receipt)| receipt.kind != ReceiptKind::Raised && is_ours(receipt))
                .max_by_key(|(_, receipt)| (receipt.at, receipt.kind));
            let lost = last.filter(|(_, receipt)| receipt.result.is_none_or(|result| result == ResultKind::LeaseLost));
            lost.map(|(here, receipt)| (here, receipt.todo))
                .ok_or_else(|| Refusal::NotClaimed { agent_id: caller.agent.clone(), todo_id: None })
        }
        _ => Err(Refusal::AmbiguousClaim { candidates: claims.iter().map(|(.., id)| *id).collect() }),
    }
}

/// The claim that the caller may act on: its own, however late, or any for the owner.
pub fn held<'a>(board: &Board<'a>, todo: &'a Todo, turn: Option<Prefix<TurnId>>) -> Result<&'a Claim, Refusal> {
    let caller = board.caller;
    let lost = Refusal::LeaseLost { todo_id: todo.id };
    let lost_here = |receipt: &Receipt| {
        receipt.todo == todo.id
            && receipt.result == Some(ResultKind::LeaseLost)
            && receipt.agent == caller.agent
            && turn.map_or(receipt.worktree == caller.place.worktree, |turn| turn.matches(receipt.turn))
    };
    let was_replaced = || {
        (todo.worked_by.contains(&caller.agent) && todo.worked_by.last() != Some(&caller.agent))
            || board.here.receipts.iter().any(lost_here)
    };
    let Some(lease) = board.lease(todo) else {
        return Err(match todo.is_closed() {
            _ if was_replaced() => lost,
            true => Refusal::TodoClosed { todo_id: todo.id, status: todo.status },
            false => Refusal::NotClaimed { agent_id: caller.agent.clone(), todo_id: Some(todo.id) },
        });
    };
    let claim = lease.claim;
    let at_home = claim.place.worktree == caller.place.worktree || claim.handed_over || turn.is_some();
    match turn {
        Some(turn) if !turn.matches(claim.turn) => Err(lost),
        _ if claim.agent == caller.agent && at_home => Ok(claim),
        _ if was_replaced() && !caller.is_owner => Err(lost),
        _ if caller.is_owner => Ok(claim),
        _ if lease.keeps_out(caller) => Err(Hold::Held(lease).refusal(todo, caller)),
        _ => Err(Refusal::NotClaimed { agent_id: caller.agent.clone(), todo_id: Some(todo.id) }),
    }
}

/// As `held`, and acting on another's claim takes the owner's key.
pub(super) fn take_hold(tx: &mut Tx, id: TodoId, turn: Option<Prefix<TurnId>>) -> Result<Claim, Refusal> {
    let claim = held(&tx.board(), tx.here().todo(id)?, turn)?.clone();
    if claim.agent != tx.caller.agent {
        tx.require_owner("act on another agent's turn")?;
    }
    Ok(claim)
}

pub(super) fn credit(todo: &mut Todo, agent: &AgentId) {
    todo.worked_by.retain(|name| name != agent);
    todo.worked_by.push(agent.clone());
}

fn extend(tx: &mut Tx, id: TodoId, ttl: Option<Span>) -> Result<(), Refusal> {
    let Some(lease) = lease::Lease::of(tx.here(), tx.here().todo(id)?, tx.now) else { return Ok(()) };
    let (used, now, ttl) = (lease.used, tx.now, ttl.unwrap_or(lease.claim.ttl()));
    let place = Some(tx.caller.place.clone()).filter(|place| place.worktree == lease.claim.place.worktree);
    if let Some(claim) = &mut tx.edit(id)?.claim {
        (claim.used, claim.renewed_at, claim.expires_at) = (used, now, now + ttl);
        // A holder that writes after a reboot is not dead.
        claim.place.boot = place.map_or(claim.place.boot.take(), |place| place.boot);
    }
    Ok(())
}

/// Any write by the holder shows that it is alive.
pub(super) fn renew_if_holder(tx: &mut Tx, id: TodoId) -> Result<(), Refusal> {
    let is_holder = tx.board().own_claims().any(|todo| todo.id == id);
    if is_holder { extend(tx, id, None) } else { Ok(()) }
}

pub fn renew(tx: &mut Tx, id: TodoId, turn: Option<Prefix<TurnId>>, ttl: Option<Span>) -> Result<(), Refusal> {
    take_hold(tx, id, turn)?;
    extend(tx, id, ttl.map(lease::checked_ttl).transpose()?)?;
    tx.tell_of(Op::Renew, "renew", id).map(drop)
}

/// Passes the turn on whole: its charge, and its starting code, so that nothing done so far escapes the guard.
pub fn transfer(
    tx: &mut Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
    to: &AgentId,
    ttl: Option<Span>,
) -> Result<(), Refusal> {
    renew(tx, id, turn, ttl)?;
    let todo = tx.here().todo(id)?;
    tx.board().barred(todo, to).map_or(Ok(()), |hold| Err(hold.refusal(todo, &tx.caller)))?;
    let todo = tx.edit(id)?;
    credit(todo, to);
    if let Some(claim) = &mut todo.claim {
        (claim.agent, claim.handed_over) = (to.clone(), true);
    }
    tx.tell_of(Op::Transfer, &format!("pass to {to}"), id).map(drop)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Strike {
    Add,
    Keep,
    Clear,
}

pub(super) struct Ending {
    pub result: ResultKind,
    pub strike: Strike,
    pub summary: Option<Text>,
    pub usage: Usage,
    pub evidence: Vec<Link>,
    pub code: Option<CodeRef>,
}

impl Ending {
    pub fn new(result: ResultKind, strike: Strike) -> Self {
        Self { result, strike, summary: None, usage: Usage::default(), evidence: vec![], code: None }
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

pub(super) fn receipt(tx: &mut Tx, todo: TodoId, claim: &Claim, kind: ReceiptKind, slots: u64) -> Receipt {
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
pub(super) fn close(tx: &mut Tx, id: TodoId, ending: Ending) -> Result<Closed, Refusal> {
    let (todo, now) = (tx.here().todo(id)?, tx.now);
    let lease = lease::Lease::of(tx.here(), todo, now).ok_or(Refusal::Outdated {})?;
    let (claim, slots) = (lease.claim.clone(), lease::slots(&tx.here().goal.quota, lease.used));
    let receipt = Receipt {
        result: Some(ending.result),
        summary: ending.summary,
        usage: ending.usage,
        // A lapsed turn has counted since it lapsed, and closing it must not start its time in the window again.
        charged_at: Some(lease.expires_at).filter(|at| *at < now && ending.result == ResultKind::LeaseLost),
        evidence: ending.evidence,
        write_scope: todo.write_scope.clone(),
        code: ending.code,
        ..receipt(tx, id, &claim, ReceiptKind::Closed, slots)
    };
    let link = tx.add(receipt);
    let todo = tx.edit(id)?;
    todo.claim = None;
    keep_link(&mut todo.turns, link);
    todo.strikes = match ending.strike {
        Strike::Add => todo.strikes.saturating_add(1),
        Strike::Keep => todo.strikes,
        Strike::Clear => 0,
    };
    match ending.result {
        ResultKind::ValidatedCompletion => {
            (todo.status, todo.closed_at, todo.last_check) = (Status::Done, Some(now), None)
        }
        ResultKind::Wait => {
            let doubled = Span::seconds(FIRST_WAIT.as_seconds() << (todo.turns.len() - 1).min(10));
            (todo.not_before, todo.last_check) = (Some(now + doubled.min(LONGEST_WAIT)), None);
        }
        _ => {}
    }
    let strikes = todo.strikes;
    let gate_id = stall(tx, id)?;
    Ok(Closed { todo_id: id, turn_id: claim.turn, result_kind: ending.result, slots, strikes, gate_id })
}

/// Puts a todo that is going nowhere in front of the owner.
pub(super) fn stall(tx: &mut Tx, id: TodoId) -> Result<Option<GateId>, Refusal> {
    let todo = tx.here().todo(id)?;
    let why = match todo.max_turns {
        _ if todo.is_closed() => return Ok(None),
        _ if todo.strikes >= STALL_AFTER => format!("made no progress in {} turns in a row", todo.strikes),
        Some(limit) if todo.turns.len() >= limit as usize => {
            format!("has used its {}", counted(limit as usize, "turn"))
        }
        _ => return Ok(None),
    };
    let question = format!("\"{}\" {why}. Let it go on?", excerpt(&todo.text, 120));
    Ok(Some(gate::raise(tx, &question, Stake::Stall, vec![id])))
}

pub(super) fn sighting_of<'a>(todo: &Todo, sightings: &'a [Sighting]) -> Option<&'a Sighting> {
    sightings.iter().find(|sighting| todo.claim.as_ref().is_some_and(|claim| claim.turn == sighting.turn))
}

/// Whether a planning todo has led to a todo or a question.
pub(super) fn has_planned(goal: &GoalState, todo: &Todo) -> bool {
    let since = todo.claim.as_ref().map_or(todo.created_at, |claim| claim.opened_at);
    let asked = |gate: &Gate| {
        gate.at >= since && matches!(gate.stake, Stake::Question { .. } | Stake::Command { .. } | Stake::Scope { .. })
    };
    todo.kind == TodoKind::Plan && (goal.work().any(|new| new.rank > todo.rank) || goal.gates.iter().any(asked))
}

/// Closes a turn that was not settled. What it changed goes on record, so that starting again launders nothing.
pub(super) fn abandon(
    tx: &mut Tx,
    id: TodoId,
    mut ending: Ending,
    sighting: Option<&Sighting>,
) -> Result<Closed, Refusal> {
    let todo = tx.here().todo(id)?;
    if has_planned(tx.here(), todo) {
        (ending.result, ending.strike) = (ResultKind::ValidatedCompletion, Strike::Clear);
    }
    if let (Some(sighting), Some(claim)) = (sighting, todo.claim.as_deref().cloned()) {
        if sighting.turn != claim.turn {
            return Err(Refusal::Outdated {});
        }
        let judged = guard::judge(&tx.board(), todo, sighting)?;
        let code = tx.add_code(&sighting.code);
        let diff = (!judged.own.is_empty()).then_some((Grade::Observed, Fact::Diff { changes: judged.own }));
        ending.evidence.extend(settle::add_evidence(tx, id, &code, diff)?.iter().map(Record::link));
        ending.code = Some(code);
        let strays = &mut tx.edit(id)?.strays;
        strays.retain(|stray| stray.worktree != claim.place.worktree);
        strays.extend(judged.strays.into_iter().map(|change| Stray {
            change,
            agent: claim.agent.clone(),
            worktree: claim.place.worktree.clone(),
        }));
    }
    close(tx, id, ending)
}

pub struct Release<'a> {
    pub reason: Option<Text>,
    pub tried: Vec<Text>,
    /// Absent when the turn's worktree is not the caller's.
    pub sighting: Option<&'a Sighting>,
}

/// Gives a todo back. That is a strike, unless the holder was made to wait.
pub fn release(tx: &mut Tx, id: TodoId, turn: Option<Prefix<TurnId>>, release: &Release) -> Result<Closed, Refusal> {
    take_hold(tx, id, turn)?;
    tx.add_notes(id, NoteKind::Tried, &release.tried)?;
    tx.tell_of(Op::Release, "release", id)?.detail = release.reason.clone();
    give_back(tx, id, release, Strike::Add)
}

fn give_back(tx: &mut Tx, id: TodoId, release: &Release, strike: Strike) -> Result<Closed, Refusal> {
    let todo = tx.here().todo(id)?;
    let by_holder = todo.claim.as_ref().is_some_and(|claim| claim.agent == tx.caller.agent);
    let (result, strike) = match todo.last_check {
        _ if tx.board().gate_on(todo).is_some() => (ResultKind::UserActionRequired, Strike::Keep),
        Some(RunOutcome::NotYet) => (ResultKind::Wait, Strike::Keep),
        _ if !by_holder && tx.caller.is_owner => (ResultKind::Released, Strike::Keep),
        _ => (ResultKind::Released, strike),
    };
    abandon(tx, id, Ending { summary: release.reason.clone(), ..Ending::new(result, strike) }, release.sighting)
}

/// Ends any turn on a todo that is being parked or dropped. Another's live turn is not the caller's to end.
pub(super) fn vacate(tx: &mut Tx, id: TodoId, release: &Release, strike: Strike) -> Result<(), Refusal> {
    let Some(lease) = lease::Lease::of(tx.here(), tx.here().todo(id)?, tx.now) else { return Ok(()) };
    if lease.keeps_out(&tx.caller) {
        take_hold(tx, id, None)?;
    }
    give_back(tx, id, release, strike).map(drop)
}
