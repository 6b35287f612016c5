//! Waiting for the world: monitors, `--resume-when`, and todos that come due again.

use serde::{Deserialize, Serialize};

use crate::kernel::todo::plan::{self, NewTodo};
use crate::kernel::{GoalState, Refusal, Tx, authority, gate};
use crate::model::{
    Condition, GateKind, Id, Milestone, Monitor, Op, ProviderFault, ResumeWhen, Run, RunOutcome,
    Span, Status, Text, Time, Todo, TodoId, TodoKind,
};

/// Unchanged polls after which the pause between them doubles, at most twice.
pub const POLLS_PER_STEP: u32 = 3;
/// Each is a call to a provider at every poll.
const MAX_MILESTONES: usize = 100;

pub fn condition(tx: &mut Tx, when: ResumeWhen) -> Result<Condition, Refusal> {
    let goal = tx.goal();
    Ok(match when {
        ResumeWhen::Happened(milestone) => Condition::MonitorChanged {
            monitor: watch_for(tx, milestone)?,
            seen: 0,
        },
        ResumeWhen::TodoDone(prefix) => Condition::TodoDone {
            todo: goal.resolve(prefix)?,
        },
        ResumeWhen::At(at) => Condition::ResumeAt { at },
        ResumeWhen::MonitorChanged(prefix) => {
            let todo = goal.todo(goal.resolve(prefix)?)?;
            let monitor = todo
                .monitor()
                .ok_or_else(|| Refusal::invalid(format!("{} is not a monitor", todo.id.short())))?;
            Condition::MonitorChanged {
                monitor: todo.id,
                seen: monitor.changes,
            }
        }
    })
}

/// The monitor of a milestone, which all who wait for it share.
fn watch_for(tx: &mut Tx, milestone: Milestone) -> Result<TodoId, Refusal> {
    let wanted = Monitor::for_milestone(milestone);
    let watched: Vec<_> = open(tx.goal())
        .filter(|(_, monitor)| monitor.awaits_milestone())
        .collect();
    if let Some((todo, _)) = watched
        .iter()
        .find(|(_, monitor)| monitor.probe == wanted.probe)
    {
        return Ok(todo.id);
    } else if watched.len() >= MAX_MILESTONES {
        let problem = format!("a goal waits for at most {MAX_MILESTONES} things outside at a time");
        return Err(Refusal::LimitExceeded { problem });
    }
    let id = tx.id();
    let mut todo = Todo::new(
        id,
        milestone.describe(),
        plan::next_rank(tx.goal()),
        tx.caller.agent.clone(),
        tx.now,
    );
    todo.spec.read_only = true;
    todo.kind = TodoKind::Monitor(Box::new(wanted));
    tx.insert(vec![todo]);
    Ok(id)
}

/// Sets what a todo waits for. Waiting for a todo is a dependency, and meets the same rules.
pub fn wait_for(todo: &mut Todo, condition: Condition) {
    todo.state.resume_when = Some(condition);
    if let Condition::TodoDone { todo: other } = condition
        && !todo.spec.after.contains(&other)
    {
        todo.spec.after.push(other);
    }
}

/// A monitor that ends releases whoever waits for it, so that nothing waits for ever.
pub fn has_come(goal: &GoalState, condition: Condition, now: Time) -> bool {
    match condition {
        Condition::TodoDone { .. } => true,
        Condition::ResumeAt { at } => at <= now,
        Condition::MonitorChanged { monitor, seen } => goal.todo(monitor).is_ok_and(|todo| {
            todo.is_closed()
                || todo
                    .monitor()
                    .is_none_or(|monitor| monitor.changes > seen || monitor.has_expired(now))
        }),
    }
}

/// The next occurrence after `now`. Those that were missed are skipped, and the rhythm is kept.
pub fn next_occurrence(todo: &Todo, every: Span, now: Time) -> Time {
    let start = match todo.state.resume_when {
        Some(Condition::ResumeAt { at }) => at,
        _ => todo.created_at,
    };
    let period = every.as_seconds().max(1);
    start + Span::seconds((now.since(start).as_seconds() / period + 1).saturating_mul(period))
}

/// The pause after a poll, given how many in a row have shown nothing new.
pub fn pause(monitor: &Monitor, unchanged: u32) -> Span {
    Span::seconds(monitor.cadence.as_seconds() << (unchanged / POLLS_PER_STEP).min(2))
}

pub fn open(goal: &GoalState) -> impl Iterator<Item = (&Todo, &Monitor)> {
    goal.todos
        .open_monitors()
        .filter_map(|todo| Some((todo, todo.monitor()?)))
}

/// Why a monitor has nothing more to watch for, if so.
pub fn is_over(
    goal: &GoalState,
    todo: &Todo,
    monitor: &Monitor,
    now: Time,
) -> Option<&'static str> {
    let waits = |other: &&Todo| matches!(other.state.resume_when, Some(Condition::MonitorChanged { monitor, .. }) if monitor == todo.id);
    let mut waiters = goal.todos.awaiting_a_monitor().filter(waits).peekable();
    let served = !monitor.drives_workflow()
        && (monitor.awaits_milestone() || waiters.peek().is_some())
        && waiters.all(Todo::is_closed);
    monitor
        .has_expired(now)
        .then_some("it expired")
        .or(served.then_some("everything that waited for it is closed"))
}

/// `monitor.last` is the first result, taken just now: a change is measured from when the monitor was added.
pub fn add(tx: &mut Tx, text: &Text, monitor: &Monitor) -> Result<TodoId, Refusal> {
    if monitor.cadence == Span::default() {
        return Err(Refusal::invalid("the cadence is at least 1s"));
    } else if monitor.has_expired(tx.now) {
        return Err(Refusal::invalid("the monitor would have expired already"));
    }
    let added = plan::add(
        tx,
        &[NewTodo {
            read_only: true,
            ..text.clone().into()
        }],
    )?;
    let id = added
        .todo_ids
        .first()
        .copied()
        .ok_or(Refusal::Outdated {})?;
    authority::admit(tx, monitor.probe.command())?;
    let todo = tx.edit(id)?;
    todo.kind = TodoKind::Monitor(Box::new(Monitor {
        last: monitor.last.clone().filter(is_a_result),
        ..monitor.clone()
    }));
    tx.describe_todo_as(Op::Add, "watch", id)?;
    Ok(id)
}

/// A probe that hung or was skipped says nothing about the world.
fn is_a_result(run: &Run) -> bool {
    run.exit_code.is_some()
}

/// "Not yet" is one result, whatever is printed with it.
pub fn differs(monitor: &Monitor, run: &Run) -> bool {
    let is_news = |last: &Run| match monitor.awaits_milestone() {
        true => last.outcome != run.outcome,
        false => {
            run.outcome != RunOutcome::NotYet
                && (last.exit_code, &last.digest) != (run.exit_code, &run.digest)
        }
    };
    is_a_result(run) && monitor.last.as_ref().is_none_or(is_news)
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Polled {
    pub changed: Vec<TodoId>,
    pub ended: Vec<TodoId>,
    /// Not run, for want of the owner's authority.
    pub skipped: Vec<TodoId>,
    /// What the goal's capability made of the world.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub observed: Vec<Text>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<Unanswered>,
}

/// A monitor whose provider could not say.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unanswered {
    pub todo_id: TodoId,
    #[serde(flatten)]
    pub fault: ProviderFault,
}

impl From<(TodoId, ProviderFault)> for Unanswered {
    fn from((todo_id, fault): (TodoId, ProviderFault)) -> Self {
        Self { todo_id, fault }
    }
}

/// Records what is new. With nothing new it makes no edit, and so no commit.
pub fn record(tx: &mut Tx, runs: &[(TodoId, Run)]) -> Result<Polled, Refusal> {
    let mut polled = Polled::default();
    let skipped = || {
        runs.iter()
            .filter(|(_, run)| run.outcome == RunOutcome::Skipped)
    };
    polled.skipped = skipped().map(|(id, _)| *id).collect();
    gate::offer(tx, skipped().map(|(_, run)| run.command.clone()).collect());
    tx.describe_as(Op::Ask, "ask the owner to authorise a probe");

    let over = open(tx.goal())
        .filter_map(|(todo, monitor)| Some((todo.id, is_over(tx.goal(), todo, monitor, tx.now)?)));
    for (id, why) in over.collect::<Vec<_>>() {
        end(tx, id, why)?;
        polled.ended.push(id);
    }
    for (id, run) in runs {
        let is_new = open(tx.goal()).any(|(todo, monitor)| todo.id == *id && differs(monitor, run));
        if is_new && let Some(monitor) = tx.edit(*id)?.monitor_mut() {
            if monitor.awaits_milestone() {
                monitor.last = Some(run.clone());
                follow_milestone(tx, *id, run)?;
                if run.passed() {
                    &mut polled.ended
                } else {
                    &mut polled.changed
                }
                .push(*id);
                continue;
            }
            let is_change = monitor.last.replace(run.clone()).is_some();
            monitor.changes = monitor.changes.saturating_add(is_change.into());
            polled.changed.extend(is_change.then_some(*id));
            let verb = if is_change {
                "see a change in"
            } else {
                "take a first look at"
            };
            tx.describe_todo_as(Op::Poll, verb, *id)?.detail = Some(Text::clipped(&run.describe()));
        }
    }
    Ok(polled)
}

fn end(tx: &mut Tx, id: TodoId, why: &str) -> Result<(), Refusal> {
    let now = tx.now;
    let todo = tx.edit(id)?;
    (todo.state.status, todo.state.reason, todo.state.closed_at) =
        (Status::Done, Some(Text::clipped(why)), Some(now));
    tx.describe_todo_as(Op::Poll, "stop watching", id)?.detail = Some(Text::clipped(why));
    Ok(())
}

/// Only a pass releases those who wait. A failure says that it may never come, which is for the owner to hear.
fn follow_milestone(tx: &mut Tx, id: TodoId, run: &Run) -> Result<(), Refusal> {
    let seen = run
        .tail
        .as_ref()
        .map_or_else(|| run.describe(), ToString::to_string);
    if run.passed() {
        return end(tx, id, &seen);
    }
    if run.outcome == RunOutcome::Failed && !tx.goal().open_gates().any(|gate| gate.blocks == [id])
    {
        let question = format!(
            "Work waits for what may never come: {seen}. Wait on? Else drop that work, or release it: loopx todo supersede {}",
            id.short()
        );
        gate::raise(tx, &question, GateKind::Stall, vec![id]);
    }
    tx.describe_todo_as(Op::Poll, "see a change in", id)?.detail = Some(Text::clipped(&seen));
    Ok(())
}
