//! Gates: questions for the owner, the commands that they approve, and the webhook that announces
//! them.

mod answers;
mod commands;
mod relays;
mod stakes;
mod webhook;
