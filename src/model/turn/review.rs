//! A second agent's reading of a todo's finished work. `kernel::turn::review` has the rules.

use serde::{Deserialize, Serialize};

use crate::model::{AgentId, Digest, Text, Time, TodoId, TurnId, is_default, word_enum};

/// Where a todo stands with its review. It is all unset in a goal that asks for none.
#[serde_with::apply(
    Option => #[serde(default, skip_serializing_if = "Option::is_none")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
    u32 => #[serde(default, skip_serializing_if = "is_default")],
)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TodoReview {
    /// Its finished work, while that waits for a verdict.
    pub submitted: Option<Submission>,
    /// The latest verdict.
    pub last: Option<LastVerdict>,
    /// The latest completion that was approved.
    pub approved: Option<TurnId>,
    /// How often reviewers have asked for changes, since the last approval or the owner's last word.
    pub rounds: u32,
    /// Who counts as an author beside those who held it: the authors of the todos that it replaced,
    /// and the conversations in which it was completed under another name.
    pub earlier_authors: Vec<AgentId>,
    /// For a review that is a todo of its own: the todos that make the changes which it asked for.
    pub follow_ups: Vec<TodoId>,
}

/// A completion that passed its checks, and waits for a verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub turn: TurnId,
    pub agent: AgentId,
    /// The digest of the wording that it answers.
    pub wording: Digest,
    pub since: Time,
}

/// The latest verdict on a todo, which its next turn is shown.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastVerdict {
    pub verdict: Opinion,
    pub by: AgentId,
    pub reason: Option<Text>,
}

word_enum! {
    /// What a reviewer says of a change.
    Opinion { Approve = "approve", RequestChanges = "request_changes" }
}

/// A verdict, in the closing receipt of the turn that gave it. That receipt's summary is the reason.
#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GivenVerdict {
    pub verdict: Opinion,
    /// The todo that it is about. That is another than the receipt's if the review is a todo of
    /// its own, made with `--not-by-author-of`.
    pub todo: TodoId,
    /// The completion that it is about. None if the review is a todo of its own.
    pub turn: Option<TurnId>,
    /// The owner gave it, and the owner's key signed it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by_owner: bool,
}
