//! What GitHub says. Every `String` here is a stranger's text.

use serde::Deserialize;

use crate::capability::provider::github::Repo;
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
    pub full_name: Repo,
    pub default_branch: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Openness {
    Open,
    Closed,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Issue {
    pub title: String,
    pub body: Option<String>,
    state: Openness,
    pull_request: Option<serde::de::IgnoredAny>,
}

impl Issue {
    pub fn is_open(&self) -> bool {
        self.state == Openness::Open
    }

    /// The two share their numbers.
    pub fn is_pull_request(&self) -> bool {
        self.pull_request.is_some()
    }
}

word_enum! {
    PullState { Open = "open", Merged = "merged", Closed = "closed" }
}

/// One end of a pull request.
#[derive(Clone, Debug, Deserialize)]
pub struct Tip {
    pub sha: Oid,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub title: String,
    pub body: Option<String>,
    pub html_url: String,
    pub head: Tip,
    pub base: Tip,
    user: Option<User>,
    state: Openness,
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
            (Openness::Open, _) => PullState::Open,
            (Openness::Closed, Some(_)) => PullState::Merged,
            (Openness::Closed, None) => PullState::Closed,
        }
    }

    pub fn has_conflicts(&self) -> bool {
        self.mergeable == Some(false)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckState {
    Passed,
    Failed,
    /// Not finished, or in a state that loopx does not know.
    Pending,
    Skipped,
}

/// A check run or a commit status.
#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
    pub summary: Option<String>,
    pub url: Option<String>,
}

/// The checks of one commit.
#[derive(Clone, Debug, Default)]
pub struct Checks(pub Vec<Check>);

impl Checks {
    pub fn that_are(&self, state: CheckState) -> impl Iterator<Item = &Check> {
        self.0.iter().filter(move |check| check.state == state)
    }

    /// Something must have passed: no checks, or only skipped ones, prove nothing.
    pub fn are_green(&self) -> bool {
        let any = |state| self.that_are(state).next().is_some();
        any(CheckState::Passed) && !any(CheckState::Failed) && !any(CheckState::Pending)
    }
}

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

impl From<CheckRun> for Check {
    fn from(run: CheckRun) -> Self {
        let state = match run.conclusion.as_deref() {
            Some("success") => CheckState::Passed,
            Some("failure" | "timed_out" | "startup_failure") => CheckState::Failed,
            Some("neutral" | "skipped") => CheckState::Skipped,
            // A run that was cancelled, went stale or awaits a maintainer says nothing of the code.
            _ => CheckState::Pending,
        };
        let summary = run.output.and_then(|output| {
            output
                .summary
                .filter(|text| !text.is_empty())
                .or(output.title)
        });
        Self {
            name: run.name,
            state,
            summary,
            url: run.html_url,
        }
    }
}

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

impl From<CommitStatus> for Check {
    fn from(status: CommitStatus) -> Self {
        let state = match &*status.state {
            "success" => CheckState::Passed,
            "failure" | "error" => CheckState::Failed,
            _ => CheckState::Pending,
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
pub struct Review {
    pub id: u64,
    pub state: ReviewState,
    pub body: Option<String>,
    user: Option<User>,
}

impl Review {
    pub fn author(&self) -> &str {
        login(self.user.as_ref())
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Comment {
    #[serde(rename = "pull_request_review_id")]
    pub review: Option<u64>,
    pub path: String,
    pub line: Option<u64>,
    pub body: String,
}
