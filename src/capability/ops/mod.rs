//! The use cases that involve workflows, in the same shape as those in `crate::ops`: a request, a
//! response and one function. They are here because `crate::ops` must not know any workflow.

pub mod extension;
mod list;
mod poll;
mod readiness;
mod review_text;
mod show;
mod start;
mod terms;

pub use self::list::{ListWorkflowsRequest, list};
pub use self::poll::{PollRequest, poll, poll_monitors};
pub use self::review_text::{ReviewTextRequest, review_text};
pub use self::show::{ShowWorkflowRequest, show};
pub use self::start::{StartWorkflowRequest, start};
pub use self::terms::{configure_goal, start_goal};
