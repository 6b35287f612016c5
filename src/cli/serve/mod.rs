//! serve

pub mod dashboard;
pub mod hook;
pub mod mcp;
