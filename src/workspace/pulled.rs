//! Which contents came from somebody else's commits during a turn.
//!
//! HEAD's reflog tells them apart: it lists the commits that were made in this worktree, and the pulls and merges.

use std::collections::HashSet;

use crate::model::{Change, Claim, CodeRef, Content, RepoPath};
use crate::sys::files;
use crate::workspace::{Result, Workspace};

/// How HEAD came to a commit.
#[derive(PartialEq)]
enum Step {
    /// It was written here.
    Wrote,
    /// git made it here out of other commits, by a clean merge or replay.
    Combined,
    /// It existed already.
    Moved,
}

impl Step {
    fn of(reflog_message: &str) -> Self {
        let (action, detail) = reflog_message
            .split_once(": ")
            .unwrap_or((reflog_message, ""));
        let is_any = |steps: &[&str]| {
            detail != "fast-forward" && steps.iter().any(|step| action.ends_with(step))
        };
        if action.starts_with("commit")
            || matches!(action, "cherry-pick" | "revert" | "am")
            || is_any(&[
                "(continue)",
                "(reword)",
                "(edit)",
                "(squash)",
                "(fixup)",
                "(merge)",
            ])
        {
            Self::Wrote
        } else if is_any(&["(pick)"]) || detail.starts_with("Merge made by") {
            Self::Combined
        } else {
            Self::Moved
        }
    }
}

impl Workspace<'_> {
    /// HEAD's reflog as `(commit, message)`, newest first.
    fn reflog(&self) -> Vec<(String, String)> {
        let listing = self
            .repo
            .git([
                "log",
                "--walk-reflogs",
                "--no-show-signature",
                "--format=%H %gs",
                "HEAD",
                "--",
            ])
            .text()
            .unwrap_or_default();
        listing
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(id, message)| (id.to_owned(), message.to_owned()))
            .collect()
    }

    pub fn reflog_length(&self) -> usize {
        if self.repo.uses_reftable() {
            return self.reflog().len();
        }
        let log = files::read_if_present(&self.repo.git_dir.join("logs/HEAD"))
            .ok()
            .flatten()
            .unwrap_or_default();
        log.iter().filter(|byte| **byte == b'\n').count()
    }

    /// What the commits that were pulled or merged in since the claim set each path to.
    pub fn pulled(&self, claim: &Claim, now: &CodeRef) -> Result<Vec<Change>> {
        let merging = self.repo.git_dir.join("MERGE_HEAD").exists();
        let Some(head) = now
            .head
            .as_ref()
            .filter(|_| merging || now.head != claim.code.head)
        else {
            return Ok(vec![]);
        };
        let mut entries = self.reflog();
        // A reflog that has shrunk was expired, and then any of it may be this turn's.
        entries.truncate(
            self.reflog_length()
                .checked_sub(claim.reflog)
                .unwrap_or(usize::MAX),
        );
        let reached_by = |step: Step| -> HashSet<&str> {
            entries
                .iter()
                .filter(|(_, message)| Step::of(message) == step)
                .map(|(id, _)| &**id)
                .collect()
        };
        let (own, combined) = (reached_by(Step::Wrote), reached_by(Step::Combined));

        let known = claim
            .code
            .head
            .iter()
            .filter(|old| self.repo.has(old))
            .map(|old| format!("^{old}"));
        let range: Vec<String> = [head.to_string()]
            .into_iter()
            .chain(merging.then(|| "MERGE_HEAD".to_owned()))
            .chain(known)
            .collect();
        let took_in = merging
            || entries.iter().any(|(_, message)| {
                ["pull", "merge", "rebase"]
                    .iter()
                    .any(|verb| message.starts_with(verb))
            });
        // With no pull or merge on record, only what a remote is known to have is somebody else's.
        let unpublished = match took_in {
            true => String::new(),
            false => self
                .repo
                .git(
                    ["rev-list"]
                        .into_iter()
                        .chain(range.iter().map(String::as_str))
                        .chain(["--not", "--remotes"]),
                )
                .text()?,
        };
        let own: HashSet<&str> = own.into_iter().chain(unpublished.lines()).collect();
        let commits = self
            .repo
            .git(
                ["rev-list"]
                    .into_iter()
                    .chain(range.iter().map(String::as_str)),
            )
            .text()?;
        let (mixed, foreign): (Vec<&str>, Vec<&str>) = commits
            .lines()
            .filter(|id| !own.contains(id))
            .partition(|id| combined.contains(id));
        let mut pulled = self.changes_in(foreign)?;
        if !mixed.is_empty() {
            // A file that git combined is somebody else's only if the turn had no hand in it.
            let touched: HashSet<RepoPath> = self
                .changes_in(own)?
                .into_iter()
                .map(|change| change.path)
                .collect();
            pulled.extend(
                self.changes_in(mixed)?
                    .into_iter()
                    .filter(|change| !touched.contains(&change.path)),
            );
        }
        Ok(pulled)
    }

    /// What each commit changed; for a merge, what differs from all its parents.
    pub(super) fn changes_in<'c>(
        &self,
        commits: impl IntoIterator<Item = &'c str>,
    ) -> Result<Vec<Change>> {
        let lines: String = commits.into_iter().flat_map(|id| [id, "\n"]).collect();
        if lines.is_empty() {
            return Ok(vec![]);
        }
        let diff_tree = [
            "diff-tree",
            "--stdin",
            "-r",
            "-c",
            "-z",
            "--root",
            "--raw",
            "--no-abbrev",
            "--no-renames",
            "--no-commit-id",
        ];
        Ok(parse_raw(
            &self.repo.git(diff_tree).output_for(lines.as_bytes())?,
        ))
    }
}

/// Reads raw diffs, of merges too. An entry is its modes, its objects and a status, each list ending with the result's.
pub(super) fn parse_raw(output: &[u8]) -> Vec<Change> {
    let mut changes = vec![];
    let mut parts = output.split(|byte| *byte == 0);
    while let Some(header) = parts.by_ref().find(|part| part.starts_with(b":")) {
        let header = String::from_utf8_lossy(header);
        let fields: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
        let sides = fields.len() / 2;
        if let Some(path) = parts.next().filter(|_| sides >= 2) {
            let side = |index: usize| Content::new(fields[index], fields[sides + index]);
            changes.push(Change {
                path: RepoPath::from_bytes(path),
                before: side(0),
                after: side(sides - 1),
            });
        }
    }
    changes
}
