//! Goals: who may start and change one, how it is read, and how it stalls or ends.

pub mod audit;
pub mod authority;
pub mod diagnose;
pub mod files;
pub mod history;
pub mod stall;
