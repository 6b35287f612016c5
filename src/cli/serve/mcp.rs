//! `mcp`: starts the MCP server, with this call's global options as the defaults of every tool.

use crate::cli::{ExitStatus, Failure, Outcome, Session};
use crate::mcp;
use crate::sys::Env;

pub fn serve(session: &mut Session) -> Outcome {
    let env = Env::clone(&session.env);
    mcp::serve(env, session.options.clone()).map_err(Failure::Output)?;
    Ok(ExitStatus::Success)
}
