//! `diff`: what happened between two versions of the state.
//!
//! `past` finds the two versions, and `view::history::diff` compares them.

use serde::Serialize;

use crate::ops::store::past;
use crate::ops::{Context, Response, Result};
use crate::view::history::diff::StateDiff;
use crate::view::render::{Template, Wording, Words};

/// The moment of the latest commit.
const TIP: &str = "~0";
/// The moment of the commit before it.
const PARENT: &str = "~1";

/// Two moments, in either order. The comparison starts at the earlier one.
#[derive(Debug)]
pub struct DiffRequest {
    pub from: String,
    /// None means the present.
    pub to: Option<String>,
    /// The most changes to list, or 0 for all.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct DiffResponse {
    #[serde(flatten)]
    pub diff: StateDiff,
}

pub fn diff(ctx: &Context, request: &DiffRequest) -> Result<Response<DiffResponse>> {
    let tip = ctx.read()?;
    let named = ctx.options.goal.as_ref();
    // An unknown goal is an error, not an empty diff.
    tip.state.goals_within(named)?;
    let mut from = request.from.as_str();
    // A plain `loopx diff` must work in a state that has only its root.
    if from == PARENT && tip.version.length == 1 {
        from = TIP;
    }
    let mut earlier = past::read(ctx, &tip, from)?;
    let mut later = past::read(ctx, &tip, request.to.as_deref().unwrap_or(TIP))?;
    if earlier.snapshot.version.length > later.snapshot.version.length {
        std::mem::swap(&mut earlier, &mut later);
    }
    let view = later.view(ctx);
    let diff = view.diff(&earlier.snapshot, named, request.limit)?;
    Ok(Response::read(DiffResponse { diff }))
}

impl Wording for DiffResponse {
    fn words(&self) -> Words {
        Template::Diff.into()
    }
}
