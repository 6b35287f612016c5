//! What a free worker takes up next, given what the other workers have been given.
//!
//! A worker claims its todo only once its worktree is ready, which can take minutes. So the state
//! alone does not say which todos are free.

use serde::Serialize;

use crate::kernel::branch::queue;
use crate::kernel::goal::quota::Budget;
use crate::kernel::schedule::in_turn_order;
use crate::kernel::turn::hosted::HostHealth;
use crate::kernel::{Board, Caller, GoalState, State};
use crate::model::{GoalId, Span, Time, Todo, TodoId};

/// A turn for a worker.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub goal: GoalId,
    /// None for a planning turn, and in a goal that works in place, whose runner chooses.
    pub todo: Option<TodoId>,
}

/// All that the choice is made from, beside who is to get the turn.
pub struct Dispatcher<'a> {
    pub state: &'a State,
    pub goals: &'a [GoalState],
    pub now: Time,
    /// What the busy workers have been given.
    pub given: &'a [Assignment],
    /// The goals in which no worker may start now.
    pub resting: &'a [GoalId],
    /// How the host that would take the turn has been doing.
    pub health: &'a HostHealth,
    /// A worker has just been started to see whether that host works again.
    pub is_probing: bool,
}

impl<'a> Dispatcher<'a> {
    /// The next turn for a worker. With `only_its_own`, only a todo that is meant for it will do.
    pub fn next(&self, worker: &'a Caller, only_its_own: bool) -> Option<Assignment> {
        // While the host is in doubt, one try says as much as several.
        if self.health.is_in_doubt() && self.is_probing {
            return None;
        }
        let mut order = in_turn_order(self.state, self.goals, worker, self.now);
        order.retain(|it| it.may_run() && !it.is_audit());
        order.retain(|it| !self.resting.contains(&it.goal.goal.id));
        order.sort_by_key(|it| self.given_in(it.goal).count());

        for scheduled in order {
            let goal = scheduled.goal;
            let assign = |todo| {
                let goal = goal.goal.id.clone();
                Some(Assignment { goal, todo })
            };
            if goal.goal.branch.is_none() {
                if only_its_own && !self.is_checkout_in_use() {
                    return assign(None);
                }
                continue;
            }
            if scheduled.decision.todo.is_none() {
                if self.given_in(goal).next().is_none() {
                    return assign(None);
                }
                continue;
            }
            let board = Board::new(self.state, goal, worker, self.now);
            let free = || {
                let ready = board.frontier();
                let ready = ready.filter(|todo| !only_its_own || todo.spec.meant_for.is_some());
                ready
                    .filter(|todo| self.is_free(goal, todo))
                    .map(|it| it.id)
            };
            if let Some(todo) = self.health.todo_to_try(free()).or_else(|| free().next()) {
                return assign(Some(todo));
            }
        }
        None
    }

    fn given_in(&self, goal: &'a GoalState) -> impl Iterator<Item = &'a Assignment> {
        self.given.iter().filter(|it| it.goal == goal.goal.id)
    }

    /// Goals without a branch share the one checkout.
    fn is_checkout_in_use(&self) -> bool {
        let mut in_place = self.goals.iter().filter(|goal| goal.goal.branch.is_none());
        in_place.any(|goal| self.given_in(goal).next().is_some())
    }

    /// Whether the todo would still be ready once the other workers have made their claims.
    fn is_free(&self, goal: &'a GoalState, todo: &Todo) -> bool {
        let mut others = self
            .given_in(goal)
            .filter_map(|it| goal.todo(it.todo?).ok());
        !others.any(|other| {
            other.id == todo.id
                || todo.spec.overlaps(&other.spec)
                || (queue::keeps_losing(todo) && queue::keeps_losing(other))
        })
    }
}

/// How a budget falls short of a number of workers.
#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "limit", rename_all = "snake_case")]
pub enum Shortfall {
    /// Fewer turns are left than there are workers.
    Turns { left: u64 },
    /// With all workers busy, the time that is left lasts this long.
    Time { lasts: Span },
}

/// None if the budget can keep this many workers busy.
pub fn shortfall(budget: &Budget, workers: u32) -> Option<Shortfall> {
    let workers = u64::from(workers);
    if workers < 2 {
        return None;
    }
    let left = budget.allowed_turns.saturating_sub(budget.spent_turns);
    if left < workers {
        return Some(Shortfall::Turns { left });
    }
    let slots_left = budget.allowed_slots.saturating_sub(budget.spent_slots);
    let minutes = slots_left * u64::from(budget.slot_minutes) / workers;
    let lasts = Span::minutes(minutes);
    (budget.compute < workers as f64).then_some(Shortfall::Time { lasts })
}
