//! A pull request's commits: fetching them without touching the worktree, and listing what they
//! wrote.

use std::collections::HashSet;

use crate::capability::provider;
use crate::capability::provider::github::{GithubRepo, Pull};
use crate::capability::view::ReadOnlyContext;
use crate::model::{Code, CodeRef, Content, FaultKind, ProviderFault, RepoPath, Span};
use crate::ops::{Context, Result};

const GIT_TIME_LIMIT: Span = Span::minutes(5);

/// A file with the content that a change gave it.
#[derive(PartialEq, Eq, Hash)]
pub struct FileVersion {
    pub path: RepoPath,
    /// None if the change deleted it.
    pub content: Option<Content>,
}

impl ReadOnlyContext<'_> {
    /// Fetches a pull request's head and base, and returns the head's code.
    ///
    /// It asks for commit ids, so a push in the meantime changes nothing. The refs that it writes
    /// under `refs/pull-reviews/` only keep the commits from `git gc`.
    pub fn fetch_pull(self, repo: &GithubRepo, pull: &Pull) -> Result<Code> {
        let head = &pull.head.sha;
        let base = &pull.base.sha;
        let number = pull.number;
        let fetch = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--no-auto-gc",
            "--",
            &remote_of(self.ctx, repo)?,
            &format!("+{head}:refs/pull-reviews/{number}/head"),
            &format!("+{base}:refs/pull-reviews/{number}/base"),
        ];
        git(self.ctx, &fetch)?;

        let tree = git(self.ctx, &["rev-parse", &format!("{head}^{{tree}}")])?;
        Ok(Code {
            at: CodeRef {
                head: Some(head.clone()),
                tree: String::from_utf8_lossy(&tree).trim().parse()?,
                dirty: false,
            },
            changes: vec![],
        })
    }

    /// Each version of a file that one of a fetched pull request's commits wrote.
    pub fn files_written_in(self, pull: &Pull) -> Result<HashSet<FileVersion>> {
        let log = [
            "log",
            "-z",
            "--raw",
            "--no-abbrev",
            "--no-renames",
            "--no-show-signature",
            "--format=",
            &format!("{}..{}", pull.base.sha, pull.head.sha),
            "--",
        ];
        let output = git(self.ctx, &log)?;
        let fields: Vec<&[u8]> = output.split(|byte| *byte == 0).collect();
        let versions = fields
            .windows(2)
            .filter_map(|pair| parse_raw_change(pair[0], pair[1]));
        Ok(versions.collect())
    }
}

/// Reads a change of `git log --raw`, whose header is `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`.
fn parse_raw_change(header: &[u8], path: &[u8]) -> Option<FileVersion> {
    let header = str::from_utf8(header).ok()?.trim().strip_prefix(':')?;
    let words: Vec<&str> = header.split(' ').collect();
    let [_, new_mode, _, new_id, ..] = words[..] else {
        return None;
    };
    Some(FileVersion {
        path: RepoPath::from_bytes(path),
        content: Content::new(new_mode, new_id),
    })
}

/// The remote whose address ends in the repository's owner and name, or else `origin`.
fn remote_of(ctx: &Context, repo: &GithubRepo) -> Result<String> {
    let wanted = last_two_segments(&repo.to_string());
    let listing = git(ctx, &["remote", "--verbose"])?;
    for line in String::from_utf8_lossy(&listing).lines() {
        if let Some(remote) = line.strip_suffix(" (fetch)")
            && let Some((name, address)) = remote.split_once('\t')
            && last_two_segments(address) == wanted
        {
            return Ok(name.to_owned());
        }
    }
    Ok("origin".to_owned())
}

/// The name and the owner in an address, in lower case.
fn last_two_segments(address: &str) -> Vec<String> {
    let address = address.trim_end_matches('/').trim_end_matches(".git");
    let segments = address.rsplit(['/', ':']);
    segments.take(2).map(str::to_lowercase).collect()
}

/// Runs git as a provider, so that a failure is a fault from which the workflow backs off.
fn git(ctx: &Context, args: &[&str]) -> Result<Vec<u8>> {
    let command = ctx.store.repo.git(args).command;
    let output = provider::call(ctx, command, "", GIT_TIME_LIMIT)?;
    if output.code != 0 {
        let detail = format!("git {} failed: {}", args[0], output.stderr);
        return Err(ProviderFault::new(FaultKind::Failed, detail).into());
    }
    Ok(output.stdout)
}
