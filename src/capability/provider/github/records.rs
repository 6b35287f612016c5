//! The parts of GitHub's replies that loopx reads.
//!
//! Every `String` here is a stranger's text. Pass it through `untrusted::quote` before an agent
//! reads it, and never put it in a command line.

use serde::Deserialize;

use crate::capability::provider::github::GithubRepo;
use crate::model::{Oid, word_enum};

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub login: String,
}

/// GitHub has no user for an account that was deleted.
fn login(user: Option<&User>) -> &str {
    user.map_or("ghost", |user| &user.login)
}

#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    pub full_name: GithubRepo,
    pub default_branch: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OpenOrClosed {
    Open,
    Closed,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Issue {
    pub title: String,
    pub body: Option<String>,
    state: OpenOrClosed,
    pull_request: Option<serde::de::IgnoredAny>,
}

impl Issue {
    pub fn is_open(&self) -> bool {
        self.state == OpenOrClosed::Open
    }

    /// GitHub's endpoint for an issue also answers for a pull request of that number.
    pub fn is_pull_request(&self) -> bool {
        self.pull_request.is_some()
    }
}

word_enum! {
    PullState { Open = "open", Merged = "merged", Closed = "closed" }
}

/// The head or the base of a pull request.
#[derive(Clone, Debug, Deserialize)]
pub struct Tip {
    pub sha: Oid,
}

/// A pull request.
#[derive(Clone, Debug, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub title: String,
    pub body: Option<String>,
    pub html_url: String,
    pub head: Tip,
    pub base: Tip,
    user: Option<User>,
    state: OpenOrClosed,
    /// Required, if only as null: without it a merged pull request would read as a closed one.
    #[serde(deserialize_with = "Option::deserialize")]
    merged_at: Option<String>,
    /// None until GitHub has worked it out.
    mergeable: Option<bool>,
}

impl Pull {
    pub fn author(&self) -> &str {
        login(self.user.as_ref())
    }

    pub fn state(&self) -> PullState {
        match (self.state, &self.merged_at) {
            (OpenOrClosed::Open, _) => PullState::Open,
            (OpenOrClosed::Closed, Some(_)) => PullState::Merged,
            (OpenOrClosed::Closed, None) => PullState::Closed,
        }
    }

    pub fn has_conflicts(&self) -> bool {
        self.mergeable == Some(false)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ReviewState {
    Approved,
    ChangesRequested,
    Commented,
    /// A draft, or one that was dismissed.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Deserialize)]
pub struct PullReview {
    pub id: u64,
    pub state: ReviewState,
    pub body: Option<String>,
    user: Option<User>,
}

impl PullReview {
    pub fn author(&self) -> &str {
        login(self.user.as_ref())
    }

    pub fn is_by_a_bot(&self) -> bool {
        self.author().ends_with("[bot]")
    }
}

/// What a review says about one place in the code.
#[derive(Clone, Debug, Deserialize)]
pub struct ReviewComment {
    #[serde(default)]
    pub id: u64,
    /// The first comment of its thread, if it is a reply.
    pub in_reply_to_id: Option<u64>,
    user: Option<User>,
    /// The id of its review.
    #[serde(rename = "pull_request_review_id")]
    pub review: Option<u64>,
    pub path: String,
    pub line: Option<u64>,
    pub body: String,
}

impl ReviewComment {
    pub fn author(&self) -> &str {
        login(self.user.as_ref())
    }
}

/// GraphQL's answer to who the caller is.
#[derive(Deserialize)]
pub struct ViewerReply {
    pub data: ViewerData,
}

#[derive(Deserialize)]
pub struct ViewerData {
    pub viewer: User,
}
