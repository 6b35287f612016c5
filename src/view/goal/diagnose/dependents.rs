//! Which todos wait for which, so that a diagnosis can say how much each obstacle holds up.

use std::collections::{HashMap, HashSet};

use crate::kernel::GoalState;
use crate::model::TodoId;

/// A goal's dependencies, from the todo that is awaited to those that wait for it.
pub(super) struct Dependents<'a> {
    goal: &'a GoalState,
    waiting_for: HashMap<TodoId, Vec<TodoId>>,
}

impl<'a> Dependents<'a> {
    pub fn of(goal: &'a GoalState) -> Self {
        let mut waiting_for: HashMap<TodoId, Vec<TodoId>> = HashMap::new();
        for todo in goal.todos.iter() {
            // Whoever waits for a superseded todo waits for its replacements.
            let awaited = if todo.is_closed() {
                &todo.state.replaced_by
            } else {
                &todo.spec.after
            };
            for id in awaited {
                waiting_for.entry(*id).or_default().push(todo.id);
            }
        }
        Self { goal, waiting_for }
    }

    /// The unfinished todos that wait for any of these, directly or through others.
    pub fn behind(&self, todos: &[TodoId]) -> HashSet<TodoId> {
        let mut found = HashSet::new();
        let mut to_visit = todos.to_vec();
        while let Some(id) = to_visit.pop() {
            for waiting in self.waiting_for.get(&id).into_iter().flatten() {
                let is_new = found.insert(*waiting);
                if is_new {
                    to_visit.push(*waiting);
                }
            }
        }
        found.retain(|id| self.goal.todo(*id).is_ok_and(|todo| !todo.is_closed()));
        found
    }
}
