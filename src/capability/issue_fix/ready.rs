//! Whether the fix can be offered for a push, and what must happen first if it cannot.

use serde_json::Value;

use crate::capability::issue_fix::IssueFixSettings;
use crate::capability::issue_fix::fix::FixState;
use crate::capability::provider::github::Pull;
use crate::capability::pull_request::{Offer, count_offers};
use crate::capability::view::WorkflowView;
use crate::kernel::GoalState;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::kernel::todo::plan::NewTodo;
use crate::model::{FaultKind, ProviderFault, Text, listed};
use crate::ops::Result;

const MAX_LISTED_PATHS: usize = 10;

/// Something that keeps the fix from being offered, and that a todo may put right.
struct Problem {
    /// The start of the observation's key. It is stored, so its spelling must not change.
    kind: &'static str,
    summary: String,
    todo_text: String,
}

/// Offers the push if the fix is ready for it, and otherwise proposes what must come first.
pub fn check_and_offer(
    view: WorkflowView,
    settings: &IssueFixSettings,
    pull: Option<&Pull>,
    work: Value,
) -> Result<WorkflowProposal> {
    let goal = view.goal;
    let issue = settings.issue;
    let fix = FixState::observe(view, settings)?;
    if !fix.is_in_worktree {
        let detail = "the fix is not in this worktree; check out the branch that has it";
        return Err(ProviderFault::new(FaultKind::NotFound, detail).into());
    }
    if !fix.uncommitted.is_empty() {
        let paths = listed(&fix.uncommitted, MAX_LISTED_PATHS);
        let problem = Problem {
            kind: "uncommitted",
            summary: format!("the fix is not committed: {paths}"),
            todo_text: format!(
                "Commit the work on issue #{issue}, since only commits are pushed: {paths}"
            ),
        };
        return repair(goal, settings, &problem);
    }

    let offer = Offer::new(view, &settings.target, pull, work, &fix.code)?;
    if let Some(proposal) = offer.if_pushed_already()? {
        return Ok(proposal);
    }
    if offer.adds_nothing() {
        let base = &settings.target.tracking;
        let fix_name = goal.goal.branch.as_deref().unwrap_or("HEAD");
        let detail = format!("{fix_name} adds no commit to {base}, so there is nothing to push");
        return Err(ProviderFault::new(FaultKind::Refused, detail).into());
    }
    let check = view.run_check_on(&fix.code, &settings.check)?;
    if !check.passed() {
        let problem = Problem {
            kind: "unfixed",
            summary: check.describe(),
            todo_text: format!(
                "Make the check of issue #{issue} pass again: it does not on the code to be pushed."
            ),
        };
        return repair(goal, settings, &problem);
    }
    offer.ask(&assurance(&fix))
}

/// Adds a todo for a problem. Each offer gets one todo for each kind of problem: if that did not
/// help, the workflow reports a fault, and a person must look.
fn repair(
    goal: &GoalState,
    settings: &IssueFixSettings,
    problem: &Problem,
) -> Result<WorkflowProposal> {
    let key = format!("{}:{}", problem.kind, count_offers(goal));
    if goal.observed(&key).is_some() {
        let detail = format!("no push is offered while {}", problem.summary);
        return Err(ProviderFault::new(FaultKind::Refused, detail).into());
    }
    let todo = NewTodo {
        validation_command: Some(settings.check.clone()),
        ..Text::clipped(&problem.todo_text).into()
    };
    Ok(WorkflowProposal {
        todos: vec![todo],
        ..WorkflowProposal::new(key, &problem.summary)
    })
}

/// What the gate says of a fix whose check passes.
fn assurance(fix: &FixState) -> String {
    let mut text = if fix.reproduced {
        "The check failed before the fix, and passes now.".to_owned()
    } else {
        "The check passes, but was never seen to fail: the issue was not reproduced.".to_owned()
    };
    if !fix.rewritten.is_empty() {
        let paths = listed(&fix.rewritten, MAX_LISTED_PATHS);
        text += &format!("\nChanged since the reproduction wrote it: {paths}");
    }
    text
}
