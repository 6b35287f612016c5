//! `gate`.

use clap::{Args, Subcommand};

use crate::cli::args::LimitArg;
use crate::cli::argv::TEXT;
use crate::cli::ui::object;
use crate::cli::{Outcome, Session};
use crate::kernel::GateStatus;
use crate::kernel::gate::{GateReply, Question};
use crate::model::{CommandLine, GateId, Glob, Id, Invalid, Prefix, Text, TodoId, Verdict};
use crate::ops;
use crate::view::Page;
use crate::view::render::Template;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum GateCommand {
    /// Ask the owner one concrete question. Work that it does not block goes on
    Ask(AskArgs),
    /// List gates, the open ones first
    List {
        /// open, approved, answered, rejected or withdrawn
        #[arg(long)]
        status: Option<GateStatus>,
        #[command(flatten)]
        limit: LimitArg,
    },
    /// Show a question, what is at stake, the evidence so far, and how to answer
    Show(GateArg),
    /// Say yes (owner)
    Approve {
        #[command(flatten)]
        reply: ReplyArgs,
        /// Approve the command for this commit, not the one at which it was asked
        #[arg(long, value_name = "REV")]
        commit: Option<String>,
    },
    /// Say no, or take back the approval of a command that has not started. What the gate blocks stays blocked until you reopen or drop it (owner)
    Reject(ReplyArgs),
    /// Choose an option, or answer in words (owner)
    Answer(ReplyArgs),
    /// Run an approved command, once, with its readback
    Exec(GateArg),
}

#[derive(Debug, Args)]
#[command(group = clap::ArgGroup::new("asked").args(["words", "question"]).required(true))]
pub struct AskArgs {
    /// The question
    #[arg(value_name = "QUESTION")]
    words: Option<Text>,
    /// The same, as an option
    #[arg(long, value_name = TEXT)]
    question: Option<Text>,
    /// A todo that waits for the answer
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    blocks: Vec<Prefix<TodoId>>,
    /// All work waits for the answer
    #[arg(long)]
    blocks_all: bool,
    /// An answer to choose from
    #[arg(long, value_name = TEXT)]
    option: Vec<Text>,
    /// The exact command to run if the owner approves
    #[arg(long, value_name = "CMD")]
    command: Option<CommandLine>,
    /// A command that exits 0 if that took effect
    #[arg(long, value_name = "CMD", requires = "command")]
    readback: Option<CommandLine>,
    /// A scope to grant if the owner approves
    #[arg(long, value_name = "GLOB")]
    write_scope: Vec<Glob>,
}

#[derive(Debug, Args)]
#[group(required = true, multiple = false)]
pub struct GateArg {
    /// The gate: any unique start of its id
    #[arg(value_name = "ID")]
    id: Option<Prefix<GateId>>,
    /// The same, as an option
    #[arg(long, value_name = "ID", visible_alias = "todo-id")]
    gate_id: Option<Prefix<GateId>>,
}

impl GateArg {
    fn get(&self) -> Result<Prefix<GateId>, Invalid> {
        self.id
            .or(self.gate_id)
            .ok_or_else(|| Invalid::new("name the gate"))
    }
}

#[derive(Debug, Args)]
pub struct ReplyArgs {
    #[command(flatten)]
    gate: GateArg,
    /// One of the gate's options, or its number
    #[arg(long, value_name = TEXT)]
    option: Option<Text>,
    /// The answer in words
    #[arg(long, value_name = TEXT)]
    text: Option<Text>,
    /// Why; later turns are told
    #[arg(long, value_name = TEXT)]
    reason: Option<Text>,
    /// Record what the owner said in chat, if the goal allows that
    #[arg(long)]
    relayed: bool,
}

impl GateCommand {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        match self {
            Self::Ask(args) => ask(session, args),
            Self::List { status, limit } => {
                let ctx = session.open()?;
                let snapshot = ctx.read()?;
                let mut gates = ctx.view(&snapshot).gates(
                    snapshot.state.goals_within(ctx.options.goal.as_ref())?,
                    status,
                );
                let page = Page::cut(&mut gates, limit.limit);
                session
                    .ui
                    .show(&object!({ "gates": gates }, page), Template::Gates)
            }
            Self::Show(gate) => {
                let ctx = session.open()?;
                let snapshot = ctx.read()?;
                let (goal, gate) = ops::gate::find(&ctx, &snapshot, gate.get()?)?;
                session.ui.show(
                    &object!({ "gate": ctx.view(&snapshot).gate(goal, gate)? }),
                    Template::Gate,
                )
            }
            Self::Approve { reply, commit } => answer(session, Verdict::Approved, reply, commit),
            Self::Reject(reply) => answer(session, Verdict::Rejected, reply, None),
            Self::Answer(reply) => answer(session, Verdict::Answered, reply, None),
            Self::Exec(gate) => {
                let written = ops::gate::effect::exec(&session.open()?, gate.get()?)?;
                let receipt = &written.value;
                let runs = [("Command", &receipt.run), ("Readback", &receipt.readback)];
                let lines: String = runs
                    .iter()
                    .filter_map(|(name, run)| {
                        Some(format!("\n  {name:<9} {}", run.as_ref()?.describe()))
                    })
                    .collect();
                let how = if receipt.run.is_some() {
                    "took effect"
                } else {
                    "was cut off earlier, and had taken effect"
                };
                let value = object!({ "gate_id": receipt.gate, "receipt": receipt });
                session.ui.wrote(
                    &written,
                    &value,
                    format!("The command of {} {how}{lines}", receipt.gate.short()),
                )
            }
        }
    }
}

fn ask(session: &mut Session, args: AskArgs) -> Outcome {
    let AskArgs {
        words,
        question,
        blocks,
        blocks_all,
        option: options,
        command,
        readback,
        write_scope,
    } = args;
    let text = words
        .or(question)
        .ok_or_else(|| Invalid::new("give the question"))?;
    let written = ops::gate::ask(
        &session.open()?,
        &Question {
            text,
            blocks,
            blocks_all,
            options,
            command,
            readback,
            write_scope,
        },
    )?;
    let id = written.value.gate_id.short();
    let line = format!(
        "{} {id}. Tell the owner to run: loopx gate show {id}",
        if written.value.created {
            "Asked"
        } else {
            "Already asked:"
        }
    );
    session.ui.wrote(&written, &written.value, line)
}

fn answer(
    session: &mut Session,
    verdict: Verdict,
    args: ReplyArgs,
    commit: Option<String>,
) -> Outcome {
    let ctx = session.open()?;
    let commit = commit
        .map(|revision| {
            ctx.store
                .repo
                .resolve(&revision)
                .ok_or_else(|| Invalid::not(&revision, "a commit in this repository"))
        })
        .transpose()?;
    let words: Vec<&str> = args
        .text
        .iter()
        .chain(&args.reason)
        .map(|text| &**text)
        .collect();
    let text = (!words.is_empty()).then(|| Text::clipped(&words.join("\n")));
    let written = ops::gate::answer(
        &ctx,
        args.gate.get()?,
        &GateReply {
            verdict,
            option: args.option,
            text,
            relayed: args.relayed,
            via: None,
            commit,
        },
    )?;
    let (goal, gate) = written
        .snapshot
        .state
        .find_gate(None, written.value.into())?;
    let view = ctx.view(&written.snapshot).gate(goal, gate)?;
    session.ui.wrote(
        &written,
        &object!({ "gate_id": gate.id, "gate": view }),
        Template::Gate,
    )
}
