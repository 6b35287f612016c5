//! Compatibility with the original LoopX.

pub mod original;
