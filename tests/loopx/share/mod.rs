//! One state on several machines: syncing through a remote, merging, and racing.

pub mod merges;
mod remote_races;
mod simulation;
mod sync;
