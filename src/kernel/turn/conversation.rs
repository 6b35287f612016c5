//! Whether an agent that wants to stop should take another turn. A host would go on for ever, so the bound is here.

use crate::kernel::decide::decide;
use crate::kernel::{Board, Caller, GoalState, State};
use crate::model::{ReceiptKind, ResultKind, Time, TurnId};

/// How far a conversation had come when it was last told to go on: its latest closed turn, if it had one.
pub type Progress = Option<TurnId>;

/// The goal to go on with, and the progress to remember.
pub fn continuation<'a>(
    state: &'a State,
    caller: &'a Caller,
    now: Time,
    last_continued_at: Option<Progress>,
) -> Option<(&'a GoalState, Progress)> {
    let receipts = state
        .goals
        .iter()
        .flat_map(|goal| goal.receipts.iter().map(move |receipt| (goal, receipt)));
    let own = receipts.filter(|(_, receipt)| {
        receipt.agent == caller.agent && receipt.kind != ReceiptKind::Raised
    });
    let latest = |kind| {
        own.clone()
            .filter(|(_, it)| it.kind == kind)
            .max_by_key(|(_, it)| (it.at, it.turn))
    };
    let (opened, closed) = (latest(ReceiptKind::Opened), latest(ReceiptKind::Closed));
    let held = state.goals.iter().find(|goal| {
        Board::new(state, goal, caller, now)
            .callers_claims()
            .next()
            .is_some()
    });
    // A conversation whose last turn was passed on or taken away has left the work to another.
    let finished = closed.filter(|(_, closed)| {
        closed.result != Some(ResultKind::LeaseLost)
            && opened.is_none_or(|(_, opened)| opened.at <= closed.at)
    });
    let (goal, progress) = (
        held.or(finished.map(|(goal, _)| goal))?,
        closed.map(|(_, receipt)| receipt.turn),
    );
    let may_run = || decide(&Board::new(state, goal, caller, now)).action.runs();
    (last_continued_at != Some(progress) && may_run()).then_some((goal, progress))
}
