//! loopx inside an agent host that a person started: `setup HOST`, the hooks, and the real hosts.

pub mod hooks;
pub mod real_hosts;
pub mod setup;
