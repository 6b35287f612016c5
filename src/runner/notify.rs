//! Telling the owner, once, of each new gate, stall and finished goal.

use crate::kernel::{GoalState, audit};
use crate::model::*;
use crate::ops::{Context, Result};
use crate::workspace::Launch;

const TIME_LIMIT: Span = Span::minutes(1);
/// A goal that finished longer ago than this is not news to a heartbeat that starts now.
const FRESH: Span = Span::hours(24);

word_enum! {
    Topic { Gate = "gate", Stall = "stall", Finished = "finished" }
}

pub struct News {
    /// What it is remembered by.
    name: String,
    topic: Topic,
    gate: Option<GateId>,
    pub message: String,
}

/// What this clone has not yet told.
pub fn untold(ctx: &Context, goal: &GoalState) -> Vec<News> {
    let id = &goal.goal.id;
    let gates = goal.open_gates().map(|gate| News {
        name: format!("told/{}", gate.id),
        topic: if gate.stake == Stake::Stall { Topic::Stall } else { Topic::Gate },
        gate: Some(gate.id),
        message: format!("{id} needs you: {} Run: loopx gate show {}", excerpt(&gate.question, 300), gate.id.short()),
    });
    let finished = audit::passed(goal).filter(|audit| audit.at + FRESH > ctx.now()).map(|audit| News {
        name: format!("told/{}", audit.id),
        topic: Topic::Finished,
        gate: None,
        message: format!("{id} is finished: {}", excerpt(&goal.goal.objective, 300)),
    });
    gates.chain(finished).filter(|news| ctx.store.local.load::<bool>(&news.name).is_none()).collect()
}

/// The message goes to the command's standard input and environment, and never into its line.
/// None if a heartbeat in another worktree is telling it. A failure leaves it untold.
pub fn tell(ctx: &Context, goal: &GoalId, command: &CommandLine, news: &News) -> Result<Option<Run>> {
    let local = &ctx.store.local;
    let lock = crate::sys::files::lock(&local.folder.join("told/lock"), std::time::Duration::ZERO)?;
    if lock.is_none() || local.load::<bool>(&news.name).is_some() {
        return Ok(None);
    }
    let input = crate::sys::files::input(&local.logs(), &format!("{}\n", news.message))?;
    let variables = [
        ("LOOPX_EVENT", news.topic.to_string()),
        ("LOOPX_GOAL_ID", goal.to_string()),
        ("LOOPX_GATE_ID", news.gate.map(|id| id.to_string()).unwrap_or_default()),
        ("LOOPX_MESSAGE", news.message.clone()),
    ];
    let run = ctx
        .workspace()?
        .run(Launch { stdin: Some(&input), variables: &variables, ..Launch::new(command, TIME_LIMIT) }, local)?;
    if run.passed() {
        local.save(&news.name, &true)?;
    }
    Ok(Some(run))
}
