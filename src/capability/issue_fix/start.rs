//! From an issue to a goal.

use serde_json::json;

use crate::capability::issue_fix::Settings;
use crate::capability::provider::github::{Branch, Github, Reference, Repo};
use crate::capability::{self, quoted};
use crate::model::{CommandLine, Invalid, Span, Text, excerpt, shell_word};
use crate::ops::goal::NewGoal;
use crate::ops::{Context, Result};
use crate::view::render::Template;

const MAX_ISSUE_CHARS: usize = 8000;

pub struct Request {
    pub issue: Reference,
    pub check: CommandLine,
    pub remote: Branch,
    pub branch: Option<Branch>,
    pub base: Option<Branch>,
    pub title: Option<Text>,
    pub cadence: Span,
}

pub fn goal(ctx: &Context, request: Request, given: NewGoal) -> Result<NewGoal> {
    let Request {
        issue: Reference { repo, number },
        check,
        remote,
        branch,
        base,
        title,
        cadence,
    } = request;
    let remotes = remotes(ctx);
    let Some((_, pushed_to)) = remotes.iter().find(|(name, _)| *name == remote) else {
        return Err(Invalid(format!(
            "there is no remote `{remote}` to push to; name one with --remote"
        ))
        .into());
    };
    let repository = Github::new(ctx, repo.as_ref()).repository()?;
    let repo = repository.full_name;
    let issue = Github::new(ctx, Some(&repo)).issue(number)?;
    let name = format!("{repo}#{number}");
    if issue.is_pull_request() || !issue.is_open() {
        let what = if issue.is_pull_request() {
            "a pull request"
        } else {
            "closed"
        };
        return Err(Invalid(format!("{name} is {what}; name an open issue")).into());
    }

    let base = base.map_or_else(|| repository.default_branch.parse(), Ok)?;
    let branch = branch.map_or_else(|| format!("fix/issue-{number}").parse(), Ok)?;
    let upstream = remotes
        .iter()
        .find(|(_, named)| named.as_ref().is_some_and(|named| named.is(&repo)));
    let tracking = format!("{}/{base}", upstream.map_or(&remote, |(name, _)| name));
    if branch == base {
        return Err(Invalid(format!(
            "the fix needs a branch other than `{base}`; name one with --branch"
        ))
        .into());
    } else if ctx
        .store
        .repo
        .resolve(&format!("refs/remotes/{tracking}"))
        .is_none()
    {
        return Err(Invalid(format!(
            "this clone has no `{tracking}`; fetch it, or name another with --base"
        ))
        .into());
    }
    let settings = Settings {
        head: pushed_to.as_ref().unwrap_or(&repo).head(branch),
        tracking: tracking.parse()?,
        // The issue's own title is a stranger's text, and this one goes into a command line.
        title: Text::clipped(
            &title.map_or(format!("Fix issue #{number}"), |title| excerpt(&title, 250)),
        ),
        reproduction: reproduction(&check)?,
        issue: number,
        repo,
        remote,
        base,
        check,
    };
    let text = format!("{}\n\n{}", issue.title, issue.body.unwrap_or_default());
    let values = json!({
        "number": number,
        "name": name,
        "issue": quoted(&format!("the issue {name}"), &text, MAX_ISSUE_CHARS),
        "check": settings.check,
        "reproduction": settings.reproduction,
    });
    capability::goal(
        Template::IssueFix,
        &values,
        settings.workflow(cadence)?,
        given,
    )
}

/// The check, turned round. A command that could not be run has not reproduced anything.
fn reproduction(check: &CommandLine) -> std::result::Result<CommandLine, Invalid> {
    let verdicts = "0) echo 'passes: not reproduced'; exit 1;; 126|127) echo 'cannot run'; exit 1;; 75) exit 75;;";
    format!("sh -c {}; case $? in {verdicts} esac", shell_word(check)).parse()
}

/// Each remote, with the repository that its address names. That is how a fork is told from its upstream.
fn remotes(ctx: &Context) -> Vec<(Branch, Option<Repo>)> {
    let listing = ctx
        .store
        .repo
        .git(["config", "--get-regexp", r"^remote\..*\.url$"])
        .text()
        .unwrap_or_default();
    let remote = |line: &str| {
        let (name, address) = line.strip_prefix("remote.")?.split_once(".url ")?;
        let mut parts = address.trim_end_matches('/').rsplit(['/', ':']);
        let named = parts
            .next()
            .zip(parts.next())
            .filter(|_| address.contains(':') && !address.starts_with("file:"));
        Some((
            name.parse().ok()?,
            named.and_then(|(name, owner)| format!("{owner}/{name}").parse().ok()),
        ))
    };
    listing.lines().filter_map(remote).collect()
}
