//! Use cases. Each observes the world, runs one transaction, and returns a typed result.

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
pub use write::{Idempotency, PushRequirement, SameCall, Transition, Written};
