//! An open turn: holding it, and ending it.

pub mod claim;
pub mod conversation;
mod ending;
pub mod handoff;
mod hold;
pub mod hosted;
pub mod lease;
pub mod settle;

pub use ending::{
    Closed, Ending, REPLAN_AFTER, Release, Strike, abandon, close, has_planned, put_on_record,
    receipt, release, stall, start_afresh, turn_diff_of, vacate,
};
pub use hold::{
    credit, fence, held, implied, renew, renew_if_holder, renew_live, take_hold, transfer,
};
