//! The original's `--validation-command-json`: a command that judges a hosted turn's result.
//!
//! It gets the host's result on stdin. It can only object: a turn that it passes still needs what
//! every turn needs. What it changes in the worktree counts as the turn's work.

use serde_json::Value;

use crate::kernel::{GoalState, Refusal};
use crate::model::CommandLine;
use crate::ops::turn::hosted::HostedTurn;
use crate::ops::{Context, Result};
use crate::runner::ResultJudge;
use crate::sys::files;
use crate::workspace::Launch;

pub struct Validator(pub CommandLine);

impl ResultJudge for Validator {
    fn judge(
        &self,
        ctx: &Context,
        goal: &GoalState,
        turn: HostedTurn,
        result: &Value,
    ) -> Result<Option<Refusal>> {
        let local = &ctx.store.local;
        let input = files::input(&local.logs(), &format!("{result}\n"))?;
        let launch = Launch {
            stdin: Some(&input),
            ..Launch::new(&self.0, goal.goal.time_limit())
        };
        let run = ctx.workspace()?.run(launch, local)?;
        if !run.blocks_completion() {
            return Ok(None);
        }
        Ok(Some(Refusal::check_failed(
            turn.todo_id,
            turn.turn_id,
            run,
            false,
        )))
    }
}
