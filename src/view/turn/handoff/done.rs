//! The finished work that a handoff lists, each todo with the best evidence for it.

use std::cmp::Reverse;

use serde::Serialize;

use crate::kernel::GoalState;
use crate::model::{
    CodeRef, Evidence, EvidenceId, Grade, Receipt, Status, Text, Todo, TodoId, last_n,
};
use crate::view::View;
use crate::view::error::Result;
use crate::view::turn::handoff::SIZES;
use crate::view::turn::handoff::listing::Listing;

#[derive(Serialize)]
pub struct DoneTodo<'a> {
    todo_id: TodoId,
    text: &'a Text,
    /// What its last turn reported.
    summary: Option<Text>,
    /// The strongest evidence of its last turn.
    evidence: Option<EvidenceLine>,
}

#[derive(Serialize)]
struct EvidenceLine {
    id: EvidenceId,
    grade: Grade,
    summary: String,
    code: CodeRef,
    stale: bool,
}

impl<'a> View<'a> {
    /// The work that is done, newest first.
    pub(super) fn done_todos(&self, goal: &'a GoalState) -> Result<Listing<DoneTodo<'a>>> {
        let all = goal.todos.summaries();
        let mut done: Vec<_> = all
            .filter(|todo| todo.is_work() && todo.status == Status::Done)
            .collect();
        done.sort_unstable_by_key(|todo| Reverse((todo.closed_at, todo.rank)));
        let mut first = vec![];
        for summary in done.iter().take(SIZES[0].items) {
            if let Ok(todo) = goal.todo(summary.id) {
                first.push(self.done_todo(goal, todo)?);
            }
        }
        Ok(Listing {
            first,
            total: done.len(),
        })
    }

    fn done_todo(&self, goal: &GoalState, todo: &'a Todo) -> Result<DoneTodo<'a>> {
        let mut done = DoneTodo {
            todo_id: todo.id,
            text: &todo.spec.text,
            summary: None,
            evidence: None,
        };
        let mut receipts: Vec<Receipt> = self.records(goal, last_n(&todo.state.turns, 1))?;
        let Some(last_turn) = receipts.pop() else {
            return Ok(done);
        };
        let evidence: Vec<Evidence> = self.records(goal, &last_turn.evidence)?;
        // Among equals `min_by_key` takes the first, where `max_by_key` would take the last.
        let strongest = evidence.into_iter().min_by_key(|it| Reverse(it.grade));
        done.summary = last_turn.summary;
        done.evidence = strongest.map(|evidence| self.evidence_line(goal, evidence));
        Ok(done)
    }

    fn evidence_line(&self, goal: &GoalState, evidence: Evidence) -> EvidenceLine {
        let tip = self.code_at_tip(goal);
        let current = tip.as_ref().or_else(|| self.worktree_code());
        EvidenceLine {
            id: evidence.id,
            grade: evidence.grade,
            summary: evidence.fact.describe(),
            stale: current.is_some_and(|current| current.at.tree != evidence.code.tree),
            code: evidence.code,
        }
    }
}
