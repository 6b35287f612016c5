//! Names that people choose.
//!
//! They end up in paths, commit trailers and shell lines, so their alphabets are narrow. The
//! alphabet is the whole rule: the scrubber has no say in it.

use std::str::FromStr;

use crate::model::Invalid;
use crate::model::macros::string_newtypes;
use crate::model::text::secrets;

const MAX_GOAL_ID_BYTES: usize = 64;
const MAX_NAME_CHARS: usize = 80;

/// A goal's id, which is also the name of its folder in the state.
///
/// It is up to 64 ASCII letters, digits, `-`, `_` and `.`. It is always in lower case, so that no
/// two ids collide on a file system that ignores case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GoalId(String);

/// Who is calling: a chosen name, a host's conversation id, or the user's login.
///
/// Like [`Capability`] and [`WorkflowName`], it is up to 80 letters, digits and `-_.:@/+`, and
/// starts with a letter or a digit. In a stored name, `[REDACTED]` may stand for any part.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentId(String);

/// Something that an agent may or may not have, such as `browser` or `gpu`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Capability(String);

/// The name of a built-in workflow or of an extension, such as `benchmark`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkflowName(String);

string_newtypes!(GoalId, AgentId, Capability, WorkflowName);

/// The most words and bytes of a text that go into a name made from it.
const MAX_SLUG_WORDS: usize = 4;
const MAX_SLUG_BYTES: usize = 40;

/// A text's first words in lower case, joined by `-`. It is `goal` if the text has no ASCII word.
pub fn slug(text: &str) -> String {
    let words: Vec<&str> = text
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(MAX_SLUG_WORDS)
        .collect();
    if words.is_empty() {
        return "goal".to_owned();
    }
    let mut slug = words.join("-").to_ascii_lowercase();
    slug.truncate(MAX_SLUG_BYTES);
    slug.trim_end_matches('-').to_owned()
}

/// The text with the letters of any script spelt in ASCII. Symbols are not spelt out.
fn in_latin_letters(text: &str) -> String {
    let words = text.replace(|c: char| !c.is_alphanumeric(), " ");
    deunicode::deunicode_with_tofu(&words, " ")
}

impl GoalId {
    fn checked(text: &str) -> Result<Self, Invalid> {
        let id = text.trim().to_ascii_lowercase();
        let is_id_char = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let is_valid = id.len() <= MAX_GOAL_ID_BYTES
            && id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(is_id_char)
            && !id.contains("..")
            && !id.ends_with('.');
        if !is_valid {
            return Err(not_a_goal_id(text));
        }
        Ok(Self(id))
    }

    /// An id made of the objective's first words. `attempt` counts from 1, and tells equal ones
    /// apart.
    pub fn from_objective(objective: &str, attempt: usize) -> Self {
        let suffix = match attempt {
            0 | 1 => String::new(),
            _ => format!("-{attempt}"),
        };
        let words = slug(&in_latin_letters(objective));
        Self::checked(&(words + &suffix)).expect("a slug with a number after it is a valid id")
    }
}

impl FromStr for GoalId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::checked(text)
    }
}

fn not_a_goal_id(text: &str) -> Invalid {
    Invalid::not(
        text,
        "a goal id: up to 64 ASCII letters, digits, `-`, `_` and `.`, such as dark-mode",
    )
}

impl AgentId {
    const NOUN: &str = "a name";

    pub(super) fn checked(text: &str) -> Result<Self, Invalid> {
        check_name(text, Self::NOUN)?;
        Ok(Self(text.to_owned()))
    }

    /// The nearest valid id to a name that the user did not choose for loopx, such as a login.
    /// It is `user` if nothing of the name can be kept.
    pub fn lossy(name: &str) -> Self {
        let nearest: String = name
            .trim_start_matches(|c: char| !c.is_alphanumeric())
            .chars()
            .take(MAX_NAME_CHARS)
            .map(|c| if is_name_char(c) { c } else { '-' })
            .collect();
        nearest
            .parse()
            .or_else(|_| Self::checked("user"))
            .expect("`user` is a valid name")
    }
}

impl FromStr for AgentId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        refuse_redacted(text, Self::NOUN)?;
        Self::checked(text.trim())
    }
}

impl Capability {
    const NOUN: &str = "a capability";

    fn checked(text: &str) -> Result<Self, Invalid> {
        check_name(text, Self::NOUN)?;
        Ok(Self(text.to_owned()))
    }
}

impl FromStr for Capability {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let name = text.trim().to_lowercase();
        refuse_redacted(&name, Self::NOUN)?;
        Self::checked(&name)
    }
}

impl WorkflowName {
    /// The command line calls a workflow a capability.
    const NOUN: &str = "a capability";

    pub(super) fn checked(text: &str) -> Result<Self, Invalid> {
        check_name(text, Self::NOUN)?;
        Ok(Self(text.to_owned()))
    }
}

impl FromStr for WorkflowName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let name = text.trim().to_lowercase();
        refuse_redacted(&name, Self::NOUN)?;
        Self::checked(&name)
    }
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || "-_.:@/+".contains(c)
}

/// The invariant of every name but a goal's id. `noun` is what the error calls the name.
fn check_name(text: &str, noun: &str) -> Result<(), Invalid> {
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.chars().all(is_name_char)
        && text.chars().count() <= MAX_NAME_CHARS;
    if is_plain || secrets::is_redacted_word(text, is_name_char) {
        return Ok(());
    }
    Err(not_a_name(text, noun))
}

/// The further check on a name that a user gives: only a redaction may put its mark into one.
fn refuse_redacted(text: &str, noun: &str) -> Result<(), Invalid> {
    if secrets::is_redacted(text) {
        return Err(not_a_name(text, noun));
    }
    Ok(())
}

fn not_a_name(text: &str, noun: &str) -> Invalid {
    let rule = "up to 80 letters, digits and `-_.:@/+`, starting with a letter or digit";
    Invalid::not(text, &format!("{noun}: {rule}"))
}

#[cfg(test)]
mod tests {
    use super::{AgentId, GoalId};

    #[test]
    fn an_id_made_from_an_objective_can_be_read_back() {
        let cases = [
            ("Add dark mode to the app", 1, "add-dark-mode-to"),
            ("Add dark mode", 3, "add-dark-mode-3"),
            ("深色模式", 1, "shen-se-mo-shi"),
            ("Исправить вход", 1, "ispravit-vkhod"),
            ("Añadir el modo oscuro", 1, "anadir-el-modo-oscuro"),
            ("🚀 Launch", 1, "launch"),
            ("?!", 1, "goal"),
            (
                "Add sk (Slovak) translations everywhere",
                1,
                "add-sk-slovak-translations",
            ),
            ("sk locale strings", 2, "sk-locale-strings-2"),
        ];
        for (objective, attempt, expected) in cases {
            let id = GoalId::from_objective(objective, attempt);
            assert_eq!(&*id, expected, "{objective}");
            assert_eq!(expected.parse::<GoalId>().unwrap(), id);
        }
    }

    #[test]
    fn any_text_gives_a_valid_agent_id() {
        let long = "a".repeat(100);
        let cases = [
            ("ann", "ann"),
            ("_Ann Lee", "Ann-Lee"),
            ("DOMAIN\\安", "DOMAIN-安"),
            (long.as_str(), &long[..80]),
            ("", "user"),
            ("?!", "user"),
            ("sk-aaaabbbbccccdddd", "sk-aaaabbbbccccdddd"),
        ];
        for (text, expected) in cases {
            assert_eq!(&*AgentId::lossy(text), expected, "{text}");
        }
    }
}
