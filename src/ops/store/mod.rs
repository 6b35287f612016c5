//! store

pub mod connect;
pub mod doctor;
pub mod fleet;
pub mod past;
pub mod repair;
pub mod setup_git;
