//! `share`, `sync` and `conflict`.

use clap::{Args, Subcommand};

use crate::cli::args::LimitArg;
use crate::cli::ui::object;
use crate::cli::{Outcome, Session};
use crate::kernel::share::conflict;
use crate::model::{ConflictId, Prefix, counted, shell_word};
use crate::ops::share::{self, Preview};
use crate::store::Remote;
use crate::view::Page;
use crate::view::render::Template;

#[derive(Debug, Args)]
pub struct ShareArgs {
    /// A remote's name or a URL; by default origin. It need not be the code's
    remote: Option<String>,
    /// Use the branch loopx/state, for a forge that takes only branches, or to browse and protect it
    #[arg(long)]
    branch: bool,
    /// Use this ref on the remote
    #[arg(long = "ref", value_name = "REF", conflicts_with = "branch")]
    refname: Option<String>,
    /// Stop sharing, on every machine. What was published stays there
    #[arg(long, conflicts_with_all = ["remote", "branch", "refname"])]
    off: bool,
}

#[derive(Debug, Args)]
pub struct SyncArgs {
    /// Keep commits that were signed by a key which has since been revoked (owner)
    #[arg(long)]
    accept_revoked: bool,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum ConflictCommand {
    /// List what merges have set aside
    List(LimitArg),
    /// Mark a conflict as seen; with no id, all of the goal's (owner)
    Clear {
        /// The conflict: any unique start of its id
        id: Option<Prefix<ConflictId>>,
    },
}

pub fn share(session: &mut Session, args: ShareArgs) -> Outcome {
    let ctx = session.open()?;
    if args.off {
        let (synced, untold) = share::stop_sharing(&ctx)?;
        let others = untold
            .as_ref()
            .map(|why| format!(" Other machines were not told: {why}"))
            .unwrap_or_default();
        let words = format!(
            "The state {} no longer shared. What was published stays on the remote.{others}",
            if ctx.options.dry_run {
                "would be"
            } else {
                "is"
            }
        );
        return session
            .ui
            .show(&object!({ "sync_error": untold }, synced), words);
    }
    let remote = share::remote::choose(
        &ctx,
        args.remote.as_deref(),
        args.refname
            .as_deref()
            .or(args.branch.then(Remote::branch_ref)),
    )?;
    let was_shared = ctx.read()?.state.settings.sharing.is_some();
    let left = ctx
        .store
        .remote_state()
        .map(|contact| contact.remote)
        .filter(|old| was_shared && *old != remote);
    let moved_from = left.map(|old| format!("{} at {}", old.label(), old.refname));
    let mut connect = "loopx connect".to_owned();
    if let Some(address) = ctx.store.repo.address_elsewhere(&remote) {
        connect += &format!(" --remote {}", shell_word(&address));
    }
    // A machine that is connected already stays where it is unless it is told.
    if !remote.has_usual_ref() || moved_from.is_some() {
        connect += &format!(" --ref {}", shell_word(&remote.refname));
    }
    let synced = share::share(&ctx, remote)?;
    let (preview, rehearsal) = (Preview::of(&ctx.read()?), ctx.options.dry_run);
    let value = object!({ "publishes": preview, "connect_command": connect, "moved_from": moved_from, "rehearsal": rehearsal }, synced);
    session.ui.show(&value, Template::Sync)
}

pub fn sync(session: &mut Session, args: SyncArgs) -> Outcome {
    let ctx = session.open()?;
    session.ui.show(
        &object!({ "rehearsal": ctx.options.dry_run }, share::sync(&ctx, args.accept_revoked)?),
        Template::Sync,
    )
}

impl ConflictCommand {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let ctx = session.open()?;
        match self {
            Self::List(LimitArg { limit }) => {
                let snapshot = ctx.read()?;
                let goals = snapshot
                    .state
                    .goals_within(ctx.options.goal.as_ref())?
                    .iter();
                let mut conflicts: Vec<_> = goals
                    .flat_map(|goal| {
                        conflict::open_conflicts(goal)
                            .map(|conflict| object!({ "goal_id": goal.goal.id }, conflict))
                    })
                    .collect();
                let page = Page::cut(&mut conflicts, limit);
                session.ui.show(
                    &object!({ "conflicts": conflicts }, page),
                    Template::Conflicts,
                )
            }
            Self::Clear { id } => {
                let written = share::clear_conflicts(&ctx, id)?;
                session.ui.wrote(
                    &written,
                    &object!({ "cleared": written.value }),
                    format!("Cleared {}", counted(written.value.len(), "conflict")),
                )
            }
        }
    }
}
