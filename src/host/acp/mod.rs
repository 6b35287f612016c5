//! Any agent that speaks version 1 of the Agent Client Protocol: JSON-RPC, one message a line.
//!
//! `session` is the client, `permission` answers what an agent asks leave for, `meter` adds up
//! its usage, and `agents` has the
//! agents that loopx knows by name.
//!
//! The client is written here, and checked against the protocol's schema by a test. A turn needs six
//! of its messages, and they fit the loop that watches every host. The protocol's own crate would
//! bring an async runtime into that loop.

pub mod agents;
mod meter;
mod permission;
mod session;
