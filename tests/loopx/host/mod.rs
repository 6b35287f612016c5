//! loopx inside an agent host that a person started: `setup HOST`, the hooks, and the real hosts.

mod hooks;
mod real_hosts;
mod setup;
