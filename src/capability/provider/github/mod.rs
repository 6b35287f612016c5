//! GitHub, through the user's `gh`: typed reads of its REST API.
//!
//! Nothing here writes to GitHub. `writes` only builds command lines, which run when the owner
//! approves a gate. `records` has the types that are read, `names` the names that are safe in a
//! command line, and `reply` turns gh's output into a value or a fault.

mod names;
mod records;
mod reply;
mod writes;

use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

pub use self::names::{GithubRepo, PullHead, Reference};
use self::records::{CheckRuns, Repository, Statuses, User};
pub use self::records::{
    CiCheck, CiChecks, CiState, Issue, Pull, PullReview, PullState, ReviewComment, ReviewState,
};
use self::reply::ApiReply;
use crate::capability::provider::{self, Provider};
use crate::model::{FaultKind, Oid, ProviderFault, Span};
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

/// A short-lived client for one repository. Its calls share one time limit.
pub struct Github<'a> {
    ctx: &'a Context,
    /// None for the one that gh works out from this clone's remotes.
    repo: Option<&'a GithubRepo>,
    call_limit: Span,
    started: Instant,
}

impl<'a> Github<'a> {
    pub fn new(ctx: &'a Context, repo: Option<&'a GithubRepo>) -> Self {
        Self {
            ctx,
            repo,
            call_limit: CALL_LIMIT,
            started: Instant::now(),
        }
    }

    /// Gives each call at most this long.
    pub fn with_time_limit(self, limit: Span) -> Self {
        Self {
            call_limit: limit.min(self.call_limit),
            ..self
        }
    }

    /// The login that gh acts as.
    pub fn viewer(&self) -> Result<String> {
        Ok(self.get::<User>("user")?.body.login)
    }

    pub fn repository(&self) -> Result<Repository> {
        let found: Repository = self.get_one("")?;
        Ok(Repository {
            full_name: found.full_name.on_host_of(self.repo),
            ..found
        })
    }

    pub fn issue(&self, number: u64) -> Result<Issue> {
        self.get_one(&format!("/issues/{number}"))
    }

    pub fn pull(&self, number: u64) -> Result<Pull> {
        self.get_one(&format!("/pulls/{number}"))
    }

    /// The pull request from a branch: the open one, or else the latest.
    pub fn pull_from(&self, head: &PullHead) -> Result<Option<Pull>> {
        let path = format!("/pulls?state=all&head={head}&");
        let pulls: Vec<Pull> = self.get_all(&path, |page| page)?;
        let chosen = pulls
            .iter()
            .max_by_key(|pull| (pull.state() == PullState::Open, pull.number));
        // A list leaves out the merge state, so the pull request is read again by itself.
        chosen.map(|pull| self.pull(pull.number)).transpose()
    }

    /// Check runs and commit statuses together.
    pub fn checks(&self, commit: &Oid) -> Result<CiChecks> {
        let path = format!("/commits/{commit}/check-runs?");
        let runs = self.get_all(&path, |page: CheckRuns| page.check_runs)?;
        let path = format!("/commits/{commit}/status?");
        let statuses = self.get_all(&path, |page: Statuses| page.statuses)?;

        let mut checks: Vec<CiCheck> = runs.into_iter().map(CiCheck::from).collect();
        checks.extend(statuses.into_iter().map(CiCheck::from));
        Ok(CiChecks(checks))
    }

    /// Oldest first.
    pub fn reviews(&self, pull: u64) -> Result<Vec<PullReview>> {
        self.get_all(&format!("/pulls/{pull}/reviews?"), |page| page)
    }

    /// What the reviews say about particular lines.
    pub fn comments(&self, pull: u64) -> Result<Vec<ReviewComment>> {
        self.get_all(&format!("/pulls/{pull}/comments?"), |page| page)
    }

    /// The endpoint for a path within the repository.
    fn endpoint(&self, path: &str) -> String {
        match self.repo {
            Some(repo) => format!("{}{path}", repo.endpoint()),
            // gh fills these placeholders in.
            None => format!("repos/{{owner}}/{{repo}}{path}"),
        }
    }

    fn get_one<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        Ok(self.get(&self.endpoint(path))?.body)
    }

    /// Reads every page of a list, or fails: a part of a list could hide the one failure in it.
    /// `path` ends in `?` or `&`.
    fn get_all<Page: DeserializeOwned, T>(
        &self,
        path: &str,
        items_of: fn(Page) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let endpoint = self.endpoint(path);
        let mut items = vec![];
        for number in 1..=MAX_PAGES {
            let reply = self.get(&format!("{endpoint}per_page={PAGE_SIZE}&page={number}"))?;
            items.extend(items_of(reply.body));
            if !reply.has_next_page {
                return Ok(items);
            }
        }
        let list = without_query(&endpoint);
        let detail = format!("GitHub has over {MAX_PAGES} pages of {list}");
        Err(ProviderFault::new(FaultKind::TooLarge, detail).into())
    }

    fn get<T: DeserializeOwned>(&self, endpoint: &str) -> Result<ApiReply<T>> {
        self.require_usable()?;
        let mut gh = self.ctx.workspace()?.child("gh");
        gh.args(["api", "--include"]);
        gh.args(self.repo.and_then(GithubRepo::host_flag));
        gh.arg(endpoint);
        // Prompts, colours and debug lines would spoil the output.
        gh.envs([("GH_PROMPT_DISABLED", "1"), ("GH_NO_UPDATE_NOTIFIER", "1")]);
        for name in ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"] {
            gh.env_remove(name);
        }
        let output = provider::call(self.ctx, gh, "", self.call_limit)?;
        Ok(reply::read(without_query(endpoint), &output)?)
    }

    /// Fails if no further call may be made.
    fn require_usable(&self) -> Result<(), ProviderFault> {
        if self.ctx.options.offline {
            let detail = "GitHub is not asked with --offline";
            return Err(ProviderFault::new(FaultKind::Disabled, detail));
        }
        if self.ctx.env().locate("gh").is_none() {
            let detail = "gh is not on PATH; install the GitHub CLI, and run `gh auth login`";
            return Err(ProviderFault::new(FaultKind::Missing, detail));
        }
        if self.started.elapsed() > TOTAL_LIMIT {
            let seconds = TOTAL_LIMIT.as_secs();
            let detail = format!("GitHub's answers took over {seconds} s in all");
            return Err(ProviderFault::new(FaultKind::TimedOut, detail));
        }
        Ok(())
    }
}

fn without_query(endpoint: &str) -> &str {
    endpoint.split_once('?').map_or(endpoint, |(path, _)| path)
}
