//! Making text short, and safe to put on a terminal or in a shell line.

use std::borrow::Cow;

/// At most `max` characters, of which the last is `…` if some were cut.
pub fn clip(text: &str, max: usize) -> Cow<'_, str> {
    let mut from_last_place = text.char_indices().skip(max.saturating_sub(1));
    let Some((cut, _)) = from_last_place.next() else {
        return Cow::Borrowed(text);
    };
    if from_last_place.next().is_none() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}…", text[..cut].trim_end()))
}

/// The text as one printable line of at most `max` characters.
pub fn excerpt(text: &str, max: usize) -> String {
    // No more words than this can fit, and the text may be very long.
    let words: Vec<&str> = text.split_whitespace().take(max + 1).collect();
    clip(&printable(&words.join(" ")), max).into_owned()
}

/// Whether a character could control a terminal or reorder a line. Newlines and tabs cannot.
pub fn is_harmful(c: char) -> bool {
    let is_control = c.is_control() && c != '\n' && c != '\t';
    let changes_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    is_control || changes_direction
}

/// The text with U+FFFD in place of each harmful character.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(is_harmful) {
        Cow::Owned(text.replace(is_harmful, "\u{fffd}"))
    } else {
        Cow::Borrowed(text)
    }
}

/// The text, in quotes if a shell would not otherwise take it as one word.
pub fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=@+,".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A number with its noun: `1 todo`, `2 todos`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}
