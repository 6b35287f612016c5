//! `diagnose`: why the loop is not moving. A damaged state is one of its answers, not a failure.

use crate::model::{Explain, PublicKey};
use crate::ops::store::{faults, past};
use crate::ops::{Context, Error, Response, Result};
use crate::store::keys::Keys;
use crate::view::goal::diagnose::Diagnosis;
use crate::view::render::{Template, Wording, Words};

#[derive(Debug)]
pub struct DiagnoseRequest {
    /// A revision or a time to look back to, as the user typed it.
    pub at: Option<String>,
    /// The most findings to show; 0 for all.
    pub limit: usize,
}

pub fn diagnose(ctx: &Context, request: &DiagnoseRequest) -> Result<Response<Diagnosis>> {
    let mut found = vec![];
    if request.at.is_none() {
        let finders = [faults::in_git_folder, faults::in_keys, faults::in_worktree];
        found.extend(finders.iter().filter_map(|find| find(&ctx.store)));
    }
    let found: Vec<&dyn Explain> = found.iter().map(|it| it as &dyn Explain).collect();
    let read = past::view(ctx, request.at.as_deref(), |view, goals| {
        view.diagnose(goals, agent_key(ctx).as_ref(), &found, request.limit)
    });
    let diagnosis = match read {
        Ok(diagnosis) => diagnosis?,
        Err(Error::Store(fault)) if fault.blocks_health() => Diagnosis::of_damage(&fault),
        Err(error) => return Err(error),
    };
    Ok(Response::read(diagnosis))
}

/// This machine's agent key. One that cannot be read is for `doctor` to report.
fn agent_key(ctx: &Context) -> Option<PublicKey> {
    let signer = Keys(ctx.env()).existing_agent()?.ok()?;
    Some(signer.public())
}

impl Wording for Diagnosis {
    fn words(&self) -> Words {
        Template::Diagnose.into()
    }
}
