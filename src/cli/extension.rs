//! `extension`.

use std::path::PathBuf;

use clap::Subcommand;

use super::ui::object;
use super::{Outcome, Session};
use crate::capability::{extension, registry};
use crate::model::*;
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
        name: Capability,
    },
    /// Keep an extension from running (owner)
    Disable {
        /// The extension
        name: Capability,
    },
    /// Forget an extension. Its folder stays (owner)
    Remove {
        /// The extension
        name: Capability,
    },
}

impl ExtensionCommand {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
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
                let extensions = registry::extensions(&ctx, &ctx.read_or_unborn()?.state);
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
