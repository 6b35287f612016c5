//! `import`, and the offer of it.

use std::path::PathBuf;

use clap::Subcommand;

use crate::cli::args::LimitArg;
use crate::cli::ui::object;
use crate::cli::{Outcome, Session};
use crate::import::{beads, original};
use crate::kernel::goal::import::ImportBatch;
use crate::model::Invalid;
use crate::ops::share::import_store::{ImportStoreRequest, import_store};
use crate::ops::{self, Context};
use crate::view::Page;
use crate::view::render::Template;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum ImportCommand {
    /// Bring in the goals of the original LoopX, in one commit; with -g, only that one (owner)
    Loopx {
        /// The project that holds .loopx/ or .codex/goals/
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Where its runs and SQLite store are; by default where its registry says
        #[arg(long, value_name = "DIR")]
        runtime_root: Option<PathBuf>,
        #[command(flatten)]
        limit: LimitArg,
    },
    /// Bring in the issues of beads, in one commit, as the goal `beads` or that of -g (owner)
    Beads {
        /// An issues.jsonl, or the project that holds .beads/
        #[arg(default_value = ".")]
        path: PathBuf,
        #[command(flatten)]
        limit: LimitArg,
    },
    /// Copy the goals of a store with another root, in one commit (owner)
    Store {
        /// A repository, or a ref here such as one under refs/loopx/backup/
        path: String,
    },
}

impl ImportCommand {
    pub fn run(self, session: &mut Session) -> Outcome {
        let ctx = session.open()?;
        let (env, goal) = (ctx.env(), ctx.options.goal.as_ref());
        let (tool, old, limit) = match self {
            Self::Store { path } => {
                let request = ImportStoreRequest { source: path };
                return session.ui.respond(&import_store(&ctx, &request)?);
            }
            Self::Loopx {
                path,
                runtime_root,
                limit,
            } => {
                let root = runtime_root.map(|root| env.cwd.join(root));
                (
                    "LoopX",
                    original::read(env, &env.cwd.join(path), root.as_deref(), goal),
                    limit,
                )
            }
            Self::Beads { path, limit } => (
                "beads",
                beads::read(
                    &env.cwd.join(path),
                    goal,
                    &ops::goal::import::destination(&ctx)?,
                    ctx.now(),
                ),
                limit,
            ),
        };
        bring(
            session,
            &ctx,
            &old.map_err(|fault| Invalid(format!("{fault}\nNothing was imported.")))?,
            tool,
            limit,
        )
    }
}

fn bring(
    session: &mut Session,
    ctx: &Context,
    old: &ImportBatch,
    tool: &str,
    LimitArg { limit }: LimitArg,
) -> Outcome {
    let mut written = ops::goal::import::import(ctx, old, tool)?;
    let page = Page::cut(&mut written.value.skipped, limit);
    let goals = written
        .value
        .goal_ids
        .iter()
        .filter_map(|id| written.snapshot.state.goal(id).ok());
    let terms: Vec<_> = goals
        .map(|goal| object!({ "open_gates": goal.open_gates().count() }, ctx.view(&written.snapshot).goal(goal)))
        .collect();
    session.ui.wrote(
        &written,
        &object!({ "tool": tool, "terms": terms }, written.value, page),
        Template::Imported,
    )
}

/// The words for `import::offer::commands`, if there are any.
pub fn offer(commands: &[String]) -> Option<String> {
    let words = "Another tool's state is here, and is not imported. The owner can bring it over (--dry-run previews):";
    (!commands.is_empty()).then(|| format!("{words}\n  {}", commands.join("\n  ")))
}
