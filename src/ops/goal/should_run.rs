//! `quota should-run`: whether a turn may run now, and on what.

use crate::ops::{Context, Error, Response, Result};
use crate::view::ShouldRun;
use crate::view::render::{Template, Wording, Words};

/// A damaged state gives the answer no, not an error, so that a scheduler stops and does not retry.
pub fn should_run(ctx: &Context) -> Result<Response<ShouldRun>> {
    let answer = match ctx.read_fresh() {
        Ok(snapshot) => ctx.view(&snapshot).should_run(ctx.goal(&snapshot)?),
        Err(Error::Store(fault)) if fault.blocks_health() => ShouldRun::blocked(&fault, ctx.now()),
        Err(error) => return Err(error),
    };
    Ok(Response::read(answer))
}

impl Wording for ShouldRun {
    fn words(&self) -> Words {
        Template::ShouldRun.into()
    }
}
