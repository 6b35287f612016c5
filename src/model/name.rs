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

impl GoalId {
    /// An id made of the objective's first words. `attempt` counts from 1, and tells equal ones apart.
    pub fn from_objective(objective: &str, attempt: usize) -> Self {
        let words = objective
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let mut slug = words
            .take(4)
            .collect::<Vec<_>>()
            .join("-")
            .to_ascii_lowercase();
        slug.truncate(40);
        let slug = if slug.is_empty() {
            "goal"
        } else {
            slug.trim_end_matches('-')
        };
        Self(if attempt > 1 {
            format!("{slug}-{attempt}")
        } else {
            slug.to_owned()
        })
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
