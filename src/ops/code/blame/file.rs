//! The file that `blame` is asked about: its path, its present text, and its earlier versions.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use crate::kernel::code::blame::Versions;
use crate::model::{Content, Invalid, RepoPath, counted, excerpt};
use crate::ops::{Context, Result};
use crate::sys::files;
use crate::workspace::Workspace;

/// Earlier versions are not compared beyond this size either.
const MAX_BYTES: usize = 1 << 20;

pub(super) struct BlamedFile<'a> {
    workspace: Workspace<'a>,
    pub path: RepoPath,
    /// As it is in the worktree, or else in HEAD.
    pub text: Vec<u8>,
    pub content: Content,
}

/// Which lines are meant. They count from 1.
#[derive(Clone, Copy)]
pub(super) enum Position {
    Whole,
    Line(usize),
    Lines(usize, usize),
}

impl<'a> BlamedFile<'a> {
    /// `target` is a path with or without a position. A file whose name looks like both is a file.
    pub fn open(ctx: &'a Context, target: &Path) -> Result<(Self, Position)> {
        let workspace = ctx.workspace()?;
        let folder = &ctx.env().cwd;
        let mut name = target;
        let mut position = Position::Whole;
        if folder.join(target).symlink_metadata().is_err()
            && let Some((start, end)) = target.to_str().and_then(|it| it.rsplit_once(':'))
            && let Some(named) = Position::parse(end)
        {
            name = Path::new(start);
            position = named;
        }
        let path = path_from_top(workspace.top, &folder.join(name)).ok_or_else(|| {
            let name = excerpt(&name.to_string_lossy(), 200);
            Invalid(format!("`{name}` is not a file inside this worktree"))
        })?;
        let text = present_text(ctx, workspace, &path)?;
        let content = workspace.content_of(&text).ok_or_else(|| not_text(&path))?;
        let file = Self {
            workspace,
            path,
            text,
            content,
        };
        Ok((file, position))
    }

    /// Whether this is the present text, whatever its mode. No snapshot need have stored that.
    pub fn is_present(&self, content: &Content) -> bool {
        content.mode_and_object().1 == self.content.mode_and_object().1
    }

    pub fn is_in_worktree(&self, path: &RepoPath) -> bool {
        on_disk(self.workspace, path).symlink_metadata().is_ok()
    }
}

impl Versions for BlamedFile<'_> {
    fn has(&self, content: &Content) -> bool {
        self.is_present(content) || self.workspace.has_content(Some(content))
    }

    fn text(&self, content: &Content) -> Option<Vec<u8>> {
        if self.is_present(content) {
            return Some(self.text.clone());
        }
        self.workspace.text_at(&self.path, content)
    }
}

impl Position {
    fn parse(text: &str) -> Option<Self> {
        match text.split_once(['-', ',']) {
            Some((first, last)) => Some(Self::Lines(first.parse().ok()?, last.parse().ok()?)),
            None => text.parse().ok().map(Self::Line),
        }
    }

    /// The lines, counted from 0, of a file that has `count`. A range may end past the file's end.
    pub fn within(self, path: &RepoPath, count: usize) -> Result<Range<usize>, Invalid> {
        let (first, last) = match self {
            Self::Whole => return Ok(0..count),
            Self::Line(line) => (line, line),
            Self::Lines(first, last) => (first, last),
        };
        if !(1..=count).contains(&first) {
            let lines = counted(count, "line");
            return Err(Invalid(format!("{path} has {lines}, and no line {first}")));
        }
        if last < first {
            return Err(Invalid(format!("give the lines as {last}-{first}")));
        }
        Ok(first - 1..last.min(count))
    }
}

/// None unless the file lies in the worktree. A link to a folder is followed, and a last link is not.
fn path_from_top(top: &Path, file: &Path) -> Option<RepoPath> {
    let name = file.file_name()?;
    let mut folder = PathBuf::new();
    for part in file.parent()?.components() {
        if part == Component::ParentDir {
            folder.pop();
        } else {
            folder.push(part);
        }
        folder = folder.canonicalize().unwrap_or(folder);
    }
    let from_top = folder.strip_prefix(top).ok()?.join(name);
    let is_gits = from_top.iter().any(|part| part == ".git");
    (!is_gits).then(|| RepoPath::from_bytes(files::path_bytes(&from_top)))
}

fn on_disk(workspace: Workspace, path: &RepoPath) -> PathBuf {
    workspace.top.join(files::path_from_bytes(&path.to_bytes()))
}

fn present_text(ctx: &Context, workspace: Workspace, path: &RepoPath) -> Result<Vec<u8>> {
    let file = on_disk(workspace, path);
    let text = match file.symlink_metadata() {
        Ok(metadata) if metadata.is_file() => {
            files::read_bounded(fs_err::File::open(file)?, MAX_BYTES)?
        }
        Ok(_) => {
            let problem = format!("{path} is a folder or a link; name a file");
            return Err(Invalid(problem).into());
        }
        Err(_) => {
            let head = workspace.committed(ctx.store.repo.resolve("HEAD").as_ref())?;
            let Some(content) = workspace.content(&head, path)? else {
                let problem = format!("there is no file {path}, in the worktree or in HEAD");
                return Err(Invalid(problem).into());
            };
            workspace.text_at(path, &content)
        }
    };
    let text = text.filter(|text| !text.contains(&0));
    Ok(text.ok_or_else(|| not_text(path))?)
}

fn not_text(path: &RepoPath) -> Invalid {
    Invalid(format!(
        "{path} is not text of at most 1 MiB; `loopx turn list` names the files that each turn changed"
    ))
}
