//! `history` and `diff`.

use clap::Args;

use crate::cli::args::TodoArg;
use crate::cli::{Outcome, Session};
use crate::model::{AgentId, GateId, Op, Prefix, Time};
use crate::ops::store::past;
use crate::view::history::Filter;
use crate::view::render::Template;

#[derive(Debug, Args)]
pub struct HistoryArgs {
    #[command(flatten)]
    todo: TodoArg,
    /// Only about this gate
    #[arg(long, value_name = "ID")]
    gate_id: Option<Prefix<GateId>>,
    /// Only these transitions, such as complete,approve
    #[arg(long, value_name = "OP", value_delimiter = ',')]
    op: Vec<Op>,
    /// Only by this agent or person
    #[arg(long, value_name = "NAME")]
    by: Option<AgentId>,
    /// Only with these words in the message, in any case
    #[arg(long, value_name = "WORDS")]
    grep: Option<String>,
    /// Only from this time on, or this long ago, such as 2027-01-31 or 2h
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Only up to this time
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
    /// The next page: only what is listed after this commit
    #[arg(long, value_name = "COMMIT")]
    before: Option<String>,
    /// Show at most this many; 0 for all
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
}

#[derive(Debug, Args)]
pub struct DiffArgs {
    /// A commit of the state, ~N for N commits back, a time, or a length of time ago such as 2h
    #[arg(value_name = "A", default_value = "~1")]
    from: String,
    /// The same; by default the present
    #[arg(value_name = "B")]
    to: Option<String>,
    /// Show at most this many changes; 0 for all
    #[arg(long, value_name = "N", default_value_t = 40)]
    limit: usize,
}

pub fn history(session: &mut Session, args: HistoryArgs) -> Outcome {
    let ctx = session.open()?;
    let time = |text: Option<String>, flag: &str| {
        text.map(|text| Time::parse_at(&text, ctx.now()).map_err(|invalid| invalid.at(flag)))
            .transpose()
    };
    let (since, until) = (time(args.since, "--since")?, time(args.until, "--until")?);
    let named = ctx.options.goal.as_ref();
    let names_a_record = named.is_some() || args.todo.get().is_some() || args.gate_id.is_some();
    let snapshot = if names_a_record {
        ctx.read()?
    } else {
        ctx.store.read_without_goals()?
    };
    snapshot.state.goals_within(named)?;
    let found = args
        .todo
        .get()
        .map(|prefix| snapshot.state.find_todo(named, prefix))
        .transpose()?;
    let filter = Filter {
        goal: found.map(|(goal, _)| &goal.goal.id).or(named),
        todo: found.map(|(_, todo)| todo),
        gate: args
            .gate_id
            .map(|id| snapshot.state.find_gate(named, id))
            .transpose()?
            .map(|(_, gate)| gate.id),
        ops: args.op,
        by: args.by,
        words: args.grep.map(|words| words.to_lowercase()),
        since,
        until,
        before: args
            .before
            .map(|revision| past::commit(&ctx, &snapshot, &revision))
            .transpose()?,
        limit: args.limit,
    };
    session
        .ui
        .show(&ctx.view(&snapshot).history(&filter)?, Template::History)
}

/// The earlier of the two is the start, whichever was named first.
pub fn diff(session: &mut Session, args: DiffArgs) -> Outcome {
    let ctx = session.open()?;
    let tip = ctx.read()?;
    let named = ctx.options.goal.as_ref();
    tip.state.goals_within(named)?;
    let from = if args.from == "~1" && tip.version.length == 1 {
        "~0"
    } else {
        &args.from
    };
    let mut sides = [
        past::read(&ctx, &tip, from)?,
        past::read(&ctx, &tip, args.to.as_deref().unwrap_or("~0"))?,
    ];
    sides.sort_by_key(|side| side.snapshot.version.length);
    let [earlier, later] = &sides;
    session.ui.show(
        &later
            .view(&ctx)
            .diff(&earlier.snapshot, named, args.limit)?,
        Template::Diff,
    )
}
