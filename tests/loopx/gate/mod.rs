//! Gates: questions for the owner, the commands that they approve, and the webhook that announces
//! them.

pub mod answers;
pub mod commands;
pub mod webhook;
