//! The MCP server, on standard input and output. A tool is a command, so it cannot drift from the command line.

mod call;
mod tools;

use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

pub use self::call::Call;
use self::tools::TOOLS;
use crate::model::{ErrorCode, Invalid, excerpt};
use crate::sys::process::Interrupts;

const INSTRUCTIONS: &str = "loopx holds this project's goal and todos. A turn is todo_claim, the work, then \
    todo_complete. Where loopx names a command such as `loopx gate ask`, the tool gate_ask does the same, with the \
    options as arguments. Only the owner answers a gate.";

/// What a command printed.
pub enum Answer {
    Done(String),
    Refused(String),
}

struct Server<F> {
    /// One call at a time, since the handling of signals around a child process belongs to the whole process.
    run: Arc<Mutex<F>>,
}

/// Answers a client until it closes standard input. `run` carries out each call, and may block.
pub fn serve(run: impl Fn(Call) -> Answer + Send + 'static) -> std::io::Result<()> {
    let server = Server {
        run: Arc::new(Mutex::new(run)),
    };
    // Dropping the runtime waits for a call in progress, so a client that leaves loses no turn.
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?
        .block_on(async {
            match server.serve(rmcp::transport::stdio()).await {
                Ok(running) => running
                    .waiting()
                    .await
                    .map(drop)
                    .map_err(std::io::Error::other),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(std::io::Error::other(error)),
            }
        })
}

impl<F: Fn(Call) -> Answer + Send + 'static> ServerHandler for Server<F> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("loopx", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            TOOLS.iter().map(tools::Tool::listing).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || {
            ErrorData::invalid_params(
                format!("there is no tool `{}`", excerpt(&request.name, 60)),
                None,
            )
        };
        let tool = TOOLS
            .iter()
            .find(|tool| tool.name == request.name)
            .ok_or_else(unknown)?;
        let thread = context
            .meta
            .get("threadId")
            .and_then(|id| id.as_str())
            .map(str::to_owned);
        let answer = match Call::new(tool, request.arguments.unwrap_or_default(), thread) {
            Ok(call) => {
                self.carry_out(call, move || context.ct.is_cancelled())
                    .await?
            }
            Err(Invalid(why)) => Answer::Refused(format!(
                "error[{}]: {why}\nnext: call {} again\n",
                ErrorCode::Usage,
                tool.name
            )),
        };
        // Text alone: given structured content too, hosts show the model only that, at more tokens.
        Ok(match answer {
            Answer::Done(text) => CallToolResult::success(vec![ContentBlock::text(text)]).into(),
            Answer::Refused(text) => CallToolResult::error(vec![ContentBlock::text(text)]).into(),
        })
    }
}

impl<F: Fn(Call) -> Answer + Send + 'static> Server<F> {
    /// Off the protocol's thread, which goes on answering while a check runs.
    async fn carry_out(
        &self,
        call: Call,
        is_cancelled: impl Fn() -> bool + Send + 'static,
    ) -> Result<Answer, ErrorData> {
        let run = self.run.clone();
        let answer = tokio::task::spawn_blocking(move || {
            let run = run.lock().unwrap_or_else(PoisonError::into_inner);
            let answer = (!is_cancelled()).then(|| run(call));
            // A signal during a check was held back to end the check first. It was meant for the server.
            if Interrupts::catch().seen() {
                std::process::exit(1);
            }
            answer
        });
        answer
            .await
            .ok()
            .flatten()
            .ok_or_else(|| ErrorData::internal_error("the call did not finish", None))
    }
}
