//! Making a goal from an issue, after checking that its fix could be pushed.

use serde::Serialize;
use serde_json::json;

use crate::capability::goal_template::render_goal;
use crate::capability::issue_fix::IssueFixSettings;
use crate::capability::provider::github::{Issue, Reference};
use crate::capability::pull_request::PullTarget;
use crate::capability::pull_request::target::{GithubRemote, require_two_branches};
use crate::capability::untrusted;
use crate::capability::view::ReadOnlyContext;
use crate::kernel::goal::NewGoal;
use crate::model::{CommandLine, GitName, Invalid, Span, Text, excerpt, is_default, shell_word};
use crate::ops::Result;
use crate::view::render::Template;

const MAX_ISSUE_CHARS: usize = 8000;
const MAX_TITLE_CHARS: usize = 250;

#[derive(Debug, Serialize)]
pub struct IssueFixOptions {
    pub issue: Reference,
    /// Must fail before the fix, and pass after it.
    pub check: CommandLine,
    /// The remote to push to.
    pub remote: GitName,
    /// The branch to push to. By default it is `fix/issue-NUMBER`.
    pub branch: Option<GitName>,
    /// The branch to merge into. By default it is the repository's default branch.
    pub base: Option<GitName>,
    /// The goal owns the pull request's branch. Otherwise it works in the caller's checkout.
    #[serde(skip_serializing_if = "is_default")]
    pub own_branch: bool,
    pub title: Option<Text>,
    pub cadence: Span,
}

pub fn new_goal(
    context: ReadOnlyContext,
    options: &IssueFixOptions,
    mut given: NewGoal,
) -> Result<NewGoal> {
    let remotes = GithubRemote::all(context);
    let Some(push_remote) = remotes.iter().find(|remote| remote.name == options.remote) else {
        let name = &options.remote;
        let problem = format!("there is no remote `{name}` to push to; name one with --remote");
        return Err(Invalid(problem).into());
    };

    let number = options.issue.number;
    let repository = context.github(options.issue.repo.as_ref()).repository()?;
    let repo = repository.full_name;
    let issue = context.github(Some(&repo)).issue(number)?;
    let issue_name = format!("{repo}#{number}");
    require_open_issue(&issue, &issue_name)?;

    let base = match &options.base {
        Some(base) => base.clone(),
        None => repository.default_branch.parse()?,
    };
    let branch = match &options.branch {
        Some(branch) => branch.clone(),
        None => format!("fix/issue-{number}").parse()?,
    };
    require_two_branches(&branch, &base)?;
    let upstream = remotes.iter().find(|remote| remote.points_at(&repo));
    let tracking = upstream.unwrap_or(push_remote).tracking(context, &base)?;
    let terms = &mut given.terms;
    // This workflow opens the pull request itself.
    terms.pull_request = None;
    if options.own_branch || terms.worktree_setup.is_some() || terms.push_branch.is_some() {
        terms.branch = Some(branch.clone());
        terms.base = Some(Text::clipped(&tracking));
    }
    // The issue's title is no default: a stranger wrote it, and this goes into a command line.
    let title = match &options.title {
        Some(title) => excerpt(title, MAX_TITLE_CHARS),
        None => format!("Fix issue #{number}"),
    };
    let target = PullTarget {
        head: push_remote.repo.as_ref().unwrap_or(&repo).head(branch),
        repo,
        remote: options.remote.clone(),
        base,
        tracking,
        title: Text::clipped(&title),
        fixes: Some(number),
        merge_check: Some(options.check.clone()),
    };
    let settings = IssueFixSettings {
        target,
        issue: number,
        check: options.check.clone(),
        reproduction: reproduction_of(&options.check)?,
        cadence: options.cadence,
    };

    let issue_text = format!("{}\n\n{}", issue.title, issue.body.unwrap_or_default());
    let source = format!("the issue {issue_name}");
    let variables = json!({
        "number": number,
        "name": issue_name,
        "issue": untrusted::quote(&source, &issue_text, MAX_ISSUE_CHARS),
        "check": settings.check,
        "reproduction": settings.reproduction,
    });
    render_goal(Template::IssueFix, &variables, &settings, given)
}

fn require_open_issue(issue: &Issue, name: &str) -> Result<(), Invalid> {
    if issue.is_pull_request() {
        return Err(Invalid(format!(
            "{name} is a pull request; name an open issue"
        )));
    }
    if !issue.is_open() {
        return Err(Invalid(format!("{name} is closed; name an open issue")));
    }
    Ok(())
}

/// A command that passes when the check fails. A check that cannot be run (exit 126 or 127) has
/// reproduced nothing, and one that says "not yet" (exit 75) still says so.
fn reproduction_of(check: &CommandLine) -> Result<CommandLine, Invalid> {
    let cases = "0) echo 'passes: not reproduced'; exit 1;; \
                 126|127) echo 'cannot run'; exit 1;; \
                 75) exit 75;;";
    format!("sh -c {}; case $? in {cases} esac", shell_word(check)).parse()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::IssueFixOptions;

    /// An idempotency key stores a digest of this, which must match after an upgrade.
    #[test]
    fn a_request_without_own_branch_is_spelled_as_before() {
        let options = IssueFixOptions {
            issue: "7".parse().unwrap(),
            check: "true".parse().unwrap(),
            remote: "origin".parse().unwrap(),
            branch: "dark".parse().ok(),
            base: "next".parse().ok(),
            own_branch: false,
            title: None,
            cadence: "5m".parse().unwrap(),
        };
        let expected = json!({
            "issue": { "repo": null, "number": 7 }, "check": "true", "remote": "origin",
            "branch": "dark", "base": "next", "title": null, "cadence": "5m",
        });
        assert_eq!(serde_json::to_value(options).unwrap(), expected);
    }
}
