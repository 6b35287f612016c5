//! turn

pub mod claim;
pub mod conversation;
pub mod handoff;
pub mod hosted;
pub mod lease;
pub mod settle;
