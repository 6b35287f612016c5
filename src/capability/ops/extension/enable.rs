//! `extension enable`: install an extension again from its folder, which pins its present files.

use crate::capability::extension::installed;
use crate::capability::ops::extension::install::{
    InstallExtensionRequest, InstallExtensionResponse, install,
};
use crate::model::WorkflowName;
use crate::ops::{Context, Response, Result};

#[derive(Debug)]
pub struct EnableExtensionRequest {
    pub name: WorkflowName,
}

pub fn enable(
    ctx: &Context,
    request: &EnableExtensionRequest,
) -> Result<Response<InstallExtensionResponse>> {
    let state = ctx.read()?.state;
    let extension = installed::find(&state, &request.name)?;
    let folder = installed::folder_of(ctx, extension)?;
    install(ctx, &InstallExtensionRequest { folder })
}
