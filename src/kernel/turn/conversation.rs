//! Whether an agent that wants to stop should be told to take another turn.
//!
//! A host's stop hook asks this each time that its agent ends an answer. The host would obey for
//! ever, so the bound is here: an agent is told to go on at most once for each turn that it closes.

use crate::kernel::decide::decide;
use crate::kernel::{Board, Caller, GoalState, State};
use crate::model::{Receipt, ReceiptKind, ResultKind, Time, TurnId};

/// How far a conversation has come: the latest turn that its agent closed, if it has closed one.
pub type LastClosedTurn = Option<TurnId>;

/// The answer that an agent should go on.
pub struct Continuation<'a> {
    pub goal: &'a GoalState,
    /// To be remembered, and passed back with the next question.
    pub last_closed_turn: LastClosedTurn,
}

/// `last_continued_at` is how far the conversation had come when it was last told to go on, if it
/// ever was. Returns None if the agent may stop.
pub fn continuation<'a>(
    state: &'a State,
    caller: &'a Caller,
    now: Time,
    last_continued_at: Option<LastClosedTurn>,
) -> Option<Continuation<'a>> {
    let closed = latest_receipt(state, caller, ReceiptKind::Closed);
    let last_closed_turn = closed.map(|(_, receipt)| receipt.turn);
    if last_continued_at == Some(last_closed_turn) {
        return None;
    }
    let goal = goal_in_hand(state, caller, now)?;
    let decision = decide(&Board::new(state, goal, caller, now));
    if !decision.action.runs() {
        return None;
    }
    Some(Continuation {
        goal,
        last_closed_turn,
    })
}

/// The goal in which the caller holds a turn, or else the one in which it ended its last turn.
fn goal_in_hand<'a>(state: &'a State, caller: &'a Caller, now: Time) -> Option<&'a GoalState> {
    for goal in &state.goals {
        let board = Board::new(state, goal, caller, now);
        if board.callers_claims().next().is_some() {
            return Some(goal);
        }
    }
    let (goal, closed) = latest_receipt(state, caller, ReceiptKind::Closed)?;
    let opened = latest_receipt(state, caller, ReceiptKind::Opened);
    let was_passed_on = opened.is_some_and(|(_, opened)| opened.at > closed.at);
    let was_taken_away = closed.result == Some(ResultKind::LeaseLost);
    if was_passed_on || was_taken_away {
        // Another agent has the work.
        return None;
    }
    Some(goal)
}

/// The caller's latest receipt of one kind, with the goal that it is in.
fn latest_receipt<'a>(
    state: &'a State,
    caller: &Caller,
    kind: ReceiptKind,
) -> Option<(&'a GoalState, &'a Receipt)> {
    state
        .goals
        .iter()
        .flat_map(|goal| goal.receipts.iter().map(move |receipt| (goal, receipt)))
        .filter(|(_, receipt)| receipt.agent == caller.agent && receipt.kind == kind)
        .max_by_key(|(_, receipt)| (receipt.at, receipt.turn))
}
