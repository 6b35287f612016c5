//! Paths as a shell line spells them. They are only compared as text, and need not exist.

/// Where a line runs. The default is the top of a worktree whose path is not known.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// The worktree's absolute path.
    pub top: Option<String>,
    /// The working folder, absolute or from the top.
    pub folder: String,
}

/// Stands for a top that is not known. No real path lies under it.
const UNKNOWN_TOP: &str = "/\0";

impl Site {
    /// Whether a path, absolute or from the top, is in the worktree. One that starts with a
    /// variable could be anywhere, and counts as outside.
    pub(super) fn contains(&self, path: &str) -> bool {
        if path.starts_with(['~', '$']) {
            return false;
        }
        let top = self.top.as_deref().unwrap_or(UNKNOWN_TOP);
        components(&join(top, path)).starts_with(&components(top))
    }
}

/// A program's name without its folder.
pub(super) fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// The path that `path` means to a command that runs in `folder`.
pub(super) fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.starts_with(['/', '~', '$']) {
        path.to_owned()
    } else {
        format!("{folder}/{path}")
    }
}

/// The names in a path, with `.` and `..` worked out.
pub(super) fn components(path: &str) -> Vec<&str> {
    let mut names = vec![];
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => {
                names.pop();
            }
            _ => names.push(name),
        }
    }
    names
}
