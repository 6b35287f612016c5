//! An open turn: holding it, and ending it.

pub mod claim;
pub mod conversation;
mod ending;
pub mod handoff;
mod holder;
pub mod hosted;
pub mod lease;
pub mod settle;

pub use ending::{
    Closed, Ending, REPLAN_AFTER, Release, STALL_AFTER, Strike, abandon, clear_stall, close,
    end_open_turn, gate_if_stalled, has_planned, new_receipt, record_changes, release,
    turn_diff_of,
};
pub use holder::{
    held_claim, implied_todo, record_worker, refuse_if_barred, renew, renew_if_holder, renew_live,
    require_current_turn, require_holder, transfer,
};

use crate::kernel::GoalState;
use crate::model::{Claim, Todo};

/// A turn that has not been closed: a todo with its claim. Its lease may have expired.
#[derive(Clone, Copy)]
pub struct OpenTurn<'a> {
    pub goal: &'a GoalState,
    pub todo: &'a Todo,
    pub claim: &'a Claim,
}
