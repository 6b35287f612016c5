//! Taking up a handoff: the caller's worktree must have its code, and the caller gets its turn.

use serde::{Deserialize, Serialize};

use crate::kernel::turn::handoff::{HandoffOutcome, is_waiting, open_turn};
use crate::kernel::turn::{OpenTurn, holder, renewal, wording};
use crate::kernel::{Board, Hold, Refusal, Tx};
use crate::model::{Code, Handoff, MissingCode, Text, TodoId};

/// A handoff, and what was seen of the worktree that takes it up.
pub struct TargetWorktree {
    pub handoff: Handoff,
    pub code: Code,
    /// The length of HEAD's reflog.
    pub reflog: usize,
    /// The branch that is checked out, if any.
    pub branch: Option<Text>,
    /// The part of the handoff's code that is not in `code`.
    pub missing: MissingCode,
}

/// What to do in a worktree that lacks some of the handoff's code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IfCodeIsMissing {
    Refuse,
    GoOn,
}

/// The handoff that was adopted, and the code that the caller goes on without.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adopted {
    #[serde(flatten)]
    pub outcome: HandoffOutcome,
    #[serde(flatten)]
    pub missing: MissingCode,
}

/// What a handoff's turn is to the caller.
#[derive(Clone, Copy)]
enum Offer {
    /// The caller may take it up.
    Waiting(TodoId),
    /// The caller holds it already.
    TakenUp(TodoId),
    /// There was none, it has ended, or it is another agent's and has expired.
    NoTurn,
}

/// Writes nothing unless there is a turn to take up.
pub fn adopt(
    tx: &mut Tx,
    target: &TargetWorktree,
    if_missing: IfCodeIsMissing,
) -> Result<Adopted, Refusal> {
    let handoff = &target.handoff;
    let offer = offer_to_caller(&tx.board(), handoff)?;
    let missing = match offer {
        // The caller has worked on from the handoff's code since, and may have changed any of it.
        Offer::TakenUp(_) => MissingCode::default(),
        Offer::Waiting(_) | Offer::NoTurn => target.missing.clone(),
    };
    if !missing.is_empty() && if_missing == IfCodeIsMissing::Refuse {
        return Err(Refusal::CodeMissing {
            handoff_id: handoff.id,
            by: handoff.by.clone(),
            lacking: Box::new(missing),
        });
    }
    let mut outcome = HandoffOutcome {
        goal_id: tx.goal_id(),
        handoff_id: handoff.id,
        todo_id: None,
        turn_id: None,
    };
    if let Offer::Waiting(id) = offer {
        take_up(tx, id, target)?;
    }
    if let Offer::Waiting(id) | Offer::TakenUp(id) = offer {
        outcome.todo_id = Some(id);
        outcome.turn_id = handoff.turn;
    }
    Ok(Adopted { outcome, missing })
}

/// Refuses if the turn is live and another agent's.
fn offer_to_caller(board: &Board, handoff: &Handoff) -> Result<Offer, Refusal> {
    let caller = board.caller;
    let Some(OpenTurn { todo, .. }) = open_turn(board.goal, handoff) else {
        return Ok(Offer::NoTurn);
    };
    let is_for_caller = handoff.to.as_ref().is_none_or(|to| *to == caller.agent);
    if is_for_caller && is_waiting(board.goal, handoff) {
        return Ok(Offer::Waiting(todo.id));
    }
    if board.callers_claims().any(|held| held.id == todo.id) {
        return Ok(Offer::TakenUp(todo.id));
    }
    if let Some(lease) = board.lease(todo)
        && lease.keeps_out(caller)
    {
        return Err(Hold::Held(lease).refusal(todo, caller));
    }
    Ok(Offer::NoTurn)
}

/// Makes the caller the turn's holder, in the caller's worktree.
fn take_up(tx: &mut Tx, id: TodoId, target: &TargetWorktree) -> Result<(), Refusal> {
    let agent = tx.caller.agent.clone();
    let place = tx.caller.place.clone();
    let is_runner = tx.caller.is_runner;
    holder::refuse_if_barred(&tx.board(), id, &agent)?;
    let code = tx.add_code(&target.code);
    let todo = tx.edit(id)?;
    holder::record_worker(todo, &agent);
    if let Some(claim) = &mut todo.state.claim {
        // In another worktree the guard starts from the code there. What the turn changed before
        // was recorded by `prepare`.
        if claim.place.worktree != place.worktree {
            claim.code = code;
            claim.reflog = target.reflog;
        }
        claim.branch = target.branch.clone();
        claim.agent = agent;
        claim.place = place;
        claim.handed_over = false;
        claim.hosted = is_runner;
    }
    wording::note_known(tx, id)?;
    renewal::extend_held(tx, id, None, None)?;
    tx.describe_todo("adopt", id)?;
    Ok(())
}
