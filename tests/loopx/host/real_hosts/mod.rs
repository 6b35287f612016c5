//! The real Claude Code, Codex, Gemini CLI and OpenCode, driven against a mock model. These tests
//! need npm and root, so they are opt-in: `cargo test --test loopx real_hosts -- --ignored`.
//!
//! [`rig`] installs and isolates the hosts, and [`model`] is the mock.
#![cfg(target_os = "linux")]

/// Makes each scenario, a function that takes a [`rig::Rig`], into one test for each host.
macro_rules! on_both_hosts {
    ($($scenario:ident),* $(,)?) => {
        on_both_hosts!(claude_code, ClaudeCode: $($scenario)*);
        on_both_hosts!(codex, Codex: $($scenario)*);
    };
    ($module:ident, $host:ident: $($scenario:ident)*) => {
        mod $module {
            $(#[test]
            #[ignore = "installs the host with npm, and needs root for a network namespace"]
            fn $scenario() {
                super::isolated(super::Host::$host, super::$scenario);
            })*
        }
    };
}

mod hosted;
mod inside;
mod model;
mod pooled;
mod rig;
mod unattended;
