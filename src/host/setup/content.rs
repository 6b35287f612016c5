//! Putting loopx's part into a file's text, and taking it out again. Nothing here touches a file.
//!
//! A text that is None means that there is no file. An edit keeps the file's byte order mark and
//! its line ends.

use serde_json::Value;

use crate::host::setup::block;
use crate::host::setup::document::{ConfigDocument, ConfigFormat};
use crate::host::setup::entry::ConfigEntry;
use crate::host::setup::undo::RecordedChange;
use crate::model::Invalid;

const BOM: &str = "\u{feff}";

/// The forms that loopx's part of a file can have.
pub enum PartContent {
    /// The whole file is loopx's. Once the user has edited it, it is left as it is.
    WholeFile(&'static str),
    /// A marked block in the user's Markdown.
    Block(&'static str),
    /// Entries in the user's config.
    Entries(ConfigFormat, Vec<ConfigEntry>),
}

impl PartContent {
    /// Whether a file with this text has all of the part.
    pub fn is_in(&self, text: &str) -> Result<bool, Invalid> {
        match self {
            Self::WholeFile(_) => Ok(true),
            Self::Block(_) => Ok(block::find(text.trim_start_matches(BOM))?.is_some()),
            Self::Entries(format, entries) => {
                let config = format.parse(text)?.value();
                Ok(entries.iter().all(|entry| entry.is_in(&config)))
            }
        }
    }

    /// The change that puts the part in. None if the file is right as it is.
    ///
    /// `earlier` is the change that an earlier setup recorded for this file.
    pub fn add(
        &self,
        current: Option<&str>,
        earlier: Option<&RecordedChange>,
    ) -> Result<Option<RecordedChange>, Invalid> {
        let plain = PlainText::of(current.unwrap_or(""));
        let mut added = earlier.map_or(vec![], |earlier| earlier.added.clone());
        let edited = match self {
            Self::WholeFile(ours) => {
                let is_the_users = self.remove(current, earlier)?.is_some();
                if is_the_users {
                    plain.text.clone()
                } else {
                    (*ours).to_owned()
                }
            }
            Self::Block(ours) => block::put(&plain.text, ours)?,
            Self::Entries(format, entries) => edit_config(*format, &plain.text, |document| {
                if let Some(earlier) = earlier {
                    remove_stale_entries(document, entries, earlier, *format);
                    added.retain(|entry| entries.contains(entry));
                }
                add_missing_entries(document, entries, &mut added)
            })?,
        };
        let after = plain.restore_style(&edited);
        if current == Some(&after) {
            return Ok(None);
        }

        // In a config that setup has not changed before, even an entry like ours is the user's.
        let is_all_the_users = earlier.is_none() && matches!(self, Self::Entries(..));
        let before = if is_all_the_users {
            current.map(str::to_owned)
        } else {
            self.remove(current, earlier)?
        };
        Ok(Some(RecordedChange {
            before,
            after,
            added,
        }))
    }

    /// The text without the part. None if the file is to be deleted.
    ///
    /// With no recorded change, as in a clone of a project that committed the file, only what is
    /// exactly loopx's goes.
    pub fn remove(
        &self,
        current: Option<&str>,
        change: Option<&RecordedChange>,
    ) -> Result<Option<String>, Invalid> {
        let Some(current) = current else {
            return Ok(None);
        };
        if let Some(change) = change
            && change.after == current
        {
            return Ok(change.before.clone());
        }

        let plain = PlainText::of(current);
        let edited = match self {
            Self::WholeFile(ours) if plain.text == *ours => String::new(),
            Self::WholeFile(_) => plain.text.clone(),
            Self::Block(_) => block::remove(&plain.text)?,
            Self::Entries(format, entries) => edit_config(*format, &plain.text, |document| {
                let before = change.map(|change| config_before(change, *format));
                let ours = change.map_or(entries, |change| &change.added);
                for entry in ours.iter().rev() {
                    entry.remove_from(document, before.as_ref());
                }
                Ok(())
            })?,
        };
        let rest = plain.restore_style(&edited);

        let existed_before = change.is_some_and(|change| change.before.is_some());
        if rest != current && !existed_before && is_blank(&rest) {
            return Ok(None);
        }
        Ok(Some(rest))
    }
}

/// Applies an edit to a config's text. If it changes nothing, the text comes back as it was, which
/// parsing and printing alone would not promise.
fn edit_config(
    format: ConfigFormat,
    text: &str,
    edit: impl FnOnce(&mut ConfigDocument) -> Result<(), Invalid>,
) -> Result<String, Invalid> {
    let mut document = format.parse(text)?;
    let unedited = document.text();
    edit(&mut document)?;
    let edited = document.text();
    if edited == unedited {
        return Ok(text.to_owned());
    }
    Ok(edited)
}

/// Takes out what an earlier setup added and this one would not, such as the paths of a repository
/// that has moved since.
fn remove_stale_entries(
    document: &mut ConfigDocument,
    wanted: &[ConfigEntry],
    earlier: &RecordedChange,
    format: ConfigFormat,
) {
    let before = config_before(earlier, format);
    for entry in earlier.added.iter().rev() {
        if !wanted.contains(entry) {
            entry.remove_from(document, Some(&before));
        }
    }
}

/// Adds the entries that the document lacks, and notes each in `added`.
fn add_missing_entries(
    document: &mut ConfigDocument,
    wanted: &[ConfigEntry],
    added: &mut Vec<ConfigEntry>,
) -> Result<(), Invalid> {
    for entry in wanted {
        if entry.is_in(&document.value()) {
            continue;
        }
        entry.add_to(document)?;
        if !added.contains(entry) {
            added.push(entry.clone());
        }
    }
    Ok(())
}

/// What the config said before setup changed it. Null if there was none.
fn config_before(change: &RecordedChange, format: ConfigFormat) -> Value {
    match &change.before {
        Some(text) => format.value_or_null(text),
        None => Value::Null,
    }
}

/// Whether nothing is left but white space and empty JSON objects.
fn is_blank(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_whitespace() || matches!(c, '{' | '}' | '\u{feff}'))
}

/// A file's text with no byte order mark and with Unix line ends, which is how it is edited.
struct PlainText {
    text: String,
    had_bom: bool,
    /// Only if every line ended so. A file with mixed line ends is edited as it is.
    had_crlf: bool,
}

impl PlainText {
    fn of(original: &str) -> Self {
        let body = original.strip_prefix(BOM).unwrap_or(original);
        let lines = body.matches('\n').count();
        let had_crlf = lines > 0 && body.matches("\r\n").count() == lines;
        let text = if had_crlf {
            body.replace("\r\n", "\n")
        } else {
            body.to_owned()
        };
        Self {
            text,
            had_bom: original.starts_with(BOM),
            had_crlf,
        }
    }

    /// Gives an edited text the byte order mark and the line ends of the original.
    fn restore_style(&self, edited: &str) -> String {
        let bom = if self.had_bom { BOM } else { "" };
        if self.had_crlf {
            format!("{bom}{}", edited.replace('\n', "\r\n"))
        } else {
            format!("{bom}{edited}")
        }
    }
}
