//! The commands that start another front end: the dashboard, a hook, and the MCP server.

pub mod dashboard;
pub mod hook;
pub mod mcp;
