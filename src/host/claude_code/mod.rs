//! Claude Code: how to run it, its hooks, and its setup.

mod allowed_tools;
pub mod hooks;
pub mod run;
pub mod setup;
pub(super) mod stream;
