//! Looking for what an agent offers as evidence.

use crate::model::{Change, Fact, RepoPath, Text};
use crate::sys::files;
use crate::workspace::Workspace;

/// Whether an offer is meant as a file's path, so that its absence is a fault and not just prose.
fn looks_like_a_path(text: &str) -> bool {
    let extension = text
        .rsplit('/')
        .next()
        .and_then(|name| name.rsplit_once('.'))
        .map(|(_, extension)| extension);
    let is_extension = |text: &str| {
        text.len() <= 8
            && text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.bytes().all(|b| b.is_ascii_alphanumeric())
    };
    !text.contains(char::is_whitespace)
        && !text.contains("://")
        && (text.starts_with(['/', '.'])
            || text.ends_with('/')
            || extension.is_some_and(is_extension))
}

impl Workspace<'_> {
    /// A file in the worktree, a commit, or else mere text. None for a path that is not in the worktree.
    pub fn find_evidence(&self, offer: &Text, changes: &[Change]) -> Option<Fact> {
        // `src/app.css:12` points into a file.
        let without_line = offer
            .split_once(':')
            .filter(|(_, line)| {
                line.bytes()
                    .all(|b| b.is_ascii_digit() || b":-".contains(&b))
            })
            .map(|(path, _)| path);
        let names = || [&**offer].into_iter().chain(without_line);
        let existing = names()
            .flat_map(|name| [self.repo.env.cwd.join(name), self.top.join(name)])
            .filter_map(|path| path.canonicalize().ok());
        let mut inside = existing.filter_map(|path| {
            Some(RepoPath::from_bytes(files::path_bytes(
                path.strip_prefix(self.top).ok()?,
            )))
        });
        if let Some(path) =
            inside.find(|path| !path.is_empty() && path.split('/').all(|part| part != ".git"))
        {
            return Some(Fact::File { path });
        }
        let is_hex =
            (7..=64).contains(&offer.len()) && offer.bytes().all(|b| b.is_ascii_hexdigit());
        if let Some(commit) = is_hex.then(|| self.repo.resolve(offer)).flatten() {
            return Some(Fact::Commit { commit });
        }
        let was_deleted = changes
            .iter()
            .any(|change| names().any(|name| *change.path == *name));
        let in_a_folder = |name: &str| {
            !name.contains(char::is_whitespace)
                && name
                    .split_once('/')
                    .is_some_and(|(first, _)| self.top.join(first).is_dir())
        };
        (was_deleted || !names().any(|name| looks_like_a_path(name) || in_a_folder(name))).then(
            || Fact::Text {
                text: offer.clone(),
            },
        )
    }
}
