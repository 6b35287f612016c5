//! The tool that says where the goals stand.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::mcp::tools::Tool;
use crate::ops::goal::status::{DEFAULT_LIMIT, StatusRequest, status};
use crate::ops::{Context, Response, Result};
use crate::view::render::Wording;

#[derive(Deserialize, JsonSchema)]
pub struct StatusTool {}

impl Tool for StatusTool {
    const NAME: &str = "status";
    const ABOUT: &str = "Whether a turn may run, what is next, and what waits for the owner";
    const WRITES: bool = false;

    fn run(self, ctx: &Context) -> Result<Response<impl Wording>> {
        let request = StatusRequest {
            at: None,
            limit: DEFAULT_LIMIT,
        };
        status(ctx, &request)
    }
}
