//! `loopx mcp`, as a host speaks to it.

mod client;
mod protocol;
mod sdk;
mod tools;

const TERMS: &str = "--write-scope 'src/**' --validation-command 'sh tests/check.sh'";
