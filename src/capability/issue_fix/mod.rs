//! `issue-fix`: from a GitHub issue to a merged pull request.
//!
//! The goal starts with two todos: reproduce the issue, and fix it. Whenever all todos are closed and
//! the owner's check passes, the fix is offered for a push. `pull_request` does that, and follows the
//! pull request until it is merged. The audit comes last.
//!
//! The fix is the tip of the goal's branch. A goal with no branch works in place, and its fix is
//! what the caller has checked out. `fix` looks at it, and `ready` says whether it can be offered.

mod fix;
mod ready;
mod settings;
mod start;

use serde_json::Value;

use self::settings::IssueFixSettings;
pub use self::start::IssueFixOptions;
use crate::capability::pull_request::{self, NextMove};
use crate::capability::view::{ReadOnlyContext, WorkflowView};
use crate::capability::workflow::{BuiltInWorkflow, Workflow, WorkflowSettings};
use crate::kernel::GoalState;
use crate::kernel::goal::NewGoal;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::model::{CommandLine, Status, TodoKind, WorkflowConfig};
use crate::ops::Result;

pub struct IssueFix;

impl BuiltInWorkflow for IssueFix {
    const NAME: &str = "issue-fix";
    const ABOUT: &str =
        "Reproduce and fix a GitHub issue, and follow its pull request until it is merged";
    const PROVIDERS: &[&str] = &["github"];
}

impl Workflow for IssueFix {
    type Options = IssueFixOptions;
    type Settings = IssueFixSettings;

    fn new_goal(
        context: ReadOnlyContext,
        options: &IssueFixOptions,
        given: NewGoal,
    ) -> Result<NewGoal> {
        start::new_goal(context, options, given)
    }

    fn step(view: WorkflowView, settings: &IssueFixSettings) -> Result<Vec<WorkflowProposal>> {
        let finished_work = finished_work(view.goal);
        if !pull_request::is_worth_a_look(view, finished_work.is_some()) {
            return Ok(vec![]);
        }
        Ok(
            match pull_request::follow(view, &settings.target, finished_work)? {
                NextMove::Propose(proposals) => proposals,
                NextMove::Offer { pull, work } => {
                    vec![ready::check_and_offer(
                        view,
                        settings,
                        pull.as_deref(),
                        work,
                    )?]
                }
                NextMove::Wait => vec![],
            },
        )
    }
}

/// The number of closed todos, once no work is left to do. A deferred todo does not count, since it
/// may wait for the merge.
fn finished_work(goal: &GoalState) -> Option<Value> {
    let mut closed: usize = 0;
    for todo in goal.todos.iter().filter(|todo| todo.kind == TodoKind::Work) {
        if todo.is_closed() {
            closed += 1;
        } else if todo.state.status != Status::Deferred {
            return None;
        }
    }
    Some(closed.into())
}

pub fn is_named_in(config: &WorkflowConfig) -> bool {
    *config.name == *IssueFix::NAME
}

/// The owner's check, for a merge into the branch of a goal of this workflow. None until the fix has
/// been offered, since the check is meant to fail before the fix.
pub fn check_for_merges(goal: &GoalState) -> Option<CommandLine> {
    let config = goal.goal.workflow.as_deref()?;
    if !is_named_in(config) || pull_request::count_offers(goal) == 0 {
        return None;
    }
    Some(IssueFixSettings::from_config(config).ok()?.check)
}
