//! What a pull request's state, checks and reviews call for. No I/O.

use crate::capability::issue_fix::{answer, publish, with_todo};
use crate::capability::provider::github::{
    Check, CheckState, Checks, Comment, Pull, PullState, Review, ReviewState,
};
use crate::capability::quoted;
use crate::kernel::GoalState;
use crate::kernel::goal::workflow::Proposal;
use crate::model::{Digest, Text, Verdict, clip, counted};

const MAX_QUOTE_CHARS: usize = 6000;
const MAX_CHECK_CHARS: usize = 600;
/// The others follow at the next step.
const MAX_REVIEWS: usize = 20;

fn key(pull: &Pull) -> String {
    format!("pull:{}", pull.number)
}

/// The branch's name may have served an earlier pull request, whose end is not this goal's.
pub fn is_ours(goal: &GoalState, pull: &Pull) -> bool {
    pull.state() == PullState::Open
        || goal.observed(&key(pull)).is_some()
        || publish::offers(goal).any(|offer| publish::commit(offer) == Some(&pull.head.sha))
}

/// A merge lets the audit follow. A close is no success, unless the owner says that the fix went in by another way.
pub fn ended(goal: &GoalState, pull: &Pull) -> Proposal {
    let (number, key) = (
        pull.number,
        format!("closed:{}:{}", pull.number, pull.head.sha),
    );
    let drop = goal
        .observations
        .iter()
        .flat_map(|observation| observation.todos.iter().copied())
        .collect();
    let last = |key: &str, what: &str| Proposal {
        drop,
        ..Proposal::new(key, &format!("pull request #{number} {what}"))
    };
    if pull.state() == PullState::Merged {
        return Proposal {
            finish: true,
            ..last("merged", "was merged")
        };
    }
    match goal
        .observed(&key)
        .and_then(|closed| answer(goal, closed))
        .map(|answer| answer.verdict)
    {
        Some(Verdict::Approved) => Proposal {
            finish: true,
            ..last("accepted", "was closed, and the owner accepts that")
        },
        Some(_) => last(
            &format!("{key}:unmet"),
            "was closed, so the goal is not met; `loopx goal pause` retires it",
        ),
        None => {
            let question = format!(
                "Pull request #{number} was closed without a merge. Did the fix go in by another way? \
                 Approve to have the goal audited; reject to leave it unmet."
            );
            Proposal {
                gate: Some(Text::clipped(&question).into()),
                ..last(&key, "was closed without a merge")
            }
        }
    }
}

/// The requests for changes that have no todo yet, and that their authors have not taken back by approving.
pub fn requests<'a>(goal: &GoalState, reviews: &'a [Review]) -> Vec<&'a Review> {
    let stands = |(at, review): &(usize, &Review)| {
        let approves = |later: &Review| {
            later.state == ReviewState::Approved && later.author() == review.author()
        };
        review.state == ReviewState::ChangesRequested && !reviews[*at..].iter().any(approves)
    };
    let standing = reviews
        .iter()
        .enumerate()
        .filter(stands)
        .map(|(_, review)| review);
    standing
        .filter(|review| goal.observed(&review_key(review)).is_none())
        .take(MAX_REVIEWS)
        .collect()
}

fn review_key(review: &Review) -> String {
    format!("review:{}", review.id)
}

/// Only what is new.
pub fn open(
    goal: &GoalState,
    pull: &Pull,
    checks: &Checks,
    requests: &[&Review],
    all: &[Comment],
) -> Vec<Proposal> {
    let (number, commit) = (pull.number, &pull.head.sha);
    let mut news = vec![Proposal::new(
        &key(pull),
        &format!("pull request #{number} is open: {}", pull.html_url),
    )];
    news.extend(failures(goal, pull, checks));
    if checks.are_green() {
        news.push(Proposal::new(
            &format!("green:{commit}"),
            &format!("CI passed on {}", commit.short()),
        ));
    }
    if pull.has_conflicts() {
        let text = format!(
            "Resolve the conflicts of pull request #{number} by merging its base branch.\n\
             Do not rebase: the push that follows is never forced."
        );
        news.push(with_todo(
            &format!("conflict:{commit}"),
            &format!("pull request #{number} has conflicts"),
            &text,
        ));
    }
    for review in requests {
        let comments = all
            .iter()
            .filter(|comment| comment.review == Some(review.id))
            .map(|comment| {
                let line = comment
                    .line
                    .map(|line| format!(":{line}"))
                    .unwrap_or_default();
                format!("{}{line}: {}", comment.path, comment.body)
            });
        let words: Vec<String> = review.body.clone().into_iter().chain(comments).collect();
        let quote = quoted(
            &format!("the review by {}", review.author()),
            &words.join("\n\n"),
            MAX_QUOTE_CHARS,
        );
        let text = format!(
            "Make the changes that a review of pull request #{number} asks for, where they are right.\n{quote}"
        );
        news.push(with_todo(
            &review_key(review),
            &format!("{} requested changes", review.author()),
            &text,
        ));
    }
    news.retain(|proposal| goal.observed(&proposal.key).is_none());
    news
}

/// One todo for the checks that have failed since the last look. A check is told once for each commit, also if it is run again.
fn failures(goal: &GoalState, pull: &Pull, checks: &Checks) -> Option<Proposal> {
    let (commit, mark) = (&pull.head.sha, |check: &Check| {
        Digest::of(check.name.as_bytes()).hex()[..10].to_owned()
    });
    let prefix = format!("failed:{commit}:");
    let earlier = goal
        .observations
        .iter()
        .filter(|observation| observation.key.starts_with(&prefix));
    let told: Vec<&str> = earlier
        .filter_map(|it| it.data.as_array())
        .flatten()
        .filter_map(|it| it.as_str())
        .collect();
    let failed: Vec<&Check> = checks
        .that_are(CheckState::Failed)
        .filter(|it| !told.contains(&&*mark(it)))
        .collect();
    let key = prefix + &mark(failed.first()?);
    let describe = |check: &&Check| {
        let summary = check
            .summary
            .as_deref()
            .map(|text| format!("\n{}", clip(text, MAX_CHECK_CHARS)));
        format!(
            "{} {}{}",
            check.name,
            check.url.as_deref().unwrap_or(""),
            summary.unwrap_or_default()
        )
    };
    let quote = quoted(
        "CI",
        &failed.iter().map(describe).collect::<Vec<_>>().join("\n\n"),
        MAX_QUOTE_CHARS,
    );
    let summary = format!(
        "{} failed on {}",
        counted(failed.len(), "check"),
        commit.short()
    );
    let text = format!(
        "Make CI pass on pull request #{}, where {summary}.\n{quote}",
        pull.number
    );
    Some(Proposal {
        data: failed.iter().map(|check| mark(check)).collect(),
        ..with_todo(&key, &summary, &text)
    })
}
