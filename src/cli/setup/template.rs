//! `template`.

use clap::Subcommand;
use serde::Serialize;

use crate::cli::ui::object;
use crate::cli::{Outcome, Session};
use crate::kernel::Refusal;
use crate::view::render::overrides::{FOLDER, Overrides};
use crate::view::render::{Template, source};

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

#[derive(Serialize)]
struct Row {
    name: &'static str,
    overridable: bool,
    overridden: bool,
    /// Why the project's file is not used.
    problem: Option<String>,
}

impl Row {
    fn of(template: Template, overrides: &Overrides) -> Self {
        let (overridable, has_file) = (
            template.is_overridable(),
            overrides.file(template).is_some(),
        );
        let problem = match overrides.check(template) {
            Err(broken) => Some(broken.to_string()),
            Ok(()) => (has_file && !overridable).then(|| {
                format!(
                    "{} is ignored: this wording is fixed",
                    template.override_path()
                )
            }),
        };
        Self {
            name: template.name(),
            overridable,
            overridden: has_file && problem.is_none(),
            problem,
        }
    }

    fn line(&self) -> Option<String> {
        let standing = if self.overridden {
            "overridden"
        } else {
            "built-in"
        };
        let problem = self
            .problem
            .as_ref()
            .map(|problem| format!("; {problem}"))
            .unwrap_or_default();
        (self.overridable || self.problem.is_some())
            .then(|| format!("{:20} {standing}{problem}\n", self.name))
    }
}

impl TemplateCommand {
    pub fn run(self, session: &mut Session) -> Outcome {
        match self {
            Self::List => {
                let overrides = Overrides::of(&session.open()?.store.repo);
                let rows: Vec<Row> = Template::ALL
                    .iter()
                    .map(|template| Row::of(*template, &overrides))
                    .collect();
                let lines: String = rows.iter().filter_map(Row::line).collect();
                let how = format!("mkdir -p {FOLDER} && loopx template show NAME > {FOLDER}/NAME");
                let text = format!(
                    "{lines}\nAll other wording is fixed. To override, from the worktree's top: {how}"
                );
                session.ui.show(&object!({ "templates": rows }), text)
            }
            Self::Show { name } => {
                let missing = || Refusal::NotFound {
                    kind: crate::model::Noun::Template,
                    id: crate::model::excerpt(&name, 60),
                };
                let text = source(&name).ok_or_else(missing)?;
                session
                    .ui
                    .show(&object!({ "name": name, "text": text }), text.to_owned())
            }
        }
    }
}
