//! Noticing another tool's state, so that a repository never has two truths unawares.

use crate::import::{beads, original};
use crate::kernel::State;
use crate::kernel::goal::import::{ImportBatch, has_news};
use crate::model::{Invalid, shell_word};
use crate::ops::Context;

/// The commands that would import what is not here yet. A source that cannot be read is offered: the import says why.
pub fn commands(ctx: &Context, state: &State) -> Vec<String> {
    let Some(top) = &ctx.store.repo.top else {
        return vec![];
    };
    let is_news =
        |old: Result<ImportBatch, Invalid>| old.ok().is_none_or(|old| has_news(state, &old));
    let loopx = original::is_in(top) && is_news(original::read(ctx.env(), top, None, None));
    let beads =
        top.join(beads::FILE).is_file() && is_news(beads::read(top, None, state, ctx.now()));
    let is_here = ctx.env().cwd.canonicalize().ok() == top.canonicalize().ok();
    let path = if is_here {
        ".".to_owned()
    } else {
        shell_word(&top.to_string_lossy())
    };
    let tools = [("loopx", loopx), ("beads", beads)]
        .into_iter()
        .filter(|(_, found)| *found);
    tools
        .map(|(tool, _)| format!("loopx import {tool} {path}"))
        .collect()
}
