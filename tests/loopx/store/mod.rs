//! The signed store on one machine: its files, its keys, and its recovery from races and crashes.

mod crashes;
mod files;
mod idempotency;
mod legal;
mod races;
mod read_back;
mod recovery;
mod repair;
mod trust;
mod verify;
