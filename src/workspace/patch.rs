//! Changes as a patch, in git's own form, from the contents that the snapshots keep.

use std::io::Read;

use serde::Serialize;

use crate::kernel::code::work::in_rounds;
use crate::model::{Change, RepoPath, is_default};
use crate::store::StoreError;
use crate::workspace::{Result, Scratch, Workspace};

/// A longer patch is cut.
const MAX_PATCH_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PatchForm {
    Full,
    /// A line for each file, as `git diff --stat` prints.
    Stat,
}

#[derive(Default, Serialize)]
pub struct Patch {
    /// It can hold control characters.
    #[serde(rename = "patch")]
    pub text: String,
    #[serde(skip_serializing_if = "is_default")]
    pub truncated: bool,
    /// The changed paths that it leaves out, because this clone has no snapshot of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_kept: Vec<RepoPath>,
}

impl Patch {
    /// Keeps only the first lines.
    pub fn cut_to(&mut self, lines: usize) {
        let length: usize = self
            .text
            .split_inclusive('\n')
            .take(lines)
            .map(str::len)
            .sum();
        self.truncated |= length < self.text.len();
        self.text.truncate(length);
    }
}

impl Workspace<'_> {
    /// `changes` are sorted by path. A path that has several is shown once for each.
    pub fn patch(&self, changes: &[Change], form: PatchForm) -> Result<Patch> {
        let mut patch = Patch::default();
        if changes.is_empty() {
            return Ok(patch);
        }
        let scratch = self.scratch()?;
        let unreadable = scratch.gather(changes)?;
        let mut readable = changes.to_vec();
        readable.retain(|change| {
            unreadable
                .binary_search_by_key(&&change.path, |it| &it.path)
                .is_err()
        });
        patch.not_kept = unreadable
            .iter()
            .map(|change| change.path.clone())
            .collect();
        patch.not_kept.dedup();
        for round in in_rounds(&readable) {
            patch.text += &scratch.diff(&round, form)?;
            if patch.text.len() > MAX_PATCH_BYTES {
                let end = patch.text.floor_char_boundary(MAX_PATCH_BYTES);
                patch
                    .text
                    .truncate(patch.text[..end].rfind('\n').map_or(0, |at| at + 1));
                patch.truncated = true;
                break;
            }
        }
        Ok(patch)
    }
}

impl Scratch<'_> {
    /// The start of git's diff: a little more than a patch may hold.
    fn diff(&self, changes: &[Change], form: PatchForm) -> Result<String> {
        let before = self.tree_with(
            None,
            changes.iter().map(|it| (&it.path, it.before.as_ref())),
        )?;
        let after = self.tree_with(None, changes.iter().map(|it| (&it.path, it.after.as_ref())))?;
        let form: &[&str] = match form {
            PatchForm::Full => &["--patch"],
            PatchForm::Stat => &["--stat=100", "--summary"],
        };
        let output = self.folder.path().join("patch");
        let mut git = self.git([&["diff-tree", "-r", "-M"], form, &[&before, &after]].concat());
        git.command
            .stdout(std::fs::File::create(&output).map_err(StoreError::Io)?);
        git.output()?;

        let mut bytes = vec![];
        let file = fs_err::File::open(&output).map_err(StoreError::Io)?;
        file.take(MAX_PATCH_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(StoreError::Io)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
