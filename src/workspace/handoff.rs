//! Whether this worktree has the code that another one handed over.
//!
//! Content decides, so code that was since committed, rebased, squashed or built upon is not
//! missing.

use std::collections::BTreeSet;

use crate::kernel::code::scope::compose;
use crate::kernel::code::work::change_at;
use crate::model::{Change, Code, CodeRef, Handoff, MissingCode, Oid};
use crate::workspace::range::since;
use crate::workspace::{Result, Workspace};

/// The committed part of a handoff's code that this worktree's HEAD does not have.
#[derive(Default)]
struct TheirCommits {
    commits: Vec<Oid>,
    /// Where the two histories part.
    base: Option<Oid>,
    /// What the commits change.
    changes: Vec<Change>,
}

impl Workspace<'_> {
    /// The latest commits of the code that no remote is known to have. With no remote, there are none.
    pub fn unpushed(&self, code: &CodeRef) -> Result<Vec<Oid>> {
        let Some(head) = &code.head else {
            return Ok(vec![]);
        };
        let remotes = self.repo.git(["remote"]).text()?;
        if remotes.is_empty() {
            return Ok(vec![]);
        }
        self.rev_list(&["--max-count=100", head, "--not", "--remotes"])
    }

    /// What `ours` lacks of a handoff's code, `theirs`. `work` is what the handoff's turn changed.
    pub fn missing_code(
        &self,
        ours: &Code,
        handoff: &Handoff,
        theirs: &Code,
        work: &[Change],
    ) -> Result<MissingCode> {
        if ours.at.tree == theirs.at.tree {
            return Ok(MissingCode::default());
        }
        let our_head = ours.at.head.as_ref();
        let needs_fetch = !self.knows(&theirs.at);
        let their_commits = match &theirs.at.head {
            None => TheirCommits::default(),
            // Commits that are not here cannot be read, so the turn's work stands in for them.
            Some(head) if needs_fetch => TheirCommits {
                commits: self.unfetched_commits(head, handoff),
                base: our_head.cloned(),
                changes: work.to_vec(),
            },
            Some(head) => self.their_commits(our_head, head)?,
        };

        // `work` may hold the uncommitted changes already. Composing those twice changes nothing.
        let mut absent = vec![];
        for change in compose(&their_commits.changes, &theirs.changes) {
            if self.content(ours, &change.path)? != change.after {
                absent.push(change);
            }
        }
        if !absent.is_empty()
            && let Some(our_head) = our_head
        {
            self.drop_built_upon(&mut absent, their_commits.base.as_ref(), our_head)?;
        }

        let mut missing = MissingCode {
            needs_fetch,
            ..MissingCode::default()
        };
        let lacks_a_committed_change = their_commits
            .changes
            .iter()
            .any(|change| change_at(&absent, &change.path).is_some());
        if needs_fetch || lacks_a_committed_change {
            missing.missing_commits = their_commits.commits;
        }
        for change in absent {
            if change_at(&theirs.changes, &change.path).is_some() {
                missing.uncommitted_paths.push(change.path.clone());
            }
            missing.missing_paths.push(change.path);
        }
        Ok(missing)
    }

    /// Their HEAD, and the older commits that the handoff names and this clone does not have.
    fn unfetched_commits(&self, their_head: &Oid, handoff: &Handoff) -> Vec<Oid> {
        let mut commits = vec![their_head.clone()];
        for commit in &handoff.unpushed {
            if commit != their_head && !self.repo.has(commit) {
                commits.push(commit.clone());
            }
        }
        commits
    }

    /// A commit whose patch our history has too, as after a rebase, is not counted.
    fn their_commits(&self, our_head: Option<&Oid>, their_head: &Oid) -> Result<TheirCommits> {
        let mut base = None;
        let mut range = their_head.to_string();
        if let Some(our_head) = our_head {
            base = self.merge_base(our_head, their_head);
            range = format!("{our_head}...{their_head}");
        }
        let commits = self.rev_list(&["--right-only", "--cherry-pick", &range])?;
        let mut changes = vec![];
        if !commits.is_empty() {
            let from = self.committed(base.as_ref())?;
            let to = self.committed(Some(their_head))?;
            changes = self.changes(&from, &to)?;
        }
        Ok(TheirCommits {
            commits,
            base,
            changes,
        })
    }

    /// Drops the changes whose result was in one of our commits since `base`, and was changed again.
    fn drop_built_upon(
        &self,
        absent: &mut Vec<Change>,
        base: Option<&Oid>,
        our_head: &Oid,
    ) -> Result<()> {
        let our_commits = self.rev_list(&[&since(base, our_head)])?;
        let our_changes = self.changes_in(&our_commits)?;
        let once_held: BTreeSet<_> = our_changes
            .iter()
            .map(|change| (&change.path, &change.after))
            .collect();
        absent.retain(|change| !once_held.contains(&(&change.path, &change.after)));
        Ok(())
    }
}
