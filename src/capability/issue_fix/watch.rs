//! What a pull request's state, CI checks and reviews call for. No I/O.

use crate::capability::issue_fix::key::{self, FixKey};
use crate::capability::issue_fix::{answer_to, publish, with_todo};
use crate::capability::provider::github::{
    CiCheck, CiChecks, CiState, Pull, PullReview, PullState, ReviewComment, ReviewState,
};
use crate::capability::untrusted;
use crate::kernel::GoalState;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::model::{Digest, Text, Verdict, clip, counted};

const MAX_QUOTE_CHARS: usize = 6000;
const MAX_CHECK_CHARS: usize = 600;
/// How many reviews one step turns into todos. The others follow at the next step.
const MAX_REVIEWS: usize = 20;

/// False for a closed pull request that used the same branch name before this goal did.
pub fn belongs_to_goal(goal: &GoalState, pull: &Pull) -> bool {
    pull.state() == PullState::Open
        || FixKey::Pull(pull.number).find(goal).is_some()
        || key::offers(goal).any(|offer| publish::offered_commit(offer) == Some(&pull.head.sha))
}

/// Drops the todos that the workflow added. A merge also finishes the workflow. A close without one
/// does so only if the owner says that the fix went in by another way.
pub fn on_closed(goal: &GoalState, pull: &Pull) -> WorkflowProposal {
    let number = pull.number;
    let head = &pull.head.sha;
    let dropping_todos = |key: FixKey, what_happened: &str| {
        let observations = goal.observations.iter();
        let todos = observations.flat_map(|observation| &observation.todos);
        WorkflowProposal {
            drop: todos.copied().collect(),
            ..WorkflowProposal::new(key, &format!("pull request #{number} {what_happened}"))
        }
    };
    if pull.state() == PullState::Merged {
        return WorkflowProposal {
            finish: true,
            ..dropping_todos(FixKey::Merged, "was merged")
        };
    }

    let closed = FixKey::Closed { number, head };
    let answer = closed.find(goal).and_then(|asked| answer_to(goal, asked));
    match answer.map(|answer| answer.verdict) {
        Some(Verdict::Approved) => WorkflowProposal {
            finish: true,
            ..dropping_todos(FixKey::Accepted, "was closed, and the owner accepts that")
        },
        Some(Verdict::Answered | Verdict::Rejected) => dropping_todos(
            FixKey::Unmet { number, head },
            "was closed, so the goal is not met; `loopx goal pause` retires it",
        ),
        None => {
            let question = format!(
                "Pull request #{number} was closed without a merge. Did the fix go in by another \
                 way? Approve to have the goal audited; reject to leave it unmet."
            );
            WorkflowProposal {
                gate: Some(Text::clipped(&question).into()),
                ..dropping_todos(closed, "was closed without a merge")
            }
        }
    }
}

/// The requests for changes that have no todo yet, and whose authors have not approved since.
pub fn new_change_requests<'a>(goal: &GoalState, reviews: &'a [PullReview]) -> Vec<&'a PullReview> {
    let mut requests = vec![];
    for (index, review) in reviews.iter().enumerate() {
        let is_approval_by_author = |later: &PullReview| {
            later.state == ReviewState::Approved && later.author() == review.author()
        };
        if review.state == ReviewState::ChangesRequested
            && !reviews[index..].iter().any(is_approval_by_author)
            && FixKey::Review(review.id).find(goal).is_none()
        {
            requests.push(review);
        }
    }
    requests.truncate(MAX_REVIEWS);
    requests
}

pub fn seen_open(pull: &Pull) -> WorkflowProposal {
    let number = pull.number;
    let summary = format!("pull request #{number} is open: {}", pull.html_url);
    WorkflowProposal::new(FixKey::Pull(number), &summary)
}

/// What an open pull request's CI checks and reviews call for.
pub fn on_open(
    goal: &GoalState,
    pull: &Pull,
    checks: &CiChecks,
    change_requests: &[&PullReview],
    comments: &[ReviewComment],
) -> Vec<WorkflowProposal> {
    let commit = &pull.head.sha;
    let mut proposals = vec![];
    proposals.extend(fix_ci(goal, pull, checks));
    if checks.are_green() {
        let summary = format!("CI passed on {}", commit.short());
        proposals.push(WorkflowProposal::new(FixKey::CiPassed(commit), &summary));
    }
    for review in change_requests {
        proposals.push(address_review(pull, review, comments));
    }
    proposals
}

fn address_review(
    pull: &Pull,
    review: &PullReview,
    comments: &[ReviewComment],
) -> WorkflowProposal {
    let mut paragraphs: Vec<String> = review.body.iter().cloned().collect();
    for comment in comments {
        if comment.review == Some(review.id) {
            paragraphs.push(describe_comment(comment));
        }
    }
    let author = review.author();
    let source = format!("the review by {author}");
    let quote = untrusted::quote(&source, &paragraphs.join("\n\n"), MAX_QUOTE_CHARS);
    let number = pull.number;
    let text = format!(
        "Make the changes that a review of pull request #{number} asks for, where they are \
         right.\n{quote}"
    );
    let summary = format!("{author} requested changes");
    with_todo(FixKey::Review(review.id), &summary, &text)
}

fn describe_comment(comment: &ReviewComment) -> String {
    let ReviewComment { path, body, .. } = comment;
    match comment.line {
        Some(line) => format!("{path}:{line}: {body}"),
        None => format!("{path}: {body}"),
    }
}

/// One todo for the CI checks that have failed since the last step.
///
/// A check is reported once for each commit, even if it is run again. For that, the proposal's data
/// lists the marks of its checks.
fn fix_ci(goal: &GoalState, pull: &Pull, checks: &CiChecks) -> Option<WorkflowProposal> {
    let commit = &pull.head.sha;
    let reported: Vec<&str> = key::ci_failures(goal, commit)
        .into_iter()
        .filter_map(|observation| observation.data.as_array())
        .flatten()
        .filter_map(|mark| mark.as_str())
        .collect();
    let failed: Vec<&CiCheck> = checks
        .in_state(CiState::Failed)
        .filter(|check| !reported.contains(&mark_of(check).as_str()))
        .collect();
    let first_mark = mark_of(failed.first()?);

    let descriptions: Vec<String> = failed.iter().map(|check| describe_check(check)).collect();
    let quote = untrusted::quote("CI", &descriptions.join("\n\n"), MAX_QUOTE_CHARS);
    let count = counted(failed.len(), "check");
    let summary = format!("{count} failed on {}", commit.short());
    let number = pull.number;
    let text = format!("Make CI pass on pull request #{number}, where {summary}.\n{quote}");
    let key = FixKey::CiFailed {
        commit,
        mark: &first_mark,
    };
    Some(WorkflowProposal {
        data: failed.iter().map(|check| mark_of(check)).collect(),
        ..with_todo(key, &summary, &text)
    })
}

/// A short digest that stands for a check's name, which is a stranger's text of any length.
fn mark_of(check: &CiCheck) -> String {
    Digest::of(check.name.as_bytes()).hex()[..10].to_owned()
}

fn describe_check(check: &CiCheck) -> String {
    let url = check.url.as_deref().unwrap_or_default();
    let mut text = format!("{} {url}", check.name);
    if let Some(summary) = &check.summary {
        text += &format!("\n{}", clip(summary, MAX_CHECK_CHARS));
    }
    text
}
