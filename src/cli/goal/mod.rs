//! `start-goal`, `configure-goal` and `goal`.

pub mod flags;
pub mod import;
pub mod quota;
pub mod status;

use std::str::FromStr;

use clap::{Args, Subcommand};

use crate::cli::args::LimitArg;
use crate::cli::argv::TEXT;
use crate::cli::goal::flags::GoalFlags;
use crate::cli::ui::object;
use crate::cli::{Failure, Outcome, Session};
use crate::model::{ErrorCode, GoalId, Invalid, Terms, Text, printable};
use crate::ops::{self, Context, Written};
use crate::view::Page;
use crate::view::render::Template;

#[derive(Debug, Args)]
pub struct StartArgs {
    /// On a terminal, ask for what the flags leave out
    #[arg(long)]
    guided: bool,
    #[command(flatten)]
    flags: GoalFlags,
}

#[derive(Debug, Args)]
pub struct ConfigureArgs {
    #[command(flatten)]
    flags: GoalFlags,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum GoalCommand {
    /// List the goals
    List(LimitArg),
    /// Show a goal's terms and budget
    Show(GoalArg),
    /// Stop new turns (owner)
    Pause(PauseArgs),
    /// Allow turns again (owner)
    Resume(PauseArgs),
    /// Run the acceptance checks, and finish the goal if they pass
    Audit {
        #[command(flatten)]
        goal: GoalArg,
        /// Accept what unsettled turns left outside the scope (owner)
        #[arg(long)]
        accept_paths: bool,
    },
}

#[derive(Debug, Args)]
pub struct GoalArg {
    /// The goal, as with -g
    goal: Option<GoalId>,
}

#[derive(Debug, Args)]
pub struct PauseArgs {
    #[command(flatten)]
    goal: GoalArg,
    /// Why, for the log
    #[arg(long, value_name = TEXT)]
    reason: Option<Text>,
}

impl GoalArg {
    fn open(self, session: &mut Session) -> Result<Context, Failure> {
        session.options.goal = self.goal.or(session.options.goal.take());
        session.open()
    }
}

pub fn start(session: &mut Session, args: StartArgs) -> Outcome {
    let mut new = args.flags.read(&session.env)?;
    session.request_includes(&new);
    new.id = session.options.goal.clone().or(new.id);
    let ctx = session.open()?;
    if args.guided && session.env.terminal && ctx.caller.is_owner {
        interview(session, &mut new.terms)?;
    }
    start_with(session, &ctx, &new)
}

pub(super) fn start_with(
    session: &mut Session,
    ctx: &Context,
    new: &ops::goal::NewGoal,
) -> Outcome {
    let written = ops::goal::start(ctx, new)?;
    let goal = written.snapshot.state.goal(&written.value.goal.goal_id)?;
    let command =
        |words: &str| crate::kernel::decide::command(&ctx.board(&written.snapshot, goal), words);
    let plan = goal
        .todos
        .is_empty()
        .then(|| command("todo add 'The first step'") + "   # optional: else the first turn plans");
    let plan = plan.or_else(|| {
        let is_bare = goal.driver_todo().is_some() && goal.todos.len() == 1;
        is_bare.then(|| {
            command("monitor poll")
                + "   # the capability takes its first step; a heartbeat does this too"
        })
    });
    let turn = [
        command("todo claim") + "   # an agent starts a turn",
        "loopx todo complete --summary 'What was done'".to_owned(),
        "loopx status".to_owned(),
    ];
    let next_steps: Vec<String> = plan.into_iter().chain(turn).collect();
    let search = written.value.search.as_ref();
    let (adopted, warning) = (
        search.is_some_and(|search| search.adopted),
        search.and_then(|search| search.warning.as_ref()),
    );
    let mut value = object!({ "goal": ctx.view(&written.snapshot).goal(goal), "next_steps": next_steps }, written.value);
    if adopted || warning.is_some() {
        value = object!({ "adopted": adopted, "warning": warning }, value);
        if !session.ui.is_json() {
            session.ui.aside(&format!(
                "{}\n",
                warning.map_or("Adopted the shared state.", String::as_str)
            ));
        }
    }
    let imports = search
        .map(|_| crate::import::offer::commands(ctx, &written.snapshot.state))
        .unwrap_or_default();
    if let Some(offer) = crate::cli::goal::import::offer(&imports) {
        value = object!({ "import_commands": imports }, value);
        if !session.ui.is_json() {
            session.ui.aside(&format!("{}\n", printable(&offer)));
        }
    }
    session.ui.wrote(&written, &value, Template::Started)
}

/// Asks for the few terms that every goal should have.
fn interview(session: &mut Session, terms: &mut Terms) -> Result<(), Failure> {
    fn ask<T>(
        session: &mut Session,
        question: &str,
        parse: impl Fn(&str) -> Result<T, Invalid>,
    ) -> Result<T, Failure> {
        loop {
            session.ui.aside(&format!(
                "{}\n> ",
                session.ui.screen.paint(question, "bold")
            ));
            let mut line = String::new();
            if !std::io::stdin()
                .read_line(&mut line)
                .is_ok_and(|length| length > 0)
            {
                return Err(
                    Invalid::new("the questions were cut short, and no goal was started").into(),
                );
            }
            match parse(line.trim()) {
                Ok(answer) => return Ok(answer),
                Err(invalid) => session.ui.aside(&format!("{invalid}\n")),
            }
        }
    }
    fn optional<T: FromStr<Err = Invalid>>(line: &str) -> Result<Option<T>, Invalid> {
        (!line.is_empty()).then(|| line.parse()).transpose()
    }
    if terms.objective.is_none() {
        terms.objective = Some(ask(session, "What do you want done?", str::parse)?);
    }
    if terms.write_scope.is_none() {
        let globs = |line: &str| {
            line.split_whitespace()
                .map(|glob| glob.trim_end_matches(',').parse())
                .collect()
        };
        terms.write_scope = Some(ask(
            session,
            "Where may agents write? Such as: src/** docs/** (empty: read-only)",
            globs,
        )?);
    }
    if terms.validation_command.is_none() {
        terms.validation_command = ask(
            session,
            "Which command must pass after every todo? Such as: cargo test (empty: none)",
            optional,
        )?
        .map(|check| vec![check]);
    }
    if terms.accept.is_none() && terms.criteria.is_none() {
        terms.accept = ask(
            session,
            "Which command shows that the goal is done? (empty: you will judge)",
            optional,
        )?
        .map(|check| vec![check]);
    }
    if terms.quota.compute.is_none() {
        terms.quota.compute = ask(
            session,
            "How much of each day may agents work? Such as: 40% (empty: all of it)",
            optional,
        )?;
    }
    Ok(())
}

fn report(session: &mut Session, ctx: &Context, written: &Written<GoalId>) -> Outcome {
    let goal = ctx
        .view(&written.snapshot)
        .goal(written.snapshot.state.goal(&written.value)?);
    session.ui.wrote(
        written,
        &object!({ "goal_id": written.value, "goal": goal }),
        Template::Goal,
    )
}

pub fn configure(session: &mut Session, args: ConfigureArgs) -> Outcome {
    let new = args.flags.read(&session.env)?;
    session.request_includes(&new);
    if !new.todos.is_empty() {
        return Err(Invalid::new(
            "configure-goal adds no todos; take them out of the file, and use `todo add --from`",
        )
        .into());
    }
    let ctx = GoalArg {
        goal: session.options.goal.clone().or(new.id),
    }
    .open(session)?;
    report(session, &ctx, &ops::goal::configure(&ctx, &new.terms)?)
}

impl GoalCommand {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let paused = matches!(self, Self::Pause(_));
        match self {
            Self::List(LimitArg { limit }) => {
                let ctx = session.open()?;
                let snapshot = ctx.read()?;
                let mut goals: Vec<_> = snapshot
                    .state
                    .goals
                    .iter()
                    .map(|goal| ctx.view(&snapshot).goal(goal))
                    .collect();
                let page = Page::cut(&mut goals, limit);
                session
                    .ui
                    .show(&object!({ "goals": goals }, page), Template::Goals)
            }
            Self::Show(goal) => {
                let ctx = goal.open(session)?;
                let snapshot = ctx.read()?;
                session.ui.show(
                    &object!({ "goal": ctx.view(&snapshot).goal(ctx.goal(&snapshot)?) }),
                    Template::Goal,
                )
            }
            Self::Pause(args) | Self::Resume(args) => {
                let ctx = args.goal.open(session)?;
                report(
                    session,
                    &ctx,
                    &ops::goal::set_paused(&ctx, paused, args.reason.as_ref())?,
                )
            }
            Self::Audit { goal, accept_paths } => {
                let written = ops::goal::audit::audit(&goal.open(session)?, accept_paths)?;
                let audited = &written.value;
                if audited.passed || audited.gate_id.is_some() {
                    return session.ui.wrote(&written, audited, Template::Audit);
                }
                let refusal = object!({ "error_code": ErrorCode::ValidationFailed, "error": "the audit failed", "hint": "loopx quota should-run" }, audited);
                session
                    .ui
                    .wrote_verdict(false, &written, &refusal, Template::Audit)
            }
        }
    }
}
