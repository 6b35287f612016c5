//! `capability review-text`: the review that a gate of `pr-review` is to post. The gate's command
//! calls this at the moment of posting.

use serde::Serialize;

use crate::capability::pr_review;
use crate::capability::view::WorkflowView;
use crate::model::Digest;
use crate::ops::{Context, Response, Result};

#[derive(Debug)]
pub struct ReviewTextRequest {
    /// The digest of the review's text.
    pub digest: Digest,
}

/// It has no `Wording`, because the text must be printed exactly as it is.
#[derive(Serialize)]
pub struct ReviewTextResponse {
    pub text: String,
}

pub fn review_text(
    ctx: &Context,
    request: &ReviewTextRequest,
) -> Result<Response<ReviewTextResponse>> {
    let snapshot = ctx.read()?;
    let view = WorkflowView::new(ctx, &snapshot, ctx.goal(&snapshot)?);
    let text = pr_review::text_to_post(view, &request.digest)?;
    Ok(Response::read(ReviewTextResponse { text }))
}
