//! The operating system: the environment, the clock, child processes, files and the `git` program.
//!
//! Everything that is specific to a platform lives here.

mod env;
pub mod fault;
pub mod files;
pub mod git;
pub mod machine;
pub mod process;

pub use env::{Clock, Env};
