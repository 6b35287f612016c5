//! The rules. Pure: the state, the time, the caller and a seed for ids come in as arguments.
//!
//! [`Board`] answers questions about a goal. Each transition is one function on a [`Tx`], and is the only guard
//! for that transition, whichever door the request came through.

pub mod audit;
pub mod authority;
mod board;
pub mod claim;
pub mod conversation;
pub mod coverage;
pub mod decide;
mod draft;
pub mod effect;
pub mod extension;
pub mod gate;
pub mod goal;
pub mod guard;
pub mod handoff;
pub mod hosted;
pub mod import;
pub mod lease;
pub mod merge;
pub mod monitor;
pub mod plan;
#[cfg(test)]
mod properties;
pub mod quota;
mod refusal;
pub mod settle;
pub mod shell;
mod state;
pub mod steer;
pub mod todo;
pub mod todos;
pub mod trust;
pub mod turn;

pub use board::{Board, Hold};
pub use draft::{Caller, Draft, Edits, Tx};
pub use refusal::Refusal;
pub use state::{GateStatus, GoalState, State};
