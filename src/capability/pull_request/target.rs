//! Where a pull request comes from and goes to, and how that follows from a goal's branch.

use crate::capability::provider::github::{GithubRepo, PullHead};
use crate::capability::view::ReadOnlyContext;
use crate::model::{CommandLine, GitName, Goal, Invalid, Text, excerpt, printable};
use crate::ops::Result;
use crate::ops::code::commit_message;

/// The pull request that a goal is to have.
pub struct PullTarget {
    /// The repository that gets it.
    pub repo: GithubRepo,
    /// The remote to which the branch is pushed. It may be a fork.
    pub remote: GitName,
    pub head: PullHead,
    pub base: GitName,
    /// The base as this clone knows it, such as `origin/main`.
    pub tracking: GitName,
    pub title: Text,
    /// The number of the issue that merging it closes.
    pub fixes: Option<u64>,
    /// Must pass on whatever is merged into the goal's branch, beside the goal's own check.
    pub merge_check: Option<CommandLine>,
}

/// The terms of a goal from which its pull request follows.
pub struct BranchTerms<'a> {
    pub objective: &'a str,
    pub branch: &'a GitName,
    pub base: Option<&'a str>,
    pub push_branch: Option<&'a GitName>,
}

/// A git remote, with the repository that its address names. That tells a fork from its upstream.
pub struct GithubRemote {
    pub name: GitName,
    /// None if the address is a local path. It names no host.
    pub repo: Option<GithubRepo>,
    /// None unless the address is a web address. In any other, the host may be an alias.
    web_host: Option<String>,
}

impl<'a> BranchTerms<'a> {
    /// None for a goal with no branch.
    pub fn of(goal: &'a Goal) -> Option<Self> {
        Some(Self {
            objective: &goal.objective,
            branch: goal.branch.as_ref()?,
            base: goal.base.as_deref(),
            push_branch: goal.push_branch.as_ref(),
        })
    }
}

impl PullTarget {
    /// The pull request from a goal's branch into its base. It fails if there can be none.
    pub fn of_branch(context: ReadOnlyContext, terms: &BranchTerms) -> Result<Self> {
        let remotes = GithubRemote::all(context);
        let push_remote = choose_push_remote(context, &remotes, terms)?;
        let named_base = terms
            .base
            .and_then(|base| branch_on_a_remote(context, &remotes, push_remote, base));
        let base_remote = named_base
            .as_ref()
            .map_or(push_remote, |(remote, _)| remote);

        let host = context.github(None).host_of_clone()?;
        let head_repo = push_remote.repo_on(host.as_deref())?;
        let base_repo = base_remote.repo_on(host.as_deref())?;
        let repository = context.github(Some(&base_repo)).repository()?;
        let base = match named_base {
            Some((_, name)) if *name != *"HEAD" => name,
            _ => repository.default_branch.parse()?,
        };
        let branch = terms.branch.clone();
        let head = if head_repo.is_same(&base_repo) {
            require_two_branches(&branch, &base)?;
            // The repository may have been renamed since the remote was added.
            repository.full_name.head(branch)
        } else {
            head_repo.head(branch)
        };
        Ok(Self {
            repo: repository.full_name,
            remote: push_remote.name.clone(),
            head,
            tracking: base_remote.tracking(context, &base)?,
            base,
            title: Text::clipped(&commit_message::subject_of(&printable(terms.objective))),
            fixes: None,
            merge_check: None,
        })
    }
}

pub fn require_two_branches(branch: &GitName, base: &GitName) -> Result<(), Invalid> {
    if branch == base {
        return Err(Invalid(format!(
            "the pull request needs a branch other than `{base}`; name one with --branch"
        )));
    }
    Ok(())
}

/// The remote of `--push-branch`, or else git's default for pushes, `origin` or the only one.
fn choose_push_remote<'r>(
    context: ReadOnlyContext,
    remotes: &'r [GithubRemote],
    terms: &BranchTerms,
) -> Result<&'r GithubRemote, Invalid> {
    let granted = terms.push_branch.map(ToString::to_string);
    let named = granted.or_else(|| context.git_setting("remote.pushDefault"));
    if let (None, [only]) = (&named, remotes) {
        return Ok(only);
    }
    let name = named.as_deref().unwrap_or("origin");
    GithubRemote::named(remotes, name).ok_or_else(|| {
        Invalid(format!(
            "there is no remote `{}` to push a pull request's branch to; add it with `git remote \
             add`, or name another with `git config remote.pushDefault NAME`",
            excerpt(name, 100)
        ))
    })
}

/// The remote's branch that a goal's base stands for. None if the base is a commit or a tag.
fn branch_on_a_remote<'r>(
    context: ReadOnlyContext,
    remotes: &'r [GithubRemote],
    push_remote: &'r GithubRemote,
    base: &str,
) -> Option<(&'r GithubRemote, GitName)> {
    if context.resolve(&format!("refs/heads/{base}")).is_some() {
        let upstream = upstream_of(context, remotes, base);
        return upstream.or_else(|| Some((push_remote, base.parse().ok()?)));
    }
    // A local branch that has been deleted since still stands for the remote's.
    if context
        .resolve(&format!("refs/remotes/{}/{base}", push_remote.name))
        .is_some()
    {
        return Some((push_remote, base.parse().ok()?));
    }
    let (remote, branch) = base.split_once('/')?;
    Some((GithubRemote::named(remotes, remote)?, branch.parse().ok()?))
}

/// The remote's branch that a local branch is set to follow.
fn upstream_of<'r>(
    context: ReadOnlyContext,
    remotes: &'r [GithubRemote],
    local: &str,
) -> Option<(&'r GithubRemote, GitName)> {
    let remote = context.git_setting(&format!("branch.{local}.remote"))?;
    let merged = context.git_setting(&format!("branch.{local}.merge"))?;
    let branch = merged.strip_prefix("refs/heads/")?.parse().ok()?;
    Some((GithubRemote::named(remotes, &remote)?, branch))
}

impl GithubRemote {
    /// This clone's remotes, but for any whose name is not safe to put in a command line.
    pub fn all(context: ReadOnlyContext) -> Vec<Self> {
        let mut remotes = vec![];
        for remote in context.remotes() {
            if let Ok(name) = remote.name.parse() {
                remotes.push(Self {
                    name,
                    repo: repo_at(&remote.address),
                    web_host: web_host_of(&remote.address),
                });
            }
        }
        remotes
    }

    fn named<'r>(remotes: &'r [Self], name: &str) -> Option<&'r Self> {
        remotes.iter().find(|remote| *remote.name == *name)
    }

    pub fn points_at(&self, wanted: &GithubRepo) -> bool {
        self.repo.as_ref().is_some_and(|repo| repo.is_same(wanted))
    }

    /// The remote-tracking branch for one of its branches, which this clone must have.
    pub fn tracking(&self, context: ReadOnlyContext, base: &GitName) -> Result<GitName, Invalid> {
        let tracking = format!("{}/{base}", self.name);
        let refname = format!("refs/remotes/{tracking}");
        if context.resolve(&refname).is_none() {
            return Err(Invalid(format!(
                "this clone has no `{tracking}` for the pull request to go into; push or fetch it, \
                 or name another with --base"
            )));
        }
        tracking.parse()
    }

    /// Its repository, which must be on the host that gh uses for this clone.
    fn repo_on(&self, host: Option<&str>) -> Result<GithubRepo, Invalid> {
        let is_elsewhere =
            host.is_some() && self.web_host.is_some() && self.web_host.as_deref() != host;
        match &self.repo {
            Some(repo) if !is_elsewhere => Ok(repo.clone().on_host(host)),
            _ => Err(Invalid(format!(
                "a pull request needs GitHub, and the remote `{}` is not on {}; name another with \
                 `git config remote.pushDefault NAME` and --base NAME/BRANCH",
                self.name,
                host.unwrap_or("it")
            ))),
        }
    }
}

/// The repository that the end of a remote's address names.
fn repo_at(address: &str) -> Option<GithubRepo> {
    let is_local = !address.contains(':') || address.starts_with("file:");
    if is_local {
        return None;
    }
    let mut segments = address.trim_end_matches('/').rsplit(['/', ':']);
    let name = segments.next()?;
    let owner = segments.next()?;
    format!("{owner}/{name}").parse().ok()
}

fn web_host_of(address: &str) -> Option<String> {
    let rest = address
        .strip_prefix("https://")
        .or(address.strip_prefix("http://"))?;
    let authority = rest.split('/').next()?;
    let host_and_port = authority.rsplit('@').next()?;
    let host = host_and_port.split(':').next()?.to_lowercase();
    Some(host.trim_start_matches("www.").to_owned())
}
