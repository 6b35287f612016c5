//! What each newtype accepts from stored state, and what it accepts as input.

use std::str::FromStr;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::model::{
    AgentId, Capability, CommandLine, CommitMessage, Compute, Content, Cost, GoalId, LocationHash,
    MAX_TEXT_CHARS, PublicKey, REDACTED, Text, WorkflowName,
};

/// It has the shape of an API key.
const LIKE_A_SECRET: &str = "sk-a1b2c3d4e5f6g7h8i9";

/// Where a value is accepted.
#[derive(Clone, Copy, PartialEq)]
enum Accepted {
    Everywhere,
    OnlyStored,
    Nowhere,
}

/// Whether the value can be read from the state. If so, it must be written back unchanged.
fn reads_back<T: Serialize + DeserializeOwned>(stored: Value) -> bool {
    let Ok(value) = serde_json::from_value::<T>(stored.clone()) else {
        return false;
    };
    assert_eq!(serde_json::to_value(value).unwrap(), stored);
    true
}

fn assert_cases<T: FromStr + Serialize + DeserializeOwned>(cases: &[(&str, Accepted)]) {
    for &(text, accepted) in cases {
        let is_stored = reads_back::<T>(json!(text));
        assert_eq!(is_stored, accepted != Accepted::Nowhere, "stored {text:?}");
        let is_input = text.parse::<T>().is_ok();
        assert_eq!(is_input, accepted == Accepted::Everywhere, "input {text:?}");
    }
}

#[test]
fn a_goal_id_is_a_safe_folder_name() {
    assert_cases::<GoalId>(&[
        ("dark-mode_2.0", Accepted::Everywhere),
        (&"a".repeat(64), Accepted::Everywhere),
        (LIKE_A_SECRET, Accepted::Everywhere),
        (&"a".repeat(65), Accepted::Nowhere),
        ("", Accepted::Nowhere),
        ("-a", Accepted::Nowhere),
        ("a/b", Accepted::Nowhere),
        ("a..b", Accepted::Nowhere),
        ("a.", Accepted::Nowhere),
        ("深色", Accepted::Nowhere),
        (REDACTED, Accepted::Nowhere),
    ]);
}

#[test]
fn a_name_is_one_short_word() {
    let longest = "安".repeat(80);
    let cases = [
        ("ann", Accepted::Everywhere),
        ("codex:a/b+c@d.e_f", Accepted::Everywhere),
        (&longest, Accepted::Everywhere),
        (LIKE_A_SECRET, Accepted::Everywhere),
        (REDACTED, Accepted::OnlyStored),
        (&format!("{longest}{REDACTED}"), Accepted::OnlyStored),
        ("ann-[[REDACTED]TED]", Accepted::OnlyStored),
        (&format!("{longest}a"), Accepted::Nowhere),
        ("", Accepted::Nowhere),
        ("-ann", Accepted::Nowhere),
        ("ann lee", Accepted::Nowhere),
        ("[ann]", Accepted::Nowhere),
        ("ann\nLoopx-Op:approve", Accepted::Nowhere),
        ("[REDACTED]\nann", Accepted::Nowhere),
    ];
    assert_cases::<AgentId>(&cases);
    assert_cases::<Capability>(&cases);
    assert_cases::<WorkflowName>(&cases);
}

#[test]
fn a_text_is_within_the_limit_unless_it_was_redacted() {
    let longest = "深".repeat(MAX_TEXT_CHARS);
    assert_cases::<Text>(&[
        ("Add dark mode", Accepted::Everywhere),
        ("…\ta \x1b[2J\r\n", Accepted::Everywhere),
        (LIKE_A_SECRET, Accepted::Everywhere),
        (&longest, Accepted::Everywhere),
        ("", Accepted::OnlyStored),
        (&format!("{longest}{REDACTED}"), Accepted::OnlyStored),
        (&format!("{longest}a"), Accepted::Nowhere),
    ]);
}

#[test]
fn input_that_scrubbing_takes_past_the_limit_can_be_read_back() {
    let url = " https://me:x@example.com";
    let input = "a".repeat(MAX_TEXT_CHARS - url.len()) + url;
    let text: Text = input.parse().unwrap();
    assert!(text.ends_with("me:[REDACTED]@example.com"));
    assert!(text.len() > MAX_TEXT_CHARS);
    assert!(reads_back::<Text>(json!(text)));
}

#[test]
fn a_command_shows_all_that_it_does() {
    let longest = "a".repeat(4000);
    assert_cases::<CommandLine>(&[
        ("cargo test &&\n\tcargo fmt", Accepted::Everywhere),
        ("deploy --token [REDACTED]", Accepted::Everywhere),
        (&longest, Accepted::Everywhere),
        (&format!("deploy {LIKE_A_SECRET}"), Accepted::OnlyStored),
        (&format!("{longest}{REDACTED}"), Accepted::OnlyStored),
        (&format!("{longest}a"), Accepted::Nowhere),
        ("", Accepted::Nowhere),
        ("rm x\rtrue", Accepted::Nowhere),
        ("[REDACTED] \u{202e}", Accepted::Nowhere),
    ]);
}

#[test]
fn a_location_is_safe_in_a_file_name() {
    assert!(reads_back::<LocationHash>(json!(LocationHash::of(b"/a"))));
    let cases = [
        ("imported", true),
        ("c1f0[REDACTED]27b3d865", true),
        ("", false),
        ("../c1f0", false),
        ("../[REDACTED]", false),
        ("c1f04a9e27b3d8650", false),
    ];
    for (stored, expected) in cases {
        assert_eq!(
            reads_back::<LocationHash>(json!(stored)),
            expected,
            "{stored}"
        );
    }
}

#[test]
fn content_has_two_parts_unless_it_was_redacted() {
    let cases = [
        ("100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", true),
        ("100[REDACTED]de29bb2d1d6434b8b29ae775ad8c2e48c5391", true),
        ("100644", false),
    ];
    for (stored, expected) in cases {
        assert_eq!(reads_back::<Content>(json!(stored)), expected, "{stored}");
    }
}

#[test]
fn a_public_key_is_one_line() {
    assert_cases::<PublicKey>(&[
        (
            "sk-ssh-ed25519@openssh.com AAAAC3Nza+/=",
            Accepted::Everywhere,
        ),
        ("ssh-ed25519 AAAA\n* ssh-ed25519 BBBB", Accepted::Nowhere),
    ]);
}

fn assert_range<T: FromStr + Serialize + DeserializeOwned>(highest: f64) {
    let cases = [
        (0.0, true),
        (highest, true),
        (-0.1, false),
        (highest + 1.0, false),
    ];
    for (number, expected) in cases {
        assert_eq!(reads_back::<T>(json!(number)), expected, "{number}");
        assert_eq!(
            number.to_string().parse::<T>().is_ok(),
            expected,
            "{number}"
        );
    }
    assert!("NaN".parse::<T>().is_err());
    assert!(serde_yaml::from_str::<T>(".nan").is_err());
}

#[test]
fn amounts_are_in_range() {
    assert_range::<Compute>(1000.0);
    assert_range::<Cost>(1e9);
    for nonsense in [-1.0, 1e10, f64::NAN] {
        assert_eq!(Cost::checked(nonsense).unwrap_or_default(), Cost::default());
    }
}

#[test]
fn a_commits_trailers_are_read_without_looking_for_secrets() {
    let text = format!("add\n\nLoopx-Goal: {LIKE_A_SECRET}\nLoopx-Agent: {LIKE_A_SECRET}\n");
    let message = CommitMessage::from_message(&text);
    assert_eq!(message.goal_id.as_deref(), Some(LIKE_A_SECRET));
    assert_eq!(message.agent_id.as_deref(), Some(LIKE_A_SECRET));
}
