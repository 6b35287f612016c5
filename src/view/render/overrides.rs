//! A project's own wording, from `.loopx/templates/` in the worktree.
//!
//! An agent can write there. So a template is fixed unless it is listed here, and an override is run as untrusted input.

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use minijinja::Environment;
use minijinja::value::Serde;
use serde::Serialize;

use crate::model::{decode, excerpt, printable};
use crate::store::Repo;
use crate::sys::files;
use crate::view::render::{Screen, Template, environment, render};

pub const FOLDER: &str = ".loopx/templates";

/// Nothing that the owner reads in order to decide belongs here, and nothing that a machine runs.
const OVERRIDABLE: &[Template] = &[
    Template::Briefing,
    Template::Handoff,
    Template::HeartbeatPrompt,
    Template::Packet,
    Template::Settled,
    Template::ShouldRun,
    Template::Todos,
];

const MAX_FILE_BYTES: usize = 64 << 10;
const MAX_OUTPUT_BYTES: usize = 8 << 20;
const MAX_STEPS: u64 = 2_000_000;
const MAX_DEPTH: usize = 100;

impl Template {
    pub fn is_overridable(self) -> bool {
        OVERRIDABLE
            .iter()
            .any(|listed| listed.name() == self.name())
    }

    /// Where its override goes, from the top of the worktree.
    pub fn override_path(self) -> String {
        format!("{FOLDER}/{}", self.name())
    }
}

/// Why an override cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {}", template.override_path(), line.map(|line| format!(":{line}")).unwrap_or_default(), excerpt(problem, 200))]
pub struct Broken {
    template: Template,
    line: Option<usize>,
    problem: String,
}

impl Broken {
    fn new(template: Template, problem: impl ToString) -> Self {
        Self {
            template,
            line: None,
            problem: problem.to_string(),
        }
    }

    fn from_engine(template: Template, error: &minijinja::Error) -> Self {
        let problem = match (error.kind(), error.detail()) {
            (minijinja::ErrorKind::OutOfFuel, _) => format!("it takes more than {MAX_STEPS} steps"),
            (minijinja::ErrorKind::WriteFailure, _) => {
                format!("it prints more than {} MB", MAX_OUTPUT_BYTES >> 20)
            }
            (kind, Some(detail)) => format!("{kind}: {detail}"),
            (kind, None) => kind.to_string(),
        };
        let line = error
            .line()
            .filter(|_| error.name() == Some(&template.override_path()));
        Self {
            template,
            line,
            problem,
        }
    }

    pub fn warning(&self) -> String {
        format!(
            "warning: {self}. The built-in wording is used until that file is mended or removed.\n"
        )
    }
}

/// Takes no more than an override may print.
struct Capped(Vec<u8>);

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_OUTPUT_BYTES {
            Err(ErrorKind::FileTooLarge.into())
        } else {
            self.0.write(bytes)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Overrides {
    /// The top of the worktree, with no link in its path.
    top: Option<PathBuf>,
}

impl Overrides {
    pub fn of(repo: &Repo) -> Self {
        Self {
            top: repo.top.clone(),
        }
    }

    /// The file that stands in a template's place, whether or not it may.
    pub fn file(&self, template: Template) -> Option<PathBuf> {
        Some(self.top.as_ref()?.join(template.override_path()))
            .filter(|file| file.symlink_metadata().is_ok())
    }

    fn read(&self, template: Template) -> Result<Option<String>, Broken> {
        let Some(file) = template
            .is_overridable()
            .then(|| self.file(template))
            .flatten()
        else {
            return Ok(None);
        };
        // A link could put any file of the user's into a packet, and a pipe would never end.
        if !file.is_file() || !file.canonicalize().is_ok_and(|real| real == file) {
            return Err(Broken::new(
                template,
                "it must be a plain file, with no symbolic link on the way",
            ));
        }
        let bytes =
            std::fs::File::open(file).and_then(|file| files::read_bounded(file, MAX_FILE_BYTES));
        let bytes = bytes.map_err(|error| Broken::new(template, error))?;
        let bytes = bytes.ok_or_else(|| {
            Broken::new(
                template,
                format!("it is larger than {} KB", MAX_FILE_BYTES >> 10),
            )
        })?;
        let text = decode(&bytes).map_err(|invalid| Broken::new(template, invalid))?;
        if text.trim().is_empty() {
            return Err(Broken::new(template, "it is empty"));
        }
        // Unseen spaces after a tag would keep its line in the output.
        let lines = text.split('\n').map(|line| {
            if line.trim_end().ends_with("%}") {
                line.trim_end()
            } else {
                line
            }
        });
        Ok(Some(lines.collect::<Vec<_>>().join("\n")))
    }

    /// The override goes by its path, so that it can include the built-in template by name.
    fn load(
        &self,
        template: Template,
        screen: Screen,
    ) -> Result<Option<Environment<'static>>, Broken> {
        let Some(source) = self.read(template)? else {
            return Ok(None);
        };
        // With no colour, every escape in the output is the file's own, and can go.
        let mut env = environment(Screen {
            colour: false,
            ..screen
        });
        env.set_fuel(Some(MAX_STEPS));
        env.set_recursion_limit(MAX_DEPTH);
        env.add_template_owned(template.override_path(), source)
            .map_err(|error| Broken::from_engine(template, &error))?;
        Ok(Some(env))
    }

    /// What can be found wrong with an override without running it.
    pub fn check(&self, template: Template) -> Result<(), Broken> {
        self.load(template, Screen::PLAIN).map(drop)
    }

    /// None if the project has no wording of its own for this.
    pub fn try_render(
        &self,
        template: Template,
        value: &impl Serialize,
        screen: Screen,
    ) -> Result<Option<String>, Broken> {
        let Some(env) = self.load(template, screen)? else {
            return Ok(None);
        };
        let mut out = Capped(vec![]);
        env.get_template(&template.override_path())
            .and_then(|own| own.render_captured_to(Serde(value), &mut out).map(drop))
            .map_err(|error| Broken::from_engine(template, &error))?;
        Ok(Some(
            printable(&String::from_utf8_lossy(&out.0)).into_owned(),
        ))
    }

    /// For text that travels, as a packet does: a broken override is reported at the end of the built-in wording.
    pub fn render(
        &self,
        template: Template,
        value: &impl Serialize,
        screen: Screen,
    ) -> Result<String, crate::view::render::TemplateError> {
        match self.try_render(template, value, screen) {
            Ok(Some(text)) => Ok(text),
            Ok(None) => render(template, value, screen),
            Err(broken) => Ok(format!(
                "{}\n{}",
                render(template, value, screen)?,
                broken.warning()
            )),
        }
    }
}
