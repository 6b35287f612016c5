//! Work that looks at the project's code, and not only at the state.
//!
//! `checks` runs a goal's or a todo's checks, and `turn_diff` finds what a turn changed. Other use
//! cases observe through those two. `review` is the use case of `review-packet`.

pub mod checks;
pub mod review;
pub mod snapshots;
pub mod turn_diff;
