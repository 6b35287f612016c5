//! GitHub, through the user's `gh`: typed reads of its REST API. Writes are only ever command lines for a gate.

mod names;
mod records;
mod writes;

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::names::{Branch, Head, Reference, Repo};
pub use self::records::{
    Check, CheckRuns, CheckState, Checks, Comment, Issue, Pull, PullState, Repository, Review,
    ReviewState, Statuses, User,
};
use crate::capability::provider::{Fault, Output, Provider, call};
use crate::model::{FaultKind, Oid, Span};
use crate::ops::{Context, Result};

pub const PROVIDER: Provider = Provider {
    name: "github",
    about: "Issues, pull requests, checks and reviews, through your gh",
    check: |ctx| Github::new(ctx, None).viewer().map(drop),
};

const CALL_LIMIT: Span = Span::seconds(30);
/// No further call starts after this, however many pages are left.
const TOTAL_LIMIT: Duration = Duration::from_secs(120);
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 10;
/// `gh help exit-codes`.
const NEEDS_LOGIN: i32 = 4;

/// One look at one repository.
pub struct Github<'a> {
    ctx: &'a Context,
    /// None for the one that gh works out from this clone's remotes.
    repo: Option<&'a Repo>,
    limit: Span,
    started: Instant,
}

impl<'a> Github<'a> {
    pub fn new(ctx: &'a Context, repo: Option<&'a Repo>) -> Self {
        Self {
            ctx,
            repo,
            limit: CALL_LIMIT,
            started: Instant::now(),
        }
    }

    /// With less time for each call.
    pub fn within(self, limit: Span) -> Self {
        Self {
            limit: limit.min(self.limit),
            ..self
        }
    }

    /// The login that gh acts as.
    pub fn viewer(&self) -> Result<String> {
        Ok(self.get::<User>("user")?.0.login)
    }

    pub fn repository(&self) -> Result<Repository> {
        let found: Repository = self.one("")?;
        Ok(Repository {
            full_name: found.full_name.on_host_of(self.repo),
            ..found
        })
    }

    pub fn issue(&self, number: u64) -> Result<Issue> {
        self.one(&format!("/issues/{number}"))
    }

    pub fn pull(&self, number: u64) -> Result<Pull> {
        self.one(&format!("/pulls/{number}"))
    }

    /// The pull request from a branch: the open one, else the latest.
    pub fn pull_from(&self, head: &Head) -> Result<Option<Pull>> {
        let pulls: Vec<Pull> = self.all(&format!("/pulls?state=all&head={head}&"), |page| page)?;
        let chosen = pulls
            .iter()
            .max_by_key(|pull| (pull.state() == PullState::Open, pull.number));
        // A list leaves out the merge state.
        chosen.map(|pull| self.pull(pull.number)).transpose()
    }

    /// Check runs and commit statuses together.
    pub fn checks(&self, commit: &Oid) -> Result<Checks> {
        let runs = self.all(
            &format!("/commits/{commit}/check-runs?"),
            |page: CheckRuns| page.check_runs,
        )?;
        let statuses = self.all(&format!("/commits/{commit}/status?"), |page: Statuses| {
            page.statuses
        })?;
        Ok(Checks(
            runs.into_iter()
                .map(Check::from)
                .chain(statuses.into_iter().map(Check::from))
                .collect(),
        ))
    }

    /// Oldest first.
    pub fn reviews(&self, pull: u64) -> Result<Vec<Review>> {
        self.all(&format!("/pulls/{pull}/reviews?"), |page| page)
    }

    /// What the reviews say about particular lines.
    pub fn comments(&self, pull: u64) -> Result<Vec<Comment>> {
        self.all(&format!("/pulls/{pull}/comments?"), |page| page)
    }

    fn endpoint(&self, path: &str) -> String {
        format!(
            "{}{path}",
            self.repo
                .map_or("repos/{owner}/{repo}".to_owned(), Repo::endpoint)
        )
    }

    fn one<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        Ok(self.get(&self.endpoint(path))?.0)
    }

    /// Every page or a fault: a part of a list could hide the one failure in it. `path` ends in `?` or `&`.
    fn all<P: DeserializeOwned, T>(&self, path: &str, items: fn(P) -> Vec<T>) -> Result<Vec<T>> {
        let (endpoint, mut all) = (self.endpoint(path), vec![]);
        for number in 1..=MAX_PAGES {
            let (page, has_next) =
                self.get(&format!("{endpoint}per_page={PAGE_SIZE}&page={number}"))?;
            all.extend(items(page));
            if !has_next {
                return Ok(all);
            }
        }
        let detail = format!(
            "GitHub has over {MAX_PAGES} pages of {}",
            without_query(&endpoint)
        );
        Err(Fault::new(FaultKind::TooLarge, detail).into())
    }

    /// The body, and whether there is a next page.
    fn get<T: DeserializeOwned>(&self, endpoint: &str) -> Result<(T, bool)> {
        if self.ctx.options.offline {
            return Err(
                Fault::new(FaultKind::Disabled, "GitHub is not asked with --offline").into(),
            );
        } else if self.ctx.env().locate("gh").is_none() {
            let detail = "gh is not on PATH; install the GitHub CLI, and run `gh auth login`";
            return Err(Fault::new(FaultKind::Missing, detail).into());
        } else if self.started.elapsed() > TOTAL_LIMIT {
            let detail = format!(
                "GitHub's answers took over {} s in all",
                TOTAL_LIMIT.as_secs()
            );
            return Err(Fault::new(FaultKind::TimedOut, detail).into());
        }
        let mut gh = self.ctx.workspace()?.child("gh");
        gh.args(["api", "--include"])
            .args(self.repo.and_then(Repo::host_flag))
            .arg(endpoint);
        gh.envs([("GH_PROMPT_DISABLED", "1"), ("GH_NO_UPDATE_NOTIFIER", "1")]);
        for name in ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"] {
            gh.env_remove(name);
        }
        Ok(read(
            without_query(endpoint),
            &call(self.ctx, gh, "", self.limit)?,
        )?)
    }
}

fn without_query(endpoint: &str) -> &str {
    endpoint.split('?').next().unwrap_or(endpoint)
}

/// `gh api --include` prints the status line and the headers before the body, also for an error.
fn read<T: DeserializeOwned>(what: &str, output: &Output) -> std::result::Result<(T, bool), Fault> {
    #[derive(Default, Deserialize)]
    struct Complaint {
        message: String,
    }
    let text = String::from_utf8_lossy(&output.stdout);
    let (head, body) = text.split_once("\r\n\r\n").unwrap_or((&text, ""));
    let head = head.to_lowercase();
    let header = |name: &str| {
        head.lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
            .map(str::trim)
    };
    let status = head
        .strip_prefix("http/")
        .and_then(|rest| rest.split_whitespace().nth(1)?.parse::<u16>().ok());
    let malformed = |why: &str| {
        (
            FaultKind::Malformed,
            format!("GitHub's answer for {what} cannot be read: {why}"),
        )
    };
    let said = || {
        serde_json::from_str::<Complaint>(body)
            .unwrap_or_default()
            .message
    };
    let is_limited = || {
        header("x-ratelimit-remaining") == Some("0")
            || header("retry-after").is_some()
            || said().contains("rate limit")
    };
    let (kind, detail) = match (status, output.code) {
        (Some(200), 0) => match serde_json::from_str(body) {
            Ok(value) => {
                return Ok((
                    value,
                    header("link").is_some_and(|link| link.contains("rel=\"next\"")),
                ));
            }
            Err(error) => malformed(&error.to_string()),
        },
        (Some(401), _) | (_, NEEDS_LOGIN) => (
            FaultKind::LoggedOut,
            "gh is not logged in; run `gh auth login`".into(),
        ),
        (Some(status @ (403 | 429)), _) if status == 429 || is_limited() => (
            FaultKind::RateLimited,
            "GitHub's rate limit is used up".into(),
        ),
        (Some(404 | 410), _) => (
            FaultKind::NotFound,
            format!("GitHub has no {what}, or hides it from this login"),
        ),
        (Some(status @ 300..), _) => (
            FaultKind::Failed,
            format!("GitHub answered {status} for {what}. {}", said()),
        ),
        (_, 0) => malformed("it is empty"),
        _ => (FaultKind::Failed, format!("gh failed: {}", output.stderr)),
    };
    Err(Fault::new(kind, detail))
}
