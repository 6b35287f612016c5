//! Codex: how to run it, its hooks, and its setup.

mod failure;
pub mod hooks;
mod rollout;
pub mod run;
pub mod setup;
pub(super) mod stream;
mod trust;
