//! `monitor`.

use clap::{Args, Subcommand};

use crate::capability::ops::{PollRequest, poll};
use crate::cli::args::{LimitArg, TodoArg};
use crate::cli::argv::TEXT;
use crate::cli::ui::object;
use crate::cli::{Outcome, Session};
use crate::model::{CommandLine, Id, Invalid, Monitor, Probe, Span, Text, Todo};
use crate::ops::todo::monitor::{self, MonitorSelection};
use crate::view::Page;
use crate::view::render::Template;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum MonitorCommand {
    /// Watch a command's result, so that todos can wait for it to change
    Add(AddArgs),
    /// List the monitors, with their last results
    List(LimitArg),
    /// Run the probes now. Only a change makes a commit
    Poll {
        #[command(flatten)]
        todo: TodoArg,
        /// Only those whose time has come, as the heartbeat does
        #[arg(long)]
        due: bool,
    },
}

#[derive(Debug, Args)]
#[command(group = clap::ArgGroup::new("what").args(["words", "text"]).required(true))]
pub struct AddArgs {
    /// What is being watched
    #[arg(value_name = TEXT)]
    words: Option<Text>,
    /// The same, as an option
    #[arg(long, value_name = TEXT)]
    text: Option<Text>,
    /// A command whose exit code and output are the result. It is run once now
    #[arg(long, value_name = "CMD")]
    probe: CommandLine,
    /// The pause between polls, which grows to four times this while nothing changes
    #[arg(long, value_name = "DURATION", default_value = "30m")]
    cadence: Span,
    /// When to stop watching: a time, or a length of time from now
    #[arg(long, value_name = "WHEN")]
    expires_at: Option<String>,
}

impl MonitorCommand {
    pub fn run(self, session: &mut Session) -> Outcome {
        let ctx = session.open()?;
        match self {
            Self::Add(AddArgs {
                words,
                text,
                probe,
                cadence,
                expires_at,
            }) => {
                let text = words
                    .or(text)
                    .ok_or_else(|| Invalid::new("say what is being watched"))?;
                let when = |text: String| {
                    text.parse()
                        .map(|span: Span| ctx.now() + span)
                        .or_else(|_| text.parse())
                };
                let expires_at = expires_at
                    .map(when)
                    .transpose()
                    .map_err(|invalid: Invalid| invalid.at("--expires-at"))?;
                let written = monitor::add(
                    &ctx,
                    &text,
                    &Monitor {
                        expires_at,
                        ..Monitor::new(Probe::Shell(probe), cadence)
                    },
                )?;
                let id = written.value.short();
                let line = format!(
                    "Watching {id} every {cadence}. To wait for a change: loopx todo add '…' --resume-when monitor_changed:{id}"
                );
                session
                    .ui
                    .wrote(&written, &object!({ "todo_id": written.value }), line)
            }
            Self::List(LimitArg { limit }) => {
                let snapshot = ctx.read()?;
                let goal = ctx.goal(&snapshot)?;
                let mut all: Vec<(&Todo, &Monitor)> = goal
                    .todos
                    .iter()
                    .filter_map(|todo| Some((todo, todo.monitor()?)))
                    .collect();
                all.sort_by_key(|(todo, _)| (todo.is_closed(), todo.rank));
                let page = Page::cut(&mut all, limit);
                let row = |(todo, watch): (&Todo, &Monitor)| {
                    let next =
                        (!todo.is_closed()).then(|| monitor::due_at(&ctx, goal, todo, watch));
                    object!({ "todo_id": todo.id, "text": todo.spec.text, "status": todo.state.status, "reason": todo.state.reason, "changes": watch.changes, "next_due_at": next, "fault": ctx.store.local.schedule(todo).fault }, watch)
                };
                session.ui.show(
                    &object!({ "monitors": all.into_iter().map(row).collect::<Vec<_>>() }, page),
                    Template::Monitors,
                )
            }
            Self::Poll { todo, due } => {
                let which = match todo.get() {
                    Some(prefix) => MonitorSelection::Only(prefix),
                    None if due => MonitorSelection::Due,
                    None => MonitorSelection::All,
                };
                session.ui.respond(&poll(&ctx, &PollRequest { which })?)
            }
        }
    }
}
