//! `quota`.

use clap::Subcommand;

use crate::cli::args::{CapabilityArg, Format, LimitArg, TurnArg};
use crate::cli::ui::object;
use crate::cli::{Exit, Outcome, Session};
use crate::model::{Id, counted};
use crate::ops;
use crate::view::render::Template;
use crate::view::{Page, ShouldRun};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum QuotaCommand {
    /// Whether a turn may run now, and on what. Prints JSON when piped
    ShouldRun {
        /// Exit with 1 when the answer is no
        #[arg(long)]
        exit_code: bool,
        #[command(flatten)]
        capabilities: CapabilityArg,
    },
    /// Show what your last settled turn was charged, or raise that
    SpendSlot {
        #[command(flatten)]
        target: TurnArg,
        /// Raise its charge to this many slots
        #[arg(long, value_name = "N")]
        slots: Option<u64>,
    },
    /// A goal's spend against its limits
    Status,
    /// The goals, in the order in which they would get turns
    Plan(LimitArg),
}

impl QuotaCommand {
    pub fn run(self, session: &mut Session) -> Outcome {
        match self {
            Self::ShouldRun {
                exit_code,
                capabilities,
            } => {
                session.options.capabilities = capabilities.available_capability;
                should_run(session, exit_code)
            }
            Self::SpendSlot { target, slots } => {
                let ctx = session.open()?;
                let written = ops::turn::lease::spend(&ctx, target.get(), slots)?;
                let spent = &written.value;
                let (goal, _) = written
                    .snapshot
                    .state
                    .find_todo(None, spent.todo_id.into())?;
                let verb = if spent.appended {
                    "is now charged"
                } else {
                    "was already charged"
                };
                let line = format!(
                    "{} on {} {verb} {}",
                    spent.turn_id.short(),
                    spent.todo_id.short(),
                    counted(spent.slots as usize, "slot")
                );
                let quota = ctx.view(&written.snapshot).goal(goal).quota;
                session.ui.wrote(
                    &written,
                    &object!({ "already_charged": !spent.appended, "quota": quota }, spent),
                    line,
                )
            }
            Self::Status => {
                let ctx = session.open()?;
                let snapshot = ctx.read()?;
                let answer = ctx.view(&snapshot).should_run(ctx.goal(&snapshot)?);
                session.ui.show(
                    &object!({ "goal_id": answer.goal_id, "state": answer.state, "quota": answer.quota }),
                    Template::Quota,
                )
            }
            Self::Plan(LimitArg { limit }) => {
                let ctx = session.open()?;
                let snapshot = ctx.read()?;
                let mut goals = ctx
                    .view(&snapshot)
                    .by_turn(snapshot.state.goals_within(ctx.options.goal.as_ref())?);
                let page = Page::cut(&mut goals, limit);
                let first = goals.first().ok_or(crate::kernel::Refusal::NoGoal {})?;
                let next = first.goal_id.as_ref().filter(|_| first.should_run);
                session.ui.show(
                    &object!({ "next_goal_id": next, "quota": first.quota, "goals": goals }, page),
                    Template::QuotaPlan,
                )
            }
        }
    }
}

fn should_run(session: &mut Session, exit_code: bool) -> Outcome {
    if session.ui.format.is_none() && !session.env.screen {
        session.ui.format = Some(Format::Json);
    }
    let ctx = session.open()?;
    let answer = match ctx.read_fresh() {
        Ok(snapshot) => ctx.view(&snapshot).should_run(ctx.goal(&snapshot)?),
        Err(ops::Error::Store(fault)) if fault.blocks_health() => {
            ShouldRun::blocked(&fault, ctx.now())
        }
        Err(error) => return Err(error.into()),
    };
    session.ui.show(&answer, Template::ShouldRun)?;
    Ok(if exit_code && !answer.should_run {
        Exit::Failure
    } else {
        Exit::Success
    })
}
