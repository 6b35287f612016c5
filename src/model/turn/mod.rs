//! turn

pub mod claim;
pub mod evidence;
pub mod handoff;
pub mod note;
pub mod receipt;
