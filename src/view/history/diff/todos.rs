//! Compares two versions of a goal's todos: their status, what they ask for, and who holds them.

use crate::kernel::GoalState;
use crate::model::{AgentId, Status, Todo, TodoKind, TodoState};
use crate::view::history::diff::difference::{Difference, DifferenceKind};

/// In the order in which the todos were added.
pub(super) fn compare(old: &GoalState, new: &GoalState) -> Vec<Difference> {
    let mut changed: Vec<&Todo> = new
        .work()
        .filter(|todo| old.todo(todo.id).ok() != Some(todo))
        .collect();
    changed.sort_by_key(|todo| todo.rank);
    changed
        .into_iter()
        .flat_map(|todo| compare_one(old.todo(todo.id).ok(), todo))
        .collect()
}

/// `old` is None for a todo that is new.
fn compare_one(old: Option<&Todo>, new: &Todo) -> Vec<Difference> {
    let about = |kind| Difference::new(kind, &new.spec.text).about(Some(new.id));
    let mut found = vec![];
    let status = new.state.status;
    if old.is_none() && status == Status::Open {
        found.push(about(DifferenceKind::TodoAdded));
    } else {
        let old_status = old.map(|old| old.state.status);
        found.extend(about(DifferenceKind::TodoStatus).if_changed(old_status, Some(status)));
    }
    if let Some(old) = old
        && (old.spec != new.spec || old.state.resume_when != new.state.resume_when)
    {
        let edited = about(DifferenceKind::TodoEdited);
        found.push(edited.with_edit(&without_progress(old), &without_progress(new)));
    }
    // Closing a todo ends its claim, which needs no entry of its own.
    if !new.is_closed() {
        let old_holder = old.and_then(holder);
        found.extend(about(DifferenceKind::TodoHolder).if_changed(old_holder, holder(new)));
    }
    found
}

fn holder(todo: &Todo) -> Option<&AgentId> {
    Some(&todo.state.claim.as_ref()?.agent)
}

/// The todo with only what it asks for and waits for, so that the lines of an edit show no more.
fn without_progress(todo: &Todo) -> Todo {
    Todo {
        kind: TodoKind::Work,
        state: TodoState {
            resume_when: todo.state.resume_when,
            ..TodoState::default()
        },
        ..todo.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::compare_one;
    use crate::model::{Id, Status, Todo, TodoId};
    use crate::view::history::diff::difference::DifferenceKind;

    fn todo() -> Todo {
        let text = "Review the patch".parse().unwrap();
        let at = "2030-01-07T09:00:00Z".parse().unwrap();
        Todo::new(TodoId::from_bits(1), text, 0, "ann".parse().unwrap(), at)
    }

    #[test]
    fn barring_an_agent_from_a_todo_is_an_edit() {
        let mut barred = todo();
        barred.spec.not_for.push("bob".parse().unwrap());

        let found = compare_one(Some(&todo()), &barred);

        assert_eq!(found.len(), 1);
        assert_eq!(found[0].kind, DifferenceKind::TodoEdited);
        let lines = &found[0].diff;
        assert!(lines.iter().any(|line| line.starts_with("+not_for:")));
    }

    #[test]
    fn progress_on_a_todo_is_no_edit() {
        let mut blocked = todo();
        blocked.state.status = Status::Blocked;
        blocked.state.strikes = 2;

        let found = compare_one(Some(&todo()), &blocked);

        let kinds: Vec<_> = found.iter().map(|difference| difference.kind).collect();
        assert_eq!(kinds, [DifferenceKind::TodoStatus]);
    }
}
