//! Posting a review, through a gate.
//!
//! The gate's question holds the review, so the owner approves the very words that are posted. The
//! gate's command gets them back from `capability review-text`, which finds them by their digest.

use crate::capability::pr_review::round::{self, LatestRound};
use crate::capability::pr_review::{PrReviewSettings, ReviewKey};
use crate::capability::view::WorkflowView;
use crate::capability::workflow::WorkflowSettings;
use crate::kernel::Refusal;
use crate::kernel::gate::Question;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::model::{
    Code, Digest, Fact, GateKind, GoalId, Invalid, Noun, Status, Text, Todo, clip, printable,
};
use crate::ops::Result;

/// The gate's question must hold the findings whole, and this leaves it room to spare.
const MAX_FINDINGS_CHARS: usize = 15_000;

/// Asks the owner whether to post the round's findings. None while the review is under way.
pub fn ask(
    view: WorkflowView,
    settings: &PrReviewSettings,
    latest: &LatestRound,
) -> Result<Option<WorkflowProposal>> {
    let todos = round::review_todos(view, latest.observations);
    if !todos.iter().all(|todo| todo.is_closed()) {
        return Ok(None);
    }
    let findings = all_findings(view, todos)?;
    let opening = latest.observations.first();
    let reviewed_code = match opening.and_then(|opening| opening.code.clone()) {
        Some(code) if !findings.is_empty() => code,
        _ => {
            let summary = "the review ended with no findings to post";
            return Ok(Some(round::finish(view, summary)));
        }
    };

    let key = ReviewKey::Post {
        round: latest.round.number,
        attempt: latest.observations.len(),
    };
    let summary = format!(
        "the review of {} is ready to post",
        latest.round.head.short()
    );
    Ok(Some(WorkflowProposal {
        gate: Some(question(&view.goal.goal.id, settings, latest, &findings)?),
        // This binds the gate to the pull request's head, and not to the worktree's.
        code: Some(Code {
            at: reviewed_code,
            changes: vec![],
        }),
        ..WorkflowProposal::new(key, &summary)
    }))
}

/// The review with this digest, as the owner saw it in a gate. It fails if the pull request has
/// moved on since, or can no longer be reviewed.
pub fn text_to_post(view: WorkflowView, digest: &Digest) -> Result<String> {
    let not_found = || Refusal::NotFound {
        kind: Noun::Review,
        id: digest.to_string(),
    };
    let config = view.goal.goal.workflow.as_deref().ok_or_else(not_found)?;
    let settings = PrReviewSettings::from_config(config)?;
    let mut gates = view.goal.gates.iter();
    let gate = gates
        .rfind(|gate| review_digest(&gate.question) == *digest)
        .ok_or_else(not_found)?;
    let GateKind::Command { code, .. } = &gate.kind else {
        return Err(not_found().into());
    };

    let pull = settings.read_pull(view.context())?;
    let obstacle = settings.why_not_reviewable(view.context(), &pull)?;
    if code.head.as_ref() != Some(&pull.head.sha) {
        let reviewed = code.describe();
        let head = pull.head.sha.short();
        let problem = format!("the review of {reviewed} is stale: the head is now {head}");
        return Err(Invalid(problem).into());
    }
    if let Some(reason) = obstacle {
        return Err(Invalid(reason).into());
    }
    Ok(review_in(&gate.question).to_owned())
}

/// The findings of the todos that were completed, in the order of the todos.
fn all_findings(view: WorkflowView, mut todos: Vec<&Todo>) -> Result<String> {
    todos.retain(|todo| todo.state.status == Status::Done);
    todos.sort_by_key(|todo| todo.rank);
    let mut paragraphs = vec![];
    for todo in todos {
        for text in findings_of(view, todo)? {
            paragraphs.push(printable(&text).into_owned());
        }
    }
    Ok(paragraphs.join("\n\n"))
}

/// The summary of the turn that completed a todo, or else the texts that it gave as evidence.
fn findings_of(view: WorkflowView, todo: &Todo) -> Result<Vec<Text>> {
    let Some(receipt) = view.last_receipt(todo)? else {
        return Ok(vec![]);
    };
    if let Some(summary) = receipt.summary {
        return Ok(vec![summary]);
    }
    let mut texts = vec![];
    for evidence in view.evidence(&receipt.evidence)? {
        if let Fact::Text { text } = evidence.fact {
            texts.push(text);
        }
    }
    Ok(texts)
}

fn question(
    goal_id: &GoalId,
    settings: &PrReviewSettings,
    latest: &LatestRound,
    findings: &str,
) -> Result<Question> {
    let head = &latest.round.head;
    // The readback looks for this in the reviews on GitHub.
    let marker = Digest::of_fields([&**goal_id, head, findings]);
    let marker = format!("loopx-{}", &marker.hex()[..12]);
    let retry_note = if latest.observations.len() > 1 {
        "It is not on GitHub after the last try. "
    } else {
        ""
    };
    let text = Text::clipped(&format!(
        "{retry_note}Post this review on {}, as a comment on {}?\n\n\
         {}\n\n\
         A coding agent's review of {head} ({marker}).",
        settings.pull_name(),
        head.short(),
        clip(findings, MAX_FINDINGS_CHARS),
    ));
    let digest = review_digest(&text);
    let print_review = format!("loopx capability review-text -g {goal_id} {digest}");
    let PrReviewSettings { repo, number } = settings;
    Ok(Question {
        command: Some(repo.post_review(*number, head, &print_review).parse()?),
        readback: Some(repo.review_exists(*number, head, &marker).parse()?),
        ..text.into()
    })
}

/// What is posted: all of a gate's question after its first paragraph.
fn review_in(question: &str) -> &str {
    question.split_once("\n\n").map_or("", |(_, review)| review)
}

fn review_digest(question: &str) -> Digest {
    Digest::of(review_in(question).as_bytes())
}
