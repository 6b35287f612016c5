//! `todo`: adding, listing and changing todos. Claiming and settling are in `turn`.

pub mod monitor;

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::cli::args::{CapabilityArg, LimitArg, TodoArg};
use crate::cli::argv::{self, TEXT};
use crate::cli::goal::flags::list;
use crate::cli::turn::{self, ClaimArgs, CompleteArgs, ReleaseArgs};
use crate::cli::ui::object;
use crate::cli::{Outcome, Session};
use crate::import::plan::{self, Plan};
use crate::kernel::todo::TodoChange;
use crate::kernel::todo::plan::NewTodo;
use crate::model::{
    AgentId, Capability, CommandLine, Glob, Id, Invalid, Prefix, Priority, ResumeWhen, Span,
    Status, Text, TodoId, excerpt, listed,
};
use crate::ops::todo::Replacement;
use crate::ops::{self, TodoTarget};
use crate::view::TodoFilter;
use crate::view::render::Template;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum TodoCommand {
    /// Add a todo, or a whole plan in one commit
    Add(Box<AddArgs>),
    /// List todos, in the order of work
    List(ListArgs),
    /// Show a todo with its notes and evidence; by default the one that you hold
    Show(TodoArg),
    /// Start a turn on a todo, by default the next one, and print its packet
    Claim(ClaimArgs),
    /// Check the work, and settle the turn as done; by default on the todo that you hold
    Complete(Box<CompleteArgs>),
    /// Change a todo or add a note. With --evidence or --status done, settle the turn
    Update(Box<UpdateArgs>),
    /// Give a todo back unfinished
    Release(ReleaseArgs),
    /// Drop a todo, or replace it with others
    Supersede(SupersedeArgs),
}

#[derive(Debug, Args)]
#[command(group = clap::ArgGroup::new("what").args(["words", "text", "from"]).required(true))]
pub struct AddArgs {
    /// What is to be done
    #[arg(value_name = TEXT)]
    words: Option<String>,
    /// The same, as an option
    #[arg(long, value_name = TEXT)]
    text: Option<String>,
    /// A plan in YAML, JSON or a Markdown checklist, or - for stdin. Other options apply to each of its todos
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// P0 (first) to P4 [default: P1]
    #[arg(long)]
    priority: Option<Priority>,
    /// A todo that must be done first
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    after: Vec<String>,
    /// A check for this todo, beside the goal's
    #[arg(long, value_name = "CMD")]
    validation_command: Option<CommandLine>,
    /// Where it writes; it may then write nowhere else
    #[arg(long, value_name = "GLOB")]
    required_write_scope: Vec<Glob>,
    /// Something that the agent must have
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    required_capability: Vec<Capability>,
    /// It changes no files, and its result is a finding
    #[arg(long)]
    read_only: bool,
    /// Only this agent may claim it
    #[arg(long = "for", value_name = "AGENT")]
    meant_for: Option<AgentId>,
    /// It waits for that todo, and is not for whoever worked on it
    #[arg(long, value_name = "ID")]
    not_by_author_of: Option<String>,
    /// Wait for todo_done:ID, monitor_changed:ID, resume_at:TIME or pr_merged:#N
    #[arg(long, value_name = "COND")]
    resume_when: Option<ResumeWhen>,
    /// It recurs with this period, such as 24h
    #[arg(long, value_name = "DURATION")]
    every: Option<Span>,
    /// Ask the owner after this many turns
    #[arg(long, value_name = "N")]
    max_turns: Option<u32>,
}

#[derive(Debug, Args)]
pub struct ListArgs {
    /// open, blocked, deferred, done or superseded
    #[arg(long)]
    status: Option<Status>,
    /// Only what you could claim now
    #[arg(long)]
    ready: bool,
    #[command(flatten)]
    capabilities: CapabilityArg,
    #[command(flatten)]
    limit: LimitArg,
}

#[derive(Debug, Args)]
pub struct UpdateArgs {
    /// A note for later turns. It is not progress
    #[arg(long, value_name = TEXT)]
    note: Vec<Text>,
    /// New wording
    #[arg(long, value_name = TEXT)]
    text: Option<Text>,
    /// P0 (first) to P4
    #[arg(long)]
    priority: Option<Priority>,
    /// open, blocked, deferred or done
    #[arg(long)]
    status: Option<Status>,
    /// Why it is blocked or deferred
    #[arg(long, value_name = TEXT)]
    reason: Option<Text>,
    /// A further todo that must be done first
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    after: Vec<Prefix<TodoId>>,
    /// Its own check; '' removes it (owner)
    #[arg(long, value_name = "CMD")]
    validation_command: Option<String>,
    /// Where it writes; '' for the goal's whole scope (owner)
    #[arg(long, value_name = "GLOB")]
    required_write_scope: Vec<String>,
    /// Only this agent may claim it
    #[arg(long = "for", value_name = "AGENT")]
    meant_for: Option<AgentId>,
    /// Wait for todo_done:ID, monitor_changed:ID, resume_at:TIME or pr_merged:#N
    #[arg(long, value_name = "COND")]
    resume_when: Option<ResumeWhen>,
    /// Ask the owner after this many turns (owner)
    #[arg(long, value_name = "N")]
    max_turns: Option<u32>,
    #[command(flatten)]
    settle: CompleteArgs,
}

#[derive(Debug, Args)]
pub struct SupersedeArgs {
    #[command(flatten)]
    release: ReleaseArgs,
    /// A new todo in its place
    #[arg(long, value_name = TEXT)]
    next_agent_todo: Vec<Text>,
    /// An existing todo in its place
    #[arg(long, value_name = "ID")]
    by: Vec<Prefix<TodoId>>,
}

impl TodoCommand {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        match self {
            Self::Add(args) => add(session, *args),
            Self::List(ListArgs {
                status,
                ready,
                capabilities,
                limit,
            }) => {
                session.options.capabilities = capabilities.available_capability;
                let ctx = session.open()?;
                let snapshot = ctx.read()?;
                let goal = ctx.goal(&snapshot)?;
                let (todos, page) = ctx.view(&snapshot).todos(
                    goal,
                    TodoFilter {
                        status,
                        ready,
                        limit: limit.limit,
                    },
                );
                session.ui.show(
                    &object!({ "goal_id": goal.goal.id, "todos": todos }, page),
                    Template::Todos,
                )
            }
            Self::Show(todo) => {
                let ctx = session.open()?;
                let snapshot = ctx.read()?;
                let (goal, todo) = ctx.todo(
                    &snapshot,
                    TodoTarget {
                        todo: todo.get(),
                        turn: None,
                    },
                )?;
                session.ui.show(
                    &object!({ "todo": ctx.view(&snapshot).todo(goal, todo)? }),
                    Template::Todo,
                )
            }
            Self::Claim(args) => turn::claim(session, args),
            Self::Complete(args) => turn::complete(session, *args),
            Self::Update(args) => update(session, *args),
            Self::Release(args) => turn::release(session, args),
            Self::Supersede(args) => supersede(session, args),
        }
    }
}

impl AddArgs {
    fn plan(&self, session: &Session) -> Result<Plan, Invalid> {
        let mut plan = match &self.from {
            Some(file) => plan::parse(
                &argv::read_file(&session.env, file)?,
                &file.to_string_lossy(),
            )
            .map_err(|invalid| invalid.at(file.display()))?,
            None => Plan {
                todos: vec![plan::from_text(
                    self.words
                        .as_ref()
                        .or(self.text.as_ref())
                        .map_or("", String::as_str),
                )?],
                skipped: vec![],
            },
        };
        for todo in &mut plan.todos {
            todo.priority = self.priority.unwrap_or(todo.priority);
            todo.after.extend(self.after.iter().cloned());
            todo.write_scope
                .extend(self.required_write_scope.iter().cloned());
            todo.capabilities
                .extend(self.required_capability.iter().cloned());
            todo.read_only |= self.read_only;
            todo.validation_command = todo
                .validation_command
                .take()
                .or(self.validation_command.clone());
            todo.meant_for = todo.meant_for.take().or(self.meant_for.clone());
            todo.not_by_author_of = todo
                .not_by_author_of
                .take()
                .or(self.not_by_author_of.clone());
            todo.max_turns = todo.max_turns.or(self.max_turns);
            todo.resume_when = todo.resume_when.or(self.resume_when);
            todo.every = todo.every.or(self.every);
        }
        Ok(plan)
    }
}

fn add(session: &mut Session, args: AddArgs) -> Outcome {
    const SHOWN: usize = 20;
    let Plan { todos, mut skipped } = args.plan(session)?;
    session.request_includes(&todos);
    let written = ops::todo::add(&session.open()?, &todos)?;
    let added = &written.value;
    let mut lines: Vec<String> = added
        .todo_ids
        .iter()
        .zip(&todos)
        .take(SHOWN)
        .map(|(id, new)| format!("Added {} {}", id.short(), excerpt(&new.text, 80)))
        .collect();
    lines.extend((todos.len() > SHOWN).then(|| format!("… and {} more", todos.len() - SHOWN)));
    lines.extend((!skipped.is_empty()).then(|| format!("Skipped {}", listed(&skipped, 10))));
    lines.extend(added.gate_id.map(|gate| {
        format!("That needs a scope which the goal lacks, so it waits for the owner: loopx gate show {}", gate.short())
    }));
    skipped.truncate(100);
    let only = added.todo_ids.first().filter(|_| todos.len() == 1);
    session.ui.wrote(
        &written,
        &object!({ "todo_id": only, "skipped": skipped }, added),
        lines.join("\n"),
    )
}

fn update(session: &mut Session, args: UpdateArgs) -> Outcome {
    let UpdateArgs {
        mut settle, status, ..
    } = args;
    let done = status == Some(Status::Done);
    let mut update = TodoChange {
        text: args.text,
        priority: args.priority,
        after: args.after,
        validation_command: list("--validation-command", args.validation_command)?,
        write_scope: list("--required-write-scope", args.required_write_scope)?,
        meant_for: args.meant_for,
        max_turns: args.max_turns,
        resume_when: args.resume_when,
        ..TodoChange::default()
    };
    if done || (!settle.evidence.is_empty() && status.is_none_or(|status| status == Status::Open)) {
        if update != TodoChange::default() {
            return Err(
                Invalid::new("change the todo first, and settle it in a second command").into(),
            );
        }
        settle.summary = settle.summary.or(args.reason);
        session.options.capabilities = settle.capabilities();
        let mut request = settle.into_request();
        request.report.complete = done;
        request.report.notes = args.note;
        let response = ops::turn::settle::settle(&session.open()?, &request)?;
        return session.ui.respond(&response);
    }
    if !settle.only_words() {
        return Err(Invalid::new(
            "--next-agent-todo, --tokens, --cost and --claim-next settle a turn: add --evidence or --status done",
        )
        .into());
    }
    (update.status, update.reason, update.accept_paths) =
        (status, args.reason, settle.accept_paths);
    update.notes = args
        .note
        .into_iter()
        .chain(settle.summary)
        .chain(settle.evidence)
        .collect();
    (update.decisions, update.tried) = (settle.decision, settle.tried);
    let ctx = session.open()?;
    let written = ops::todo::update(&ctx, settle.target.get(), &update)?;
    let (goal, todo) = written
        .snapshot
        .state
        .find_todo(None, written.value.into())?;
    let row = ctx.view(&written.snapshot).row(goal, todo);
    let line = format!(
        "Updated {} ({}, {}) {}",
        todo.id.short(),
        row.priority,
        row.standing,
        excerpt(&todo.spec.text, 80)
    );
    session.ui.wrote(
        &written,
        &object!({ "todo_id": todo.id, "todo": row }),
        line,
    )
}

fn supersede(session: &mut Session, args: SupersedeArgs) -> Outcome {
    let new = args
        .next_agent_todo
        .into_iter()
        .map(NewTodo::from)
        .collect();
    let ReleaseArgs {
        target,
        reason,
        tried,
    } = args.release;
    let replacement = Replacement {
        by: args.by,
        new,
        reason,
        tried,
    };
    let written = ops::todo::supersede(&session.open()?, target.get(), &replacement)?;
    let (id, by) = (written.value.todo_id.short(), &written.value.replaced_by);
    let line = if by.is_empty() {
        format!("Dropped {id}")
    } else {
        format!(
            "Replaced {id} with {}",
            listed(by.iter().map(|id| id.short()), 20)
        )
    };
    session.ui.wrote(&written, &written.value, line)
}
