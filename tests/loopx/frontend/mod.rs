//! The ways to reach loopx (the command line, MCP and the dashboard), and the text that they show.

mod bad_input;
mod cli;
pub mod dashboard;
mod demo;
mod docs;
mod forbidden;
mod help;
mod mcp;
mod templates;
