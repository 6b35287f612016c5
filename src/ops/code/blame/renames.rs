//! The names that a file has had, so that `blame` follows it through renames.
//!
//! git knows the renames that were committed. Those that were not, or that a squash has hidden, are
//! told by content: the file is like one that a turn deleted as it made this one, or like one that
//! turns edited and that has gone since.

use std::collections::BTreeMap;

use crate::kernel::code::blame::{self, Versions};
use crate::kernel::code::recorded::RecordedTurn;
use crate::model::{Change, Content, RepoPath};
use crate::ops::Context;
use crate::ops::code::blame::file::BlamedFile;
use crate::sys::files;

const MAX_NAMES: usize = 10;
/// How many files are read in search of one earlier name.
const MAX_CANDIDATES: usize = 1000;
/// In percent. It is git's own threshold.
const MIN_SIMILARITY: usize = 50;

/// One change of a turn's, with that turn's place among the turns.
type TurnsChange<'a> = (usize, &'a Change);

/// The file's present name, and then its earlier ones.
pub(super) fn names_of(ctx: &Context, file: &BlamedFile, turns: &[RecordedTurn]) -> Vec<RepoPath> {
    let mut changes: Vec<TurnsChange> = vec![];
    for recorded in blame::changes_by_turn(turns) {
        changes.extend(recorded.changes.iter().map(|it| (recorded.turn, it)));
    }
    let mut search = NameSearch {
        ctx,
        file,
        turns,
        changes,
        names: vec![file.path.clone()],
    };
    for name in committed_names(ctx, &file.path, turns) {
        if !search.names.contains(&name) {
            search.names.push(name);
        }
    }
    while search.names.len() < MAX_NAMES
        && let Some(name) = search.earlier_name()
    {
        search.names.push(name);
    }
    search.names
}

/// The names in the renames that git finds since the first turn began.
fn committed_names(ctx: &Context, path: &RepoPath, turns: &[RecordedTurn]) -> Vec<RepoPath> {
    let repo = &ctx.store.repo;
    let mut starts = turns.iter().filter_map(RecordedTurn::first_commit);
    let Some(start) = starts.find(|commit| repo.has(commit)) else {
        return vec![];
    };
    let range = format!("{start}..HEAD");
    let pathspec = files::path_from_bytes(&[b":(top,literal)", &path.to_bytes()[..]].concat());
    let log = "log --no-show-signature --follow --diff-filter=R --name-status --format= -z";
    let words = log.split(' ').chain([range.as_str(), "--"]);
    let args = words.map(AsRef::as_ref).chain([pathspec.as_os_str()]);
    let listing = repo.git(args).output().unwrap_or_default();
    // Each rename is its status, the old name and the new.
    let fields: Vec<&[u8]> = listing.split(|byte| *byte == 0).collect();
    let renames = fields.chunks_exact(3);
    renames.map(|it| RepoPath::from_bytes(it[1])).collect()
}

struct NameSearch<'a> {
    ctx: &'a Context,
    file: &'a BlamedFile<'a>,
    turns: &'a [RecordedTurn<'a>],
    /// All that turns changed, oldest first.
    changes: Vec<TurnsChange<'a>>,
    names: Vec<RepoPath>,
}

impl<'a> NameSearch<'a> {
    /// The name that the file had before the first edit under any of the names so far.
    fn earlier_name(&self) -> Option<RepoPath> {
        let mut changes = self.changes.iter();
        let Some(first) = changes.position(|(_, it)| self.names.contains(&it.path)) else {
            return self.most_like(&self.file.content, self.gone(&self.changes));
        };
        let (turn, change) = self.changes[first];
        let mut of_that_turn = self.changes.iter().filter(|(other, _)| *other == turn);
        let earlier =
            of_that_turn.find(|(_, it)| self.names.contains(&it.path) && it.before.is_some());
        match earlier.and_then(|(_, it)| it.before.as_ref()) {
            Some(before) => self.most_like(before, self.gone(&self.changes[..first])),
            None => self.most_like(change.after.as_ref()?, self.deleted_by(turn)),
        }
    }

    /// The files that a turn deleted, with what they held.
    fn deleted_by(&self, turn: usize) -> Vec<(&'a RepoPath, &'a Content)> {
        let mut deleted = vec![];
        for (other, change) in &self.changes {
            if *other == turn
                && change.after.is_none()
                && let Some(before) = &change.before
            {
                deleted.push((&change.path, before));
            }
        }
        deleted
    }

    /// The files that these changes left and the worktree lacks, with what they were left as. One
    /// that stood beside the blamed file is another file.
    fn gone(&self, changes: &[TurnsChange<'a>]) -> Vec<(&'a RepoPath, &'a Content)> {
        let mut last: BTreeMap<&RepoPath, TurnsChange> = BTreeMap::new();
        for (turn, change) in changes {
            last.insert(&change.path, (*turn, change));
        }
        let mut gone = vec![];
        for (path, (turn, change)) in last {
            if let Some(after) = &change.after
                && !self.file.is_in_worktree(path)
                && !self.was_there_at(turn)
            {
                gone.push((path, after));
            }
        }
        gone
    }

    /// Whether the commit on which a turn ended has the file, under its earliest known name.
    fn was_there_at(&self, turn: usize) -> bool {
        let repo = &self.ctx.store.repo;
        let name = self.names.last().unwrap_or(&self.file.path);
        let tree = repo.tree_of(self.turns[turn].last_commit());
        let found = tree.and_then(|tree| repo.lookup(tree, &name.to_bytes()));
        found.is_ok_and(|entry| entry.is_some())
    }

    fn most_like(
        &self,
        content: &Content,
        mut candidates: Vec<(&RepoPath, &Content)>,
    ) -> Option<RepoPath> {
        candidates.retain(|(path, _)| !self.names.contains(path));
        let is_the_same = |it: &Content| it.mode_and_object().1 == content.mode_and_object().1;
        if let Some((path, _)) = candidates.iter().find(|(_, it)| is_the_same(it)) {
            return Some((*path).clone());
        }
        let text = self.file.text(content)?;
        let mut scored = vec![];
        for (path, candidate) in candidates.into_iter().take(MAX_CANDIDATES) {
            if let Some(other) = self.file.text(candidate) {
                scored.push((blame::similarity(&text, &other), path));
            }
        }
        let (score, path) = scored.into_iter().max()?;
        (score >= MIN_SIMILARITY).then(|| path.clone())
    }
}
