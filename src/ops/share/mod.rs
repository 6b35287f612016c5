//! Use cases for a state that several machines share: publishing it, syncing it, looking at what
//! merges set aside, and saying whose signatures count.
//!
//! Only the owner can turn sharing on or off. The setting is part of the signed state, so every
//! machine learns of it at its next sync. Read `pull_push` first: it is the loop behind `share`,
//! `sync` and the heartbeat's sync. An ordinary write pushes its own commit, in `ops::write`.

pub mod clocks;
pub mod conflict;
pub mod import_store;
mod periodic;
mod pull_push;
pub mod remote;
mod set_sharing;
mod signpost;
pub mod start;
pub mod stop;
pub mod sync;
pub mod trust;
pub mod unknown_id;

pub use self::periodic::{keep_up, next_fetch_at};
