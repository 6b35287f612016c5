//! The repository's code: what a turn may change, in which kinds of repository, and its review.

mod accidents;
mod blame;
mod kept_work;
mod repo_kinds;
mod review;
mod write_scope;
