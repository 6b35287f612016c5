//! The worktree whose files setup edits, and the paths that a sandbox must know.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::host::setup::content::Content;
use crate::model::Invalid;
use crate::store::keys::{Keys, WEBHOOK_FILE};
use crate::store::{STATE_REF, Store};
use crate::sys::{Env, files};
use crate::workspace::WorkspaceError;

const MAX_FILE: usize = 1 << 20;
/// As many as the system follows.
const MAX_LINKS: usize = 40;

pub struct Project<'a> {
    pub store: &'a Store,
    pub top: &'a Path,
}

/// Like `canonicalize`, for a file that may not be there yet. None for a loop.
fn follow(path: &Path, links: usize) -> Option<PathBuf> {
    if let Ok(real) = path.canonicalize() {
        return Some(real);
    }
    let folder = follow(path.parent()?, links)?;
    let file = folder.join(path.file_name()?);
    file.read_link().map_or(Some(file), |target| {
        follow(&folder.join(target), links.checked_sub(1)?)
    })
}

impl<'a> Project<'a> {
    pub fn of(store: &'a Store) -> Result<Self, WorkspaceError> {
        Ok(Self {
            store,
            top: store.repo.top.as_deref().ok_or(WorkspaceError::Bare)?,
        })
    }

    pub fn env(&self) -> &Env {
        &self.store.repo.env
    }

    /// The file behind any links, from the top. A link may not carry an edit to other projects, or into `.git`.
    pub fn resolve(&self, name: &str) -> Result<PathBuf, Invalid> {
        let real = follow(&self.top.join(name), MAX_LINKS)
            .ok_or_else(|| Invalid::new("its link leads nowhere"))?;
        let inside = real
            .strip_prefix(self.top)
            .ok()
            .filter(|path| !path.starts_with(".git"));
        let outside = || {
            Invalid(format!(
                "it is linked to {}, which is not a file of this project",
                real.display()
            ))
        };
        inside.map(Path::to_owned).ok_or_else(outside)
    }

    pub fn read(&self, path: &Path) -> Result<Option<String>, Invalid> {
        let (file, unreadable) = (self.top.join(path), |error| {
            Invalid(format!("it cannot be read: {error}"))
        });
        match file.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Ok(metadata) if !metadata.is_file() => {
                return Err(Invalid::new("it is not a plain file"));
            }
            _ => {}
        }
        let bytes = std::fs::File::open(file).and_then(|file| files::read_bounded(file, MAX_FILE));
        let bytes = bytes
            .map_err(unreadable)?
            .ok_or_else(|| Invalid::new("it is larger than 1 MiB"))?;
        let text = String::from_utf8(bytes)
            .ok()
            .filter(|text| !text.contains('\0'));
        text.map(Some)
            .ok_or_else(|| Invalid::new("it is not saved as UTF-8"))
    }

    /// What a JSON or TOML file says; null if it is missing or broken.
    pub fn settings(&self, path: impl AsRef<Path>) -> Value {
        let is_toml = path
            .as_ref()
            .extension()
            .is_some_and(|extension| extension == "toml");
        let format = if is_toml {
            Content::Toml(vec![])
        } else {
            Content::Json(vec![])
        };
        self.read(path.as_ref())
            .ok()
            .flatten()
            .and_then(|text| format.value(&text).ok())
            .unwrap_or_default()
    }

    /// A file in a host's own folder, which a variable may move.
    pub fn users_file(&self, variable: &str, folder: &str, name: &str) -> PathBuf {
        let usual = || self.env().home().unwrap_or_default().join(folder);
        self.env()
            .var(variable)
            .map_or_else(usual, PathBuf::from)
            .join(name)
    }

    /// All that a write of the state touches: not git's config or hooks.
    pub fn state_folders(&self) -> [PathBuf; 3] {
        let repo = &self.store.repo;
        let refs = if repo.uses_reftable() {
            "reftable"
        } else {
            "refs/loopx"
        };
        [
            repo.common_dir.join("objects"),
            repo.common_dir.join(refs),
            self.store.local.folder.clone(),
        ]
    }

    /// The owner's keys and webhook. Single files, since the agent key lies in the same folder.
    pub fn owner_secrets(&self) -> Vec<PathBuf> {
        let keys = Keys(self.env());
        let will_be_made = matches!(self.store.repo.read_ref(STATE_REF), Ok(None));
        // Inside a sandbox, asking about a hidden file may itself be refused.
        let default = keys
            .file("owner.key")
            .ok()
            .filter(|file| will_be_made || file.try_exists().unwrap_or(true));
        let named = self
            .env()
            .var("LOOPX_OWNER_KEY")
            .map(|file| self.env().cwd.join(file));
        let others = named
            .into_iter()
            .chain(keys.remembered_owner_files())
            .filter_map(|file| file.canonicalize().ok());
        let agents = keys
            .file("agent.key")
            .ok()
            .and_then(|file| file.canonicalize().ok());
        let is_secret = |file: &PathBuf| {
            file.extension().is_none_or(|end| end != "pub") && Some(file) != agents.as_ref()
        };
        let webhook = keys
            .file(WEBHOOK_FILE)
            .ok()
            .filter(|file| file.try_exists().unwrap_or(true));
        let own = default
            .into_iter()
            .chain(webhook)
            .filter_map(|file| follow(&file, MAX_LINKS));
        own.chain(others.filter(is_secret)).collect()
    }
}
