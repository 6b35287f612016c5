//! `extension`.

use std::path::PathBuf;

use clap::Subcommand;

use crate::capability::{extension, registry};
use crate::cli::ui::object;
use crate::cli::{Outcome, Session};
use crate::model::{Extension, WorkflowName, shell_word};
use crate::view::render::Template;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum ExtensionCommand {
    /// Write an extension that works, to start from
    New {
        /// A new folder, whose name becomes the extension's
        dir: PathBuf,
    },
    /// Pin a folder's files as they are now, and let it run (owner)
    Install {
        /// The folder with extension.toml
        dir: PathBuf,
    },
    /// List the extensions, and whether each can run
    List,
    /// Pin an extension's files again, and let it run (owner)
    Enable {
        /// The extension
        name: WorkflowName,
    },
    /// Keep an extension from running (owner)
    Disable {
        /// The extension
        name: WorkflowName,
    },
    /// Forget an extension. Its folder stays (owner)
    Remove {
        /// The extension
        name: WorkflowName,
    },
}

impl ExtensionCommand {
    pub fn run(self, session: &mut Session) -> Outcome {
        let (pinned, written) = match &self {
            Self::New { dir } => {
                let name =
                    extension::scaffold(&session.env.cwd.join(dir), session.options.dry_run)?;
                let (dir, verb) = (
                    dir.to_string_lossy(),
                    if session.options.dry_run {
                        "Would write"
                    } else {
                        "Wrote"
                    },
                );
                let line = format!(
                    "{verb} {dir}. Next, as the owner: loopx extension install {}",
                    shell_word(&dir)
                );
                return session
                    .ui
                    .show(&object!({ "name": name, "path": dir }), line);
            }
            Self::List => {
                let ctx = session.open()?;
                let extensions = registry::extensions(&ctx, &ctx.read_or_empty()?.state);
                return session.ui.show(
                    &object!({ "extensions": extensions }),
                    Template::Capabilities,
                );
            }
            Self::Disable { name } | Self::Remove { name } => {
                let remove = matches!(self, Self::Remove { .. });
                let written = extension::withdraw(&session.open()?, name, remove)?;
                let line = format!("{} {name}.", if remove { "Removed" } else { "Disabled" });
                return session.ui.wrote(&written, &object!({ "name": name }), line);
            }
            Self::Install { dir } => {
                extension::install(&session.open()?, &session.env.cwd.join(dir))?
            }
            Self::Enable { name } => extension::enable(&session.open()?, name)?,
        };
        let Extension { name, digest, .. } = &pinned;
        let line = format!(
            "Pinned {name} at {}. It runs as you, outside any sandbox.\nNext: loopx capability start {name}",
            &digest.hex()[..12]
        );
        session.ui.wrote(&written, &pinned, line)
    }
}
