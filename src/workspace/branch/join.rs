//! Making commits and merging them, without touching a worktree or an index.

use std::collections::BTreeMap;

use gix::objs::{CommitRef, Kind};

use crate::model::{Change, Content, Oid, RepoPath, Text, TurnId};
use crate::store::git::repo::{to_gix, to_oid, unreadable};
use crate::workspace::scratch::parse_id;
use crate::workspace::{CommitError, MAX_KEPT_BYTES, Result, Workspace};

/// git ends a conflict with the name of the other side. Those that loopx merges are named by their
/// shelves, or by their ids.
const END_OF_CONFLICT: &[u8] = b">>>>>>> ";

/// What a merge gives.
pub struct Joined {
    /// Where there are conflicts, its text files have markers.
    pub tree: Oid,
    pub is_clean: bool,
    pub conflicts: Vec<RepoPath>,
    /// What git says of the conflicts that are not about lines.
    pub remarks: Vec<Text>,
}

/// What is needed of a commit.
pub struct CommitParts {
    pub tree: Oid,
    pub parents: Vec<Oid>,
    pub message: String,
}

impl Workspace<'_> {
    pub fn commit_parts(&self, commit: &Oid) -> Result<CommitParts> {
        let id = to_gix(commit);
        let bytes = self.repo.read(&id, Kind::Commit)?;
        let parsed =
            CommitRef::from_bytes(&bytes, id.kind()).map_err(|error| unreadable(&id, error))?;
        Ok(CommitParts {
            tree: to_oid(&parsed.tree()),
            parents: parsed.parents().map(|parent| to_oid(&parent)).collect(),
            message: parsed.message.to_string(),
        })
    }

    /// Stores the tree of a commit with these changes, whose results the worktree must hold. Files
    /// inside submodules are left out.
    pub fn store_tree(
        &self,
        base: &Oid,
        changes: &[Change],
    ) -> std::result::Result<Oid, CommitError> {
        let mut objects = vec![];
        let too_large = self.read_blobs(changes, MAX_KEPT_BYTES, &mut objects)?;
        let for_git: Vec<&Change> = changes
            .iter()
            .filter(|change| too_large.contains(&&change.path))
            .collect();
        let gone = self.store_with_git(&for_git)?;
        if !gone.is_empty() {
            return Err(CommitError::ChangedSince(
                gone.into_iter().cloned().collect(),
            ));
        }
        let edits = changes
            .iter()
            .filter(|change| !self.is_in_a_submodule(change))
            .map(|change| (&change.path, change.after.as_ref()));
        let tree = self.repo.edit_tree(self.repo.tree_of(Some(base))?, edits)?;
        objects.extend(tree.objects);
        self.repo.store(&objects)?;
        Ok(to_oid(&tree.id))
    }

    /// Those of the changes that no commit of this repository can hold.
    pub fn inside_submodules<'c>(&self, changes: &'c [Change]) -> Vec<&'c RepoPath> {
        let inside = changes.iter().filter(|it| self.is_in_a_submodule(it));
        inside.map(|change| &change.path).collect()
    }

    /// Stores a commit for loopx's own use, which never becomes part of a branch.
    pub fn private_commit(&self, tree: &Oid, parents: &[&Oid], subject: &str) -> Result<Oid> {
        let mut text = format!("tree {tree}\n");
        for parent in parents {
            text += &format!("parent {parent}\n");
        }
        let seconds = self.repo.env.now().seconds();
        let who = format!("loopx <loopx@localhost> {seconds} +0000");
        text += &format!("author {who}\ncommitter {who}\n\n{subject}\n");
        let commit = self.repo.object(Kind::Commit, text.into_bytes())?;
        let id = to_oid(&commit.id);
        self.repo.store(&[commit])?;
        Ok(id)
    }

    /// Makes on `tip` the changes that lead from `base` to `work`, as a rebase would. `work` is a
    /// revision, which labels its side of a conflict.
    pub fn rebase_onto(&self, tip: &Oid, base: &Oid, work: &str) -> Result<Joined> {
        // Before version 2.40, git finds the base of a merge only by the commits' parents. And
        // after a rewrite of the branch, `base` is no ancestor of its tip.
        let tree = self.commit_parts(tip)?.tree;
        let ours = self.private_commit(&tree, &[base], "The branch's tip")?;
        self.merge(&ours, work)
    }

    /// Takes changes out of `tip`, as a revert would. They are sorted by path, oldest first.
    pub fn revert_onto(&self, tip: &Oid, changes: &[Change]) -> Result<Joined> {
        let mut with = BTreeMap::new();
        let mut without = BTreeMap::new();
        for change in changes {
            with.insert(&change.path, change.after.as_ref());
            without
                .entry(&change.path)
                .or_insert(change.before.as_ref());
        }
        let commit_of = |files: BTreeMap<&RepoPath, Option<&Content>>, parent: &Oid| {
            let tree = self
                .repo
                .edit_tree(self.repo.tree_of(Some(parent))?, files)?;
            self.repo.store(&tree.objects)?;
            self.private_commit(&to_oid(&tree.id), &[parent], "A side of a revert")
        };
        let base = commit_of(with, tip)?;
        self.rebase_onto(tip, &base, &commit_of(without, &base)?)
    }

    /// Merges two revisions, which label the sides of a conflict.
    pub fn merge(&self, ours: &str, theirs: &str) -> Result<Joined> {
        let settings = ["core.fsync=loose-object", "merge.conflictStyle=merge"];
        let mut arguments: Vec<&str> = settings.into_iter().flat_map(|it| ["-c", it]).collect();
        arguments.extend(["merge-tree", "--stdin", "--name-only", "--messages"]);
        let input = format!("{ours} {theirs}\n");
        let output = self.repo.git(arguments).output_for(input.as_bytes())?;

        // It prints a status, the tree, the paths with conflicts, an empty field, and its messages.
        let mut fields = output.split(|byte| *byte == 0);
        let is_clean = fields.next() == Some(b"1");
        let tree = parse_id(&String::from_utf8_lossy(fields.next().unwrap_or_default()))?;
        let paths = fields.by_ref().take_while(|path| !path.is_empty());
        let conflicts = paths.map(RepoPath::from_bytes).collect();
        let remarks = fields
            .map(String::from_utf8_lossy)
            .filter(|field| field.ends_with('\n') && is_about_more_than_lines(field))
            .map(|field| Text::clipped(field.trim()))
            .collect();
        Ok(Joined {
            tree,
            is_clean,
            conflicts,
            remarks,
        })
    }

    /// What git would change by merging `other` into `head`, conflicts aside.
    pub fn changes_by_merge(&self, head: &Oid, other: &Oid) -> Result<Vec<Change>> {
        if !self.repo.has(head) || !self.repo.has(other) || self.repo.is_ancestor(other, head) {
            return Ok(vec![]);
        }
        let joined = self.merge(head, other)?;
        let merge = self.private_commit(&joined.tree, &[head], "A merge under way")?;
        let mut changes =
            self.changes(&self.committed(Some(head))?, &self.committed(Some(&merge))?)?;
        changes.retain(|change| !joined.conflicts.contains(&change.path));
        Ok(changes)
    }

    /// The paths whose new text has the end of a conflict that loopx laid out, and whose old had none.
    pub fn with_conflict_markers(&self, changes: &[Change]) -> Vec<RepoPath> {
        let mut paths = vec![];
        for change in changes {
            let has_markers = |content| {
                let text = self.text_at(&change.path, content).unwrap_or_default();
                text.split(|byte| *byte == b'\n').any(ends_a_conflict)
            };
            if change.after.as_ref().is_some_and(has_markers)
                && !change.before.as_ref().is_some_and(has_markers)
            {
                paths.push(change.path.clone());
            }
        }
        paths
    }

    /// Whether `tip` has all of these commits in its history.
    pub fn has_all(&self, tip: &Oid, commits: &[&Oid]) -> bool {
        if commits.iter().all(|commit| *commit == tip) {
            return true;
        }
        let not_in_tip = format!("^{tip}");
        let mut selection = vec!["--max-count=1", &not_in_tip];
        selection.extend(commits.iter().map(|commit| -> &str { commit }));
        self.rev_list(&selection).is_ok_and(|left| left.is_empty())
    }

    /// How many commits `other` has that `tip` lacks.
    pub fn count_missing(&self, tip: &Oid, other: &Oid) -> usize {
        let range = format!("{tip}..{other}");
        let count = self.repo.git(["rev-list", "--count", &range]).text();
        count.ok().and_then(|it| it.parse().ok()).unwrap_or(0)
    }

    /// The newest commit after `since`, up to `tip`, that loopx made of this turn's work, or with
    /// None of any turn's.
    pub fn commit_of_turn(
        &self,
        since: &Oid,
        tip: &Oid,
        turn: Option<TurnId>,
    ) -> Result<Option<Oid>> {
        let id = turn.map(|turn| turn.to_string()).unwrap_or_default();
        self.commit_that_says(since, tip, &format!("^Loopx-Turn: {id}"))
    }

    /// The newest commit after `since`, up to `tip`, with a line that matches this pattern.
    pub fn commit_that_says(&self, since: &Oid, tip: &Oid, pattern: &str) -> Result<Option<Oid>> {
        let trailer = format!("--grep={pattern}");
        let range = format!("{since}..{tip}");
        let found = self.rev_list(&["--max-count=1", "--basic-regexp", &trailer, &range])?;
        Ok(found.into_iter().next())
    }
}

fn is_about_more_than_lines(message: &str) -> bool {
    let is_conflict = message.starts_with("CONFLICT") && !message.starts_with("CONFLICT (content)");
    is_conflict || message.contains("Cannot merge binary")
}

fn ends_a_conflict(line: &[u8]) -> bool {
    let Some(label) = line.strip_prefix(END_OF_CONFLICT) else {
        return false;
    };
    let is_an_id = label.len() >= 40 && label[..40].iter().all(u8::is_ascii_hexdigit);
    is_an_id || label.starts_with(b"refs/loopx/")
}
