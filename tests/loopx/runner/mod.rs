//! loopx running an agent host itself: one hosted turn, the heartbeat, and its schedule.

pub mod adapters;
pub mod heartbeat;
pub mod hosted_turn;
pub mod schedule;
