//! Opening a turn.

use serde::{Deserialize, Serialize};

use crate::kernel::code::scope::TurnDiff;
use crate::kernel::decide::{self, Action};
use crate::kernel::goal::audit;
use crate::kernel::todo::plan;
use crate::kernel::turn::{self, Ending, Strike, lease};
use crate::kernel::{Board, Hold, Refusal, Tx};
use crate::model::{
    AgentId, Claim, Code, GateId, Op, Receipt, ReceiptKind, ResultKind, Span, Status, Text, Todo,
    TodoId, TodoKind, TurnId,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct ClaimOptions {
    /// None takes the frontier's first.
    pub todo: Option<TodoId>,
    pub ttl: Option<Span>,
    pub take_over: bool,
}

/// What was seen of the worktree just before the claim.
pub struct WorktreeAtClaim<'a> {
    pub code: &'a Code,
    pub reflog: usize,
    /// What the turns that `replaceable` lists have changed.
    pub turn_diffs: &'a [TurnDiff],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claimed {
    pub todo_id: TodoId,
    pub turn_id: TurnId,
    pub claimed_by: AgentId,
    pub decision: Action,
}

/// The turns in this worktree that the claim might close.
pub fn replaceable<'a>(board: &Board<'a>, request: &ClaimOptions) -> Vec<turn::OpenTurn<'a>> {
    let here = board
        .goal
        .claims()
        .filter(|(_, claim)| claim.place.worktree == board.caller.place.worktree);
    let may_close = |(todo, _): &(&'a Todo, &Claim)| {
        let lapsed = board
            .lease(todo)
            .is_some_and(|lease| !lease.keeps_out(board.caller));
        todo.is_plan()
            || (request.todo.is_none_or(|id| id == todo.id) && (lapsed || request.take_over))
    };
    here.filter(may_close)
        .map(|(todo, claim)| turn::OpenTurn {
            goal: board.goal,
            todo,
            claim,
        })
        .collect()
}

pub fn claim(
    tx: &mut Tx,
    request: &ClaimOptions,
    start: &WorktreeAtClaim,
) -> Result<Claimed, Refusal> {
    let ttl = lease::checked_ttl(request.ttl.unwrap_or(lease::DEFAULT_TTL))?;
    end_own_planning(tx, start)?;
    // Each round either opens a turn, or puts one todo behind a gate.
    loop {
        let id = match select(tx, request)? {
            Some(id) => id,
            None => add_planning_todo(tx),
        };
        let stalled = replace_holder(tx, id, start)?;
        let Some(gate_id) =
            stalled.map_or_else(|| plan::ask_for_scope(tx, &[id]), |gate| Ok(Some(gate)))?
        else {
            return open(tx, id, ttl, start);
        };
        tx.describe_todo_as(Op::Ask, "ask the owner about", id)?
            .gate_id = Some(gate_id);
        tx.edits.on_record = true;
    }
}

/// The todo to start, or none for a planning turn. The quota decision is made again here, under the lock.
fn select(tx: &mut Tx, request: &ClaimOptions) -> Result<Option<TodoId>, Refusal> {
    let board = tx.board();
    let in_this_worktree = |claim: &Claim| claim.place.worktree == board.caller.place.worktree;
    let left_behind = || {
        board.goal.claims().find(|(todo, claim)| {
            request.take_over && in_this_worktree(claim) && board.gate_on(todo).is_none()
        })
    };
    let named = request
        .todo
        .or_else(|| left_behind().map(|(todo, _)| todo.id));
    let todo = named
        .map(|id| board.goal.todo(id))
        .transpose()?
        .or_else(|| board.frontier().next());
    let mut needs_owner = false;
    if let Some(todo) = todo.filter(|_| board.pause().is_none()) {
        let hold = match board.hold(todo) {
            Some(Hold::Held(lease)) if request.take_over => {
                let handed_to_us =
                    lease.claim.handed_over && lease.claim.agent == board.caller.agent;
                needs_owner = !(in_this_worktree(lease.claim) || handed_to_us);
                board.unfit(todo)
            }
            // A back-off guides the choice of a todo. It does not forbid one that is asked for by name.
            Some(Hold::NotBefore(_)) => None,
            hold => hold,
        };
        hold.map_or(Ok(()), |hold| Err(hold.refusal(todo, board.caller)))?;
    }
    let refusal = decide::decide_on(&board, todo).refusal(&board.goal.goal);
    let held = || {
        board.queue().into_iter().find_map(|todo| {
            board
                .hold(todo)
                .filter(|hold| matches!(hold, Hold::Held(_)))
                .map(|hold| hold.refusal(todo, board.caller))
        })
    };
    match refusal {
        Some(nothing @ Refusal::NothingToClaim { .. }) => return Err(held().unwrap_or(nothing)),
        Some(refusal) => return Err(refusal),
        None => {}
    }
    let id = todo.map(|todo| todo.id);
    if needs_owner {
        tx.require_owner("take over a turn from another worktree")?;
    }
    Ok(id)
}

/// A planning turn ends by adding todos, so its holder need not settle it before claiming one of them.
fn end_own_planning(tx: &mut Tx, start: &WorktreeAtClaim) -> Result<(), Refusal> {
    let board = tx.board();
    let Some(id) = board
        .callers_claims()
        .find(|todo| turn::has_planned(board.goal, todo))
        .map(|todo| todo.id)
    else {
        return Ok(());
    };
    let turn_diff = turn::turn_diff_of(tx.goal().todo(id)?, start.turn_diffs);
    turn::abandon(
        tx,
        id,
        Ending::new(ResultKind::ValidatedCompletion, Strike::Clear),
        turn_diff,
    )
    .map(drop)
}

fn add_planning_todo(tx: &mut Tx) -> TodoId {
    let text = match audit::failed(tx.goal()) {
        Some(_) => "Plan the work that the failed audit calls for",
        None => "Plan the work: break the objective into todos",
    };
    let mut todo = Todo::new(
        tx.id(),
        Text::clipped(text),
        plan::next_rank(tx.goal()),
        tx.caller.agent.clone(),
        tx.now,
    );
    todo.kind = TodoKind::Plan;
    todo.spec.read_only = true;
    let id = todo.id;
    tx.insert(vec![todo]);
    id
}

/// Closes and charges the turn before. Returns the gate, if the todo has had its last chance.
fn replace_holder(
    tx: &mut Tx,
    id: TodoId,
    start: &WorktreeAtClaim,
) -> Result<Option<GateId>, Refusal> {
    let todo = tx.goal().todo(id)?;
    if todo.state.claim.is_none() {
        // Inherited strikes count here.
        return turn::gate_if_stalled(tx, id);
    }
    let turn_diff = turn::turn_diff_of(todo, start.turn_diffs);
    Ok(turn::abandon(
        tx,
        id,
        Ending::new(ResultKind::LeaseLost, Strike::Add),
        turn_diff,
    )?
    .gate_id)
}

fn open(tx: &mut Tx, id: TodoId, ttl: Span, start: &WorktreeAtClaim) -> Result<Claimed, Refusal> {
    let todo = tx.goal().todo(id)?;
    if todo.is_closed() {
        // The lapsed turn was a planning turn that had done its job.
        return claim(
            tx,
            &ClaimOptions {
                todo: None,
                ttl: Some(ttl),
                take_over: false,
            },
            start,
        );
    }
    let decision = Action::on(todo);
    let claim = Claim {
        agent: tx.caller.agent.clone(),
        turn: tx.id(),
        opened_at: tx.now,
        renewed_at: tx.now,
        expires_at: tx.now + ttl,
        used: Span::default(),
        place: tx.caller.place.clone(),
        code: tx.add_code(start.code),
        reflog: start.reflog,
        hosted: tx.caller.is_runner,
        orphaned: false,
        handed_over: false,
        byproducts: vec![],
    };
    let claimed = Claimed {
        todo_id: id,
        turn_id: claim.turn,
        claimed_by: claim.agent.clone(),
        decision,
    };
    let slots = lease::slots(&tx.goal().goal.quota, ttl);
    let receipt = Receipt {
        code: Some(claim.code.clone()),
        ..turn::new_receipt(tx, id, &claim, ReceiptKind::Opened, slots)
    };
    tx.add(receipt);
    let todo = tx.edit(id)?;
    turn::record_worker(todo, &claim.agent);
    (todo.state.claim, todo.state.not_before) = (Some(Box::new(claim)), None);
    // It may have been deferred until now.
    (todo.state.status, todo.state.reason) = (Status::Open, None);
    tx.describe_todo_as(Op::Claim, "claim", id)?;
    Ok(claimed)
}
