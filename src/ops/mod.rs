//! The use cases: one a file, each with a typed request and a typed response.
//!
//! A front end opens a [`Context`], builds a request, calls the use case, and shows its
//! [`Response`]. A use case gathers what the kernel's rule needs from the store and the worktree,
//! and has no rule of its own. One that changes the state is a [`Transition`].
//!
//! `turn::release` is a short one to read first, and then `write`.

pub mod branch;
pub mod caller;
pub mod code;
mod context;
pub mod dashboard;
mod error;
pub mod gate;
pub mod goal;
mod response;
pub mod share;
pub mod store;
pub mod template;
pub mod todo;
pub mod turn;
mod write;

pub use context::{Context, Frontend, Options, TodoTarget};
pub use error::{Error, Result, explain};
pub use response::{BadNews, Response, WriteStatus};
pub use write::exchange::Fetched;
pub use write::{Idempotency, PushRequirement, SameCall, Transition, Written};
