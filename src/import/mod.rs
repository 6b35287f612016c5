//! Files that people and other tools wrote, read into requests for the operations.

mod checklist;
pub mod document;
pub mod goal;
pub mod plan;
