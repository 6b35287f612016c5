//! Use cases for conflicts: the values that a merge set aside because two machines had changed the
//! same field.
//!
//! A conflict stops nothing. It stays listed until the owner clears it. `kernel::share::conflict`
//! has the rules.

pub mod clear;
pub mod list;
