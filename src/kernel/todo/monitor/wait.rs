//! What a todo waits for with `--resume-when`, and when a recurring todo comes due again.
//!
//! Nothing is written when a wait ends. Whether it has ended is worked out at each reading.

use crate::kernel::todo::{monitor, plan};
use crate::kernel::{GoalState, Refusal, Tx};
use crate::model::{
    Condition, Id, Milestone, Monitor, ResumeWhen, Span, Time, Todo, TodoId, TodoKind,
};

/// Each costs a call to a provider at every poll.
const MAX_MILESTONES: usize = 100;

/// Resolves what the caller gave into a condition that can be stored. For a milestone this adds a
/// monitor, unless the goal has one for it.
pub fn condition(tx: &mut Tx, when: ResumeWhen) -> Result<Condition, Refusal> {
    let goal = tx.goal();
    match when {
        ResumeWhen::At(at) => Ok(Condition::ResumeAt { at }),
        ResumeWhen::TodoDone(prefix) => Ok(Condition::TodoDone {
            todo: goal.resolve(prefix)?,
        }),
        ResumeWhen::MonitorChanged(prefix) => {
            let id = goal.resolve(prefix)?;
            let Some(monitor) = goal.todo(id)?.monitor() else {
                return Err(Refusal::invalid(format!("{} is not a monitor", id.short())));
            };
            Ok(Condition::MonitorChanged {
                monitor: id,
                seen: monitor.changes,
            })
        }
        ResumeWhen::Happened(milestone) => Ok(Condition::MonitorChanged {
            monitor: find_or_add_monitor(tx, milestone)?,
            seen: 0,
        }),
    }
}

/// All the todos that wait for one milestone share one monitor.
fn find_or_add_monitor(tx: &mut Tx, milestone: Milestone) -> Result<TodoId, Refusal> {
    let wanted = Monitor::for_milestone(milestone);
    let mut milestones = 0;
    for (todo, monitor) in monitor::open(tx.goal()) {
        if monitor.probe == wanted.probe {
            return Ok(todo.id);
        }
        if monitor.awaits_milestone() {
            milestones += 1;
        }
    }
    if milestones >= MAX_MILESTONES {
        let problem = format!("a goal waits for at most {MAX_MILESTONES} things outside at a time");
        return Err(Refusal::LimitExceeded { problem });
    }
    let id = tx.id();
    let rank = plan::next_rank(tx.goal());
    let author = tx.caller.agent.clone();
    let mut todo = Todo::new(id, milestone.describe(), rank, author, tx.now);
    todo.spec.read_only = true;
    todo.kind = TodoKind::Monitor(Box::new(wanted));
    tx.insert(vec![todo]);
    Ok(id)
}

/// Sets what a todo waits for. Waiting for another todo also makes that a dependency, so that the
/// rules on cycles and replacements apply.
pub fn wait_for(todo: &mut Todo, condition: Condition) {
    todo.state.resume_when = Some(condition);
    if let Condition::TodoDone { todo: other } = condition
        && !todo.spec.after.contains(&other)
    {
        todo.spec.after.push(other);
    }
}

/// Whether a condition no longer holds its todo back.
pub fn has_come(goal: &GoalState, condition: Condition, now: Time) -> bool {
    match condition {
        // The dependency that `wait_for` added does the waiting.
        Condition::TodoDone { .. } => true,
        Condition::ResumeAt { at } => at <= now,
        Condition::MonitorChanged { monitor, seen } => {
            let Ok(todo) = goal.todo(monitor) else {
                return false;
            };
            let Some(monitor) = todo.monitor() else {
                return true;
            };
            // A monitor that ends releases its waiters, so that nothing waits for ever.
            monitor.changes > seen || todo.is_closed() || monitor.has_expired(now)
        }
    }
}

/// When a recurring todo is next due, after `now`. Occurrences that were missed are skipped, and
/// the later ones keep their times.
pub fn next_occurrence(todo: &Todo, every: Span, now: Time) -> Time {
    let start = match todo.state.resume_when {
        Some(Condition::ResumeAt { at }) => at,
        _ => todo.created_at,
    };
    let period = every.as_seconds().max(1);
    let periods = now.since(start).as_seconds() / period + 1;
    start + Span::seconds(periods.saturating_mul(period))
}
