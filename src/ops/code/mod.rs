//! Work that looks at the project's code, and not only at the state.
//!
//! `checks` runs a goal's or a todo's checks, `snapshots` keeps the code, and `turn_diff` finds what
//! a turn changed. Other use cases observe through those three. `recorded` reads what earlier turns
//! changed, and `undone` finds what a turn took away of that. `review` is the use case of
//! `review-packet`, and `vouch` lets the owner account there for commits that no turn made.
//! `blame` is the use case of its name.

pub mod blame;
pub mod checks;
pub mod commit_message;
pub mod missing;
pub mod recorded;
pub mod review;
pub mod snapshots;
pub mod turn_diff;
mod undone;
pub mod vouch;
