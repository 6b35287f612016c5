//! turn

pub mod briefing;
pub mod decision;
pub mod evidence;
pub mod handoff;
pub mod packet;
