//! What the command line prints: a response, or a failure with its hint.

pub mod failure;
pub mod invocation;
pub mod live;
pub mod patch;
pub mod ui;
