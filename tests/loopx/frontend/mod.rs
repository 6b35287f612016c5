//! The ways to reach loopx (the command line, MCP and the dashboard), and the text that they show.

pub mod bad_input;
pub mod cli;
pub mod dashboard;
pub mod demo;
pub mod docs;
pub mod forbidden;
pub mod mcp;
pub mod templates;
