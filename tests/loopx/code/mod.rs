//! The repository's code: what a turn may change, in which kinds of repository, and its review.

pub mod repo_kinds;
pub mod review;
pub mod write_scope;
