//! `template`: the use cases for the wording that a project can override.
//!
//! How an override is found and rendered is in `view::render::overrides`.

pub mod list;
pub mod show;
