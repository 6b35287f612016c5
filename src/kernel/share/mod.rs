//! share

pub mod merge;
pub mod trust;
