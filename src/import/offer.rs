//! Notices another tool's state in the repository, so that nobody keeps two lists of work unawares.

use crate::import::{beads, original};
use crate::kernel::State;
use crate::kernel::goal::import::{ImportBatch, has_news};
use crate::model::{Invalid, shell_word};
use crate::ops::Context;

/// The commands that would import what `state` does not have yet.
pub fn commands(ctx: &Context, state: &State) -> Vec<String> {
    let Some(top) = &ctx.store.repo.top else {
        return vec![];
    };
    let is_worth_offering = |batch: Result<ImportBatch, Invalid>| match batch {
        Ok(batch) => has_news(state, &batch),
        // Running the import shows why the source cannot be read.
        Err(_) => true,
    };
    let is_at_top = ctx.env().cwd.canonicalize().ok() == top.canonicalize().ok();
    let path = if is_at_top {
        ".".to_owned()
    } else {
        shell_word(&top.to_string_lossy())
    };

    let mut commands = vec![];
    if original::is_in(top) && is_worth_offering(original::read(ctx.env(), top, None, None)) {
        commands.push(format!("loopx import loopx {path}"));
    }
    if beads::is_in(top) && is_worth_offering(beads::read(top, None, state, ctx.now())) {
        commands.push(format!("loopx import beads {path}"));
    }
    commands
}
