//! Recognises the parts of one line of a state file.

/// The titles of the sections that hold the user's todos, and of those that hold the agents'.
const USER_TITLES: [&str; 3] = ["user todo", "owner review", "owner reading queue"];
const AGENT_TITLES: [&str; 6] = [
    "agent todo",
    "codex todo",
    "work archive",
    "todo archive",
    "完成归档",
    "待办归档",
];

/// What a section of the file holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    /// `role` is what its rows get under that key.
    Todos {
        role: &'static str,
    },
    Objective,
    NonGoals,
    Other,
}

pub struct Heading<'a> {
    /// The number of `#`.
    pub level: usize,
    pub title: &'a str,
}

impl<'a> Heading<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let title = line.trim_start_matches('#');
        let level = line.len() - title.len();
        if level == 0 || !title.starts_with(char::is_whitespace) {
            return None;
        }
        Some(Self {
            level,
            title: title.trim(),
        })
    }

    pub fn section(&self) -> Section {
        let title = self.title.to_lowercase().replace(['-', '\u{a0}'], " ");
        let has_any = |titles: &[&str]| titles.iter().any(|known| title.contains(known));
        if has_any(&USER_TITLES) {
            Section::Todos { role: "user" }
        } else if has_any(&AGENT_TITLES) {
            Section::Todos { role: "agent" }
        } else if title.contains("non goals") {
            Section::NonGoals
        } else if title == "objective" {
            Section::Objective
        } else {
            Section::Other
        }
    }
}

/// The text after a list marker, if the line has one.
pub fn after_marker(line: &str) -> Option<&str> {
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_digits == line {
        line.strip_prefix(['-', '*', '+', '•'])?
    } else {
        after_digits.strip_prefix(['.', ')'])?
    };
    match rest.chars().next() {
        Some(next) if !next.is_whitespace() && next != '[' => None,
        _ => Some(rest.trim()),
    }
}

/// A list item that starts with a box.
pub struct BoxedItem<'a> {
    /// The status that the box shows, as a row spells it.
    pub status: &'static str,
    pub text: &'a str,
}

impl<'a> BoxedItem<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (mark, text) = after_marker(line)?.strip_prefix('[')?.split_once(']')?;
        let status = match mark.trim() {
            "" => "open",
            "x" | "X" => "done",
            "-" => "deferred",
            _ => return None,
        };
        Some(Self {
            status,
            text: text.trim(),
        })
    }
}

/// Decodes `%20` and the like. None if an escape is malformed, or the result is not UTF-8.
pub fn percent_decoded(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (hex, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}
