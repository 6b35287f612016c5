//! Capabilities: the built-in workflows, and extensions.

mod benchmark;
mod extensions;
pub mod github;
mod on_a_branch;
mod pr_review;
