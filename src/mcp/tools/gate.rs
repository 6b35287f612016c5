//! The tool that asks the owner. No tool answers a gate or runs an approved command.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::kernel::gate::Question;
use crate::mcp::arguments::{CommaList, List, Optional, Required};
use crate::mcp::tools::Tool;
use crate::model::{CommandLine, Glob, Invalid, Prefix, Text, TodoId};
use crate::ops::gate::ask::{AskRequest, ask};
use crate::ops::{Context, Response, Result};
use crate::view::render::Wording;

#[derive(Deserialize, JsonSchema)]
pub struct AskTool {
    question: Required<Text>,
    /// Ids of todos that must wait
    #[serde(default)]
    blocks: CommaList<Prefix<TodoId>>,
    /// Answers to choose from
    #[serde(default)]
    option: List<Text>,
    /// An exact command to approve, such as a push
    #[serde(default)]
    command: Optional<CommandLine>,
    /// Exits 0 if the command took effect
    #[serde(default)]
    readback: Optional<CommandLine>,
    /// Globs to be granted
    #[serde(default)]
    write_scope: List<Glob>,
}

impl Tool for AskTool {
    const NAME: &str = "gate_ask";
    const ABOUT: &str = "Ask the owner one question. Work that it does not block goes on";
    const WRITES: bool = true;

    fn check(&self) -> Result<(), Invalid> {
        if self.readback.0.is_some() && self.command.0.is_none() {
            return Err(Invalid::new("`readback` needs `command`"));
        }
        Ok(())
    }

    fn run(self, ctx: &Context) -> Result<Response<impl Wording>> {
        let question = Question {
            text: self.question.0,
            blocks: self.blocks.0,
            blocks_all: false,
            options: self.option.0,
            command: self.command.0,
            readback: self.readback.0,
            write_scope: self.write_scope.0,
            protected: false,
        };
        ask(ctx, &AskRequest { question })
    }
}
