//! An open turn: holding it, and ending it.

mod ending;
mod hold;

pub use ending::*;
pub use hold::*;
