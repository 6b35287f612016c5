//! Whether a tool call is denied.
//!
//! This runs before every tool call. So an ordinary shell line is judged by the goals' own files
//! alone, and the todos are read only for an edit, or for a line that looks harmful.

use std::path::Path;

use serde::Serialize;

use crate::kernel::goal::is_over;
use crate::model::CommandLine;
use crate::ops::turn::conversation::{ToolCall, harm};
use crate::ops::{Context, Result};
use crate::shell::deny::{self, Denial};
use crate::shell::{Site, discard};
use crate::store::{Repo, Store, StoreError};
use crate::sys::files;
use crate::view::render::{Screen, Template, render};

/// Why a tool call that is made from the working folder is denied. None if it may go ahead.
pub fn denial(ctx: &Context, call: &ToolCall) -> Result<Option<String>> {
    let repo = &ctx.store.repo;
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let site = Site {
        top: repo.top.as_deref().map(text),
        folder: text(&fs_err::canonicalize(&ctx.env().cwd)?),
        through_links: Some(files::through_links),
    };
    let Some(guard_commands) = guard_commands(repo.clone()) else {
        return Ok(None);
    };
    let denial = match call {
        ToolCall::Shell(line) => deny::of_line(line, &guard_commands, &site),
        ToolCall::Edit(paths) => deny::of_edit(paths, &site),
    };
    match denial {
        // There is no goal left in which to ask.
        Some(Denial::Guarded(_)) if are_all_goals_over(ctx) => return Ok(None),
        Some(denial) => return worded(&denial),
        None => {}
    }
    let harm = match call {
        ToolCall::Shell(line) => harm::of_discards(ctx, &discard::discards(line, &site))?,
        ToolCall::Edit(paths) => harm::of_edit(ctx, paths)?,
    };
    harm.as_ref().map_or(Ok(None), worded)
}

fn worded(denial: &impl Serialize) -> Result<Option<String>> {
    Ok(Some(render(Template::Denial, denial, Screen::PLAIN)?))
}

/// The commands that the goals guard beside the built-in ones. None if the repository has no goal,
/// and so nothing to guard.
fn guard_commands(repo: Repo) -> Option<Vec<CommandLine>> {
    let mut goals = match Store::uncached(repo).goals() {
        Ok(goals) => goals,
        Err(StoreError::NotConnected) => return None,
        // Damaging the state must not lift the built-in guard.
        Err(_) => return Some(vec![]),
    };
    if goals.is_empty() {
        return None;
    }
    goals.retain(|goal| goal.closed.is_none());
    let commands = goals.into_iter().flat_map(|goal| goal.guard_commands);
    Some(commands.collect())
}

fn are_all_goals_over(ctx: &Context) -> bool {
    ctx.read()
        .is_ok_and(|snapshot| snapshot.state.goals.iter().all(is_over))
}
