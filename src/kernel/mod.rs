//! The rules. Pure: the state, the time, the caller and a seed for ids come in as arguments.
//!
//! [`Board`] answers questions about a goal. Each transition is one function on a [`Tx`], and is the only guard
//! for that transition, whichever door the request came through.

pub mod authority;
mod board;
pub mod code;
pub mod decide;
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

pub use board::{Board, Hold};
pub use draft::{Caller, Draft, Edits, Inputs, Tx};
pub use gate::GateStatus;
pub use refusal::Refusal;
pub use state::{GoalState, State};
