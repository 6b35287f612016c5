//! Reads shell lines, to find the commands in them that an agent must not run by itself.
//!
//! It sees what a line spells out, through `cd`, wrappers, `sh -c` and substitutions. It cannot
//! see inside a script or an alias, so it stops mistakes, not someone who means to hide. It runs
//! nothing, reads no file, and never fails.
//!
//! `parse` splits a line into simple commands, and `call` finds the program that each would
//! start, with the help of `variables`. `guarded` picks out those that need the owner's approval.
//! `deny` is what a host's hook asks, and adds the commands in `owner` and direct writes to the
//! state. `discard` and `push` say what a git command would throw away or send.

mod call;
pub mod deny;
pub mod discard;
mod folders;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod guarded;
pub mod owner;
mod parse;
mod path;
mod push;
mod variables;
#[cfg(test)]
mod wrapping_tests;

pub use deny::runs_loopx;
pub use guarded::find_guard;
pub use path::Site;
pub use push::pushed_refs;
