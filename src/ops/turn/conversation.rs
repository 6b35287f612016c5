//! What a host's hooks ask about an agent's conversation: what to tell it at the start, whether a
//! tool call is denied, and whether it should go on when it would stop.
//!
//! None of this writes to the state. The `hook` front end puts each answer in its host's form.

use std::path::Path;

use crate::kernel::turn::conversation::{self, LastClosedTurn};
use crate::model::CommandLine;
use crate::ops::store::connect;
use crate::ops::{Context, Result};
use crate::shell::{Site, deny};
use crate::store::{LocalRecord, Repo, Store, StoreError};
use crate::view::render::{Screen, Template, render};

/// What an agent is about to do.
pub enum ToolCall {
    /// Run this shell line.
    Shell(String),
    /// Change the files at these paths.
    Edit(Vec<String>),
}

/// What a new conversation is told of the goals. None where there is nothing to work on.
pub fn briefing(ctx: &Context) -> Result<Option<String>> {
    let Some(snapshot) = connect::existing(ctx)? else {
        return Ok(None);
    };
    Ok(ctx.view(&snapshot).briefing()?)
}

/// Why a tool call that is made from this folder is denied. None if it may go ahead.
///
/// This runs before every tool call, so it reads the goals' own files and none of their todos.
pub fn denial(repo: Repo, folder: &Path, call: &ToolCall) -> Result<Option<String>> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let site = Site {
        top: repo.top.as_deref().map(text),
        folder: text(&fs_err::canonicalize(folder)?),
    };
    let Some(guard_commands) = guard_commands(repo) else {
        return Ok(None);
    };
    let denial = match call {
        ToolCall::Shell(line) => deny::of_line(line, &guard_commands, &site),
        ToolCall::Edit(paths) => deny::of_edit(paths, &site),
    };
    let Some(denial) = denial else {
        return Ok(None);
    };
    Ok(Some(render(Template::Denial, &denial, Screen::PLAIN)?))
}

/// The commands that the goals guard beside the built-in ones. None if the repository has no goal,
/// and so nothing to guard.
fn guard_commands(repo: Repo) -> Option<Vec<CommandLine>> {
    let goals = match Store::uncached(repo).goals() {
        Ok(goals) => goals,
        Err(StoreError::NotConnected) => return None,
        // Damaging the state must not lift the built-in guard.
        Err(_) => return Some(vec![]),
    };
    if goals.is_empty() {
        return None;
    }
    let commands = goals.into_iter().flat_map(|goal| goal.guard_commands);
    Some(commands.collect())
}

/// What to tell an agent that would stop, if it should take another turn.
///
/// The clone records that it was told, so that it is told only once for each turn that it closes.
/// If that cannot be recorded, the agent is not told, or it might never stop.
pub fn continue_once(ctx: &Context) -> Result<Option<String>> {
    let Some(snapshot) = connect::existing(ctx)? else {
        return Ok(None);
    };
    let record = LocalRecord::Continuation(&ctx.caller.agent);
    let last = ctx.store.local.load::<LastClosedTurn>(record);
    let Some(next) = conversation::continuation(&snapshot.state, &ctx.caller, ctx.now(), last)
    else {
        return Ok(None);
    };
    ctx.store.local.save(record, &next.last_closed_turn)?;
    let decision = ctx.view(&snapshot).should_run(next.goal);
    Ok(Some(render(Template::Continue, &decision, Screen::PLAIN)?))
}
