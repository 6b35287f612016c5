//! What each service is sent, and what its replies mean.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};
use ssh_key::encoding::base64::{Base64, Encoding as _};

use crate::capability::provider::Fault;
use crate::model::{FaultKind, GateId, GoalId, Id, Text, Time, public_line, word_enum};

/// Even with every character escaped, a body stays under Lark's 20 KB and a text under the 4,000 that Slack advises.
const MAX_CHARS: usize = 300;
const MAX_PROJECT_CHARS: usize = 60;

word_enum! {
    Form { Lark = "lark", Slack = "slack", Json = "json" }
}

word_enum! {
    Topic { Gate = "gate", Stall = "stall", Finished = "finished", Test = "test" }
}

/// What a person is told.
pub struct Notice {
    pub topic: Topic,
    /// The same for every try, so that a receiver can drop a repeat.
    pub id: String,
    pub goal: Option<GoalId>,
    pub gate: Option<GateId>,
    /// The question or the objective, as it was written.
    pub words: Text,
}

impl Notice {
    /// `fit` cuts the users' words down to one line.
    pub fn message(&self, fit: fn(&str, usize) -> String) -> String {
        let words = fit(&self.words, MAX_CHARS);
        match (&self.goal, self.gate) {
            (Some(goal), Some(gate)) => format!(
                "{goal} needs you: {words} Run: loopx gate show {}",
                gate.short()
            ),
            (Some(goal), None) => format!("{goal} is finished: {words}"),
            (None, _) => words,
        }
    }
}

#[derive(Serialize)]
struct Plain<'a> {
    event: Topic,
    id: &'a str,
    project: &'a str,
    goal_id: Option<&'a GoalId>,
    gate_id: Option<GateId>,
    text: &'a str,
}

#[derive(Deserialize)]
struct LarkReply {
    code: Option<i64>,
    /// Its older name.
    #[serde(rename = "StatusCode")]
    old_code: Option<i64>,
}

impl Form {
    pub(super) fn of_address(address: &str) -> Self {
        if address.contains("/open-apis/bot/") {
            Self::Lark
        } else if address.contains("://hooks.slack") {
            Self::Slack
        } else {
            Self::Json
        }
    }

    pub(super) fn body(
        self,
        project: &str,
        notice: &Notice,
        secret: Option<&str>,
        now: Time,
    ) -> Value {
        let (event, id, goal_id, gate_id) =
            (notice.topic, &*notice.id, notice.goal.as_ref(), notice.gate);
        let project = public_line(project, MAX_PROJECT_CHARS);
        // It starts with "loopx", which a Lark bot can then require as its keyword.
        let text = format!("loopx in {project}: {}", notice.message(public_line));
        match self {
            Self::Json => json!(Plain {
                event,
                id,
                project: &project,
                goal_id,
                gate_id,
                text: &text
            }),
            Self::Slack => {
                let text = text
                    .replace('&', "&amp;")
                    .replace('<', "&lt;")
                    .replace('>', "&gt;");
                json!({ "text": text, "mrkdwn": false, "parse": "none", "unfurl_links": false, "unfurl_media": false })
            }
            Self::Lark => {
                // A text message has no escapes, so `<at>` and `[label](link)` are broken up instead.
                let text = text
                    .replace('<', "＜")
                    .replace('>', "＞")
                    .replace("](", "] (");
                let mut body = json!({ "msg_type": "text", "content": { "text": text } });
                if let Some(secret) = secret {
                    let timestamp = (now.millis() / 1000).to_string();
                    body["sign"] = lark_signature(&timestamp, secret).into();
                    body["timestamp"] = timestamp.into();
                }
                body
            }
        }
    }

    pub(super) fn judge(self, status: u16, reply: &str, address: &str) -> Result<(), Fault> {
        let lark = serde_json::from_str::<LarkReply>(reply)
            .ok()
            .filter(|_| self == Self::Lark);
        let (code, reply) = (
            lark.and_then(|reply| reply.code.or(reply.old_code)),
            reply.trim(),
        );
        let kind = match (status, code) {
            (429, _) => FaultKind::RateLimited,
            (_, Some(code)) if code != 0 => return Err(lark_fault(code)),
            (200..300, _)
                if self == Self::Json
                    || code == Some(0)
                    || (self == Self::Slack && reply == "ok") =>
            {
                return Ok(());
            }
            (200..300, _) => {
                let detail =
                    format!("the webhook answered, but not as {self} does; is --form right?");
                return Err(Fault::new(FaultKind::Malformed, detail));
            }
            (404 | 410, _) => FaultKind::NotFound,
            _ => FaultKind::Failed,
        };
        let is_word = reply.len() <= 60
            && reply
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let why = match status {
            300..400 => ", a redirect, which is not followed".to_owned(),
            _ if self == Self::Slack && is_word && !address.contains(reply) => format!(", {reply}"),
            _ => String::new(),
        };
        Err(Fault::new(
            kind,
            format!("the webhook answered HTTP {status}{why}"),
        ))
    }
}

fn lark_fault(code: i64) -> Fault {
    let (kind, meaning) = match code {
        11232 => (FaultKind::RateLimited, ": too many messages"),
        19001 => (FaultKind::NotFound, ": it knows no bot at this address"),
        19021 => (
            FaultKind::Failed,
            ": the signing secret is wrong or missing, or this clock is an hour off",
        ),
        19022 => (
            FaultKind::Failed,
            ": the bot does not allow this IP address",
        ),
        19024 => (
            FaultKind::Failed,
            ": the bot wants a keyword; add `loopx` to its keywords",
        ),
        _ => (FaultKind::Failed, ""),
    };
    Fault::new(kind, format!("Lark answered code {code}{meaning}"))
}

/// HMAC-SHA256 of the empty message, keyed with the time and the secret.
fn lark_signature(timestamp: &str, secret: &str) -> String {
    let mut block = [0u8; 64];
    let key = format!("{timestamp}\n{secret}").into_bytes();
    let key = if key.len() > block.len() {
        Sha256::digest(&key).to_vec()
    } else {
        key
    };
    block[..key.len()].copy_from_slice(&key);
    let padded = |pad: u8| Sha256::new_with_prefix(block.map(|byte| byte ^ pad));
    Base64::encode_string(
        &padded(0x5c)
            .chain_update(padded(0x36).finalize())
            .finalize(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those of Python's `hmac`.
    #[test]
    fn signatures_hold_for_keys_shorter_and_longer_than_a_block() {
        assert_eq!(
            lark_signature("1599360473", "demo"),
            "l1N0gAcBjdwBvGm1xMjOF0XSyaLRpR7tuO5dHfhAYc8="
        );
        assert_eq!(
            lark_signature("1599360473", &"long".repeat(20)),
            "4Uc42v+93DkH3Vx5ArM4XBNrWD+7tPibtHMl/GBzKPs="
        );
    }
}
