//! Use cases. Each observes the world, runs one transaction, and returns a typed result.

pub mod audit;
pub mod caller;
pub mod checks;
pub mod claim;
pub mod connect;
mod context;
pub mod conversation;
pub mod doctor;
pub mod effect;
mod error;
mod exchange;
pub mod fleet;
pub mod gate;
pub mod goal;
pub mod handoff;
pub mod hosted;
pub mod import;
pub mod lease;
pub mod monitor;
pub mod past;
pub mod pin;
pub mod repair;
pub mod review;
pub mod settle;
pub mod setup_git;
pub mod setup_host;
pub mod share;
pub mod sighting;
pub mod steer;
pub mod todo;
mod transaction;
pub mod trust;

pub use context::{Context, Door, Idempotency, Options, Target};
pub use error::{Error, Result};
pub use transaction::Written;
