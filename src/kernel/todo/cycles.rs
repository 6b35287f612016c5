//! The rule that no todo waits for itself.
//!
//! A todo waits for its dependencies while it is unfinished, and for its replacements once it is
//! superseded. The search keeps its own stack, since a chain can be 100,000 todos long.

use std::collections::HashMap;

use crate::kernel::{GoalState, Refusal};
use crate::model::{TodoId, excerpt};

/// How many todos of a cycle the refusal names.
const MAX_NAMED: usize = 20;

#[derive(Clone, Copy)]
enum Visit {
    /// It is on the path that is being followed.
    OnPath,
    /// It is known to lead to no cycle.
    Cleared,
}

/// Refuses if any todo that is reachable from `starts` waits for itself.
pub fn refuse_cycles(goal: &GoalState, starts: &[TodoId]) -> Result<(), Refusal> {
    let mut visits: HashMap<TodoId, Visit> = HashMap::new();
    for &start in starts {
        // Each todo on the path, with the todos that it waits for and that are yet to be followed.
        let mut path = vec![(start, awaited_by(goal, start))];
        visits.entry(start).or_insert(Visit::OnPath);
        while let Some((id, awaited)) = path.last_mut() {
            let Some(next) = awaited.next() else {
                visits.insert(*id, Visit::Cleared);
                path.pop();
                continue;
            };
            match visits.get(&next) {
                Some(Visit::Cleared) => {}
                Some(Visit::OnPath) => {
                    let cycle = path.iter().map(|(id, _)| *id).skip_while(|id| *id != next);
                    return Err(refusal(goal, cycle));
                }
                None => {
                    visits.insert(next, Visit::OnPath);
                    path.push((next, awaited_by(goal, next)));
                }
            }
        }
    }
    Ok(())
}

fn awaited_by(goal: &GoalState, id: TodoId) -> impl Iterator<Item = TodoId> {
    let mut dependencies: &[TodoId] = &[];
    let mut replacements: &[TodoId] = &[];
    if let Ok(todo) = goal.todo(id) {
        if !todo.is_closed() {
            dependencies = &todo.spec.after;
        }
        replacements = &todo.state.replaced_by;
    }
    dependencies.iter().chain(replacements).copied()
}

fn refusal(goal: &GoalState, cycle: impl Iterator<Item = TodoId>) -> Refusal {
    let texts = cycle
        .filter_map(|id| goal.todo(id).ok())
        .take(MAX_NAMED)
        .map(|todo| format!("`{}`", excerpt(&todo.spec.text, 40)));
    Refusal::DependencyCycle {
        cycle: texts.collect(),
    }
}
