//! share

pub mod conflict;
pub mod merge;
pub mod trust;
