//! Who holds a turn, and how it is kept alive or passed on.

use crate::kernel::turn::lease;
use crate::kernel::{Board, Caller, GoalState, Hold, Refusal, State, Tx};
use crate::model::{
    AgentId, Claim, GoalId, Op, Prefix, Receipt, ReceiptKind, ResultKind, Span, Time, Todo, TodoId,
    TurnId,
};

/// The todo that a command without an id is about: the caller's claim in this worktree.
pub fn implied_todo<'a>(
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
        let own: Vec<TodoId> = board.callers_claims().map(|todo| todo.id).collect();
        for (todo, claim) in here.claims() {
            let is_own = own.contains(&todo.id);
            if turn.map_or(
                is_own || (caller.is_owner && claim.place.worktree == caller.place.worktree),
                |turn| turn.matches(claim.turn),
            ) {
                claims.push((
                    (
                        !is_own,
                        board.gate_on(todo).is_some(),
                        board.lease(todo).is_some_and(|lease| !lease.is_live()),
                    ),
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
                turn.map_or(
                    receipt.agent == caller.agent && receipt.worktree == caller.place.worktree,
                    |turn| turn.matches(receipt.turn),
                )
            };
            let receipts = goals
                .iter()
                .flat_map(|here| here.receipts.iter().map(move |receipt| (here, receipt)));
            let last = receipts
                .filter(|(_, receipt)| receipt.kind != ReceiptKind::Raised && is_ours(receipt))
                .max_by_key(|(_, receipt)| (receipt.at, receipt.kind));
            let lost = last.filter(|(_, receipt)| {
                receipt
                    .result
                    .is_none_or(|result| result == ResultKind::LeaseLost)
            });
            lost.map(|(here, receipt)| (here, receipt.todo))
                .ok_or_else(|| Refusal::NotClaimed {
                    agent_id: caller.agent.clone(),
                    todo_id: None,
                })
        }
        _ => Err(Refusal::AmbiguousClaim {
            candidates: claims.iter().map(|(.., id)| *id).collect(),
        }),
    }
}

/// The claim that the caller may act on: its own, however late, or any for the owner.
pub fn held_claim<'a>(
    board: &Board<'a>,
    todo: &'a Todo,
    turn: Option<Prefix<TurnId>>,
) -> Result<&'a Claim, Refusal> {
    let caller = board.caller;
    let lost = Refusal::LeaseLost { todo_id: todo.id };
    let lost_here = |receipt: &Receipt| {
        receipt.todo == todo.id
            && receipt.result == Some(ResultKind::LeaseLost)
            && receipt.agent == caller.agent
            && turn.map_or(receipt.worktree == caller.place.worktree, |turn| {
                turn.matches(receipt.turn)
            })
    };
    let was_replaced = || {
        (todo.state.worked_by.contains(&caller.agent)
            && todo.state.worked_by.last() != Some(&caller.agent))
            || board.goal.receipts.iter().any(lost_here)
    };
    let Some(lease) = board.lease(todo) else {
        return Err(match todo.is_closed() {
            _ if was_replaced() => lost,
            true => Refusal::TodoClosed {
                todo_id: todo.id,
                status: todo.state.status,
            },
            false => Refusal::NotClaimed {
                agent_id: caller.agent.clone(),
                todo_id: Some(todo.id),
            },
        });
    };
    let claim = lease.claim;
    let at_home =
        claim.place.worktree == caller.place.worktree || claim.handed_over || turn.is_some();
    match turn {
        Some(turn) if !turn.matches(claim.turn) => Err(lost),
        _ if claim.agent == caller.agent && at_home => Ok(claim),
        _ if was_replaced() && !caller.is_owner => Err(lost),
        _ if caller.is_owner => Ok(claim),
        _ if lease.keeps_out(caller) => Err(Hold::Held(lease).refusal(todo, caller)),
        _ => Err(Refusal::NotClaimed {
            agent_id: caller.agent.clone(),
            todo_id: Some(todo.id),
        }),
    }
}

/// As `held`, and acting on another's claim takes the owner's key.
pub fn require_holder(
    tx: &mut Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
) -> Result<Claim, Refusal> {
    let claim = held_claim(&tx.board(), tx.goal().todo(id)?, turn)?.clone();
    if claim.agent != tx.caller.agent {
        tx.require_owner("act on another agent's turn")?;
    }
    Ok(claim)
}

pub fn record_worker(todo: &mut Todo, agent: &AgentId) {
    todo.state.worked_by.retain(|name| name != agent);
    todo.state.worked_by.push(agent.clone());
}

fn extend(tx: &mut Tx, id: TodoId, ttl: Option<Span>) -> Result<(), Refusal> {
    let Some(lease) = lease::Lease::of(tx.goal(), tx.goal().todo(id)?, tx.now) else {
        return Ok(());
    };
    let (used, now, ttl) = (lease.used, tx.now, ttl.unwrap_or(lease.claim.ttl()));
    let place =
        Some(tx.caller.place.clone()).filter(|place| place.worktree == lease.claim.place.worktree);
    if let Some(claim) = &mut tx.edit(id)?.state.claim {
        (claim.used, claim.renewed_at, claim.expires_at) = (used, now, now + ttl);
        // A holder that writes after a reboot is not dead.
        claim.place.boot = place.map_or(claim.place.boot.take(), |place| place.boot);
    }
    Ok(())
}

/// A lapsed lease cannot come back while another turn is writing in its scope.
fn overtaken<'a>(board: &Board<'a>, todo: &'a Todo) -> Option<Hold<'a>> {
    board
        .lease(todo)
        .filter(|lease| !lease.keeps_out(board.caller))
        .and_then(|_| board.scope_busy(todo))
}

/// Any write by the holder shows that it is alive.
pub fn renew_if_holder(tx: &mut Tx, id: TodoId) -> Result<(), Refusal> {
    let board = tx.board();
    let is_holder = board
        .callers_claims()
        .any(|todo| todo.id == id && overtaken(&board, todo).is_none());
    if is_holder {
        extend(tx, id, None)
    } else {
        Ok(())
    }
}

/// A write that is about another todo, or none, keeps live leases alive. It brings back no lapsed one.
pub fn renew_live(tx: &mut Tx) -> Result<(), Refusal> {
    let board = tx.board();
    let live = board
        .callers_claims()
        .filter(|todo| board.lease(todo).is_some_and(|lease| lease.is_live()));
    live.map(|todo| todo.id)
        .collect::<Vec<_>>()
        .into_iter()
        .try_for_each(|id| extend(tx, id, None))
}

/// A command that names a turn does nothing once that turn is over.
pub fn require_current_turn(
    tx: &Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
) -> Result<(), Refusal> {
    turn.map_or(Ok(()), |turn| {
        held_claim(&tx.board(), tx.goal().todo(id)?, Some(turn)).map(drop)
    })
}

pub fn renew(
    tx: &mut Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
    ttl: Option<Span>,
) -> Result<(), Refusal> {
    require_holder(tx, id, turn)?;
    let todo = tx.goal().todo(id)?;
    overtaken(&tx.board(), todo).map_or(Ok(()), |hold| Err(hold.refusal(todo, &tx.caller)))?;
    extend(tx, id, ttl.map(lease::checked_ttl).transpose()?)?;
    tx.describe_todo_as(Op::Renew, "renew", id).map(drop)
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
    let todo = tx.goal().todo(id)?;
    tx.board()
        .barred(todo, to)
        .map_or(Ok(()), |hold| Err(hold.refusal(todo, &tx.caller)))?;
    let todo = tx.edit(id)?;
    record_worker(todo, to);
    if let Some(claim) = &mut todo.state.claim {
        (claim.agent, claim.handed_over, claim.hosted) = (to.clone(), true, false);
    }
    tx.describe_todo_as(Op::Transfer, &format!("pass to {to}"), id)
        .map(drop)
}

/// Refuses an agent that the todo is not for.
pub fn refuse_if_barred(board: &Board, id: TodoId, agent: &AgentId) -> Result<(), Refusal> {
    let todo = board.goal.todo(id)?;
    match board.barred(todo, agent) {
        Some(hold) => Err(hold.refusal(todo, board.caller)),
        None => Ok(()),
    }
}
