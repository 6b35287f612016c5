//! Users' prose: scrubbed and bounded on the way in, made harmless on the way out.

pub mod encoding;
pub mod public;
pub mod secrets;

use std::borrow::Cow;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::{Invalid, string_views};

pub const MAX_TEXT_CHARS: usize = 16_000;
/// The longest list in any one field or command line.
pub const MAX_ITEMS: usize = 500;

/// Prose that is fit to commit: trimmed, within the size limit, and free of known kinds of secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Text(String);

string_views!(Text);

impl Text {
    /// For text that loopx composes or captures, where cutting is better than refusing.
    pub fn clipped(text: &str) -> Self {
        Self(clip(&secrets::scrub(text.trim()), MAX_TEXT_CHARS).into_owned())
    }

    /// The last `max` characters. Scrubbed first, so that the cut cannot hide the start of a secret.
    pub fn tail(text: &str, max: usize) -> Self {
        let scrubbed = secrets::scrub(text.trim());
        match scrubbed.char_indices().rev().nth(max) {
            Some((at, c)) => Self(format!("…{}", &scrubbed[at + c.len_utf8()..])),
            None => Self(scrubbed.into_owned()),
        }
    }

    /// Equal for texts that differ only in case, spacing and punctuation.
    pub fn gist(&self) -> String {
        self.0
            .chars()
            .filter(|c| c.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect()
    }
}

impl FromStr for Text {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim().replace("\r\n", "\n");
        match text.chars().count() {
            0 => Err(Invalid::new("the text is empty")),
            length if length > MAX_TEXT_CHARS => Err(Invalid(format!(
                "the text has {length} characters and the limit is {MAX_TEXT_CHARS}; keep the rest in a file and name that"
            ))),
            _ => Ok(Self(secrets::scrub(&text).into_owned())),
        }
    }
}

/// At most `max` characters, with `…` where some were cut.
pub fn clip(text: &str, max: usize) -> Cow<'_, str> {
    let mut starts = text
        .char_indices()
        .map(|(at, _)| at)
        .skip(max.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some(cut), Some(_)) => Cow::Owned(format!("{}…", text[..cut].trim_end())),
        _ => Cow::Borrowed(text),
    }
}

/// One harmless line of at most `max` characters.
pub fn excerpt(text: &str, max: usize) -> String {
    let words: Vec<&str> = text.split_whitespace().take(max + 1).collect();
    clip(&printable(&words.join(" ")), max).into_owned()
}

/// Whether a character could drive a terminal or reorder a line. Newlines and tabs cannot.
pub fn is_harmful(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// With each harmful character replaced.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(is_harmful) {
        Cow::Owned(text.replace(is_harmful, "\u{fffd}"))
    } else {
        Cow::Borrowed(text)
    }
}

/// Quoted so that a shell takes it as one word.
pub fn shell_word(text: &str) -> String {
    let plain = !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./:=@+,".contains(c));
    if plain {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// `a, b, c and 4 more`.
pub fn listed<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, max: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items
        .by_ref()
        .take(max)
        .map(|item| item.to_string())
        .collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `1 todo`, `2 todos`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
