//! The verdict of a review that is a todo of its own, made with `--not-by-author-of`.
//!
//! The work that it judges is done already. So a request for changes adds a todo to make them, and
//! the review stays open until that is done and it can look again. Whatever waits for the review
//! waits for an approval.

use crate::kernel::todo::plan::{self, NewTodo};
use crate::kernel::turn::review::{Judgement, MAX_ROUNDS, Reviewed};
use crate::kernel::turn::{self, holder};
use crate::kernel::{Refusal, Tx, gate};
use crate::model::{Claim, GateKind, Id, LastVerdict, Opinion, Text, Todo, excerpt};

/// The caller's turn on such a review.
pub(super) fn admit(tx: &mut Tx, todo: &Todo, judgement: &Judgement) -> Result<Claim, Refusal> {
    if todo.spec.not_by_author_of.is_none() || todo.is_closed() {
        let id = todo.id.short();
        let mut problem = format!(
            "{id} has no work that waits for a review: it is {}",
            todo.state.status
        );
        if !tx.goal().goal.review {
            problem += ", and its goal has no --review";
        }
        return Err(Refusal::NothingToReview { problem });
    }
    let claim = holder::held_claim(&tx.board(), todo, judgement.turn)?.clone();
    tx.board().refuse_if_gated(todo)?;
    if tx.caller.is_owner {
        tx.require_owner("give the owner's verdict")?;
    }
    Ok(claim)
}

/// `todo` is the review, as it was while its turn was open.
pub(super) fn carry_out(
    tx: &mut Tx,
    todo: &Todo,
    judgement: &Judgement,
    reviewed: &mut Reviewed,
) -> Result<(), Refusal> {
    let now = tx.now;
    let reviewer = tx.caller.agent.clone();
    tx.edit(todo.id)?.state.review.last = Some(LastVerdict {
        verdict: judgement.verdict,
        by: reviewer.clone(),
        reason: judgement.reason.cloned(),
    });
    if judgement.verdict == Opinion::Approve {
        turn::mark_done(tx.edit(todo.id)?, now);
        return Ok(());
    }

    let judged = todo.spec.not_by_author_of.unwrap_or(todo.id);
    let text = format!(
        "Make the changes that the review of {} asks for: {}",
        judged.short(),
        judgement.reason.map_or("", |reason| reason)
    );
    let follow_up = NewTodo {
        priority: todo.spec.priority,
        write_scope: tx.goal().todo(judged)?.spec.write_scope.clone(),
        not_for: vec![reviewer],
        ..Text::clipped(&text).into()
    };
    let added = plan::insert(tx, &[follow_up])?.todo_ids;
    reviewed.follow_up = added.first().copied();
    let review = tx.edit(todo.id)?;
    review.spec.after.extend(&added);
    review.spec.after.sort();
    review.state.review.follow_ups.extend(&added);
    review.state.review.rounds += 1;
    if review.state.review.rounds >= MAX_ROUNDS {
        review.state.review.rounds = 0;
        let text = excerpt(&todo.spec.text, 120);
        let question =
            format!("\"{text}\" has asked for changes {MAX_ROUNDS} times. Have them made again?");
        reviewed.closed.gate_id = Some(gate::raise(tx, &question, GateKind::Stall, added));
    }
    Ok(())
}
