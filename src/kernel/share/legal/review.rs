//! Work that waits for a verdict is done only once it is approved, and never by one of its authors.
//!
//! The goal's terms are those before the step. A machine that has not heard that review was turned
//! on completes todos as ever, and the merge takes those in.

use crate::kernel::share::legal::{Case, Result, Rule, TodoEdit};
use crate::kernel::turn::review::{is_author, is_awaited, was_turned_down};
use crate::model::{GivenVerdict, Id, Opinion, Todo, TodoKind};

pub(super) fn check_verdicts(case: Case) -> Result {
    for receipt in case.step.receipts() {
        let Some(verdict) = receipt.work.verdict else {
            continue;
        };
        let id = verdict.todo.short();
        if verdict.by_owner {
            return Err(Rule::Owner.broken_by(format!("gives the owner's verdict on {id}")));
        }
        let agent = &receipt.agent;
        if verdict.turn.is_some()
            && let Some(work) = case.todo_before(verdict.todo)
            && is_author(&work, agent)
        {
            let deed = format!("has {agent} judge {id}, on which {agent} worked");
            return Err(Rule::Review.broken_by(deed));
        }
    }
    Ok(())
}

pub(super) fn check(case: Case, edit: &TodoEdit) -> Result {
    if is_approved(case, edit) {
        return Ok(());
    }
    let id = edit.id().short();
    let deed = if is_held_back(&edit.before) && gets_past_review(edit) {
        format!("ends the review of {id} with no approval")
    } else if case.goal.goal.review && skips_review(edit) {
        format!("finishes {id} with no review")
    } else if claims_an_approval(edit) && !approves_as_a_todo(case, edit) {
        format!("marks {id} as approved with no verdict")
    } else {
        return Ok(());
    };
    Err(Rule::Review.broken_by(deed))
}

impl TodoEdit {
    /// Whether other work than before waits for a verdict.
    pub(super) fn is_submitted(&self) -> bool {
        let Some(new) = &self.after.state.review.submitted else {
            return false;
        };
        let old = self.before.state.review.submitted.as_ref();
        old.is_none_or(|old| old.turn != new.turn)
    }
}

/// Whether the step approves the very work that waited.
pub(super) fn is_approved(case: Case, edit: &TodoEdit) -> bool {
    let Some(submitted) = &edit.before.state.review.submitted else {
        return false;
    };
    approvals(case, edit).any(|it| it.todo == edit.id() && it.turn == Some(submitted.turn))
}

/// Whether the todo is itself a review of other work, and ends on its approval of that.
pub(super) fn approves_as_a_todo(case: Case, edit: &TodoEdit) -> bool {
    edit.before.spec.not_by_author_of.is_some() && approvals(case, edit).next().is_some()
}

fn approvals(case: Case, edit: &TodoEdit) -> impl Iterator<Item = GivenVerdict> {
    let receipts = case.step.receipts_of(edit.id());
    let verdicts = receipts.filter_map(|receipt| receipt.work.verdict);
    verdicts.filter(|given| given.verdict == Opinion::Approve)
}

/// Work that was turned down stays in line to land until a lander sends it back.
fn is_held_back(todo: &Todo) -> bool {
    is_awaited(todo) || (was_turned_down(todo) && todo.state.branch.landing.is_some())
}

/// For work that was held back. It needs no approval to go back to its author.
fn gets_past_review(edit: &TodoEdit) -> bool {
    let is_free_to_land = edit.after.state.branch.landing.is_some() && !is_held_back(&edit.after);
    let is_dropped_unjudged = edit.is_dropped() && is_awaited(&edit.before);
    edit.is_completed() || edit.starts_to_land() || is_free_to_land || is_dropped_unjudged
}

/// Work that was in line to land, and not held back, is approved or is loopx's own merge.
fn skips_review(edit: &TodoEdit) -> bool {
    let todo = &edit.before;
    if todo.kind != TodoKind::Work || todo.spec.not_by_author_of.is_some() {
        return false;
    }
    let is_done_at_once = edit.is_completed() && todo.state.branch.landing.is_none();
    let is_new_merge = edit.is_new && edit.after.state.branch.merges.is_some();
    let may_land_at_once = edit.offers_to_land() && !is_awaited(&edit.after) && !is_new_merge;
    is_done_at_once || may_land_at_once
}

fn claims_an_approval(edit: &TodoEdit) -> bool {
    let old = &edit.before.state.review;
    let new = &edit.after.state.review;
    let says_approved = new.last.iter().any(|it| it.verdict == Opinion::Approve);
    (says_approved && new.last != old.last)
        || (new.approved.is_some() && new.approved != old.approved)
}
