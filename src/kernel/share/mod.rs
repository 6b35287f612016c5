//! share

pub mod conflict;
pub mod merge;
pub mod sharing;
pub mod trust;
