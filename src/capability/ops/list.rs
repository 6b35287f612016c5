//! `capability list`: the workflows and the providers, and whether each is ready.

use serde::Serialize;

use crate::capability::ops::readiness::{self, Readiness};
use crate::ops::{Context, Response, Result};
use crate::view::render::{Template, Wording, Words};

#[derive(Debug)]
pub struct ListWorkflowsRequest;

#[derive(Serialize)]
pub struct ListWorkflowsResponse {
    #[serde(rename = "capabilities")]
    pub workflows: Vec<Readiness>,
    pub providers: Vec<Readiness>,
}

pub fn list(ctx: &Context, _: &ListWorkflowsRequest) -> Result<Response<ListWorkflowsResponse>> {
    let state = ctx.read_or_empty()?.state;
    let providers = readiness::of_providers(ctx);
    Ok(Response::read(ListWorkflowsResponse {
        workflows: readiness::of_workflows(ctx, &state, &providers),
        providers,
    }))
}

impl Wording for ListWorkflowsResponse {
    fn words(&self) -> Words {
        Template::Capabilities.into()
    }
}
