//! What a host's hooks ask about an agent's conversation. None of it writes to the state.

use std::path::Path;

use crate::kernel::turn::conversation::{self, LastClosedTurn};
use crate::model::CommandLine;
use crate::ops::store::connect;
use crate::ops::{Context, Result};
use crate::shell::{Site, deny};
use crate::store::{LocalRecord, Repo, Store, StoreError};
use crate::view::render::{Screen, Template, render};

/// What an agent is about to do.
pub enum Action {
    Shell(String),
    Edit(Vec<String>),
}

/// None where there is nothing to work on.
pub fn briefing(ctx: &Context) -> Result<Option<String>> {
    let Some(snapshot) = connect::existing(ctx)? else {
        return Ok(None);
    };
    Ok(ctx.view(&snapshot).briefing()?)
}

/// Why the action is denied, if it is. It runs before every tool call, so it reads the goals and nothing below them.
pub fn denial(repo: Repo, folder: &Path, action: &Action) -> Result<Option<String>> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let site = Site {
        top: repo.top.as_deref().map(text),
        folder: text(&fs_err::canonicalize(folder)?),
    };
    let guard_commands: Vec<CommandLine> = match Store::uncached(repo).goals() {
        Ok(goals) if goals.is_empty() => return Ok(None),
        Ok(goals) => goals
            .into_iter()
            .flat_map(|goal| goal.guard_commands)
            .collect(),
        Err(StoreError::NotConnected) => return Ok(None),
        // Damaging the state must not lift the guard.
        Err(_) => vec![],
    };
    let denial = match action {
        Action::Shell(line) => deny::of_line(line, &guard_commands, &site),
        Action::Edit(paths) => deny::of_edit(paths, &site),
    };
    Ok(denial
        .map(|denial| render(Template::Denial, &denial, Screen::PLAIN))
        .transpose()?)
}

/// What to tell an agent that would stop, if it should not. A continuation that cannot be remembered is not given.
pub fn continuation(ctx: &Context) -> Result<Option<String>> {
    let Some(snapshot) = connect::existing(ctx)? else {
        return Ok(None);
    };
    let name = LocalRecord::Continuation(&ctx.caller.agent);
    let last = ctx.store.local.load::<LastClosedTurn>(name);
    let Some(next) = conversation::continuation(&snapshot.state, &ctx.caller, ctx.now(), last)
    else {
        return Ok(None);
    };
    ctx.store.local.save(name, &next.last_closed_turn)?;
    let answer = ctx.view(&snapshot).should_run(next.goal);
    Ok(Some(render(Template::Continue, &answer, Screen::PLAIN)?))
}
