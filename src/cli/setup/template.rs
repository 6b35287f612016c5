//! `template`: list and show the wording that a project can override.

use clap::Subcommand;

use crate::cli::{Outcome, Session};
use crate::ops::template::list;
use crate::ops::template::show::{self, ShowTemplateRequest};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum TemplateCommand {
    /// Which templates can be overridden in .loopx/templates/, and which are
    List,
    /// Print a template's built-in text
    Show {
        /// Its file name, such as packet.md
        name: String,
    },
}

impl TemplateCommand {
    pub fn run(self, session: &mut Session) -> Outcome {
        match self {
            Self::List => {
                let response = list::list(&session.open()?);
                session.ui.respond(&response)
            }
            Self::Show { name } => {
                let response = show::show(&ShowTemplateRequest { name })?;
                session.ui.respond(&response)
            }
        }
    }
}
