//! Telling the owner, once by each channel, of each new gate, stall and finished goal.

use std::time::Duration;

use crate::capability::provider::webhook::{self, Notice, Topic, Webhook};
use crate::kernel::GoalState;
use crate::kernel::goal::audit;
use crate::model::{CommandLine, GateKind, Span, Time, excerpt};
use crate::ops::{Context, Error, Result};
use crate::store::{LocalRecord, NoticeChannel};
use crate::sys::{Clock, files};
use crate::workspace::Launch;

const TIME_LIMIT: Span = Span::minutes(1);
/// A goal that finished longer ago than this is not news to a heartbeat that starts now.
const FRESH: Span = Span::hours(24);
/// Slack takes one message a second.
const PACE: Span = Span::seconds(1);

pub enum Channel {
    Command(CommandLine),
    Webhook,
}

impl Channel {
    fn kind(&self) -> NoticeChannel {
        match self {
            Self::Command(_) => NoticeChannel::Command,
            Self::Webhook => NoticeChannel::Webhook,
        }
    }
}

pub fn channels(
    ctx: &Context,
    command: Option<CommandLine>,
) -> impl Iterator<Item = Channel> + use<> {
    let has_webhook = webhook::file(ctx.env()).is_some_and(|file| file.exists());
    command
        .map(Channel::Command)
        .into_iter()
        .chain(has_webhook.then_some(Channel::Webhook))
}

/// What this clone has not yet told by this channel.
pub fn untold(ctx: &Context, goal: &GoalState, channel: &Channel) -> Vec<Notice> {
    let gates = goal.open_gates().map(|gate| Notice {
        topic: if gate.kind == GateKind::Stall {
            Topic::Stall
        } else {
            Topic::Gate
        },
        id: gate.id.to_string(),
        goal: Some(goal.goal.id.clone()),
        gate: Some(gate.id),
        words: gate.question.clone(),
    });
    let finished = audit::passed(goal)
        .filter(|audit| audit.at + FRESH > ctx.now())
        .map(|audit| Notice {
            topic: Topic::Finished,
            id: audit.id.to_string(),
            goal: Some(goal.goal.id.clone()),
            gate: None,
            words: goal.goal.objective.clone(),
        });
    gates
        .chain(finished)
        .filter(|notice| {
            ctx.store
                .local
                .load::<bool>(LocalRecord::NoticeSent(channel.kind(), &notice.id))
                .is_none()
        })
        .collect()
}

/// Returns why it failed, which leaves it untold. A heartbeat in another worktree may be telling it instead.
pub fn describe(ctx: &Context, channel: &Channel, notice: &Notice) -> Result<Option<String>> {
    let local = &ctx.store.local;
    let entry = LocalRecord::NoticeSent(channel.kind(), &notice.id);
    let lock = files::lock(&local.notice_lock(channel.kind()), Duration::ZERO)?;
    if lock.is_none() || local.load::<bool>(entry).is_some() {
        return Ok(None);
    }
    let failure = match channel {
        Channel::Command(command) => run(ctx, command, notice)?,
        Channel::Webhook => post(ctx, notice)?,
    };
    if failure.is_none() {
        local.save(entry, &true)?;
    }
    Ok(failure)
}

/// The message goes to the command's standard input and environment, and never into its line.
fn run(ctx: &Context, command: &CommandLine, notice: &Notice) -> Result<Option<String>> {
    let (local, message) = (&ctx.store.local, notice.message(excerpt));
    let input = files::input(&local.logs(), &format!("{message}\n"))?;
    let variables = [
        ("LOOPX_EVENT", notice.topic.to_string()),
        (
            "LOOPX_GOAL_ID",
            notice
                .goal
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default(),
        ),
        (
            "LOOPX_GATE_ID",
            notice.gate.map(|id| id.to_string()).unwrap_or_default(),
        ),
        ("LOOPX_MESSAGE", message),
    ];
    let launch = Launch {
        stdin: Some(&input),
        variables: &variables,
        ..Launch::new(command, TIME_LIMIT)
    };
    let run = ctx.workspace()?.run(launch, local)?;
    Ok((!run.passed()).then(|| run.describe()))
}

fn post(ctx: &Context, notice: &Notice) -> Result<Option<String>> {
    if let (Clock::System, Some(last)) = (
        ctx.env().clock,
        ctx.store.local.load::<Time>(LocalRecord::LastWebhookPost),
    ) {
        let early =
            Duration::from_millis((last + PACE).millis().saturating_sub(ctx.now().millis()));
        std::thread::sleep(early.min(PACE.duration()));
    }
    let sent = Webhook::required(ctx.env())
        .map_err(Error::from)
        .and_then(|webhook| webhook.send(ctx, notice));
    ctx.store
        .local
        .save(LocalRecord::LastWebhookPost, &ctx.now())?;
    match sent {
        Err(Error::Provider(fault)) => Ok(Some(format!("{fault} ({})", fault.kind))),
        sent => sent.map(|()| None),
    }
}
