//! The flags of `todo`, and the requests that they make. Those of `claim`, `complete` and `release`
//! are in `cli::turn`.

pub mod monitor;

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::cli::args::{CapabilityArg, LimitArg, TodoArg};
use crate::cli::argv::TEXT;
use crate::cli::goal::flags;
use crate::cli::turn::{self, ClaimArgs, CompleteArgs, ReleaseArgs};
use crate::cli::{Outcome, Session, released_keys};
use crate::import::plan::{self, Plan};
use crate::model::{
    AgentId, Capability, CommandLine, Cost, Glob, Invalid, Prefix, Priority, ResumeWhen, Span,
    Status, Text, TodoId,
};
use crate::ops::todo::add::{self, AddTodosRequest, TodoOptions};
use crate::ops::todo::list::{self, ListTodosRequest};
use crate::ops::todo::show::{self, ShowTodoRequest};
use crate::ops::todo::supersede::{self, SupersedeRequest};
use crate::ops::todo::update::{self, FieldChanges, SettlementOptions, UpdateTodoRequest};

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
    /// Ask the owner once its turns have cost this much
    #[arg(long, value_name = "X")]
    max_cost: Option<Cost>,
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
    /// Its own check; '' removes it
    #[arg(long, value_name = "CMD")]
    validation_command: Option<String>,
    /// Where it writes; '' for the goal's whole scope
    #[arg(long, value_name = "GLOB")]
    required_write_scope: Vec<String>,
    /// Only this agent may claim it
    #[arg(long = "for", value_name = "AGENT")]
    meant_for: Option<AgentId>,
    /// Wait for todo_done:ID, monitor_changed:ID, resume_at:TIME or pr_merged:#N
    #[arg(long, value_name = "COND")]
    resume_when: Option<ResumeWhen>,
    /// Ask the owner after this many turns
    #[arg(long, value_name = "N")]
    max_turns: Option<u32>,
    /// Ask the owner once its turns have cost this much
    #[arg(long, value_name = "X")]
    max_cost: Option<Cost>,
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
            Self::List(args) => list(session, args),
            Self::Show(todo) => show(session, todo),
            Self::Claim(args) => turn::claim(session, args),
            Self::Complete(args) => turn::complete(session, *args),
            Self::Update(args) => update(session, *args),
            Self::Release(args) => turn::release(session, args),
            Self::Supersede(args) => supersede(session, args),
        }
    }
}

fn add(session: &mut Session, args: AddArgs) -> Outcome {
    let Plan { todos, skipped } = read_plan(session, &args)?;
    let options = TodoOptions {
        priority: args.priority,
        after: args.after,
        validation_command: args.validation_command,
        write_scope: args.required_write_scope,
        capabilities: args.required_capability,
        read_only: args.read_only,
        meant_for: args.meant_for,
        not_by_author_of: args.not_by_author_of,
        resume_when: args.resume_when,
        every: args.every,
        max_turns: args.max_turns,
        max_cost: args.max_cost,
    };
    let request = AddTodosRequest {
        todos,
        options,
        skipped,
    };
    released_keys::include_todos(&mut session.options, &request);
    let response = add::add(&session.open()?, &request)?;
    session.ui.respond(&response)
}

/// The plan in the file of `--from`, or else a plan of the one todo that was given.
fn read_plan(session: &Session, args: &AddArgs) -> Result<Plan, Invalid> {
    if let Some(file) = &args.from {
        let content = crate::import::read_document(&session.env, file)?;
        let plan = plan::parse(&content, &file.to_string_lossy());
        return plan.map_err(|invalid| invalid.at(file.display()));
    }
    let text = args.words.as_deref().or(args.text.as_deref());
    Ok(Plan {
        todos: vec![plan::from_text(text.unwrap_or_default())?],
        skipped: vec![],
    })
}

fn list(session: &mut Session, args: ListArgs) -> Outcome {
    session.options.capabilities = args.capabilities.available_capability;
    let request = ListTodosRequest {
        status: args.status,
        ready: args.ready,
        limit: args.limit.limit,
    };
    let response = list::list(&session.open()?, &request)?;
    session.ui.respond(&response)
}

fn show(session: &mut Session, todo: TodoArg) -> Outcome {
    let request = ShowTodoRequest { todo: todo.get() };
    let response = show::show(&session.open()?, &request)?;
    session.ui.respond(&response)
}

fn update(session: &mut Session, args: UpdateArgs) -> Outcome {
    let capabilities = args.settle.capabilities();
    let fields = FieldChanges {
        text: args.text,
        priority: args.priority,
        after: args.after,
        validation_command: flags::list("--validation-command", args.validation_command)?,
        write_scope: flags::list("--required-write-scope", args.required_write_scope)?,
        meant_for: args.meant_for,
        max_turns: args.max_turns,
        max_cost: args.max_cost,
        resume_when: args.resume_when,
    };
    let settlement = SettlementOptions {
        next_todos: args.settle.next_agent_todo,
        tokens: args.settle.tokens,
        cost: args.settle.cost,
        claim_next: args.settle.claim_next,
        no_change: args.settle.no_change,
        reverts: args.settle.reverts,
    };
    let request = UpdateTodoRequest {
        target: args.settle.target.get(),
        status: args.status,
        reason: args.reason,
        summary: args.settle.summary,
        evidence: args.settle.evidence,
        notes: args.note,
        decisions: args.settle.decision,
        tried: args.settle.tried,
        accept_paths: args.settle.accept_paths,
        fields,
        settlement,
    };
    // The capabilities are for the turn that comes after a settlement.
    if request.settles() {
        session.options.capabilities = capabilities;
    }
    let response = update::update(&session.open()?, request)?;
    session.ui.respond(&response)
}

fn supersede(session: &mut Session, args: SupersedeArgs) -> Outcome {
    let request = SupersedeRequest {
        target: args.release.target.get(),
        by: args.by,
        new_todos: args.next_agent_todo,
        reason: args.release.reason,
        tried: args.release.tried,
    };
    let response = supersede::supersede(&session.open()?, &request)?;
    session.ui.respond(&response)
}
