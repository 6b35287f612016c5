//! Which todo a command means when it names none.
//!
//! That is the todo which the caller holds in this worktree, or the todo of the turn that it names.
//! This only finds the todo. `holder` says whether the caller may act on it.

use crate::kernel::{Board, Caller, GoalState, Refusal, State};
use crate::model::{GoalId, Prefix, Receipt, ReceiptKind, ResultKind, Time, TodoId, TurnId};

/// An open turn that the command could mean.
struct HeldTurn<'a> {
    goal: &'a GoalState,
    todo_id: TodoId,
    mismatch: Mismatch,
}

/// Reasons to think that a command is not about a turn, weightiest first. The least is chosen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Mismatch {
    is_anothers: bool,
    is_gated: bool,
    is_expired: bool,
}

/// Looks in the goal named, or else in all.
pub fn implied_todo<'a>(
    state: &'a State,
    goal: Option<&GoalId>,
    caller: &'a Caller,
    now: Time,
    turn: Option<Prefix<TurnId>>,
) -> Result<(&'a GoalState, TodoId), Refusal> {
    let goals = state.goals_within(goal)?;
    let mut candidates = vec![];
    for goal in goals {
        candidates.extend(candidates_in(&Board::new(state, goal, caller, now), turn));
    }
    let least = candidates.iter().map(|candidate| candidate.mismatch).min();
    candidates.retain(|candidate| Some(candidate.mismatch) == least);
    match &candidates[..] {
        [only] => Ok((only.goal, only.todo_id)),
        [] => {
            todo_of_lost_turn(goals, caller, turn).ok_or_else(|| not_claimed(state, goals, caller))
        }
        several => Err(Refusal::AmbiguousClaim {
            candidates: several.iter().map(|candidate| candidate.todo_id).collect(),
        }),
    }
}

fn not_claimed(state: &State, goals: &[GoalState], caller: &Caller) -> Refusal {
    let agent_id = caller.agent.clone();
    let mut claims = goals.iter().flat_map(GoalState::claims);
    let moved = claims.find(|(_, it)| it.agent == agent_id && it.place.clone != caller.place.clone);
    match moved {
        Some((todo, claim)) if state.settings.sharing.is_none() => Refusal::ClaimedBeforeMove {
            agent_id,
            todo_id: todo.id,
            turn_id: claim.turn,
        },
        _ => Refusal::NotClaimed {
            agent_id,
            todo_id: None,
        },
    }
}

fn candidates_in<'a>(board: &Board<'a>, turn: Option<Prefix<TurnId>>) -> Vec<HeldTurn<'a>> {
    let caller = board.caller;
    let callers_todos: Vec<TodoId> = board.callers_claims().map(|todo| todo.id).collect();
    let mut candidates = vec![];
    for (todo, claim) in board.goal.claims() {
        let is_callers = callers_todos.contains(&todo.id);
        let is_in_this_worktree = claim.place.worktree == caller.place.worktree;
        let could_be_meant = match turn {
            Some(turn) => turn.matches(claim.turn),
            None => is_callers || (caller.is_owner && is_in_this_worktree),
        };
        if could_be_meant {
            candidates.push(HeldTurn {
                goal: board.goal,
                todo_id: todo.id,
                mismatch: Mismatch {
                    is_anothers: !is_callers,
                    is_gated: board.gate_on(todo).is_some(),
                    is_expired: board.lease(todo).is_some_and(|lease| !lease.is_live()),
                },
            });
        }
    }
    candidates
}

/// The todo of the caller's last turn, if that turn was taken from it or passed on. The command is
/// then refused for having lost that lease, which says more than that nothing is claimed.
fn todo_of_lost_turn<'a>(
    goals: &'a [GoalState],
    caller: &Caller,
    turn: Option<Prefix<TurnId>>,
) -> Option<(&'a GoalState, TodoId)> {
    let is_callers = |receipt: &Receipt| match turn {
        Some(turn) => turn.matches(receipt.turn),
        None => receipt.agent == caller.agent && receipt.worktree == caller.place.worktree,
    };
    let (goal, last) = goals
        .iter()
        .flat_map(|goal| goal.receipts.iter().map(move |receipt| (goal, receipt)))
        .filter(|(_, receipt)| receipt.kind != ReceiptKind::Raised && is_callers(receipt))
        .max_by_key(|(_, receipt)| (receipt.at, receipt.kind))?;
    match last.result {
        // With no result, the last receipt is the one that opened the turn.
        None | Some(ResultKind::LeaseLost) => Some((goal, last.todo)),
        Some(_) => None,
    }
}
