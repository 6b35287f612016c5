//! Which changes during a turn came from somebody else's commits.
//!
//! Those are not the turn's doing, so they are not held to its scope. HEAD's reflog tells them
//! apart: it lists the commits that were made in this worktree, and the pulls and merges.

use std::collections::HashSet;

use crate::model::{Change, Claim, CodeRef, Oid, RepoPath};
use crate::sys::files;
use crate::workspace::{Result, Workspace};

/// The steps of a rebase in which the user writes the commit.
const REBASE_EDITS: [&str; 6] = [
    "(continue)",
    "(reword)",
    "(edit)",
    "(squash)",
    "(fixup)",
    "(merge)",
];

/// One move of HEAD.
struct ReflogEntry {
    commit: Oid,
    /// Such as `commit: Add a test`, or `pull: Fast-forward`.
    message: String,
}

/// Where the commit came from that HEAD moved to.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    WrittenHere,
    /// git made it here out of other commits, by a clean merge or replay.
    Combined,
    /// It existed already.
    Existing,
}

impl ReflogEntry {
    fn origin(&self) -> Origin {
        let (action, detail) = self.message.split_once(": ").unwrap_or((&self.message, ""));
        if action.starts_with("commit") || matches!(action, "cherry-pick" | "revert" | "am") {
            Origin::WrittenHere
        } else if detail == "fast-forward" {
            Origin::Existing
        } else if REBASE_EDITS.iter().any(|step| action.ends_with(step)) {
            Origin::WrittenHere
        } else if action.ends_with("(pick)") || detail.starts_with("Merge made by") {
            Origin::Combined
        } else {
            Origin::Existing
        }
    }

    fn brings_in_commits(&self) -> bool {
        ["pull", "merge", "rebase"]
            .iter()
            .any(|verb| self.message.starts_with(verb))
    }
}

fn commits_of(entries: &[ReflogEntry], origin: Origin) -> HashSet<Oid> {
    entries
        .iter()
        .filter(|entry| entry.origin() == origin)
        .map(|entry| entry.commit.clone())
        .collect()
}

impl Workspace<'_> {
    /// How many entries HEAD's reflog has. A claim notes this, to know later which are the turn's.
    pub fn reflog_length(&self) -> usize {
        if self.repo.uses_reftable() {
            return self.reflog().len();
        }
        match files::read_if_present(&self.repo.git_dir.join("logs/HEAD")) {
            Ok(Some(log)) => log.iter().filter(|byte| **byte == b'\n').count(),
            Ok(None) | Err(_) => 0,
        }
    }

    /// Whether `git reset` or `git stash` has run since the claim.
    pub(super) fn has_reset_in_reflog(&self, claim: &Claim) -> bool {
        self.reflog_length() != claim.reflog
            && self
                .reflog_since(claim)
                .iter()
                .any(|entry| entry.message.starts_with("reset:"))
    }

    /// What the commits that were pulled or merged in since the claim set each path to.
    pub fn merged_in(&self, claim: &Claim, now: &CodeRef) -> Result<Vec<Change>> {
        let Some(head) = &now.head else {
            return Ok(vec![]);
        };
        let is_merging = self.repo.git_dir.join("MERGE_HEAD").exists();
        if !is_merging && now.head == claim.code.head {
            return Ok(vec![]);
        }
        let entries = self.reflog_since(claim);
        let range = self.range_since(claim, head, is_merging);
        let range: Vec<&str> = range.iter().map(String::as_str).collect();

        let mut the_turns = commits_of(&entries, Origin::WrittenHere);
        if !is_merging && !entries.iter().any(ReflogEntry::brings_in_commits) {
            // With no pull or merge on record, only what a remote has is somebody else's.
            let unpushed = [&range[..], &["--not", "--remotes"]].concat();
            the_turns.extend(self.rev_list(&unpushed)?);
        }
        let made_by_git = commits_of(&entries, Origin::Combined);
        let (combined, from_others): (Vec<Oid>, Vec<Oid>) = self
            .rev_list(&range)?
            .into_iter()
            .filter(|commit| !the_turns.contains(commit))
            .partition(|commit| made_by_git.contains(commit));

        let mut merged_in = self.changes_in(&from_others)?;
        if !combined.is_empty() {
            // A file that git combined is somebody else's only if the turn had no hand in it.
            let own_changes = self.changes_in(&the_turns)?;
            let touched: HashSet<&RepoPath> =
                own_changes.iter().map(|change| &change.path).collect();
            for change in self.changes_in(&combined)? {
                if !touched.contains(&change.path) {
                    merged_in.push(change);
                }
            }
        }
        Ok(merged_in)
    }

    /// The revisions that select the commits which HEAD, or a merge under way, gained in the turn.
    fn range_since(&self, claim: &Claim, head: &Oid, is_merging: bool) -> Vec<String> {
        let mut range = vec![head.to_string()];
        if is_merging {
            range.push("MERGE_HEAD".to_owned());
        }
        if let Some(old_head) = &claim.code.head
            && self.repo.has(old_head)
        {
            range.push(format!("^{old_head}"));
        }
        range
    }

    fn reflog_since(&self, claim: &Claim) -> Vec<ReflogEntry> {
        let mut entries = self.reflog();
        // A reflog that has shrunk was expired, and then any of it may be this turn's.
        if let Some(added) = self.reflog_length().checked_sub(claim.reflog) {
            entries.truncate(added);
        }
        entries
    }

    /// HEAD's reflog, newest first. A repository may have none.
    fn reflog(&self) -> Vec<ReflogEntry> {
        let log = [
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--format=%H %gs",
            "HEAD",
            "--",
        ];
        let listing = self.repo.git(log).text().unwrap_or_default();
        let mut entries = vec![];
        for line in listing.lines() {
            if let Some((commit, message)) = line.split_once(' ')
                && let Ok(commit) = commit.parse()
            {
                entries.push(ReflogEntry {
                    commit,
                    message: message.to_owned(),
                });
            }
        }
        entries
    }
}
