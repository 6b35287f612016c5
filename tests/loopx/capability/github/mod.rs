//! The real `gh` against a mock API: `cargo test --test loopx github:: -- --ignored`.

mod issue_fix;
pub mod mock;
mod provider;
