//! The parts of GitHub's replies about CI that loopx reads. As in `records`, every `String` here is a
//! stranger's text.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CiState {
    Passed,
    Failed,
    /// Not finished, or in a state that loopx does not know.
    Pending,
    /// It will not go on until somebody acts.
    AwaitsAPerson,
    Skipped,
}

/// A check run or a commit status.
#[derive(Clone, Debug)]
pub struct CiCheck {
    pub name: String,
    pub state: CiState,
    pub summary: Option<String>,
    pub url: Option<String>,
    /// The id of its job, if it ran on GitHub Actions.
    pub(super) job: Option<u64>,
    /// The id of its check run, if that has annotations.
    pub(super) annotated_run: Option<u64>,
}

/// The checks of one commit.
#[derive(Clone, Debug, Default)]
pub struct CiChecks {
    pub(super) all: Vec<CiCheck>,
    /// The checks that gh's token may not read, in words.
    pub hidden: Option<&'static str>,
}

impl CiChecks {
    pub fn in_state(&self, state: CiState) -> impl Iterator<Item = &CiCheck> {
        self.all.iter().filter(move |check| check.state == state)
    }

    /// Whether CI has passed. At least one check must have run, since skipped ones prove nothing.
    pub fn are_green(&self) -> bool {
        let has = |state| self.in_state(state).next().is_some();
        let is_unsettled =
            has(CiState::Pending) || has(CiState::AwaitsAPerson) || self.hidden.is_some();
        has(CiState::Passed) && !has(CiState::Failed) && !is_unsettled
    }
}

/// A page of check runs.
#[derive(Deserialize)]
pub struct CheckRuns {
    pub check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
pub struct CheckRun {
    #[serde(default)]
    pub id: u64,
    pub name: String,
    app: Option<App>,
    check_suite: Option<CheckSuite>,
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Option<CheckOutput>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct CheckSuite {
    id: u64,
}

impl CheckRun {
    /// The short name of the app that made it.
    pub fn app(&self) -> Option<&str> {
        self.app.as_ref()?.slug.as_deref()
    }

    pub fn suite(&self) -> Option<u64> {
        self.check_suite.as_ref().map(|suite| suite.id)
    }
}

#[derive(Deserialize)]
struct CheckOutput {
    #[serde(default)]
    annotations_count: u64,
    title: Option<String>,
    summary: Option<String>,
}

impl From<CheckRun> for CiCheck {
    fn from(run: CheckRun) -> Self {
        let state = match run.conclusion.as_deref() {
            Some("success") => CiState::Passed,
            Some("failure" | "timed_out" | "startup_failure") => CiState::Failed,
            Some("neutral" | "skipped") => CiState::Skipped,
            Some("action_required") => CiState::AwaitsAPerson,
            // A run that was cancelled or went stale says nothing of the code.
            _ => CiState::Pending,
        };
        let is_a_job = run.app() == Some("github-actions");
        let is_annotated = run
            .output
            .as_ref()
            .is_some_and(|it| it.annotations_count > 0);
        let summary = run.output.and_then(|output| {
            let summary = output.summary.filter(|text| !text.is_empty());
            summary.or(output.title)
        });
        Self {
            name: run.name,
            state,
            summary,
            url: run.html_url,
            job: is_a_job.then_some(run.id),
            annotated_run: is_annotated.then_some(run.id),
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
            job: None,
            annotated_run: None,
        }
    }
}

/// A page of the runs of GitHub Actions.
#[derive(Deserialize)]
pub struct WorkflowRuns {
    pub workflow_runs: Vec<WorkflowRun>,
}

#[derive(Deserialize)]
pub struct WorkflowRun {
    pub id: u64,
    pub workflow_id: u64,
    /// What started it, such as `push`.
    pub event: String,
    pub check_suite_id: Option<u64>,
}

impl WorkflowRun {
    /// A later run with the same value takes this one's place.
    pub fn series(&self) -> (u64, &str) {
        (self.workflow_id, &self.event)
    }
}

/// A page of a workflow run's jobs. A job has the id and the main fields of its check run.
#[derive(Deserialize)]
pub struct Jobs {
    pub jobs: Vec<CheckRun>,
}

/// What a check run says about one place in the code.
#[derive(Deserialize)]
pub struct Annotation {
    pub path: String,
    pub start_line: Option<u64>,
    pub annotation_level: Option<String>,
    pub message: Option<String>,
}
