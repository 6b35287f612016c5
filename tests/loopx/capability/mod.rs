//! Capabilities: the built-in workflows, and extensions.

mod benchmark;
mod extensions;
pub mod github;
mod pr_review;
