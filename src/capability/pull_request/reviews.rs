//! What a pull request's reviews call for. No I/O.
//!
//! GitHub makes a review of each comment that is sent by itself, so one person's request may be
//! spread over several. All of a person's reviews that are new make one todo.

use crate::capability::provider::github::{Pull, PullReview, ReviewComment, ReviewState};
use crate::capability::pull_request::key::{self, PullKey};
use crate::capability::pull_request::with_todo;
use crate::capability::untrusted;
use crate::kernel::GoalState;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::model::excerpt;

const MAX_QUOTE_CHARS: usize = 6000;
/// How much of a comment is repeated with a reply to it.
const MAX_CONTEXT_CHARS: usize = 300;
/// How many todos one step adds. The others follow at the next step.
const MAX_TODOS: usize = 20;

/// The reviews that have led to no todo yet, and whose authors have not approved since.
pub fn unanswered<'a>(goal: &GoalState, reviews: &'a [PullReview]) -> Vec<&'a PullReview> {
    let mut found = vec![];
    for (index, review) in reviews.iter().enumerate() {
        let is_approval_by_author = |later: &PullReview| {
            later.state == ReviewState::Approved && later.author() == review.author()
        };
        if matches!(
            review.state,
            ReviewState::ChangesRequested | ReviewState::Commented
        ) && !reviews[index..].iter().any(is_approval_by_author)
            && !key::has_answered_review(goal, review.id)
        {
            found.push(review);
        }
    }
    found
}

/// A todo for each person who asks for something in these reviews.
pub fn todos_for(
    pull: &Pull,
    reviews: &[&PullReview],
    comments: &[ReviewComment],
) -> Vec<WorkflowProposal> {
    let mut authors: Vec<&str> = vec![];
    for review in reviews {
        if asks_for_changes(pull, review, comments) && !authors.contains(&review.author()) {
            authors.push(review.author());
        }
    }
    let mut proposals = vec![];
    for author in authors.into_iter().take(MAX_TODOS) {
        let mut theirs = reviews.to_vec();
        theirs.retain(|review| review.author() == author);
        proposals.extend(todo_for(pull, &theirs, comments));
    }
    proposals
}

/// Whether it requests changes, or comments on a line. A remark on the whole is often only praise or
/// a bot's summary, and a reply by a bot or by the pull request's author is an answer.
fn asks_for_changes(pull: &Pull, review: &PullReview, comments: &[ReviewComment]) -> bool {
    let do_replies_count = !review.is_by_a_bot() && review.author() != pull.author();
    let mut own = comments
        .iter()
        .filter(|comment| comment.review == Some(review.id));
    review.state == ReviewState::ChangesRequested
        || own.any(|comment| comment.in_reply_to_id.is_none() || do_replies_count)
}

/// `reviews` are all by one person.
fn todo_for(
    pull: &Pull,
    reviews: &[&PullReview],
    comments: &[ReviewComment],
) -> Option<WorkflowProposal> {
    let latest = reviews.last()?;
    let author = latest.author();
    let ids: Vec<u64> = reviews.iter().map(|review| review.id).collect();
    let is_in_them = |comment: &&ReviewComment| comment.review.is_some_and(|id| ids.contains(&id));
    let mut on_lines: Vec<&ReviewComment> = comments.iter().filter(is_in_them).collect();
    if on_lines.is_empty() {
        // The request may be no more than "see my comments above".
        on_lines.extend(comments.iter().filter(|comment| comment.author() == author));
    }

    let mut paragraphs: Vec<String> = reviews.iter().filter_map(|it| it.body.clone()).collect();
    paragraphs.retain(|body| !body.trim().is_empty());
    // A bot's own summary is long, and must not crowd its comments out.
    let at = if latest.is_by_a_bot() {
        0
    } else {
        paragraphs.len()
    };
    paragraphs.splice(
        at..at,
        on_lines.iter().map(|comment| describe(comment, comments)),
    );

    let source = format!("the review by {author}");
    let quote = untrusted::quote_requests(&source, &paragraphs.join("\n\n"), MAX_QUOTE_CHARS);
    let number = pull.number;
    let text = format!(
        "Make the changes that a review of pull request #{number} asks for, where they are \
         right.\n{quote}"
    );
    let summary = if reviews
        .iter()
        .any(|it| it.state == ReviewState::ChangesRequested)
    {
        format!("{author} requested changes")
    } else {
        format!("{author} commented on the code")
    };
    Some(WorkflowProposal {
        data: ids.into(),
        ..with_todo(PullKey::Review(latest.id), &summary, &text)
    })
}

fn describe(comment: &ReviewComment, all: &[ReviewComment]) -> String {
    let ReviewComment { path, body, .. } = comment;
    let mut text = match comment.line {
        Some(line) => format!("{path}:{line}: {body}"),
        None => format!("{path}: {body}"),
    };
    if let Some(first) = all.iter().find(|it| Some(it.id) == comment.in_reply_to_id) {
        text += &format!(
            "\n(In reply to: {})",
            excerpt(&first.body, MAX_CONTEXT_CHARS)
        );
    }
    text
}
