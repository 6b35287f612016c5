//! `turn`, `heartbeat` and `heartbeat-prompt`.

use std::time::Duration;

use clap::Subcommand;
use indicatif::{ProgressBar, ProgressStyle};

use crate::cli::turn::host_flags::{HeartbeatFlags, HostFlags};
use crate::cli::ui::{Ui, object};
use crate::cli::{Outcome, Session};
use crate::host::run::Host;
use crate::kernel::decide::Action;
use crate::model::{
    ErrorCode, GoalId, Id, ResultKind, Span, Todo, counted, excerpt, listed, printable,
};
use crate::runner::heartbeat::{Event, Heartbeat};
use crate::runner::turn::TurnResult;
use crate::sys::Env;
use crate::view::render::{Screen, Template, render};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum TurnCommand {
    /// Show the route and the packet of the next hosted turn; writes nothing
    Plan(HostFlags),
    /// Run one turn with a host, or finish one that was cut off
    RunOnce(HostFlags),
}

impl TurnCommand {
    pub fn run(self, session: &mut Session) -> Outcome {
        match self {
            Self::RunOnce(flags) if !session.options.dry_run => run_once(session, &flags),
            Self::Plan(flags) | Self::RunOnce(flags) => plan(session, &flags),
        }
    }
}

fn plan(session: &mut Session, flags: &HostFlags) -> Outcome {
    session.options.dry_run = true;
    let planned = flags
        .start(
            session,
            flags.setup_for(flags.host.unwrap_or(Host::Generic)),
        )?
        .plan()?;
    let text = format!(
        "Route: {} ({})\n\n{}",
        planned.route,
        planned.answer.reason,
        planned.packet.as_deref().unwrap_or("")
    );
    let route = object!({ "kind": planned.route, "would_invoke_host": planned.would_invoke_host, "selected_todo": planned.answer.selected_todo });
    session.ui.show(
        &object!({ "route": route, "result_kind": null, "turn_id": null }, planned),
        text,
    )
}

/// It draws on a terminal only.
fn spinner(todo: &Todo) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner()
        .with_style(style)
        .with_message(excerpt(&todo.spec.text, 60))
        .with_finish(indicatif::ProgressFinish::AndClear);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(150));
    }
    spinner
}

fn describe(result: &TurnResult) -> String {
    let kind = match result.result_kind {
        ResultKind::ValidatedCompletion => "done".to_owned(),
        ResultKind::ValidatedProgress => "progress".to_owned(),
        other => other.to_string().replace('_', " "),
    };
    let spent = [
        Some(counted(result.slots as usize, "slot")),
        (result.usage.tokens > 0).then(|| format!("{} tokens", result.usage.tokens)),
        (result.usage.cost.amount() > 0.0)
            .then(|| format!("cost {:.2}", result.usage.cost.amount())),
        (!result.new_todo_ids.is_empty())
            .then(|| format!("added {}", counted(result.new_todo_ids.len(), "todo"))),
        result
            .code_commit
            .as_ref()
            .map(|commit| format!("commit {}", commit.short())),
    ];
    let reason = excerpt(&result.reason, 200);
    let what = match result.todo_id {
        Some(id) => format!(
            "{kind} {} ({}){}{reason}",
            id.short(),
            listed(spent.iter().flatten(), 5),
            if reason.is_empty() { "" } else { ": " }
        ),
        None if result.result_kind == ResultKind::HostFailure => format!("{kind}: {reason}"),
        None => reason,
    };
    let gate = result
        .gate_id
        .map(|gate| format!(" [loopx gate show {}]", gate.short()));
    [
        Some(what),
        gate,
        result
            .warning
            .as_ref()
            .map(|warning| format!(" [{}]", excerpt(warning, 200))),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The keys of a refusal, for a result that is one.
fn refusal(kind: ResultKind, reason: &str) -> serde_json::Map<String, serde_json::Value> {
    let (code, hint) = match kind {
        ResultKind::HostFailure => (ErrorCode::HostFailure, "loopx turn plan"),
        ResultKind::WritebackFailed => (ErrorCode::WritebackFailed, "loopx doctor"),
        ResultKind::LeaseLost => (ErrorCode::LeaseLost, "loopx status"),
        _ => (ErrorCode::ValidationFailed, "loopx status"),
    };
    object!({ "error_code": code, "error": reason, "hint": hint })
}

fn run_once(session: &mut Session, flags: &HostFlags) -> Outcome {
    let runner = flags.start(session, flags.setup()?)?;
    let mut spinning = None;
    let result = runner.run_once(None, &mut |_, todo| spinning = Some(spinner(todo)));
    drop(spinning);
    let result = result?;
    let ctx = runner.open(result.goal_id.as_ref())?;
    let after = ctx
        .read()
        .ok()
        .and_then(|snapshot| Some(ctx.view(&snapshot).should_run(ctx.goal(&snapshot).ok()?)));
    let mut hint = after.as_ref().map(|after| after.scheduler_hint);
    if let Some(hint) = hint
        .as_mut()
        .filter(|_| result.failure.is_some_and(|fault| fault.is_external()))
    {
        *hint = crate::kernel::schedule::SchedulerHint::new(
            Action::Wait,
            Some(ctx.now() + Span::minutes(5)),
            ctx.now(),
        );
    }
    let failure = result
        .failed()
        .then(|| refusal(result.result_kind, &result.reason));
    let value = object!({ "state": after.as_ref().map(|after| after.state), "scheduler_hint": hint }, result, failure);
    session
        .ui
        .verdict(!result.failed(), &value, describe(&result))
}

/// With `--json` the events go to stderr, and stdout keeps its one object.
fn log(ui: &mut Ui, env: &Env, goal: Option<&GoalId>, words: &str) {
    let time = env.now().brief();
    let goal = goal.map(|goal| format!("{goal}: ")).unwrap_or_default();
    let line = format!(
        "{} {goal}{}\n",
        ui.screen.paint(time.trim_end_matches(" UTC"), "dim"),
        printable(words)
    );
    if ui.is_json() {
        ui.aside(&line)
    } else {
        drop(ui.print(&line))
    }
}

pub fn heartbeat(session: &mut Session, flags: &HeartbeatFlags) -> Outcome {
    let (setup, limits) = (flags.host.setup()?, flags.limits());
    if session.options.dry_run {
        return plan(session, &flags.host);
    }
    let runner = flags.host.start(session, setup)?;
    let (ctx, Session { ui, env, .. }) = (runner.open(None)?, session);
    let snapshot = ctx.read()?;
    let opening = object!({
        "host": runner.setup.host,
        "agent": ctx.caller.agent,
        "timeout": runner.setup.timeout,
        "max_turns": limits.max_turns,
        "until_idle": limits.until_idle,
        "goals": ctx.view(&snapshot).by_turn(snapshot.state.goals_within(ctx.options.goal.as_ref())?),
    });
    log(
        ui,
        env,
        None,
        render(Template::Heartbeat, &opening, Screen::PLAIN)?.trim_end(),
    );
    drop((snapshot, ctx));

    let mut spinning = None;
    let mut report = |event: Event| {
        spinning = None;
        match event {
            Event::TurnStarted(goal, todo) => {
                log(
                    ui,
                    env,
                    Some(goal),
                    &format!("start {} {}", todo.id.short(), excerpt(&todo.spec.text, 80)),
                );
                spinning = Some(spinner(todo));
            }
            Event::TurnEnded(result) => log(ui, env, result.goal_id.as_ref(), &describe(result)),
            Event::Remark(goal, words) => log(ui, env, goal, &words),
        }
    };
    let summary = Heartbeat::new(runner, limits, &mut report).run();
    drop(spinning);
    let summary = summary?;
    let failure = summary.gave_up.map(|kind| refusal(kind, &summary.reason));
    let line = format!(
        "Stopped after {}: {}",
        counted(summary.turns as usize, "turn"),
        summary.reason
    );
    ui.verdict(failure.is_none(), &object!({}, summary, failure), line)
}

pub fn prompt(session: &mut Session) -> Outcome {
    let ctx = session.open()?;
    let snapshot = ctx.read()?;
    let goal = &ctx.goal(&snapshot)?.goal;
    let value = object!({ "goal": goal, "agent": ctx.options.agent });
    let task_body =
        ctx.view(&snapshot)
            .overrides()
            .render(Template::HeartbeatPrompt, &value, Screen::PLAIN)?;
    session.ui.show(
        &object!({ "goal_id": goal.id, "task_body": task_body }),
        task_body,
    )
}
