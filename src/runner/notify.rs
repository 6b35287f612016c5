//! Telling the owner of each new gate, stall and finished goal, and of what keeps a heartbeat from
//! working, once by each channel.
//!
//! The clone records each notice after it is sent. So a crash in between sends it twice, and never
//! loses it. Heartbeats in several worktrees share these records, and take turns by a lock.

use std::time::Duration;

use crate::capability::provider::webhook::{self, Notice, Topic, Webhook};
use crate::kernel::GoalState;
use crate::kernel::decide::{RunState, decide};
use crate::kernel::goal::{audit, pull_request};
use crate::kernel::todo::monitor;
use crate::model::{CommandLine, FaultKind, GateKind, Span, Text, Time, excerpt};
use crate::ops::{Context, Error, Result};
use crate::store::{LocalRecord, NoticeChannel, Snapshot};
use crate::sys::files;
use crate::workspace::Launch;

const COMMAND_TIME_LIMIT: Span = Span::minutes(1);
/// A goal that finished longer ago than this is not news to a heartbeat that starts now.
const MAX_AGE_OF_FINISH: Span = Span::hours(24);
/// Slack takes one message a second.
const TIME_BETWEEN_POSTS: Span = Span::seconds(1);

/// A way to reach the owner.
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

/// What came of an attempt to send a notice.
pub enum Delivery {
    Sent,
    /// A heartbeat in another worktree has sent it, or is sending by this channel now.
    LeftToAnother,
    /// It stays unsent, for this reason.
    Failed(String),
}

/// The notify command, if there is one, and the webhook, if the user has set one up.
pub fn channels(ctx: &Context, command: Option<&CommandLine>) -> Vec<Channel> {
    let mut channels = vec![];
    if let Some(command) = command {
        channels.push(Channel::Command(command.clone()));
    }
    if webhook::file(ctx.env()).is_some_and(|file| file.exists()) {
        channels.push(Channel::Webhook);
    }
    channels
}

/// All that there is to tell of a goal.
pub fn of_goal(ctx: &Context, snapshot: &Snapshot, goal: &GoalState) -> Vec<Notice> {
    let mut notices = vec![];
    for gate in goal.open_gates() {
        let topic = if gate.kind == GateKind::Stall {
            Topic::Stall
        } else {
            Topic::Gate
        };
        notices.push(Notice {
            topic,
            id: gate.id.to_string(),
            goal: Some(goal.goal.id.clone()),
            gate: Some(gate.id),
            words: gate.question.clone(),
        });
    }
    if let Some(audit) = audit::passed(goal)
        && audit::finished(goal)
        && audit.at.max(pull_request::ended_at(goal)) + MAX_AGE_OF_FINISH > ctx.now()
    {
        notices.push(Notice {
            topic: Topic::Finished,
            id: audit.id.to_string(),
            goal: Some(goal.goal.id.clone()),
            gate: None,
            words: goal.goal.objective.clone(),
        });
    }
    notices.extend(of_spent_budget(ctx, snapshot, goal));
    for (todo, _) in monitor::open(goal) {
        let fault = ctx.store.local.schedule(todo).fault;
        if let Some(fault) = fault.filter(|fault| fault.kind == FaultKind::Refused) {
            let words = format!("{}: a monitor cannot be polled: {fault}", goal.goal.id);
            notices.push(of_heartbeat(
                Topic::Trouble,
                &todo.id.to_string(),
                todo.created_at,
                &words,
            ));
        }
    }
    notices
}

/// A budget can be spent again with each turn, so this is told at most once a day.
fn of_spent_budget(ctx: &Context, snapshot: &Snapshot, goal: &GoalState) -> Option<Notice> {
    let decision = decide(&ctx.board(snapshot, goal));
    let id = &goal.goal.id;
    (decision.state == RunState::Throttled).then(|| Notice {
        topic: Topic::Budget,
        id: format!("budget-{id}-{}", ctx.now().date()),
        goal: None,
        gate: None,
        words: Text::clipped(&format!("{id} waits: {}", decision.reason)),
    })
}

/// A notice about the heartbeat itself. `since` and `subject` tell it from others on its topic.
pub fn of_heartbeat(topic: Topic, subject: &str, since: Time, words: &str) -> Notice {
    Notice {
        topic,
        id: format!("{topic}-{subject}-{}", since.millis()),
        goal: None,
        gate: None,
        words: Text::clipped(words),
    }
}

/// Sends a notice, and records that it was sent.
pub fn send(ctx: &Context, channel: &Channel, notice: &Notice) -> Result<Delivery> {
    let local = &ctx.store.local;
    let lock = files::lock(&local.notice_lock(channel.kind()), Duration::ZERO)?;
    if lock.is_none() || was_sent(ctx, channel, notice) {
        return Ok(Delivery::LeftToAnother);
    }
    let delivery = match channel {
        Channel::Command(command) => run_command(ctx, command, notice)?,
        Channel::Webhook => post_to_webhook(ctx, notice)?,
    };
    if let Delivery::Sent = delivery {
        local.save(sent_record(channel, notice), &true)?;
    }
    Ok(delivery)
}

fn sent_record<'a>(channel: &Channel, notice: &'a Notice) -> LocalRecord<'a> {
    LocalRecord::NoticeSent(channel.kind(), &notice.id)
}

pub fn was_sent(ctx: &Context, channel: &Channel, notice: &Notice) -> bool {
    let record = sent_record(channel, notice);
    ctx.store.local.load::<bool>(record).is_some()
}

/// An agent may have written the message. So it goes to the command's standard input and
/// environment, and never into its command line.
fn run_command(ctx: &Context, command: &CommandLine, notice: &Notice) -> Result<Delivery> {
    let local = &ctx.store.local;
    let message = notice.message(excerpt);
    // The news may be that the disk is full.
    let input = files::piped_input(format!("{message}\n"))?;
    let goal_id = notice.goal.as_ref().map(ToString::to_string);
    let gate_id = notice.gate.as_ref().map(ToString::to_string);
    let variables = [
        ("LOOPX_EVENT", notice.topic.to_string()),
        ("LOOPX_GOAL_ID", goal_id.unwrap_or_default()),
        ("LOOPX_GATE_ID", gate_id.unwrap_or_default()),
        ("LOOPX_MESSAGE", message),
    ];
    let launch = Launch {
        stdin: Some(&input),
        variables: &variables,
        ..Launch::new(command, COMMAND_TIME_LIMIT)
    };
    let run = ctx.workspace()?.run(launch, local)?;
    if run.passed() {
        Ok(Delivery::Sent)
    } else {
        Ok(Delivery::Failed(run.describe()))
    }
}

fn post_to_webhook(ctx: &Context, notice: &Notice) -> Result<Delivery> {
    wait_since_last_post(ctx);
    let sent = match Webhook::required(ctx.env()) {
        Ok(webhook) => webhook.send(ctx, notice),
        Err(fault) => Err(fault.into()),
    };
    let local = &ctx.store.local;
    local.save(LocalRecord::LastWebhookPost, &ctx.now())?;
    match sent {
        Ok(()) => Ok(Delivery::Sent),
        Err(Error::Provider(fault)) => Ok(Delivery::Failed(format!("{fault} ({})", fault.kind))),
        Err(error) => Err(error),
    }
}

/// Sleeps for what is left of the time between two posts. A fixed clock does not wait.
fn wait_since_last_post(ctx: &Context) {
    if !ctx.env().has_real_clock() {
        return;
    }
    let Some(last_post) = ctx.store.local.load::<Time>(LocalRecord::LastWebhookPost) else {
        return;
    };
    let earliest = last_post + TIME_BETWEEN_POSTS;
    let too_early_by = Duration::from_millis(earliest.millis().saturating_sub(ctx.now().millis()));
    // The bound is for a clock that has been put back.
    std::thread::sleep(too_early_by.min(TIME_BETWEEN_POSTS.duration()));
}
