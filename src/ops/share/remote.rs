//! Finds the remote that a command should talk to.
//!
//! [`choose`] works from what the caller named and what this clone knows, and uses no network.
//! [`discover`] asks the remotes which of them has a state.

use crate::model::Invalid;
use crate::ops::{Context, Result};
use crate::store::{Remote, StoreError};

/// The remote that the caller means by a name, URL or path, and a ref.
///
/// Each defaults to the one in use. If none is in use, they default to `origin` (or the only
/// remote) and the usual state ref.
pub fn choose(ctx: &Context, name: Option<&str>, refname: Option<&str>) -> Result<Remote> {
    let in_use = in_use(ctx);
    let configured = ctx.store.repo.remote_names()?;
    let name = name
        .or(in_use.as_ref().map(|remote| &*remote.name))
        .or(default_name(&configured));
    let Some(name) = name else {
        let problem = "name the remote to share with: a remote's name, or a URL";
        return Err(Invalid::new(problem).into());
    };
    let refname = refname.or(in_use.as_ref().map(|remote| &*remote.refname));

    // A path is made absolute, so that it means the same from every worktree.
    let is_configured = configured.iter().any(|known| known == name);
    if !is_configured && let Ok(path) = ctx.env().cwd.join(name).canonicalize() {
        return Ok(Remote::new(&path.to_string_lossy(), refname)?);
    }
    Ok(Remote::new(name, refname)?)
}

/// The remote that this clone syncs with, if it has one.
pub fn in_use(ctx: &Context) -> Option<Remote> {
    Some(ctx.store.remote_state()?.remote)
}

/// `origin`, which is listed first if it exists, or else the only remote.
fn default_name(configured: &[String]) -> Option<&str> {
    match configured {
        [only] => Some(only),
        [first, ..] if first == "origin" => Some(first),
        _ => None,
    }
}

/// The first remote that has a state: the named one, or else any that git has configured.
///
/// A remote that cannot be reached is an error only if no other remote has a state.
pub fn discover(
    ctx: &Context,
    name: Option<&str>,
    refname: Option<&str>,
) -> std::result::Result<Option<Remote>, StoreError> {
    let names = match name {
        Some(name) => vec![name.to_owned()],
        None => ctx.store.repo.remote_names()?,
    };
    let mut first_error = None;
    for name in names {
        match ctx.store.repo.find_state(&name, refname) {
            Ok(Some(remote)) => return Ok(Some(remote)),
            Ok(None) => {}
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    match first_error {
        Some(error) => Err(error),
        None => Ok(None),
    }
}
