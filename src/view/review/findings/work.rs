//! Findings about the work of finished todos: that it was taken away, or that there was none.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::kernel::code::presence::Comparer;
use crate::kernel::code::recorded::RecordedTurn;
use crate::kernel::code::work::{self, RecordedDiff};
use crate::kernel::goal::audit;
use crate::model::{AgentId, Change, RepoPath, Status, Text, TodoId, TurnId};
use crate::view::review::{Result, ReviewInputs};

/// How many changed files are compared by their lines, the latest first.
const MAX_PARTS_COMPARED: usize = 500;

/// Earlier work that a settled turn took away.
#[derive(Serialize)]
pub(in crate::view::review) struct RemovedWork {
    pub turn_id: TurnId,
    /// Whose work it was. None for uncommitted edits that no turn had made, as is `text`.
    pub todo_id: Option<TodoId>,
    pub text: Option<Text>,
    /// The turn took all of it, and said that it meant to. Otherwise it took a part.
    pub reverted: bool,
    /// It was the other side of a conflict.
    #[serde(skip_serializing_if = "crate::model::is_default")]
    pub in_conflict: bool,
    pub paths: Vec<RepoPath>,
}

/// A todo that was completed with no change.
#[derive(Serialize)]
pub(in crate::view::review) struct UnchangedTodo {
    todo_id: TodoId,
    pub text: Text,
    pub reason: Text,
    /// Who gave that reason. It may be the owner.
    pub by: Option<AgentId>,
    /// A reviewer has agreed, or the owner at the audit.
    pub confirmed: bool,
}

impl ReviewInputs<'_> {
    pub(super) fn unchanged_todos(&self) -> Vec<UnchangedTodo> {
        let reviewed: BTreeSet<TodoId> = self.turns.iter().map(|turn| turn.opened.todo).collect();
        let mut unchanged = vec![];
        for goal in &self.goals {
            let unconfirmed = audit::unconfirmed(goal);
            for todo in goal
                .todos
                .done_unchanged()
                .filter(|todo| reviewed.contains(&todo.id))
            {
                unchanged.extend(todo.state.no_change.clone().map(|reason| UnchangedTodo {
                    todo_id: todo.id,
                    text: todo.spec.text.clone(),
                    reason,
                    by: self.who_completed(todo.id),
                    confirmed: !unconfirmed.contains(&todo.id),
                }));
            }
        }
        unchanged
    }

    fn who_completed(&self, todo: TodoId) -> Option<AgentId> {
        let mut turns = self.turns.iter();
        let last = turns.rfind(|turn| turn.opened.todo == todo && turn.is_completion())?;
        Some(last.last_receipt().agent.clone())
    }

    pub(super) fn removed_work(&self) -> Result<Vec<RemovedWork>> {
        let mut removed = vec![];
        for turn in &self.turns {
            let record = &turn.last_receipt().work;
            for todo in &record.reverted_todos {
                removed.push(self.removal(turn.id, Some(*todo), true, vec![]));
            }
            if !record.reverted_paths.is_empty() {
                removed.push(self.removal(turn.id, None, true, record.reverted_paths.clone()));
            }
            if !record.one_sided.is_empty() {
                removed.push(RemovedWork {
                    in_conflict: true,
                    ..self.removal(turn.id, None, true, record.one_sided.clone())
                });
            }
        }
        for ((turn, todo), paths) in self.lost_parts()? {
            if removed.iter().all(|it| it.todo_id != Some(todo)) {
                removed.push(self.removal(turn, Some(todo), false, paths.into_iter().collect()));
            }
        }
        Ok(removed)
    }

    fn removal(
        &self,
        turn_id: TurnId,
        todo_id: Option<TodoId>,
        reverted: bool,
        paths: Vec<RepoPath>,
    ) -> RemovedWork {
        let state = &self.view.snapshot.state;
        let found = todo_id.and_then(|id| state.find_todo(None, id.into()).ok());
        RemovedWork {
            turn_id,
            todo_id,
            text: found.map(|(_, todo)| todo.spec.text.clone()),
            reverted,
            in_conflict: false,
            paths,
        }
    }

    /// The paths in which the head lacks a finished todo's work, by the turn that took it away.
    fn lost_parts(&self) -> Result<BTreeMap<(TurnId, TodoId), BTreeSet<RepoPath>>> {
        let lines = Comparer {
            read: &|path, content| self.workspace.text_at(path, content),
            was_reset: &|| false,
        };
        let turns: Vec<&RecordedTurn> = self
            .turns
            .iter()
            .copied()
            .filter(|turn| is_agents_settled_work(turn))
            .collect();
        let changes_of = |turn: &&RecordedTurn| {
            work::net_work(&RecordedDiff::among(turn.evidence.iter().cloned()))
        };
        let changes: Vec<Vec<Change>> = turns.iter().map(changes_of).collect();
        let mut turns_at: HashMap<&RepoPath, Vec<usize>> = HashMap::new();
        let mut rewritten_parts = vec![];
        for (position, turn) in turns.iter().enumerate().rev() {
            let todo = turn.goal.todo(turn.opened.todo);
            let is_done = todo.is_ok_and(|todo| todo.state.status == Status::Done);
            for part in &changes[position] {
                let later = turns_at.entry(&part.path).or_default();
                if is_done && !later.is_empty() && rewritten_parts.len() < MAX_PARTS_COMPARED {
                    rewritten_parts.push((position, part, later.clone()));
                }
                later.push(position);
            }
        }

        let mut lost: BTreeMap<_, BTreeSet<RepoPath>> = BTreeMap::new();
        for (made_in, part, later) in rewritten_parts {
            let todo = turns[made_in].opened.todo;
            let at_head = self.workspace.content(&self.scope.head, &part.path)?;
            if !lines.is_gone(part, at_head.as_ref()) {
                continue;
            }
            let took_it = |position: &usize| {
                work::is_lost(&changes[made_in], part, &changes[*position], lines)
            };
            if let Some(position) = later.into_iter().rfind(took_it)
                && turns[position].opened.todo != todo
            {
                lost.entry((turns[position].id, todo))
                    .or_default()
                    .insert(part.path.clone());
            }
        }
        Ok(lost)
    }
}

/// A goal that tries work in order to throw most of it away has lost nothing by that.
fn is_agents_settled_work(turn: &RecordedTurn) -> bool {
    turn.is_settled() && turn.undoes().is_none() && !turn.goal.discards_work()
}
