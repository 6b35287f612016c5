//! A notice, and the body in which each service is sent one.

use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};
use ssh_key::encoding::base64::{Base64, Encoding as _};

use crate::model::{GateId, GoalId, Id, Text, Time, public_line, word_enum};

/// The limit on a notice's words. Even with every character escaped, a body then stays under Lark's
/// 20 KB, and a text under the 4,000 characters that Slack advises.
const MAX_CHARS: usize = 300;
const MAX_PROJECT_CHARS: usize = 60;

word_enum! {
    /// The format that the webhook's service expects.
    Form { Lark = "lark", Slack = "slack", Json = "json" }
}

word_enum! {
    /// What a notice is about.
    Topic {
        Gate = "gate",
        Stall = "stall",
        Finished = "finished",
        /// Work waits for the budget.
        Budget = "budget",
        /// A host is at fault.
        Host = "host",
        /// Something on the heartbeat's machine keeps it from working. It goes on trying.
        Trouble = "trouble",
        /// The heartbeat has given up.
        Stopped = "stopped",
        Test = "test",
    }
}

/// Something that a person should hear of.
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
    /// The notice as one line. `fit` cuts its words down to a number of characters.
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

/// The body for a receiver that takes plain JSON.
#[derive(Serialize)]
struct JsonBody<'a> {
    event: Topic,
    id: &'a str,
    project: &'a str,
    goal_id: Option<&'a GoalId>,
    gate_id: Option<GateId>,
    text: &'a str,
}

impl Form {
    /// Guesses the form from the service that an address belongs to.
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
        let project = public_line(project, MAX_PROJECT_CHARS);
        // It starts with "loopx", which a Lark bot can then require as its keyword.
        let text = format!("loopx in {project}: {}", notice.message(public_line));
        match self {
            Self::Json => json!(JsonBody {
                event: notice.topic,
                id: &notice.id,
                project: &project,
                goal_id: notice.goal.as_ref(),
                gate_id: notice.gate,
                text: &text,
            }),
            Self::Slack => slack_body(&text),
            Self::Lark => lark_body(&text, secret, now),
        }
    }
}

/// Mentions, links and formatting are all turned off, since an agent may have written the text.
fn slack_body(text: &str) -> Value {
    let text = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    json!({
        "text": text,
        "mrkdwn": false,
        "parse": "none",
        "unfurl_links": false,
        "unfurl_media": false,
    })
}

fn lark_body(text: &str, secret: Option<&str>, now: Time) -> Value {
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

/// HMAC-SHA256 (RFC 2104) of the empty message, keyed with the time and the secret.
fn lark_signature(timestamp: &str, secret: &str) -> String {
    const BLOCK_BYTES: usize = 64;
    const INNER_PAD: u8 = 0x36;
    const OUTER_PAD: u8 = 0x5c;

    let mut key = format!("{timestamp}\n{secret}").into_bytes();
    if key.len() > BLOCK_BYTES {
        key = Sha256::digest(&key).to_vec();
    }
    let mut block = [0u8; BLOCK_BYTES];
    block[..key.len()].copy_from_slice(&key);
    let keyed = |pad: u8| Sha256::new_with_prefix(block.map(|byte| byte ^ pad));
    let inner = keyed(INNER_PAD).finalize();
    let outer = keyed(OUTER_PAD).chain_update(inner).finalize();
    Base64::encode_string(&outer)
}

#[cfg(test)]
mod tests {
    use super::lark_signature;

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
