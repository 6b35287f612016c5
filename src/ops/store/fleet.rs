//! Every repository that this user has connected. The list is one small file each, in the user's config folder.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::model::Digest;
use crate::ops::{Context, Options, Result};
use crate::store::Repo;
use crate::sys::{Env, files};

fn list(env: &Env) -> Option<PathBuf> {
    Some(env.config_dir()?.join("repositories"))
}

/// The folder that stands for all worktrees of a repository, and outlives them.
fn home_of(repo: &Repo) -> PathBuf {
    let main = repo
        .common_dir
        .parent()
        .filter(|_| repo.common_dir.ends_with(".git"));
    main.or(repo
        .top
        .as_deref()
        .filter(|_| repo.git_dir == repo.common_dir))
        .unwrap_or(&repo.common_dir)
        .to_owned()
}

/// A sandbox may forbid it, which is no reason to fail a command.
pub fn enrol(ctx: &Context) {
    let Some(list) = list(ctx.env()).filter(|_| !ctx.options.dry_run) else {
        return;
    };
    let home = home_of(&ctx.store.repo);
    let file = list.join(&Digest::of(files::path_bytes(&home)).hex()[..16]);
    if !file.exists() {
        files::replace(&file, files::path_bytes(&home))
            .unwrap_or_else(|error| tracing::debug!(%error, "not listed"));
    }
}

/// Each listed repository that is still there, and the one that the caller is in.
pub fn open_all(env: &Arc<Env>, options: &Options) -> Vec<(PathBuf, Result<Context>)> {
    let entries = list(env)
        .into_iter()
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten();
    let listed = entries
        .filter_map(|entry| std::fs::read(entry.path()).ok())
        .map(|path| files::path_from_bytes(&path));
    let here = Repo::discover(env.clone(), &env.cwd)
        .ok()
        .map(|repo| home_of(&repo));
    let homes: BTreeSet<PathBuf> = listed
        .filter(|home| home.is_absolute() && home.is_dir())
        .chain(here)
        .collect();
    let open = |home: &PathBuf| {
        let mut env = Env {
            cwd: home.clone(),
            ..Env::clone(env)
        };
        // A folder that is no longer a repository must not stand for one around it.
        env.set("GIT_CEILING_DIRECTORIES", home.parent().unwrap_or(home));
        Context::open(Arc::new(env), options.clone())
    };
    homes
        .into_iter()
        .map(|home| (home.clone(), open(&home)))
        .collect()
}
