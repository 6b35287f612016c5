//! A call that names an id which this clone does not know.
//!
//! An id travels faster than the state: in a chat message, say. So a front end that is about to
//! report one as unknown asks here first, and makes the call again if there is news. A write does
//! the like by itself, in `ops::write::shared`.

use std::sync::Arc;

use crate::model::{ErrorCode, Explain};
use crate::ops::{Context, Error, Fetched, Options};
use crate::sys::Env;

/// Fetches, if the error is that the state lacks something which the caller named.
pub fn fetch_if_unknown(error: &Error, env: &Arc<Env>, options: &Options) -> Fetched {
    let is_unknown = matches!(error, Error::Refused { commit: None, .. })
        && error.explain().code == ErrorCode::NotFound;
    if !is_unknown {
        return Fetched::Nothing;
    }
    let fetched = Context::open(env.clone(), options.clone()).and_then(|ctx| ctx.fetch_now());
    fetched.unwrap_or(Fetched::Nothing)
}
