//! What a pull request's opening, merge or closing calls for. No I/O.

use crate::capability::provider::github::{Pull, PullState};
use crate::capability::pull_request::key::{self, PullKey};
use crate::capability::pull_request::{answer_to, ci, publish, withdraw_gates};
use crate::kernel::GoalState;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::model::{Text, Verdict};

/// False for a closed pull request that used the same branch name before this goal did, and for one
/// with which the goal has finished before.
pub fn belongs_to_goal(goal: &GoalState, pull: &Pull) -> bool {
    if pull.state() == PullState::Open {
        return true;
    }
    let has = |key: PullKey| key.find(goal).is_some();
    if has(PullKey::Merged(pull.number)) || has(PullKey::Accepted(pull.number)) {
        return false;
    }
    has(PullKey::Pull(pull.number))
        || key::offers(goal).any(|offer| publish::offered_commit(offer) == Some(&pull.head.sha))
}

/// Withdraws the questions that a closed pull request has no use for, and deals with its end.
/// `lacks_work` says that the goal's branch has commits which were never pushed to it.
pub fn on_closed(goal: &GoalState, pull: &Pull, lacks_work: bool) -> Vec<WorkflowProposal> {
    let mut proposals = withdraw_gates(goal, |observation| {
        key::asks_about_a_push(observation) || key::asks_who_merges(observation)
    });
    proposals.extend(ci::withdraw_sign_off(goal, pull));
    proposals.push(end(goal, pull, lacks_work));
    proposals
}

/// Drops the todos that the workflow added. A merge also finishes the workflow. A close without one
/// does so only if the owner says that the work went in by another way.
fn end(goal: &GoalState, pull: &Pull, lacks_work: bool) -> WorkflowProposal {
    let number = pull.number;
    let head = &pull.head.sha;
    let dropping_todos = |key: PullKey, what_happened: &str| {
        let observations = goal.observations.iter();
        let todos = observations.flat_map(|observation| &observation.todos);
        WorkflowProposal {
            drop: todos.copied().collect(),
            ..WorkflowProposal::new(key, &format!("pull request #{number} {what_happened}"))
        }
    };
    if pull.state() == PullState::Merged {
        let what_happened = if lacks_work {
            "was merged, without the latest commits of the goal's branch"
        } else {
            "was merged"
        };
        return WorkflowProposal {
            finish: true,
            ..dropping_todos(PullKey::Merged(number), what_happened)
        };
    }

    let closed = PullKey::Closed { number, head };
    let answer = closed.find(goal).and_then(|asked| answer_to(goal, asked));
    match answer.map(|answer| answer.verdict) {
        Some(Verdict::Approved) => WorkflowProposal {
            finish: true,
            ..dropping_todos(
                PullKey::Accepted(number),
                "was closed, and the owner accepts that",
            )
        },
        Some(Verdict::Answered | Verdict::Rejected) => dropping_todos(
            PullKey::Unmet { number, head },
            "was closed, so the goal is not met; `loopx goal pause` retires it",
        ),
        None => {
            let question = format!(
                "Pull request #{number} was closed without a merge. Did the work go in by another \
                 way? Approve to let the goal end; reject to leave it unmet."
            );
            WorkflowProposal {
                gate: Some(Text::clipped(&question).into()),
                ..dropping_todos(closed, "was closed without a merge")
            }
        }
    }
}

pub fn seen_open(pull: &Pull) -> WorkflowProposal {
    let number = pull.number;
    let summary = format!("pull request #{number} is open: {}", pull.html_url);
    WorkflowProposal {
        data: pull.html_url.clone().into(),
        ..WorkflowProposal::new(PullKey::Pull(number), &summary)
    }
}
