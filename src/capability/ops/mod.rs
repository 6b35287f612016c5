//! The use cases that involve workflows, in the same shape as those in `crate::ops`: a request, a
//! response and one function. They are here because `crate::ops` must not know any workflow.

mod poll;

pub use self::poll::{PollRequest, poll, poll_monitors};
