//! `extension remove`: forget an extension. Its folder stays, as does all that it added to goals.

use serde::Serialize;

use crate::capability::extension::installed;
use crate::model::WorkflowName;
use crate::ops::goal::workflow::set_extension;
use crate::ops::{Context, Response, Result};
use crate::view::render::{Wording, Words};

#[derive(Debug)]
pub struct RemoveExtensionRequest {
    pub name: WorkflowName,
}

#[derive(Serialize)]
pub struct RemoveExtensionResponse {
    pub name: WorkflowName,
}

pub fn remove(
    ctx: &Context,
    request: &RemoveExtensionRequest,
) -> Result<Response<RemoveExtensionResponse>> {
    let name = request.name.clone();
    let state = ctx.read()?.state;
    let extension = installed::find(&state, &name)?;
    let written = set_extension(ctx, &extension.name, None)?;
    Ok(Response::wrote(
        ctx,
        &written,
        RemoveExtensionResponse { name },
    ))
}

impl Wording for RemoveExtensionResponse {
    fn words(&self) -> Words {
        format!("Removed {}.", self.name).into()
    }
}
