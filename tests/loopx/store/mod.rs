//! The signed store on one machine: its files, its keys, and its recovery from races and crashes.

pub mod crashes;
pub mod files;
pub mod races;
pub mod repair;
pub mod trust;
