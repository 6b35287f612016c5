//! Reading a commit's CI checks, and what a failed one printed.

use std::collections::HashSet;

use crate::capability::provider;
use crate::capability::provider::github::ci_records::{
    Annotation, CheckRun, CheckRuns, Jobs, Statuses, WorkflowRun, WorkflowRuns,
};
use crate::capability::provider::github::reply::CallError;
use crate::capability::provider::github::{CiCheck, CiChecks, Github};
use crate::model::{FaultKind, Oid};
use crate::ops::{Error, Result};

/// How much of a log is searched for its last error.
const MAX_LOG_BYTES: usize = 512 << 10;
const MAX_LOG_LINES: usize = 200;
const MAX_ANNOTATIONS: usize = 10;

impl Github<'_> {
    /// Check runs and commit statuses together, without the runs that a later one has superseded.
    ///
    /// A fine-grained token may not read check runs. The jobs of GitHub Actions then stand in.
    pub fn checks(&self, commit: &Oid) -> Result<CiChecks> {
        let mut checks = CiChecks::default();
        let path = format!("/commits/{commit}/check-runs?");
        if let Some(runs) = if_allowed(self.get_all(&path, |page: CheckRuns| page.check_runs))? {
            let runs = self.without_superseded(commit, runs)?;
            checks.all.extend(runs.into_iter().map(CiCheck::from));
        } else if let Some(jobs) = self.jobs(commit)? {
            checks.all = jobs;
            checks.hidden = Some("the checks of apps other than GitHub Actions");
        } else {
            checks.hidden = Some("check runs or GitHub Actions");
        }

        let path = format!("/commits/{commit}/status?");
        match if_allowed(self.get_all(&path, |page: Statuses| page.statuses))? {
            Some(statuses) => checks.all.extend(statuses.into_iter().map(CiCheck::from)),
            None if checks.hidden.is_some() => {
                checks.hidden = Some("check runs or commit statuses")
            }
            None => checks.hidden = Some("commit statuses"),
        }
        Ok(checks)
    }

    /// A workflow that runs again on one commit, as when a pull request is reopened, leaves its
    /// earlier check runs in the list. Two workflows may also have jobs of one name, and both count.
    fn without_superseded(&self, commit: &Oid, mut runs: Vec<CheckRun>) -> Result<Vec<CheckRun>> {
        let names: HashSet<&str> = runs.iter().map(|run| &*run.name).collect();
        if names.len() == runs.len() {
            return Ok(runs);
        }
        let workflow_runs = self.workflow_runs(commit)?.unwrap_or_default();
        runs.sort_by_key(|run| std::cmp::Reverse(run.id));
        let mut seen = HashSet::new();
        runs.retain(|run| {
            let workflow_run = workflow_runs
                .iter()
                .find(|it| it.check_suite_id == run.suite());
            let series = workflow_run.map(WorkflowRun::series);
            seen.insert((run.name.clone(), run.app().map(str::to_owned), series))
        });
        runs.reverse();
        Ok(runs)
    }

    /// None if they may not be read, or the host has no GitHub Actions.
    fn workflow_runs(&self, commit: &Oid) -> Result<Option<Vec<WorkflowRun>>> {
        let path = format!("/actions/runs?head_sha={commit}&");
        match if_allowed(self.get_all(&path, |page: WorkflowRuns| page.workflow_runs)) {
            Err(Error::Provider(fault)) if fault.kind == FaultKind::NotFound => Ok(None),
            other => other,
        }
    }

    /// The jobs of each workflow's latest run on a commit.
    fn jobs(&self, commit: &Oid) -> Result<Option<Vec<CiCheck>>> {
        let Some(runs) = self.workflow_runs(commit)? else {
            return Ok(None);
        };
        let mut checks = vec![];
        for run in &runs {
            if runs
                .iter()
                .any(|later| later.series() == run.series() && later.id > run.id)
            {
                continue;
            }
            let path = format!("/actions/runs/{}/jobs?", run.id);
            for job in self.get_all(&path, |page: Jobs| page.jobs)? {
                checks.push(CiCheck {
                    job: Some(job.id),
                    ..job.into()
                });
            }
        }
        Ok(Some(checks))
    }

    /// The log of a failed check up to its last error, or else its annotations. None if neither can
    /// be read: a log may have expired, and the failure must be reported all the same.
    pub fn output_of(&self, check: &CiCheck) -> Result<Option<String>> {
        if let Some(job) = check.job
            && let Some(log) = unless_fault(self.log_of(job))?
        {
            return Ok(Some(log));
        }
        match check.annotated_run {
            Some(run) => unless_fault(self.annotations_of(run)),
            None => Ok(None),
        }
    }

    /// GitHub answers with a redirect to the plain text, which gh follows.
    fn log_of(&self, job: u64) -> Result<String> {
        let endpoint = self.endpoint(&format!("/actions/jobs/{job}/logs"));
        let download = |flags: &[&str]| {
            let mut gh = self.api_command(self.host()?.as_deref())?;
            gh.args(flags).arg(&endpoint);
            provider::call_for_end(self.ctx, gh, self.call_limit, MAX_LOG_BYTES)
        };
        // A new gh prints a log with colours only if it is told to, and an old one lacks the flag.
        let mut output = download(&["--allow-escape-sequences"])?;
        if output.code != 0 && output.stderr.contains("unknown flag") {
            output = download(&[])?;
        }
        if output.code != 0 {
            return Ok(String::new());
        }
        let log = up_to_last_error(&String::from_utf8_lossy(&output.stdout));
        Ok(self.ctx.workspace()?.tidy(&log))
    }

    fn annotations_of(&self, run: u64) -> Result<String> {
        let path = format!("/check-runs/{run}/annotations?per_page=100");
        let mut annotations: Vec<Annotation> = self.get_one(&path)?;
        annotations.retain(|it| it.annotation_level.as_deref() == Some("failure"));
        let mut lines = vec![];
        for annotation in annotations.into_iter().take(MAX_ANNOTATIONS) {
            let line = annotation.start_line.unwrap_or(1);
            let message = annotation.message.unwrap_or_default();
            lines.push(format!("{}:{line}: {message}", annotation.path));
        }
        Ok(lines.join("\n"))
    }
}

/// None if the token may not read it.
fn if_allowed<T>(result: Result<T, CallError>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(CallError::Forbidden(_)) => Ok(None),
        Err(CallError::Other(error)) => Err(error),
    }
}

/// None for a fault, and for an empty text.
fn unless_fault(result: Result<String>) -> Result<Option<String>> {
    match result {
        Ok(text) => Ok(Some(text).filter(|text| !text.trim().is_empty())),
        Err(Error::Provider(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

/// The last lines of a job's log, without their times. What follows its last error is clean-up.
fn up_to_last_error(log: &str) -> String {
    let mut lines: Vec<&str> = log.lines().map(without_time).collect();
    if let Some(last_error) = lines.iter().rposition(|line| line.starts_with("##[error]")) {
        lines.truncate(last_error + 1);
    }
    lines[lines.len().saturating_sub(MAX_LOG_LINES)..].join("\n")
}

/// A line starts with a time such as `2030-01-07T09:00:00.1234567Z`, and the first with a byte order
/// mark.
fn without_time(line: &str) -> &str {
    let line = line.trim_start_matches('\u{feff}');
    let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
    let is_time = first.ends_with('Z')
        && first.len() >= "2030-01-07T09:00:00Z".len()
        && first
            .chars()
            .all(|c| c.is_ascii_digit() || "-T:.Z".contains(c));
    if is_time { rest } else { line }
}
