//! Turns: a claim, its checks, its settlement, its cost, and its handoff to another agent.

pub mod checks;
pub mod handoff;
pub mod quota;
pub mod settlement;
