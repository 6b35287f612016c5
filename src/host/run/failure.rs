//! Telling a rate limit or a missing login from a crash, by what the host said.
//!
//! The difference matters because only a crash counts against the todo.

use crate::kernel::turn::hosted::{Fault, HostFailure};

const RATE_LIMIT_PHRASES: &[&str] = &[
    "rate limit",
    "rate-limit",
    "rate_limit",
    "too many requests",
    "usage limit",
    "overloaded",
    "quota exceeded",
    "credit balance",
];

const LOGIN_PHRASES: &[&str] = &[
    "not logged in",
    "/login",
    "please log in",
    "not authenticated",
    "authentication required",
    "invalid api key",
    "unauthorized",
];

/// The failure that a host's message describes. `http_status` is that of the model's API, if the
/// host reported one.
pub fn classify_failure(http_status: Option<u64>, message: &str) -> HostFailure {
    let lowercase = message.to_lowercase();
    let is_rate_limit = matches!(http_status, Some(429 | 500..=599))
        || mentions_status(&lowercase, "429")
        || contains_any(&lowercase, RATE_LIMIT_PHRASES);
    let is_login = matches!(http_status, Some(401 | 403))
        || mentions_status(&lowercase, "401")
        || contains_any(&lowercase, LOGIN_PHRASES);
    let fault = if is_rate_limit {
        Fault::RateLimited
    } else if is_login {
        Fault::NotLoggedIn
    } else {
        Fault::Crashed
    };
    HostFailure::new(fault, message)
}

/// Whether the code is a word of the message, and the message seems to be about HTTP.
fn mentions_status(message: &str, code: &str) -> bool {
    let mut words = message.split(|c: char| !c.is_ascii_alphanumeric());
    words.any(|word| word == code) && contains_any(message, &["status", "http", "api"])
}

fn contains_any(message: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| message.contains(phrase))
}
