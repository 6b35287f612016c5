//! Compatibility with the original LoopX.

mod original;
