//! code

pub mod checks;
pub mod review;
pub mod turn_diff;
