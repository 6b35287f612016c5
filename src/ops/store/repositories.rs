//! The list of every repository that this user has connected, which `status --all` reads.
//!
//! It is in the user's config folder, as one small file for each repository that holds its path.
//! So two commands can add to it at once without a lock.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::model::Digest;
use crate::ops::{Context, Options, Result};
use crate::store::Repo;
use crate::sys::{Env, files};

/// Adds the caller's repository to the list. A sandbox may forbid that, which fails no command.
pub fn register(ctx: &Context) {
    if ctx.options.dry_run {
        return;
    }
    let Some(list) = list_folder(ctx.env()) else {
        return;
    };
    let folder = main_folder(&ctx.store.repo);
    let path = files::path_bytes(&folder);
    let file = list.join(&Digest::of(path).hex()[..16]);
    if file.exists() {
        return;
    }
    if let Err(error) = files::replace(&file, path) {
        tracing::debug!(%error, "not listed");
    }
}

/// The folder of each listed repository that is still there, and of the one that the caller is in.
pub fn known_folders(env: &Arc<Env>) -> BTreeSet<PathBuf> {
    let mut folders = listed_folders(env);
    folders.retain(|folder| folder.is_absolute() && folder.is_dir());
    if let Ok(repo) = Repo::discover(env.clone(), &env.cwd) {
        folders.insert(main_folder(&repo));
    }
    folders
}

/// Opens the repository in one of the known folders.
pub fn open(env: &Env, options: &Options, folder: &Path) -> Result<Context> {
    let mut env = env.clone();
    env.cwd = folder.to_owned();
    // A folder that is no longer a repository must not stand for one around it.
    env.set("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder));
    Context::open(Arc::new(env), options.clone())
}

fn list_folder(env: &Env) -> Option<PathBuf> {
    Some(env.config_dir()?.join("repositories"))
}

/// Whatever cannot be read is left out.
fn listed_folders(env: &Env) -> BTreeSet<PathBuf> {
    let Some(Ok(entries)) = list_folder(env).map(std::fs::read_dir) else {
        return BTreeSet::new();
    };
    entries
        .flatten()
        .filter_map(|entry| std::fs::read(entry.path()).ok())
        .map(|bytes| files::path_from_bytes(&bytes))
        .collect()
}

/// The folder that stands for all worktrees of a repository, and outlives the linked ones.
fn main_folder(repo: &Repo) -> PathBuf {
    if repo.common_dir.ends_with(".git")
        && let Some(main_worktree) = repo.common_dir.parent()
    {
        return main_worktree.to_owned();
    }
    // The git folder is elsewhere, as a submodule's is.
    let is_main_worktree = repo.git_dir == repo.common_dir;
    match &repo.top {
        Some(top) if is_main_worktree => top.clone(),
        _ => repo.common_dir.clone(),
    }
}
