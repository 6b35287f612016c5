//! `extension disable`: keep an extension from running, until the owner enables it again.

use serde::Serialize;

use crate::capability::extension::installed;
use crate::model::WorkflowName;
use crate::ops::goal::workflow::set_extension;
use crate::ops::{Context, Response, Result};
use crate::view::render::{Wording, Words};

#[derive(Debug)]
pub struct DisableExtensionRequest {
    pub name: WorkflowName,
}

#[derive(Serialize)]
pub struct DisableExtensionResponse {
    pub name: WorkflowName,
}

pub fn disable(
    ctx: &Context,
    request: &DisableExtensionRequest,
) -> Result<Response<DisableExtensionResponse>> {
    let name = request.name.clone();
    let state = ctx.read()?.state;
    let mut extension = installed::find(&state, &name)?.clone();
    extension.enabled = false;
    let written = set_extension(ctx, &name, Some(&extension))?;
    Ok(Response::wrote(
        ctx,
        &written,
        DisableExtensionResponse { name },
    ))
}

impl Wording for DisableExtensionResponse {
    fn words(&self) -> Words {
        format!("Disabled {}.", self.name).into()
    }
}
