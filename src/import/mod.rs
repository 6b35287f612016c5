//! Files that people and other tools wrote, read into requests for the operations.

pub mod beads;
mod checklist;
pub mod document;
#[cfg(test)]
mod fuzz;
pub mod goal;
pub mod offer;
pub mod original;
pub mod plan;
mod record;
pub mod source;
