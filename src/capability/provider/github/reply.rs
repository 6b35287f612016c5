//! Reading the output of `gh api --include`, which has the status line and the headers before the
//! body, also for an error.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::capability::provider::ChildOutput;
use crate::model::{FaultKind, ProviderFault};
use crate::ops::Error;

/// gh's exit code when it has no login. See `gh help exit-codes`.
const NEEDS_LOGIN: i32 = 4;

/// A successful reply.
pub struct ApiReply<T> {
    pub body: T,
    pub has_next_page: bool,
}

/// Why a call gave no reply.
pub enum CallError {
    /// The token is good, and may not do this. Some kinds of token can never read some things.
    Forbidden(ProviderFault),
    Other(Error),
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<ProviderFault> for CallError {
    fn from(fault: ProviderFault) -> Self {
        Self::Other(fault.into())
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Forbidden(fault) => fault.into(),
            CallError::Other(error) => error,
        }
    }
}

struct HttpReply<'a> {
    /// The status line and the headers, in lower case.
    head: String,
    body: &'a str,
}

/// The body of an error.
#[derive(Default, Deserialize)]
struct ErrorBody {
    message: String,
}

/// Parses the reply, or says why there is none. `endpoint` only serves to word a fault.
pub fn read<T: DeserializeOwned>(
    endpoint: &str,
    output: &ChildOutput,
) -> Result<ApiReply<T>, CallError> {
    let text = String::from_utf8_lossy(&output.stdout);
    let reply = HttpReply::parse(&text);
    if reply.status() != Some(200) || output.code != 0 {
        let fault = fault_of(endpoint, &reply, output);
        if reply.status() == Some(403) && fault.kind == FaultKind::Failed {
            return Err(CallError::Forbidden(fault));
        }
        return Err(fault.into());
    }
    let body = serde_json::from_str(reply.body);
    let links = reply.header("link").unwrap_or_default();
    Ok(ApiReply {
        body: body.map_err(|error| malformed(endpoint, &error.to_string()))?,
        has_next_page: links.contains("rel=\"next\""),
    })
}

fn fault_of(endpoint: &str, reply: &HttpReply, output: &ChildOutput) -> ProviderFault {
    let status = reply.status();
    if status == Some(401) || output.code == NEEDS_LOGIN {
        return logged_out();
    }
    if status == Some(429) || (status == Some(403) && reply.mentions_rate_limit()) {
        return ProviderFault::new(FaultKind::RateLimited, "GitHub's rate limit is used up");
    }
    if matches!(status, Some(404 | 410)) {
        let detail = format!("GitHub has no {endpoint}, or hides it from this login");
        return ProviderFault::new(FaultKind::NotFound, detail);
    }
    if let Some(status @ 300..) = status {
        let message = reply.error_message();
        let detail = format!("GitHub answered {status} for {endpoint}. {message}");
        return ProviderFault::new(FaultKind::Failed, detail);
    }
    if output.code == 0 {
        return malformed(endpoint, "it is empty");
    }
    fault_of_command(output)
}

/// The fault of a gh command other than `api`.
pub fn fault_of_command(output: &ChildOutput) -> ProviderFault {
    if output.code == NEEDS_LOGIN {
        return logged_out();
    }
    ProviderFault::new(FaultKind::Failed, format!("gh failed: {}", output.stderr))
}

fn logged_out() -> ProviderFault {
    let detail = "gh is not logged in; run `gh auth login`";
    ProviderFault::new(FaultKind::LoggedOut, detail)
}

fn malformed(endpoint: &str, reason: &str) -> ProviderFault {
    let detail = format!("GitHub's answer for {endpoint} cannot be read: {reason}");
    ProviderFault::new(FaultKind::Malformed, detail)
}

impl<'a> HttpReply<'a> {
    fn parse(text: &'a str) -> Self {
        let (head, body) = text.split_once("\r\n\r\n").unwrap_or((text, ""));
        Self {
            head: head.to_lowercase(),
            body,
        }
    }

    fn status(&self) -> Option<u16> {
        let mut words = self.head.strip_prefix("http/")?.split_whitespace();
        words.nth(1)?.parse().ok()
    }

    fn header(&self, name: &str) -> Option<&str> {
        let mut lines = self.head.lines();
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
        Some(value.trim())
    }

    fn error_message(&self) -> String {
        let body: ErrorBody = serde_json::from_str(self.body).unwrap_or_default();
        body.message
    }

    fn mentions_rate_limit(&self) -> bool {
        self.header("x-ratelimit-remaining") == Some("0")
            || self.header("retry-after").is_some()
            || self.error_message().contains("rate limit")
    }
}
