//! Todos: the commands that change them, their leases, and the ways in which they wait.

mod leases;
mod monitors;
mod pr_merged;
mod replacing;
mod verbs;
mod waiting;
