//! When to offer the owner a push, and what follows if the offer comes to nothing. No I/O.
//!
//! A new offer needs work that was finished since the last one, the owner's approval, or somebody
//! else's push. So the workflow cannot ask again and again.

use serde_json::Value;

use crate::capability::provider::github::Pull;
use crate::capability::pull_request::key::{self, PullKey};
use crate::capability::pull_request::{answer_to, with_todo};
use crate::kernel::GoalState;
use crate::kernel::gate::effect;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::model::{Answer, Effect, EffectStage, Observation, Oid, Text, Verdict};

const MAX_OUTPUT_CHARS: usize = 400;

/// What to do about publishing the work.
pub enum PublishAction {
    Wait,
    Propose(Box<WorkflowProposal>),
    /// Look at the code, and offer the push.
    Offer,
}

/// What has become of an offer.
enum OfferStatus<'a> {
    /// The owner has not answered, or the push has not ended.
    Pending,
    /// The push succeeded, or none was needed.
    Done,
    /// Before the owner answered, somebody else pushed, or more work came up.
    Withdrawn,
    Unpublished(Setback<'a>),
}

/// Why an offer was not published. At least one of the two is there.
struct Setback<'a> {
    rejection: Option<&'a Answer>,
    failed_push: Option<&'a Effect>,
}

/// `work` stands for the finished work. An offer has that as its data.
pub fn next_action(goal: &GoalState, pull: Option<&Pull>, work: &Value) -> PublishAction {
    let Some(offer) = key::current_offer(goal) else {
        return PublishAction::Offer;
    };
    let status = status_of(goal, offer);
    if matches!(status, OfferStatus::Pending) {
        return PublishAction::Wait;
    }
    if offer.data != *work || matches!(status, OfferStatus::Withdrawn) {
        return PublishAction::Offer;
    }
    // The owner may have pushed it by hand.
    let is_on_github = pull.is_some_and(|pull| Some(&pull.head.sha) == offered_commit(offer));
    match status {
        OfferStatus::Unpublished(setback) if !is_on_github => after_setback(goal, offer, &setback),
        _ => PublishAction::Wait,
    }
}

pub fn offered_commit(offer: &Observation) -> Option<&Oid> {
    offer.code.as_ref()?.head.as_ref()
}

fn status_of<'a>(goal: &'a GoalState, offer: &Observation) -> OfferStatus<'a> {
    let Some(gate) = offer.gate else {
        return OfferStatus::Done;
    };
    if goal.workflow_withdrew(gate) && answer_to(goal, offer).is_none() {
        return OfferStatus::Withdrawn;
    }
    let rejection = answer_to(goal, offer).filter(|answer| answer.verdict == Verdict::Rejected);
    let push = effect::latest(goal, gate);
    let failed_push = push.filter(|push| push.stage == EffectStage::Failed);
    if rejection.is_some() || failed_push.is_some() {
        return OfferStatus::Unpublished(Setback {
            rejection,
            failed_push,
        });
    }
    if push.is_none_or(|push| push.stage == EffectStage::Intent) {
        return OfferStatus::Pending;
    }
    OfferStatus::Done
}

/// Follows the owner's advice if there is any, and otherwise asks the owner what to do.
fn after_setback(goal: &GoalState, offer: &Observation, setback: &Setback) -> PublishAction {
    let offer_rank = offer.rank;
    let question = PullKey::Unpublished { offer_rank }.find(goal);
    let reply = question.and_then(|question| answer_to(goal, question));
    let asked_at = question.and_then(|question| question.gate);
    if reply.is_none() && asked_at.is_some_and(|gate| goal.workflow_withdrew(gate)) {
        return PublishAction::Offer;
    }
    let written_reply = reply.filter(|reply| reply.verdict == Verdict::Answered);
    let advice = setback.rejection.or(written_reply);

    if let Some(advice) = advice.and_then(|answer| answer.text.as_ref()) {
        let summary = "the owner asked for changes before the push";
        let text = format!(
            "Change the work as the owner asks, before it is offered for a push again.\n{advice}"
        );
        let proposal = with_todo(PullKey::Advice { offer_rank }, summary, &text);
        return PublishAction::Propose(Box::new(proposal));
    }
    let proposal = match reply.map(|reply| reply.verdict) {
        Some(Verdict::Approved) => return PublishAction::Offer,
        Some(Verdict::Answered | Verdict::Rejected) => WorkflowProposal::new(
            PullKey::Left { offer_rank },
            "the work stays unpublished until another todo is done",
        ),
        None => ask_whether_to_retry(offer_rank, setback),
    };
    PublishAction::Propose(Box::new(proposal))
}

fn ask_whether_to_retry(offer_rank: u64, setback: &Setback) -> WorkflowProposal {
    let summary = if setback.rejection.is_some() {
        "the push was rejected"
    } else {
        "publishing the work failed"
    };
    let mut question = format!(
        "Offer the push again, now that {summary}? Approve for that, answer with --text to have \
         the work changed first, or reject to leave it."
    );
    if let Some(push) = setback.failed_push
        && let Some(run) = &push.run
        && let Some(output) = &run.tail
    {
        let output = Text::tail(output, MAX_OUTPUT_CHARS);
        question += &format!("\nIts output ended: {output}");
    }
    WorkflowProposal {
        gate: Some(Text::clipped(&question).into()),
        ..WorkflowProposal::new(PullKey::Unpublished { offer_rank }, summary)
    }
}
