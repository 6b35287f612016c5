//! `status` in its three forms: in full, fit for sharing, and for all of the user's repositories.
//!
//! The responses are the views themselves, from `view::goal`.

use std::path::Path;
use std::sync::Arc;

use crate::model::{ErrorCode, Explain};
use crate::ops::store::{past, repositories};
use crate::ops::{Context, Error, Options, Response, Result};
use crate::sys::Env;
use crate::view::goal::all_repositories::{CombinedStatus, CombinedStatusBuilder};
use crate::view::goal::public::PublicStatus;
use crate::view::goal::status::StatusView;
use crate::view::render::{Template, Wording, Words};

/// How many items of each list are shown, unless the caller says otherwise.
pub const DEFAULT_LIMIT: usize = 8;

#[derive(Debug)]
pub struct StatusRequest {
    /// A revision or a time to look back to, as the user typed it.
    pub at: Option<String>,
    /// The most items to show of each list; 0 for all.
    pub limit: usize,
}

#[derive(Debug)]
pub struct StatusOfAllRequest {
    /// The most items to show of each list; 0 for all.
    pub limit: usize,
}

pub fn status(ctx: &Context, request: &StatusRequest) -> Result<Response<StatusView>> {
    let status = past::view(ctx, request.at.as_deref(), |view, goals| {
        view.status(goals, request.limit)
    })?;
    Ok(Response::read(status?))
}

pub fn public_status(ctx: &Context, request: &StatusRequest) -> Result<Response<PublicStatus>> {
    let status = past::view(ctx, request.at.as_deref(), |view, goals| {
        view.public_status(goals, request.limit)
    })?;
    Ok(Response::read(status))
}

/// It takes no [`Context`], since it works from outside any repository. It cannot fail: a
/// repository that cannot be read is shown as such.
pub fn status_of_all(
    env: &Arc<Env>,
    options: &Options,
    request: &StatusOfAllRequest,
) -> Response<CombinedStatus> {
    let mut all = CombinedStatusBuilder::default();
    for folder in repositories::known_folders(env) {
        if let Err(error) = add_repository(&mut all, env, options, &folder)
            && !means_no_state(&error)
        {
            all.add_unreadable(&folder, &error);
        }
    }
    Response::read(all.build(request.limit))
}

fn add_repository(
    all: &mut CombinedStatusBuilder,
    env: &Env,
    options: &Options,
    folder: &Path,
) -> Result<()> {
    let ctx = repositories::open(env, options, folder)?;
    let snapshot = ctx.read()?;
    all.add(folder, &ctx.view(&snapshot));
    Ok(())
}

fn means_no_state(error: &Error) -> bool {
    let code = error.explain().code;
    matches!(code, ErrorCode::NotConnected | ErrorCode::NotARepository)
}

impl Wording for StatusView {
    fn words(&self) -> Words {
        Template::Status.into()
    }
}

impl Wording for PublicStatus {
    fn words(&self) -> Words {
        Template::StatusPublic.into()
    }
}

impl Wording for CombinedStatus {
    fn words(&self) -> Words {
        Template::StatusAll.into()
    }
}
