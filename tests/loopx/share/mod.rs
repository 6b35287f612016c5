//! One state on several machines: syncing through a remote, merging, and racing.

pub mod merges;
pub mod remote_races;
pub mod simulation;
pub mod sync;
