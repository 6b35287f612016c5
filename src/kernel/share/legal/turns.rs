//! How work starts and closes: a turn needs a receipt that charges it, and a completion needs a
//! receipt with evidence, in which the todo's checks did not fail.
//!
//! Planning todos and monitors close with no evidence. Whether evidence is true, no state can say.

use crate::kernel::share::legal::{Case, Result, Rule, TodoEdit, review};
use crate::kernel::turn::review::{is_author, is_awaited};
use crate::model::{
    Claim, CommandLine, Fact, Id, Landing, Receipt, ReceiptKind, ResultKind, Status, TodoId,
    TodoKind,
};

pub(super) fn check(case: Case, edit: &TodoEdit) -> Result {
    check_holder(case, edit)?;
    if edit.before.kind != TodoKind::Work {
        return Ok(());
    }
    if edit.is_new && edit.after.state.branch.merges.is_some() {
        return check_new_merge(case, edit);
    }
    // An approval or a landing closes work that had its evidence when it was completed.
    let must_land = edit.before.state.branch.landing.is_some();
    let needs_no_evidence = (review::is_approved(case, edit) && !must_land)
        || review::approves_as_a_todo(case, edit)
        || has_landed(case, edit);
    let needs_grounds =
        (edit.is_completed() && !needs_no_evidence) || edit.offers_to_land() || edit.is_submitted();
    if needs_grounds {
        check_completion(case, edit)?;
    }
    Ok(())
}

impl TodoEdit {
    /// The claim, if it is of another turn than before.
    pub(super) fn new_claim(&self) -> Option<&Claim> {
        let claim = self.after.state.claim.as_deref()?;
        let old = self.before.state.claim.as_deref();
        old.is_none_or(|old| old.turn != claim.turn)
            .then_some(claim)
    }

    /// Whether it becomes done, or has a success. That frees what waits for it just the same.
    pub(super) fn is_completed(&self) -> bool {
        let success = self.after.state.last_success;
        let is_done =
            self.before.state.status != Status::Done && self.after.state.status == Status::Done;
        is_done || (success.is_some() && success != self.before.state.last_success)
    }

    /// Whether other work than before waits to land.
    pub(super) fn offers_to_land(&self) -> bool {
        let Some(new) = &self.after.state.branch.landing else {
            return false;
        };
        let is_the_same = |old: &Landing| old.turn == new.turn && old.commit == new.commit;
        !self.before.state.branch.landing.iter().any(is_the_same)
    }

    /// Whether it records an intent to move the branch.
    pub(super) fn starts_to_land(&self) -> bool {
        let old = self.before.state.branch.landing.as_ref();
        let new = self.after.state.branch.landing.as_ref();
        let intent = new.and_then(|landing| landing.intent.as_ref());
        intent.is_some() && intent != old.and_then(|landing| landing.intent.as_ref())
    }
}

fn check_holder(case: Case, edit: &TodoEdit) -> Result {
    let Some(claim) = edit.after.state.claim.as_deref() else {
        return Ok(());
    };
    let id = edit.id();
    let refuse = |why: &str| {
        let deed = format!("gives {} to {}, {why}", id.short(), claim.agent);
        Err(Rule::Claim.broken_by(deed))
    };
    if edit.new_claim().is_some() {
        let mut receipts = case.step.receipts_of(id);
        if !receipts.any(|it| it.kind == ReceiptKind::Opened && it.turn == claim.turn) {
            return refuse("with no receipt for the turn");
        }
        if case.goal.goal.paused {
            return refuse("although the goal is paused");
        }
        if let Some(other) = pending_dependency(case, edit) {
            return refuse(&format!("although it waits for {}", other.short()));
        }
    }
    let old = edit.before.state.claim.as_deref();
    let is_new_holder = old.is_none_or(|old| old.turn != claim.turn || old.agent != claim.agent);
    if is_new_holder && is_barred(case, edit, claim) {
        return refuse("who may not do it");
    }
    Ok(())
}

fn is_barred(case: Case, edit: &TodoEdit, claim: &Claim) -> bool {
    // A todo's bounds are on those who do its work, and not on whoever reviews that.
    if is_awaited(&edit.before) {
        return is_author(&edit.before, &claim.agent);
    }
    let spec = &edit.before.spec;
    let reviewed = spec.not_by_author_of.and_then(|id| case.todo_before(id));
    spec.meant_for.as_ref().is_some_and(|it| *it != claim.agent)
        || spec.not_for.contains(&claim.agent)
        || reviewed.is_some_and(|work| work.state.worked_by.contains(&claim.agent))
}

/// A todo that this one names, and that is still unfinished after the step.
fn pending_dependency(case: Case, edit: &TodoEdit) -> Option<TodoId> {
    let is_pending = |id: &TodoId| {
        let todo = match case.step.edit_of(*id) {
            Some(other) => Some(other.after.clone()),
            None => case.lookup.todo(*id),
        };
        todo.is_some_and(|todo| !todo.is_closed() && todo.state.last_success.is_none())
    };
    edit.before.spec.after.iter().copied().find(is_pending)
}

/// A merge lands with no turn and no scope guard. Only the owner, a workflow and the driver of a pull
/// request ask for one.
fn check_new_merge(case: Case, edit: &TodoEdit) -> Result {
    let terms = &case.goal.goal;
    if (terms.workflow.is_some() || terms.pull_request) && !edit.is_completed() {
        return Ok(());
    }
    let id = edit.id().short();
    Err(Rule::Owner.broken_by(format!("adds {id}, which merges into the goal's branch")))
}

/// Whether work that waited to land has the evidence of its landing.
fn has_landed(case: Case, edit: &TodoEdit) -> bool {
    let Some(landing) = &edit.before.state.branch.landing else {
        return false;
    };
    let links = case.step.evidence.iter();
    links
        .filter_map(|link| case.lookup.evidence(*link))
        .any(|it| it.turn == Some(landing.turn) && matches!(it.fact, Fact::Landed { .. }))
}

fn check_completion(case: Case, edit: &TodoEdit) -> Result {
    let refuse = |why: &str| {
        let deed = format!("completes {} {why}", edit.id().short());
        Err(Rule::Evidence.broken_by(deed))
    };
    let Some(receipt) = completing_receipt(case, edit) else {
        return refuse("with no receipt that completes its open turn");
    };
    let is_new = |link| case.step.evidence.contains(link);
    if receipt.evidence.is_empty() || !receipt.evidence.iter().all(is_new) {
        return refuse("with no evidence");
    }
    let goals_check = case.goal.goal.validation_command.iter();
    for check in goals_check.chain(&edit.before.spec.validation_command) {
        if !shows_a_run_of(case, receipt, check) {
            return refuse("although one of its checks failed or did not run");
        }
    }
    if let Some(other) = pending_dependency(case, edit) {
        let deed = format!("completes {} before {}", edit.id().short(), other.short());
        return Err(Rule::Bound.broken_by(deed));
    }
    Ok(())
}

fn completing_receipt<'a>(case: Case<'a>, edit: &TodoEdit) -> Option<&'a Receipt> {
    let turn = edit.before.state.claim.as_ref()?.turn;
    case.step.receipts_of(edit.id()).find(|receipt| {
        receipt.turn == turn
            && receipt.kind == ReceiptKind::Closed
            && receipt.result == Some(ResultKind::ValidatedCompletion)
    })
}

/// Whether the check passed, or was skipped for want of the owner's word. Release 0.1.0 could write
/// evidence that does not read back, so such a piece may be that run.
fn shows_a_run_of(case: Case, receipt: &Receipt, check: &CommandLine) -> bool {
    receipt.evidence.iter().any(|link| {
        let Some(evidence) = case.lookup.evidence(*link) else {
            return true;
        };
        matches!(&evidence.fact, Fact::Check(run) if run.command == *check && !run.blocks_completion())
    })
}
