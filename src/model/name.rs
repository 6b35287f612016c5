//! Names that people choose. They end up in paths, commit headers and shell lines, so their alphabets are narrow.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::text::secrets;
use crate::model::{Invalid, serde_as_text, string_views};

/// A goal's folder name. Always lower case, so that no two collide on a case-blind file system.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GoalId(String);

/// Who is calling: a chosen name, a host's conversation id, or the user's login.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AgentId(String);

/// Something that an agent may or may not have, such as `browser` or `gpu`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Capability(String);

/// The name of a built-in workflow or of an extension, such as `benchmark`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WorkflowName(String);

string_views!(GoalId, AgentId, Capability, WorkflowName);
serde_as_text!(GoalId);

/// The most words and bytes of a text that go into a name made from it.
const MAX_SLUG_WORDS: usize = 4;
const MAX_SLUG_BYTES: usize = 40;

/// A text's first words in lower case, joined by `-`. It is `goal` if the text has no ASCII word.
pub fn slug(text: &str) -> String {
    slug_of_words(text, MAX_SLUG_WORDS)
}

fn slug_of_words(text: &str, max_words: usize) -> String {
    let words: Vec<&str> = text
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(max_words)
        .collect();
    if words.is_empty() {
        return "goal".to_owned();
    }
    let mut slug = words.join("-").to_ascii_lowercase();
    slug.truncate(MAX_SLUG_BYTES);
    slug.trim_end_matches('-').to_owned()
}

impl GoalId {
    /// An id made of the objective's first words. `attempt` counts from 1, and tells equal ones
    /// apart.
    ///
    /// Joined words can look like a secret, as `sk-slovak-translations` does, and no id may. Then
    /// it takes fewer of them.
    pub fn from_objective(objective: &str, attempt: usize) -> Self {
        let suffix = match attempt {
            0 | 1 => String::new(),
            _ => format!("-{attempt}"),
        };
        (0..=MAX_SLUG_WORDS)
            .rev()
            .map(|words| slug_of_words(objective, words) + &suffix)
            .find_map(|id| id.parse().ok())
            .expect("`goal`, the slug of no words, is a valid id with any number after it")
    }
}

impl FromStr for GoalId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let id = text.trim().to_ascii_lowercase();
        let fits = id.len() <= 64
            && id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
            && !id.contains("..")
            && !id.ends_with('.')
            && !secrets::found_in(&id);
        let expected =
            "a goal id: up to 64 ASCII letters, digits, `-`, `_` and `.`, such as dark-mode";
        if fits {
            Ok(Self(id))
        } else {
            Err(Invalid::not(text, expected))
        }
    }
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || "-_.:@/+".contains(c)
}

fn parse_name(text: &str, what: &str) -> Result<String, Invalid> {
    let name = text.trim();
    let fits = name.chars().count() <= 80
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(is_name_char)
        && !secrets::found_in(name);
    let expected = || {
        format!("{what}: up to 80 letters, digits and `-_.:@/+`, starting with a letter or digit")
    };
    if fits {
        Ok(name.to_owned())
    } else {
        Err(Invalid::not(text, &expected()))
    }
}

impl AgentId {
    /// The nearest valid id to a name that the user did not choose for loopx, such as a login.
    pub fn lossy(name: &str) -> Self {
        let name = name.trim_start_matches(|c: char| !c.is_alphanumeric());
        let name: String = name
            .chars()
            .take(80)
            .map(|c| if is_name_char(c) { c } else { '-' })
            .collect();
        name.parse().unwrap_or_else(|_| Self("user".to_owned()))
    }
}

impl FromStr for AgentId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        parse_name(text, "a name").map(Self)
    }
}

impl FromStr for Capability {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        parse_name(&text.to_lowercase(), "a capability").map(Self)
    }
}

impl FromStr for WorkflowName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        parse_name(&text.to_lowercase(), "a capability").map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::GoalId;

    #[test]
    fn an_id_made_from_an_objective_can_be_read_back() {
        let cases = [
            ("Add dark mode to the app", 1, "add-dark-mode-to"),
            ("Add dark mode", 3, "add-dark-mode-3"),
            ("深色模式", 1, "goal"),
            (
                "Add sk (Slovak) translations everywhere",
                1,
                "add-sk-slovak",
            ),
            ("sk internationalisation", 1, "sk"),
            // Only with its number is this one long enough to look like a key.
            ("sk locale strings", 1, "sk-locale-strings"),
            ("sk locale strings", 2, "sk-locale-2"),
        ];
        for (objective, attempt, expected) in cases {
            let id = GoalId::from_objective(objective, attempt);
            assert_eq!(&*id, expected, "{objective}");
            assert_eq!(expected.parse::<GoalId>().unwrap(), id);
        }
    }
}
