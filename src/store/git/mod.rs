//! git plumbing, with no knowledge of what the state's files mean.
//!
//! gix reads and encodes objects. The `git` program moves refs and talks to remotes. Start with
//! `repo`. `tree`, `diff` and `ancestry` read, `objects` and `refs` write, and `remote`, `fetch`
//! and `push` reach other machines through `transport`.

pub(super) mod ancestry;
pub(super) mod diff;
mod fetch;
mod objects;
pub(super) mod push;
pub(super) mod refs;
pub(super) mod remote;
pub mod repo;
mod transport;
pub(super) mod tree;
