//! What must hold for any commit message, and for any text that is given as a value.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use crate::fuzz::Target;
use crate::model::{
    AgentId, CommandLine, CommitMessage, Compute, Cost, GitName, Glob, GoalId, Link, Op,
    PathMatcher, Prefix, PublicKey, ResumeWhen, Span, Text, Time, TodoId, excerpt, public_line,
};

pub const COMMIT_MESSAGE: Target = Target {
    name: "commit-message",
    samples: MESSAGES,
    check: check_message,
};
pub const VALUES: Target = Target {
    name: "values",
    samples: SAMPLE_VALUES,
    check: check_value,
};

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

const SAMPLE_VALUES: &[&str] = &[
    "2030-01-07T09:00:00+02:00",
    "1h 30m",
    "src /",
    "./!src",
    "40%",
    "resume_at:2030-01-07T09:00:00Z",
    "todo_done:todo_8d28de93a1b04c57",
    "pr_merged:#7",
    "receipts/2030/01/07/a/receipt_a6cc38805d19e4b2.yaml",
    "src/{a,b}/**/*.[ch] src/a/x.c",
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINdamAGCsQq31Uv+08lkBzoO4XLz2qYjJa8CGmj3B1Ea ann",
    "TOKEN=a1B2c3D4e5 curl https://me:hunter2@example.com `ls /home/me`",
];

fn check_message(text: &str) {
    let message = CommitMessage::from_message(text);
    let reread = CommitMessage::from_message(&message.to_message(Some(1)));
    assert_eq!(trailers(reread), trailers(message));

    // No text becomes a trailer.
    let mut message = CommitMessage::new(Op::Note, text);
    message.detail = text.parse().ok();
    let reread = CommitMessage::from_message(&message.to_message(None));
    assert_eq!(trailers(reread), CommitMessage::new(Op::Note, ""));
}

fn check_value(text: &str) {
    check_is_read_back::<AgentId>(text);
    check_is_read_back::<CommandLine>(text);
    check_is_read_back::<GitName>(text);
    check_is_read_back::<Glob>(text);
    check_is_read_back::<GoalId>(text);
    check_is_read_back::<Link>(text);
    check_is_read_back::<PublicKey>(text);
    check_is_read_back::<Span>(text);
    check_is_read_back::<Time>(text);
    let _ = text.parse::<Compute>();
    let _ = text.parse::<Cost>();
    let _ = text.parse::<ResumeWhen>();
    let _ = text.parse::<Prefix<TodoId>>();
    let _ = text.parse::<Text>();
    GoalId::from_objective(text, 2);
    assert!(!public_line(text, 80).contains('\n'));
    assert!(!excerpt(text, 80).contains('\x1b'));

    if let Some((first, second)) = text.split_once(' ')
        && let (Ok(first), Ok(second)) = (first.parse::<Glob>(), second.parse::<Glob>())
    {
        assert_eq!(first.overlaps(&second), second.overlaps(&first));
        first.covers(&second);
        if let Ok(matcher) = PathMatcher::new([&first]) {
            matcher.matches(text);
        }
    }
}

/// What is accepted is stored as it is shown, so that must be accepted too, and mean the same.
fn check_is_read_back<T>(text: &str)
where
    T: FromStr<Err: Debug> + Display,
{
    if let Ok(value) = text.parse::<T>() {
        let shown = value.to_string();
        assert_eq!(shown.parse::<T>().unwrap().to_string(), shown);
    }
}
