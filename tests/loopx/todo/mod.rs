//! Todos: the commands that change them, their leases, and the ways in which they wait.

pub mod leases;
pub mod monitors;
pub mod pr_merged;
pub mod verbs;
