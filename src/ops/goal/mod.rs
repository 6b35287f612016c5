//! The use cases of a goal as a whole: starting, changing and ending one, its budget, and the
//! reports on where it stands.
//!
//! Each acts on the goal that the caller's options name, or else on the default one. `start` is
//! the one to read first.

pub mod audit;
pub mod close;
pub mod configure;
pub mod diagnose;
pub mod import;
pub mod list;
mod misplaced_patterns;
mod original_tests;
pub mod pause;
pub mod pin;
pub mod quota_plan;
pub mod quota_status;
pub mod should_run;
pub mod show;
pub mod spend;
pub mod spend_report;
pub mod start;
pub mod status;
pub mod tell;
pub mod workflow;
