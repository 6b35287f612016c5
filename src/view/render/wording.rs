//! The text form of a response, which the command line and the MCP server share.

use serde::Serialize;

use crate::model::{ErrorCode, printable, scrub};
use crate::view::render::overrides::Overrides;
use crate::view::render::{Screen, Template, TemplateError, render};

/// A value that can be shown as text as well as JSON.
pub trait Wording: Serialize {
    fn words(&self) -> Words;
}

/// How a value is put into words.
#[derive(Clone)]
pub enum Words {
    /// A template, whose variables are the value's JSON keys.
    Template(Template),
    /// A template, under a line that a project's own template cannot replace.
    Headed {
        heading: &'static str,
        template: Template,
    },
    /// A few lines. Control characters in them are made harmless before they are shown.
    Line(String),
}

impl From<Template> for Words {
    fn from(template: Template) -> Self {
        Self::Template(template)
    }
}

impl From<String> for Words {
    fn from(line: String) -> Self {
        Self::Line(line)
    }
}

/// Puts values into words for one screen, with the project's own templates if it has any.
#[derive(Clone, Copy)]
pub struct Renderer<'a> {
    pub screen: Screen,
    pub overrides: Option<&'a Overrides>,
}

/// The text of a value, ready to print.
pub struct Rendered {
    pub text: String,
    /// Says that the project's template is broken, and that the built-in one was used.
    pub warning: Option<String>,
}

impl Renderer<'_> {
    pub fn render(self, value: &impl Wording) -> Result<Rendered, TemplateError> {
        match value.words() {
            Words::Template(template) => self.fill(template, value),
            Words::Headed { heading, template } => {
                let mut rendered = self.fill(template, value)?;
                rendered.text = format!("{heading}\n{}", rendered.text);
                Ok(rendered)
            }
            Words::Line(line) => Ok(Rendered {
                text: format!("{}\n", printable(line.trim_end())),
                warning: None,
            }),
        }
    }

    /// A project's broken template fails no command, since the command's write may have landed.
    fn fill(self, template: Template, value: &impl Serialize) -> Result<Rendered, TemplateError> {
        let mut warning = None;
        if let Some(overrides) = self.overrides {
            match overrides.try_render(template, value, self.screen) {
                Ok(Some(text)) => return Ok(Rendered { text, warning }),
                Ok(None) => {}
                Err(broken) => warning = Some(broken.warning()),
            }
        }
        let text = render(template, value, self.screen)?;
        Ok(Rendered { text, warning })
    }
}

/// The text form of a failure: its code and message, and then what to do next.
pub fn failure_text(screen: Screen, code: ErrorCode, message: &str, hint: &str) -> String {
    let label = screen.paint(&format!("error[{code}]:"), "red");
    let message = scrub(message);
    let next = screen.paint(hint, "cyan");
    format!("{label} {}\nnext: {next}\n", printable(&message))
}
