//! Cursor: how to run it, its hooks, and its setup.
//!
//! All of this follows Cursor's documentation, and has not been run against Cursor itself.

pub mod hooks;
pub mod run;
pub mod setup;
