//! The rules of a state that several machines share.
//!
//! `trust` says whose keys may sign, and `sharing` whether the state may be published. `merge`
//! combines files that two machines both edited, and `conflict` keeps the values that lost.
//! `clocks` says when the machines disagree on the time, and `legal` what a commit may change if
//! an agent's key signs it.

pub mod clocks;
pub mod conflict;
pub mod legal;
pub mod merge;
pub mod sharing;
pub mod trust;
