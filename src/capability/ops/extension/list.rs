//! `extension list`: the installed extensions, and whether each can run on this machine.

use serde::Serialize;

use crate::capability::ops::readiness::{self, Readiness};
use crate::ops::{Context, Response, Result};
use crate::view::render::{Template, Wording, Words};

#[derive(Debug)]
pub struct ListExtensionsRequest;

#[derive(Serialize)]
pub struct ListExtensionsResponse {
    pub extensions: Vec<Readiness>,
}

pub fn list(ctx: &Context, _: &ListExtensionsRequest) -> Result<Response<ListExtensionsResponse>> {
    let state = ctx.read_or_empty()?.state;
    let extensions = readiness::of_extensions(ctx, &state);
    Ok(Response::read(ListExtensionsResponse { extensions }))
}

impl Wording for ListExtensionsResponse {
    fn words(&self) -> Words {
        Template::Capabilities.into()
    }
}
