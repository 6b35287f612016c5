//! The message of a commit of the state.
//!
//! It has a subject for people, an optional detail, and git trailers by which the log is searched:
//!
//! ```text
//! dark-mode: complete todo_8d28de93 Give the styles dark colours
//!
//!   Added the dark colours
//!
//! Loopx-Op: complete
//! Loopx-Goal: dark-mode
//! Loopx-Todo: todo_8d28de93a1b04c57
//! ```

use std::fmt::Display;
use std::str::FromStr;

use serde::Serialize;

use crate::model::{
    AgentId, GateId, GoalId, KeyId, Oid, Text, TodoId, TurnId, excerpt, printable, scrub, word_enum,
};

word_enum! {
    /// The `Loopx-Op` trailer: which transition a commit made.
    Op {
        Connect = "connect",
        StartGoal = "start-goal",
        ConfigureGoal = "configure-goal",
        Pause = "pause",
        Resume = "resume",
        Close = "close",
        Tell = "tell",
        Add = "add",
        Update = "update",
        Supersede = "supersede",
        Claim = "claim",
        Renew = "renew",
        Transfer = "transfer",
        Handoff = "handoff",
        Adopt = "adopt",
        Release = "release",
        Check = "check",
        Progress = "progress",
        Complete = "complete",
        Review = "review",
        Land = "land",
        Undo = "undo",
        Note = "note",
        Poll = "poll",
        Observe = "observe",
        Extension = "extension",
        Spend = "spend",
        Ask = "ask",
        Approve = "approve",
        Reject = "reject",
        Answer = "answer",
        Intent = "intent",
        Effect = "effect",
        Audit = "audit",
        Vouch = "vouch",
        Trust = "trust",
        Revoke = "revoke",
        Share = "share",
        Merge = "merge",
        Clear = "clear",
        Import = "import",
        Repair = "repair",
        NewRoot = "new-root",
    }
}

/// A commit message in its parts. The serde form is what `history --json` shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct CommitMessage {
    /// Absent from a commit that loopx did not write.
    pub op: Option<Op>,
    pub goal_id: Option<GoalId>,
    pub agent_id: Option<AgentId>,
    pub todo_id: Option<TodoId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<TurnId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate_id: Option<GateId>,
    /// The commit of the project's code that the transition was about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code_commit: Option<Oid>,
    /// The idempotency key under which the commit was made.
    #[serde(skip)]
    pub key: Option<KeyId>,
    /// The subject, without the goal's id that starts it.
    pub summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Text>,
}

impl CommitMessage {
    pub fn new(op: Op, summary: impl Into<String>) -> Self {
        Self {
            op: Some(op),
            summary: summary.into(),
            ..Self::default()
        }
    }

    /// The text to commit.
    ///
    /// A nonce keeps two machines that do the same thing in the same second from making the same
    /// commit, which would let both think that they had won a race.
    pub fn to_message(&self, nonce: Option<u64>) -> String {
        let mut message = String::new();
        if let Some(goal) = &self.goal_id {
            message += &format!("{goal}: ");
        }
        message += &excerpt(&scrub(&self.summary), 100);
        message += "\n\n";

        if let Some(detail) = &self.detail {
            for line in printable(detail).lines() {
                // Indented, so that no line of a user's can pass for a trailer.
                message += format!("  {line}").trim_end();
                message.push('\n');
            }
            message.push('\n');
        }

        let nonce = nonce.map(|nonce| format!("{nonce:016x}"));
        push_trailer(&mut message, "Op", self.op);
        push_trailer(&mut message, "Goal", self.goal_id.as_ref());
        push_trailer(&mut message, "Todo", self.todo_id);
        push_trailer(&mut message, "Turn", self.turn_id);
        push_trailer(&mut message, "Gate", self.gate_id);
        push_trailer(&mut message, "Agent", self.agent_id.as_ref());
        push_trailer(&mut message, "Code", self.code_commit.as_ref());
        push_trailer(&mut message, "Key", self.key);
        push_trailer(&mut message, "Nonce", nonce);
        message
    }

    /// Reads any commit's message. Trailers count only in the last paragraph, as they do for git.
    pub fn from_message(message: &str) -> Self {
        let message = message.trim_end();
        let (subject, rest) = message.split_once("\n\n").unwrap_or((message, ""));
        let (body, last_paragraph) = rest.rsplit_once("\n\n").unwrap_or(("", rest));
        let trailers = Trailers(last_paragraph);

        let goal_id = trailers.read_with("Goal", str::parse::<GoalId>);
        let summary = goal_id
            .as_ref()
            .and_then(|goal| subject.strip_prefix(&format!("{goal}: ")))
            .unwrap_or(subject);
        let detail: Vec<&str> = body
            .lines()
            .map(|line| line.strip_prefix("  ").unwrap_or(line))
            .collect();
        Self {
            op: trailers.read("Op"),
            agent_id: trailers.read_with("Agent", |name| AgentId::checked(name.trim())),
            todo_id: trailers.read("Todo"),
            turn_id: trailers.read("Turn"),
            gate_id: trailers.read("Gate"),
            code_commit: trailers.read("Code"),
            key: trailers.read("Key"),
            summary: excerpt(summary, 200),
            detail: detail.join("\n").parse().ok(),
            goal_id,
        }
    }
}

fn push_trailer(message: &mut String, name: &str, value: Option<impl Display>) {
    if let Some(value) = value {
        *message += &format!("Loopx-{name}: {value}\n");
    }
}

/// The paragraph of a message that holds its trailers.
struct Trailers<'a>(&'a str);

impl Trailers<'_> {
    fn read<T: FromStr>(&self, name: &str) -> Option<T> {
        self.read_with(name, str::parse)
    }

    /// The first value of `Loopx-NAME` that is valid.
    fn read_with<T, E>(&self, name: &str, parse: fn(&str) -> Result<T, E>) -> Option<T> {
        self.0.lines().find_map(|line| {
            let after_name = line.strip_prefix("Loopx-")?.strip_prefix(name)?;
            parse(after_name.strip_prefix(": ")?).ok()
        })
    }
}
