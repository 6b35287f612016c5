//! The tools. Each is a struct of its arguments, from which its schema derives.
//!
//! A tool is named after its command and an argument after its option, with `_` for a space or a
//! dash. A field's doc comment is shown to the model in every conversation, so it is as short as
//! it can be, and is left out where the name says it all.

mod gate;
mod goal;
mod handoff;
mod todo;
mod turn;

use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::mcp::call::{FittedCall, ToolOutput};
use crate::mcp::schema;
use crate::model::{Capability, Invalid};
use crate::ops::{Context, Response, Result};
use crate::view::render::Wording;

/// Every tool, in the order in which a client lists them.
pub const TOOLS: &[ToolEntry] = &[
    ToolEntry::of::<goal::StatusTool>(),
    ToolEntry::of::<turn::NextTool>(),
    ToolEntry::of::<turn::ClaimTool>(),
    ToolEntry::of::<turn::CompleteTool>(),
    ToolEntry::of::<todo::UpdateTool>(),
    ToolEntry::of::<turn::ReleaseTool>(),
    ToolEntry::of::<turn::ReviewTool>(),
    ToolEntry::of::<todo::AddTool>(),
    ToolEntry::of::<gate::AskTool>(),
    ToolEntry::of::<handoff::HandoffTool>(),
    ToolEntry::of::<handoff::PrepareTool>(),
    ToolEntry::of::<handoff::AdoptTool>(),
];

/// The arguments of one tool, and the use case that it calls with them.
pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const ABOUT: &str;
    const WRITES: bool;

    /// Refuses arguments that do not go together.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }

    /// What the caller says that it has, such as a browser.
    fn capabilities(&self) -> Vec<Capability> {
        vec![]
    }

    /// Builds the request, and calls the use case.
    fn run(self, ctx: &Context) -> Result<Response<impl Wording>>;
}

/// A [`Tool`] without its type, so that all of them fit in one list.
pub struct ToolEntry {
    pub name: &'static str,
    about: &'static str,
    writes: bool,
    pub schema: fn() -> JsonObject,
    pub run: fn(&FittedCall) -> ToolOutput,
}

impl ToolEntry {
    const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            about: T::ABOUT,
            writes: T::WRITES,
            schema: schema::of_tool::<T>,
            run: FittedCall::run_as::<T>,
        }
    }

    /// The tool as `tools/list` shows it.
    pub fn listing(&self) -> rmcp::model::Tool {
        let hints = ToolAnnotations::new().open_world(false);
        // The state only grows, so no write is destructive. Headless Codex cancels a call of a tool
        // that does not say so.
        let hints = if self.writes {
            hints.destructive(false)
        } else {
            hints.read_only(true)
        };
        rmcp::model::Tool::new(self.name, self.about, (self.schema)()).annotate(hints)
    }
}
