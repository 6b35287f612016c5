//! Capabilities: the built-in workflows, and extensions.

pub mod benchmark;
pub mod extensions;
pub mod github;
pub mod pr_review;
