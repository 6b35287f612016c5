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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CiState {
    Passed,
    Failed,
    /// Not finished, or in a state that loopx does not know.
    Pending,
    Skipped,
}

/// A check run or a commit status.
#[derive(Clone, Debug)]
pub struct CiCheck {
    pub name: String,
    pub state: CiState,
    pub summary: Option<String>,
    pub url: Option<String>,
}

/// The checks of one commit.
#[derive(Clone, Debug, Default)]
pub struct CiChecks(pub Vec<CiCheck>);

impl CiChecks {
    pub fn in_state(&self, state: CiState) -> impl Iterator<Item = &CiCheck> {
        self.0.iter().filter(move |check| check.state == state)
    }

    /// Whether CI has passed. At least one check must have run, since skipped ones prove nothing.
    pub fn are_green(&self) -> bool {
        let has = |state| self.in_state(state).next().is_some();
        has(CiState::Passed) && !has(CiState::Failed) && !has(CiState::Pending)
    }
}

/// A page of check runs.
#[derive(Deserialize)]
pub struct CheckRuns {
    pub check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
pub struct CheckRun {
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Option<CheckOutput>,
}

#[derive(Deserialize)]
struct CheckOutput {
    title: Option<String>,
    summary: Option<String>,
}

impl From<CheckRun> for CiCheck {
    fn from(run: CheckRun) -> Self {
        let state = match run.conclusion.as_deref() {
            Some("success") => CiState::Passed,
            Some("failure" | "timed_out" | "startup_failure") => CiState::Failed,
            Some("neutral" | "skipped") => CiState::Skipped,
            // A run that was cancelled, went stale or awaits a maintainer says nothing of the code.
            _ => CiState::Pending,
        };
        let summary = run.output.and_then(|output| {
            let summary = output.summary.filter(|text| !text.is_empty());
            summary.or(output.title)
        });
        Self {
            name: run.name,
            state,
            summary,
            url: run.html_url,
        }
    }
}

/// A page of commit statuses.
#[derive(Deserialize)]
pub struct Statuses {
    pub statuses: Vec<CommitStatus>,
}

#[derive(Deserialize)]
pub struct CommitStatus {
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl From<CommitStatus> for CiCheck {
    fn from(status: CommitStatus) -> Self {
        let state = match &*status.state {
            "success" => CiState::Passed,
            "failure" | "error" => CiState::Failed,
            _ => CiState::Pending,
        };
        Self {
            name: status.context,
            state,
            summary: status.description,
            url: status.target_url,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ReviewState {
    Approved,
    ChangesRequested,
    /// A comment, a draft, or one that was dismissed.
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
}

/// What a review says about one place in the code.
#[derive(Clone, Debug, Deserialize)]
pub struct ReviewComment {
    /// The id of its review.
    #[serde(rename = "pull_request_review_id")]
    pub review: Option<u64>,
    pub path: String,
    pub line: Option<u64>,
    pub body: String,
}
