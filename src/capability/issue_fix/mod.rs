//! `issue-fix`: from a GitHub issue to a merged pull request.
//!
//! The goal starts with two todos: reproduce the issue, and fix it. Whenever all todos are closed,
//! the workflow makes an offer: a gate whose command pushes the fix, and opens the pull request if
//! there is none yet. It then turns failed CI checks, reviews, conflicts and other people's pushes
//! into more todos, until the pull request is merged.
//!
//! The fix is the tip of the goal's branch. A goal with no branch works in place, and its fix is
//! what the caller has checked out.
//!
//! This file, `fix` and `incoming` look at GitHub and the code. The rules do no I/O: `publish` says
//! when to make an offer, `offer` writes it, `watch` reacts to the pull request, and `merge` says
//! who merges what the fix lacks.

mod fix;
mod incoming;
mod key;
mod merge;
mod offer;
mod publish;
mod settings;
mod start;
mod watch;

use self::fix::FixState;
use self::key::FixKey;
use self::publish::PublishAction;
use self::settings::IssueFixSettings;
pub use self::start::IssueFixOptions;
use crate::capability::provider::github::{Github, Pull, PullState};
use crate::capability::view::{ReadOnlyContext, WorkflowView};
use crate::capability::workflow::{BuiltInWorkflow, Workflow};
use crate::kernel::goal::NewGoal;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::kernel::{GoalState, branch};
use crate::model::{Answer, Observation, Text};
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
        let goal = view.goal;
        if key::offers(goal).next().is_none() && !publish::is_idle(goal) {
            // Nothing can be on GitHub before the first offer.
            return Ok(vec![]);
        }
        if branch::lands_elsewhere(&view.board()).is_some() {
            // The clone that has the branch takes the steps.
            return Ok(vec![]);
        }
        let github = view.context().github(Some(&settings.repo));
        let github = github.with_time_limit(goal.goal.time_limit());
        let pull = github
            .pull_from(&settings.head)?
            .filter(|pull| watch::belongs_to_goal(goal, pull));
        if let Some(pull) = &pull {
            if pull.state() != PullState::Open {
                let mut proposals = merge::withdrawals(goal, &[]);
                proposals.push(watch::on_closed(goal, pull));
                return Ok(proposals);
            }
            let incoming = incoming::find(view, settings, pull)?;
            let mut proposals = vec![watch::seen_open(pull)];
            proposals.extend(incoming.proposals);
            if !incoming.is_behind {
                proposals.extend(follow_pull(goal, &github, pull)?);
            }
            proposals.retain(|proposal| goal.observed(&proposal.key).is_none());
            if incoming.is_behind || !proposals.is_empty() {
                return Ok(proposals);
            }
        }
        match publish::next_action(goal, pull.as_ref()) {
            PublishAction::Wait => Ok(vec![]),
            PublishAction::Propose(proposal) => Ok(vec![*proposal]),
            PublishAction::Offer => Ok(vec![check_and_offer(view, settings, pull.as_ref())?]),
        }
    }
}

/// What an open pull request's CI checks and reviews call for.
fn follow_pull(goal: &GoalState, github: &Github, pull: &Pull) -> Result<Vec<WorkflowProposal>> {
    let checks = github.checks(&pull.head.sha)?;
    let reviews = github.reviews(pull.number)?;
    let requests = watch::new_change_requests(goal, &reviews);
    let mut comments = vec![];
    if !requests.is_empty() {
        comments = github.comments(pull.number)?;
    }
    Ok(watch::on_open(goal, pull, &checks, &requests, &comments))
}

/// Offers the push if the fix is ready for it, and otherwise proposes what must come first.
fn check_and_offer(
    view: WorkflowView,
    settings: &IssueFixSettings,
    pull: Option<&Pull>,
) -> Result<WorkflowProposal> {
    let fix = FixState::observe(view, settings)?;
    if let Some(proposal) = offer::before_check(view.goal, settings, pull, &fix)? {
        return Ok(proposal);
    }
    let check = view.run_check_on(&fix.code, &settings.check)?;
    offer::after_check(view.goal, settings, pull, &fix, &check)
}

/// A proposal that adds one todo.
fn with_todo(key: FixKey, summary: &str, todo_text: &str) -> WorkflowProposal {
    WorkflowProposal {
        todos: vec![Text::clipped(todo_text).into()],
        ..WorkflowProposal::new(key, summary)
    }
}

/// The owner's answer to the gate that an observation raised.
fn answer_to<'a>(goal: &'a GoalState, observation: &Observation) -> Option<&'a Answer> {
    let gate = goal.gate(observation.gate?).ok()?;
    goal.answer(gate)
}
