//! Publishing a goal's work as a pull request, and following that until it is merged.
//!
//! Whenever the work is finished, the owner gets an offer: a gate whose command pushes it, and opens
//! the pull request if there is none yet. Failed CI checks, reviews, conflicts and other people's
//! pushes then become more todos.
//!
//! Two workflows end in this way, and differ only in when their work is finished: `issue_fix`, and
//! `audited`, which serves the goal flag `--pull-request`. Each calls [`follow`], and makes an
//! [`Offer`] when that says so.
//!
//! This file, `target` and `incoming` look at GitHub and the code. The rules do no I/O: `publish`
//! says when to make an offer, `offer` writes it, `watch`, `ci` and `reviews` react to the pull
//! request, and `merge` says who merges what the work lacks.

pub mod audited;
mod ci;
mod incoming;
mod key;
mod merge;
mod offer;
mod publish;
mod reviews;
pub mod target;
mod watch;

use serde_json::Value;

use self::key::PullKey;
pub use self::offer::Offer;
use self::publish::PublishAction;
pub use self::target::PullTarget;
use crate::capability::provider::github::{Github, Pull, PullState};
use crate::capability::view::WorkflowView;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::kernel::{GoalState, branch};
use crate::model::{Answer, Observation, Text};
use crate::ops::Result;

/// What comes next for a goal's pull request.
pub enum NextMove {
    Propose(Vec<WorkflowProposal>),
    /// Look at the code, and make an [`Offer`] of it.
    Offer {
        /// None if it is yet to be opened.
        pull: Option<Box<Pull>>,
        work: Value,
    },
    Wait,
}

/// Whether this clone has reason to ask GitHub.
pub fn is_worth_a_look(view: WorkflowView, is_finished: bool) -> bool {
    // Nothing can be on GitHub before the first offer, and the clone that has the branch takes the
    // steps.
    (is_finished || count_offers(view.goal) > 0) && branch::lands_elsewhere(&view.board()).is_none()
}

pub fn count_offers(goal: &GoalState) -> usize {
    key::offers(goal).count()
}

/// Looks at the pull request, and says what follows.
///
/// `finished_work` is None while there is work to do. Otherwise it is any value that changes when
/// more work has been done, so that the same work is not offered twice.
pub fn follow(
    view: WorkflowView,
    target: &PullTarget,
    finished_work: Option<Value>,
) -> Result<NextMove> {
    let goal = view.goal;
    let github = view.context().github(Some(&target.repo));
    let github = github.with_time_limit(goal.goal.time_limit());
    let pull = github
        .pull_from(&target.head)?
        .filter(|pull| watch::belongs_to_goal(goal, pull));
    if let Some(pull) = &pull {
        if pull.state() != PullState::Open {
            let proposals = watch::on_closed(goal, pull, is_branch_ahead_of(view, pull));
            return Ok(NextMove::Propose(proposals));
        }
        let incoming = incoming::find(view, target, pull)?;
        let mut proposals = vec![watch::seen_open(pull)];
        proposals.extend(incoming.proposals);
        if !incoming.is_behind {
            proposals.extend(follow_ci(goal, &github, pull)?);
            proposals.extend(follow_reviews(goal, &github, pull)?);
        }
        proposals.retain(|proposal| goal.observed(&proposal.key).is_none());
        if incoming.is_behind || !proposals.is_empty() {
            return Ok(NextMove::Propose(proposals));
        }
    }
    let Some(work) = finished_work else {
        return Ok(NextMove::Wait);
    };
    Ok(match publish::next_action(goal, pull.as_ref(), &work) {
        PublishAction::Propose(proposal) if goal.observed(&proposal.key).is_none() => {
            NextMove::Propose(vec![*proposal])
        }
        PublishAction::Propose(_) | PublishAction::Wait => NextMove::Wait,
        PublishAction::Offer => NextMove::Offer {
            pull: pull.map(Box::new),
            work,
        },
    })
}

/// Whether the goal's branch has gone on from the pull request's head.
fn is_branch_ahead_of(view: WorkflowView, pull: &Pull) -> bool {
    let context = view.context();
    let branch = view.goal.goal.branch.as_ref();
    let tip = branch.and_then(|name| context.resolve(&name.branch_ref()));
    tip.is_some_and(|tip| tip != pull.head.sha && context.is_ancestor(&pull.head.sha, &tip))
}

fn follow_ci(goal: &GoalState, github: &Github, pull: &Pull) -> Result<Vec<WorkflowProposal>> {
    let checks = github.checks(&pull.head.sha)?;
    let failed = ci::new_failures(goal, pull, &checks);
    let mut outputs = vec![];
    for check in &failed {
        if outputs.len() == ci::MAX_OUTPUTS {
            break;
        }
        if let Some(text) = github.output_of(check)? {
            outputs.push(ci::CheckOutput { check, text });
        }
    }
    let mut proposals = ci::news(goal, pull, &checks);
    proposals.extend(ci::todo_for(pull, &failed, &outputs));
    Ok(proposals)
}

fn follow_reviews(goal: &GoalState, github: &Github, pull: &Pull) -> Result<Vec<WorkflowProposal>> {
    let all = github.reviews(pull.number)?;
    let unanswered = reviews::unanswered(goal, &all);
    if unanswered.is_empty() {
        return Ok(vec![]);
    }
    let comments = github.comments(pull.number)?;
    Ok(reviews::todos_for(pull, &unanswered, &comments))
}

/// A proposal that adds one todo.
fn with_todo(key: PullKey, summary: &str, todo_text: &str) -> WorkflowProposal {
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

/// Withdraws the open gates of the observations that pass a test.
fn withdraw_gates(
    goal: &GoalState,
    is_moot: impl Fn(&Observation) -> bool,
) -> Vec<WorkflowProposal> {
    let mut proposals = vec![];
    for observation in &goal.observations {
        if let Some(gate) = observation.gate
            && is_moot(observation)
            && goal.open_gates().any(|open| open.id == gate)
        {
            proposals.push(WorkflowProposal::withdrawal(gate));
        }
    }
    proposals
}
