//! The GitHub provider, `issue-fix` and `--pull-request`, with the real `gh` against the API in
//! [`mock`]: `cargo test --test loopx github:: -- --ignored`.

mod issue_fix;
mod kills;
pub mod mock;
mod provider;
mod pull_request;
