//! code

pub mod coverage;
pub mod scope;
