//! Use cases. Each observes the world, runs one transaction, and returns a typed result.

pub mod audit;
pub mod caller;
mod checks;
pub mod claim;
pub mod connect;
mod context;
pub mod doctor;
pub mod effect;
mod error;
pub mod gate;
pub mod goal;
pub mod hosted;
pub mod lease;
pub mod monitor;
pub mod repair;
pub mod settle;
mod sighting;
pub mod todo;
pub mod trust;

pub use context::{Context, Door, Idempotency, Options, Target, Written};
pub use error::{Error, Result};
