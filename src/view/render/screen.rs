//! Fitting text to a terminal: its colours, and its width in columns.

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::{excerpt, printable};

/// No filter makes a line wider, whatever a project's template asks for.
pub(super) const MAX_COLUMNS: usize = 30_000;

/// Where the text is going.
#[derive(Clone, Copy, Debug)]
pub struct Screen {
    pub colour: bool,
    pub width: usize,
}

impl Screen {
    /// A pipe, a file or an agent.
    pub const PLAIN: Self = Self {
        colour: false,
        width: 120,
    };

    /// Makes the text harmless, and colours it if the screen has colours. `style` is a colour, or
    /// a word such as a status whose meaning has one.
    pub fn paint(self, text: &str, style: &str) -> String {
        let text = printable(text);
        if !self.colour {
            return text.into_owned();
        }
        let style = style_of(style.trim());
        format!("{style}{text}{style:#}")
    }

    /// As `paint` for each line of a patch, in git's colours.
    pub fn paint_patch(self, patch: &str, keeps_line_endings: bool) -> String {
        let mut painted = String::new();
        let mut is_in_a_hunk = false;
        for whole_line in patch.split_inclusive('\n') {
            let line = whole_line.trim_end_matches('\n').trim_end_matches('\r');
            if line.starts_with(['@', 'd']) {
                is_in_a_hunk = line.starts_with('@');
            }
            painted += &match line.chars().next() {
                None | Some(' ') => printable(line).into_owned(),
                Some('@') => self.paint(line, "cyan"),
                Some('+') if is_in_a_hunk => self.paint(line, "green"),
                Some('-') if is_in_a_hunk => self.paint(line, "red"),
                Some(_) => self.paint(line, "bold"),
            };
            painted += if keeps_line_endings {
                &whole_line[line.len()..]
            } else {
                "\n"
            };
        }
        painted
    }
}

fn style_of(word: &str) -> Style {
    match word {
        "bold" => Style::new().bold(),
        "dim" | "done" | "superseded" | "withdrawn" | "finished" => Style::new().dimmed(),
        "red" | "fail" | "rejected" | "blocked" | "blocked_health" => AnsiColor::Red.on_default(),
        "green"
        | "ok"
        | "verified"
        | "approved"
        | "answered"
        | "eligible"
        | "terminal_no_followup"
        | "ready" => AnsiColor::Green.on_default(),
        "yellow" | "warn" | "asserted" | "operator_gate" | "throttled" | "paused" | "gated"
        | "proposed" => AnsiColor::Yellow.on_default(),
        "cyan" | "observed" | "claimed" => AnsiColor::Cyan.on_default(),
        _ => Style::new(),
    }
}

/// The text as one line of at most `width` columns. A CJK character takes two.
pub(super) fn fit(text: &str, width: usize) -> String {
    let line = excerpt(text, width.min(MAX_COLUMNS) * 2);
    if line.width() <= width {
        return line;
    }
    let mut kept = String::new();
    // The ellipsis takes one column.
    let mut used = 1;
    for c in line.chars() {
        used += c.width().unwrap_or(0);
        if used > width {
            break;
        }
        kept.push(c);
    }
    format!("{}…", kept.trim_end())
}

/// The text as one line of exactly `width` columns.
pub(super) fn pad(text: &str, width: usize) -> String {
    let line = fit(text, width);
    let missing = width.min(MAX_COLUMNS).saturating_sub(line.width());
    line + &" ".repeat(missing)
}

#[cfg(test)]
mod tests {
    use super::pad;

    #[test]
    fn wide_characters_line_up() {
        assert_eq!(pad("深色模式", 10), "深色模式  ");
        assert_eq!(pad("深色模式支持", 10), "深色模式… ");
        assert_eq!(pad("dark\nmode", 10), "dark mode ");
    }
}
