//! `capability start pr-review`, and the command with which its gate reads the review.

use clap::Args;

use crate::capability::pr_review;
use crate::capability::provider::github::Reference;
use crate::cli::goal::flags::GoalFlags;
use crate::cli::{Failure, Outcome, Session};
use crate::model::Digest;
use crate::ops::Context;
use crate::ops::goal::NewGoal;

#[derive(Debug, Args)]
pub struct PrReviewArgs {
    /// Its number, OWNER/NAME#NUMBER, or its address
    pull: Reference,
    #[command(flatten)]
    flags: GoalFlags,
}

impl PrReviewArgs {
    pub fn goal(self, ctx: &Context) -> Result<NewGoal, Failure> {
        Ok(pr_review::goal(
            ctx,
            &self.pull,
            self.flags.read(ctx.env())?,
        )?)
    }
}

pub fn text(session: &mut Session, ctx: &Context, digest: &Digest) -> Outcome {
    let snapshot = ctx.read()?;
    let text = pr_review::text_to_post(ctx, ctx.goal(&snapshot)?, digest)?;
    // Not through `show`: whatever the format, this is what gets posted.
    session.ui.print(&format!("{text}\n"))
}
