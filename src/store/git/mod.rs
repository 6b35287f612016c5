//! git

pub mod objects;
pub mod refs;
pub mod remote;
pub mod repo;
