//! The GitHub provider and the `issue-fix` workflow, with the real `gh` against the API in
//! [`mock`]: `cargo test --test loopx github:: -- --ignored`.

mod issue_fix;
pub mod mock;
mod provider;
