//! `trust list`: the trusted and the revoked keys, with their roles.

use crate::ops::share::trust::KeysResponse;
use crate::ops::{Context, Response, Result};

pub fn list_keys(ctx: &Context) -> Result<Response<KeysResponse>> {
    let snapshot = ctx.read()?;
    Ok(Response::read(KeysResponse::of(&snapshot.state.trust)))
}
