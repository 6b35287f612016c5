//! The steps of a goal with `--pull-request`, whose work is finished when its audit has passed.
//!
//! Only the very commit that passed is offered. `kernel::goal::pull_request` has the rules that let
//! the audit come first.

use crate::capability::pull_request::key::{self, PullKey};
use crate::capability::pull_request::target::BranchTerms;
use crate::capability::pull_request::{self, NextMove, Offer, PullTarget, withdraw_gates};
use crate::capability::view::WorkflowView;
use crate::kernel::goal::audit;
use crate::kernel::goal::pull_request::moved_key;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::model::{Audit, Code, TodoId};
use crate::ops::Result;

pub fn step(view: WorkflowView, driver_todo: TodoId) -> Result<Vec<WorkflowProposal>> {
    let goal = view.goal;
    let audit = audit::passed(goal);
    let Some(terms) = BranchTerms::of(&goal.goal) else {
        return Ok(vec![]);
    };
    if !pull_request::is_worth_a_look(view, audit.is_some()) {
        return Ok(vec![]);
    }
    if audit.is_none() {
        // More work has come up. One question at its end takes the place of those that are open.
        let withdrawals = withdraw_gates(goal, key::asks_about_a_push);
        if !withdrawals.is_empty() {
            return Ok(withdrawals);
        }
    }

    let target = PullTarget::of_branch(view.context(), &terms)?;
    let finished_work = audit.map(|audit| audit.id.to_string().into());
    let next_move = pull_request::follow(view, &target, finished_work)?;
    if let NextMove::Propose(proposals) = next_move {
        return Ok(proposals);
    }
    let Some(audit) = audit else {
        return Ok(vec![]);
    };
    let code = view.code()?;
    if code.at.head != audit.code.head {
        return Ok(vec![audit_again(audit, &code)]);
    }
    let NextMove::Offer { pull, work } = next_move else {
        return Ok(vec![]);
    };
    // The description compares the work with the base as it is now.
    view.fetch(&target.tracking)?;
    let offer = Offer::new(view, &target, pull.as_deref(), work, &code)?;
    if let Some(proposal) = offer.if_pushed_already()? {
        return Ok(vec![proposal]);
    }
    if offer.adds_nothing() {
        let base = &target.tracking;
        let summary = format!("the work adds no commit to {base}, so it needs no pull request");
        return Ok(vec![WorkflowProposal {
            finish: true,
            ..WorkflowProposal::new(PullKey::Empty(driver_todo), &summary)
        }]);
    }
    Ok(vec![offer.ask("It has passed the goal's audit.")?])
}

fn audit_again(audit: &Audit, code: &Code) -> WorkflowProposal {
    let tip = code.at.describe();
    let summary = format!("the branch has moved to {tip} since its audit, and needs another");
    WorkflowProposal::new(moved_key(audit), &summary)
}
