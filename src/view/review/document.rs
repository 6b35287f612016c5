//! A review packet as Markdown, as HTML, or as text for a terminal.
//!
//! They always use the built-in templates. A project's own could be changed by the very work that
//! is under review.

use serde::Serialize;

use crate::view::render::{Screen, Template, TemplateError, render};
use crate::view::review::ReviewPacket;

/// GitHub's limit for a pull request's description, less a line that `issue-fix` puts before the
/// packet. It is counted in bytes here, which fits however GitHub counts characters.
const MAX_MARKDOWN: usize = 65_536 - 100;
/// The lengths to which the Markdown's lists are cut, tried in turn until the text fits.
const MARKDOWN_ROWS: [usize; 6] = [200, 100, 50, 20, 5, 1];
const HTML_ROWS: usize = 10_000;
const TERMINAL_ROWS: usize = 200;

/// Ends a Markdown text that had to be cut. The cut leaves `ROOM_FOR_NOTICE` bytes for it.
const CUT_NOTICE: &str = "\n\nThe rest is left out.\n";
const ROOM_FOR_NOTICE: usize = 30;

#[derive(Serialize)]
struct TemplateVariables<'a> {
    #[serde(flatten)]
    packet: &'a ReviewPacket,
    /// The most items that the template may show of any list.
    rows: usize,
}

impl ReviewPacket {
    /// A text that fits a pull request's description. A list that was cut says by how much.
    pub fn markdown(&self) -> Result<String, TemplateError> {
        let mut text = String::new();
        for rows in MARKDOWN_ROWS {
            text = self.fill(Template::ReviewMarkdown, rows, Screen::PLAIN)?;
            if text.len() <= MAX_MARKDOWN {
                return Ok(text);
            }
        }
        // Escapes make a text up to ten times longer, so even one of everything may be too much.
        text.truncate(text.floor_char_boundary(MAX_MARKDOWN - ROOM_FOR_NOTICE));
        Ok(text + CUT_NOTICE)
    }

    /// One file, with no script and no request to the outside.
    pub fn html(&self) -> Result<String, TemplateError> {
        self.fill(Template::ReviewHtml, HTML_ROWS, Screen::PLAIN)
    }

    /// Plain lines for a terminal of this many columns.
    pub fn text(&self, width: usize) -> Result<String, TemplateError> {
        let screen = Screen {
            width,
            ..Screen::PLAIN
        };
        self.fill(Template::ReviewText, TERMINAL_ROWS, screen)
    }

    fn fill(
        &self,
        template: Template,
        rows: usize,
        screen: Screen,
    ) -> Result<String, TemplateError> {
        let variables = TemplateVariables { packet: self, rows };
        render(template, &variables, screen)
    }
}
