//! Use cases about the store as a whole: connecting it, reading its past, checking it and
//! repairing it.
//!
//! `connect`, `repair` and `new_root` move the state ref themselves and not through a `Transition`,
//! since they run when there is no valid state to build on. Start with `connect`.

pub mod connect;
pub mod diff;
pub mod doctor;
pub mod faults;
pub mod history;
pub mod new_root;
pub mod past;
pub mod recovery;
pub mod repair;
pub mod repositories;
pub mod setup_git;
pub mod verify;
