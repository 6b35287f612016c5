//! share

pub mod conflict;
pub mod trust;
