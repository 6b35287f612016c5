//! A commit message: one line of the story, and the trailers that make the log queryable.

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
        Trust = "trust",
        Revoke = "revoke",
        Share = "share",
        Merge = "merge",
        Clear = "clear",
        Import = "import",
        NewRoot = "new-root",
    }
}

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code_commit: Option<Oid>,
    #[serde(skip)]
    pub key: Option<KeyId>,
    /// The subject, less its goal.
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

    /// The nonce keeps two machines that do the same thing in the same second from making the same commit.
    pub fn to_message(&self, nonce: Option<u64>) -> String {
        let goal = self
            .goal_id
            .as_ref()
            .map(|goal| format!("{goal}: "))
            .unwrap_or_default();
        let mut message = format!("{goal}{}\n\n", excerpt(&scrub(&self.summary), 100));
        if let Some(detail) = &self.detail {
            // Indented, so that no line of a user's can pass for a trailer.
            printable(detail)
                .lines()
                .for_each(|line| message += &format!("{}\n", format!("  {line}").trim_end()));
            message.push('\n');
        }
        fn text(value: &Option<impl ToString>) -> Option<String> {
            value.as_ref().map(ToString::to_string)
        }
        let trailers = [
            ("Op", text(&self.op)),
            ("Goal", text(&self.goal_id)),
            ("Todo", text(&self.todo_id)),
            ("Turn", text(&self.turn_id)),
            ("Gate", text(&self.gate_id)),
            ("Agent", text(&self.agent_id)),
            ("Code", text(&self.code_commit)),
            ("Key", text(&self.key)),
            ("Nonce", nonce.map(|nonce| format!("{nonce:016x}"))),
        ];
        for (name, value) in trailers {
            message.extend(value.map(|value| format!("Loopx-{name}: {value}\n")));
        }
        message
    }

    /// Reads any message. Trailers count only in the last paragraph, as they do for git.
    pub fn from_message(message: &str) -> Self {
        let (subject, rest) = message
            .trim_end()
            .split_once("\n\n")
            .unwrap_or((message.trim_end(), ""));
        let (body, trailers) = rest.rsplit_once("\n\n").unwrap_or(("", rest));
        fn trailer<T: std::str::FromStr>(trailers: &str, name: &str) -> Option<T> {
            trailers.lines().find_map(|line| {
                line.strip_prefix("Loopx-")?
                    .strip_prefix(name)?
                    .strip_prefix(": ")?
                    .parse()
                    .ok()
            })
        }
        let goal_id: Option<GoalId> = trailer(trailers, "Goal");
        let summary = goal_id
            .as_ref()
            .and_then(|goal| subject.strip_prefix(&format!("{goal}: ")))
            .unwrap_or(subject);
        let detail: Vec<&str> = body
            .lines()
            .map(|line| line.strip_prefix("  ").unwrap_or(line))
            .collect();
        Self {
            op: trailer(trailers, "Op"),
            agent_id: trailer(trailers, "Agent"),
            todo_id: trailer(trailers, "Todo"),
            turn_id: trailer(trailers, "Turn"),
            gate_id: trailer(trailers, "Gate"),
            code_commit: trailer(trailers, "Code"),
            key: trailer(trailers, "Key"),
            summary: excerpt(summary, 200),
            detail: detail.join("\n").parse().ok(),
            goal_id,
        }
    }
}

#[cfg(test)]
mod fuzz {
    use proptest::prelude::*;

    use crate::fuzz::{config, mutant};
    use crate::model::*;

    const MESSAGES: &[&str] = &[
        "g: complete todo_8d28de93 Style\n\n  Done\n\nLoopx-Op: complete\nLoopx-Goal: g\n\
        Loopx-Todo: todo_8d28de93a1b04c57\nLoopx-Turn: turn_a6cc38805d19e4b2\nLoopx-Gate: gate_a6cc38805d19e4b2\n\
        Loopx-Agent: ann\nLoopx-Code: 4f95186f12594f95186f12594f95186f12594f95\n",
    ];

    fn trailers(message: CommitMessage) -> CommitMessage {
        CommitMessage {
            summary: String::new(),
            detail: None,
            ..message
        }
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn trailers_that_were_read_are_written_and_read_the_same(message in mutant(MESSAGES)) {
            let message = CommitMessage::from_message(&message);
            prop_assert_eq!(trailers(CommitMessage::from_message(&message.to_message(Some(1)))), trailers(message));
        }

        #[test]
        fn no_text_becomes_a_trailer(summary in mutant(MESSAGES), detail in mutant(MESSAGES)) {
            let message = CommitMessage { detail: detail.parse().ok(), ..CommitMessage::new(Op::Note, summary) };
            prop_assert_eq!(trailers(CommitMessage::from_message(&message.to_message(None))), CommitMessage::new(Op::Note, ""));
        }
    }
}
