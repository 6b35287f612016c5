//! The rules, each of which lives here once.
//!
//! The kernel is pure. The state, the caller, the time and a seed for ids come in as arguments, and
//! so does whatever was observed in the worktree. It reads no file and runs no command.
//!
//! A [`Board`] answers questions about one goal. A change is a function on a [`Tx`], which either
//! edits a [`Draft`] or gives a [`Refusal`]. That function is the only guard on the change,
//! whichever front end asked for it. Read `decide` first, and then `turn`.

pub mod authority;
mod board;
pub mod branch;
pub mod code;
pub mod decide;
pub mod disk;
mod draft;
pub mod gate;
pub mod goal;
#[cfg(test)]
mod properties;
mod refusal;
pub mod schedule;
pub mod share;
mod state;
#[cfg(test)]
pub mod testing;
pub mod todo;
pub mod turn;
mod tx;

pub use board::{Board, Hold};
pub use draft::{Caller, Draft, Edits, Inputs};
pub use gate::GateStatus;
pub use refusal::Refusal;
pub use state::{GoalState, State};
pub use tx::Tx;
