//! Codex: how to run it, its hooks, and its setup.

pub mod hooks;
pub mod run;
pub mod setup;
mod trust;
