//! loopx running an agent host itself: one hosted turn, the heartbeat, and its schedule.

mod access;
mod acp;
mod adapters;
pub mod heartbeat;
pub mod hosted_turn;
mod schedule;
