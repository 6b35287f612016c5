//! The lines of files: counting what a change adds and removes, and replaying it on other content.

use std::ops::Range;

use gix::objs::Kind;
use serde::Serialize;
use similar::{Algorithm, DiffTag};

use crate::model::{Change, Content, RepoPath};
use crate::store::git::repo::{Object, parse_content};
use crate::workspace::Workspace;
use crate::workspace::snapshot::read_as_blob;

/// Larger files are compared by id alone.
const MAX_TEXT_BYTES: u64 = 1 << 20;

/// How many lines a change adds and removes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Lines {
    pub added: usize,
    pub removed: usize,
}

/// A run of old lines that differs, with the lines that take its place.
struct Hunk<'t> {
    old: Range<usize>,
    new: &'t [&'t [u8]],
}

impl Workspace<'_> {
    /// None if either side is not text that this clone has.
    pub fn count_lines(&self, change: &Change) -> Option<Lines> {
        let side = |content: &Option<Content>| match content {
            Some(content) => self.text(content),
            None => Some(vec![]),
        };
        let before = side(&change.before)?;
        let after = side(&change.after)?;
        let mut lines = Lines::default();
        for hunk in hunks(&split_lines(&before), &split_lines(&after)) {
            lines.added += hunk.new.len();
            lines.removed += hunk.old.len();
        }
        Some(lines)
    }

    /// What the change from `from` to `content` makes of `onto`, as a rebase would. Only the id of
    /// the result is worked out, and nothing is stored.
    pub fn transplant(&self, content: &Content, from: &Content, onto: &Content) -> Option<Content> {
        let (content, _) = self.transplanted(content, from, onto)?;
        Some(content)
    }

    /// As `transplant`, with the blob to store.
    pub(super) fn transplanted(
        &self,
        content: &Content,
        from: &Content,
        onto: &Content,
    ) -> Option<(Content, Object)> {
        let text = merge(&self.text(from)?, &self.text(content)?, &self.text(onto)?)?;
        let blob = self.repo.object(Kind::Blob, text).ok()?;
        let (new_mode, _) = content.mode_and_object();
        let (old_mode, _) = from.mode_and_object();
        let (other_mode, _) = onto.mode_and_object();
        let mode = if new_mode == old_mode {
            other_mode
        } else {
            new_mode
        };
        Some((Content::new(mode, &blob.id.to_string())?, blob))
    }

    /// The content of a plain file with these bytes.
    pub fn content_of(&self, bytes: &[u8]) -> Option<Content> {
        Content::new(
            "100644",
            &self.repo.hash(Kind::Blob, bytes).ok()?.to_string(),
        )
    }

    /// As `text`, or else the file in the worktree if that is the content. So the code of the
    /// moment can be read where no snapshot has stored it.
    pub fn text_at(&self, path: &RepoPath, content: &Content) -> Option<Vec<u8>> {
        if self.has_content(Some(content)) {
            return self.text(content);
        }
        let bytes = read_as_blob(&self.file(path), MAX_TEXT_BYTES)?;
        let (_, wanted) = parse_content(content)?;
        let is_it = self.repo.hash(Kind::Blob, &bytes).ok()? == wanted;
        (is_it && !bytes.contains(&0)).then_some(bytes)
    }

    /// The bytes of a content, if this clone has it and it is text of a modest size.
    fn text(&self, content: &Content) -> Option<Vec<u8>> {
        let (_, id) = parse_content(content)?;
        if id.kind() != self.repo.empty_tree().kind() {
            return None;
        }
        let header = self.repo.gix.try_find_header(id).ok()??;
        if header.size() > MAX_TEXT_BYTES {
            return None;
        }
        let bytes = self.repo.read(&id, Kind::Blob).ok()?;
        if bytes.contains(&0) {
            None
        } else {
            Some(bytes)
        }
    }
}

fn split_lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

fn hunks<'t>(old: &[&'t [u8]], new: &'t [&'t [u8]]) -> Vec<Hunk<'t>> {
    similar::capture_diff_slices(Algorithm::Myers, old, new)
        .into_iter()
        .filter(|step| step.tag() != DiffTag::Equal)
        .map(|step| Hunk {
            old: step.old_range(),
            new: &new[step.new_range()],
        })
        .collect()
}

/// Applies both sides' changes to `base`. Returns None if they overlap.
fn merge(base: &[u8], one: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    let base = split_lines(base);
    let one = split_lines(one);
    let other = split_lines(other);
    let mut all = hunks(&base, &one);
    all.extend(hunks(&base, &other));
    all.sort_by_key(|hunk| (hunk.old.start, hunk.old.end));

    let mut text = vec![];
    let mut next_line = 0;
    for hunk in all {
        let unchanged = base.get(next_line..hunk.old.start)?;
        text.extend(unchanged.concat());
        text.extend(hunk.new.concat());
        next_line = hunk.old.end;
    }
    text.extend(base[next_line..].concat());
    Some(text)
}
