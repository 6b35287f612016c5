//! The edits that a rule can make within one goal.

use std::ops::{Deref, DerefMut};

use crate::kernel::{Board, Draft, GoalState, Refusal};
use crate::model::{
    Addition, Code, CodeRef, CommitMessage, Goal, GoalId, Id, Link, Note, NoteKind, Noun, Op,
    Permit, PermitKind, Text, Todo, TodoId,
};

/// A [`Draft`] that is narrowed to one goal. Most rules take one.
///
/// Each edit changes the draft's state at once, so a later part of the rule sees it, and is noted
/// in the draft's `Edits`, so the store writes it. Nothing is visible to anyone else until the draft
/// is committed. Through `Deref` it also offers the caller, the time and new ids.
pub struct Tx<'a> {
    draft: &'a mut Draft,
    /// The place of its goal among the state's goals.
    index: usize,
}

impl Deref for Tx<'_> {
    type Target = Draft;

    fn deref(&self) -> &Draft {
        self.draft
    }
}

impl DerefMut for Tx<'_> {
    fn deref_mut(&mut self) -> &mut Draft {
        self.draft
    }
}

impl<'a> Tx<'a> {
    pub(super) fn new(draft: &'a mut Draft, goal: &GoalId) -> Result<Self, Refusal> {
        let goals = &draft.state.goals;
        let Some(index) = goals.iter().position(|state| state.goal.id == *goal) else {
            return Err(Refusal::NotFound {
                kind: Noun::Goal,
                id: goal.to_string(),
            });
        };
        Ok(Self { draft, index })
    }

    /// The goal, with the edits so far.
    pub fn goal(&self) -> &GoalState {
        &self.draft.state.goals[self.index]
    }

    fn goal_mut(&mut self) -> &mut GoalState {
        &mut self.draft.state.goals[self.index]
    }

    pub fn goal_id(&self) -> GoalId {
        self.goal().goal.id.clone()
    }

    pub fn board(&self) -> Board<'_> {
        Board::new(&self.state, self.goal(), &self.caller, self.now)
    }

    /// Tries a part of a rule. If that is refused, its edits are undone unless they are on record.
    pub fn attempt<T>(
        &mut self,
        part: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let goal = self.goal().clone();
        let edits = self.edits.clone();
        let result = part(self);
        if result.is_err() && !self.edits.on_record {
            *self.goal_mut() = goal;
            self.edits = edits;
        }
        result
    }

    pub fn set_goal(&mut self, goal: Goal) {
        if goal != self.goal().goal {
            self.raise_format_for(&goal);
            self.edits.goals.insert(goal.id.clone());
            self.goal_mut().goal = goal;
        }
    }

    /// A todo to change. Its file is written whether or not it then changes.
    pub fn edit(&mut self, id: TodoId) -> Result<&mut Todo, Refusal> {
        let Draft { state, edits, .. } = &mut *self.draft;
        let goal = &mut state.goals[self.index];
        let todo = goal.todos.edit(id).ok_or_else(|| Refusal::NotFound {
            kind: Noun::Todo,
            id: id.to_string(),
        })?;
        edits.todos.insert((goal.goal.id.clone(), id));
        Ok(todo)
    }

    /// Adds new todos.
    pub fn insert(&mut self, todos: Vec<Todo>) {
        let goal = self.goal_id();
        for todo in &todos {
            self.edits.todos.insert((goal.clone(), todo.id));
            self.edits.new_todos.insert(todo.id);
        }
        self.goal_mut().todos.insert(todos);
    }

    /// Adds a record, and returns the link by which a todo or another record can name it.
    pub fn add(&mut self, record: impl Into<Addition>) -> Link {
        let goal = self.goal_id();
        let record = record.into();
        let link = record.link();
        self.goal_mut().absorb(record.clone());
        self.edits.additions.push((goal, record));
        link
    }

    /// Records the uncommitted paths of `code`, so that it can be compared later, and names its
    /// HEAD in the commit's message.
    pub fn add_code(&mut self, code: &Code) -> CodeRef {
        if code.at.dirty {
            self.add(code.clone());
        }
        self.edits.message.code_commit = code.at.head.clone();
        code.at.clone()
    }

    /// Records that the owner allows something.
    pub fn permit(&mut self, allows: PermitKind) {
        let permit = Permit {
            id: self.id(),
            allows,
            by: self.caller.agent.clone(),
            at: self.now,
        };
        self.add(permit);
    }

    /// Adds a note for each text. With no todo, they are about the goal as a whole.
    pub fn add_notes(
        &mut self,
        todo: impl Into<Option<TodoId>>,
        kind: NoteKind,
        texts: &[Text],
    ) -> Result<(), Refusal> {
        let todo = todo.into();
        let mut turn = None;
        if let Some(id) = todo
            && let Some(claim) = &self.goal().todo(id)?.state.claim
            && claim.agent == self.caller.agent
        {
            turn = Some(claim.turn);
        }
        for (id, text) in self.ids(texts.len()).into_iter().zip(texts) {
            let note = Note {
                id,
                kind,
                text: text.clone(),
                todo,
                turn,
                by: self.caller.agent.clone(),
                at: self.now,
            };
            let link = self.add(note);
            if let Some(todo) = todo {
                keep_link(&mut self.edit(todo)?.state.notes, link);
            }
        }
        Ok(())
    }

    /// Sets the commit's subject, under the op that was asked for.
    pub fn describe(&mut self, summary: impl Into<String>) -> &mut CommitMessage {
        self.describe_as(self.op, summary)
    }

    /// As `describe`, for a subject such as `complete todo_3fa1c2d4 Survey the styles`.
    pub fn describe_todo(&mut self, verb: &str, id: TodoId) -> Result<&mut CommitMessage, Refusal> {
        self.describe_todo_as(self.op, verb, id)
    }

    /// As `describe`, for an outcome that is not what was asked for, such as a failed check.
    pub fn describe_as(&mut self, op: Op, summary: impl Into<String>) -> &mut CommitMessage {
        let code_commit = self.edits.message.code_commit.take();
        self.edits.message = CommitMessage {
            goal_id: Some(self.goal_id()),
            code_commit,
            ..CommitMessage::new(op, summary)
        };
        &mut self.edits.message
    }

    /// As `describe_todo`, for an outcome that is not what was asked for.
    pub fn describe_todo_as(
        &mut self,
        op: Op,
        verb: &str,
        id: TodoId,
    ) -> Result<&mut CommitMessage, Refusal> {
        let todo = self.goal().todo(id)?;
        let summary = format!("{verb} {} {}", id.short(), todo.spec.text);
        let turn = todo.state.claim.as_ref().map(|claim| claim.turn);
        let message = self.describe_as(op, summary);
        message.todo_id = Some(id);
        message.turn_id = turn;
        Ok(message)
    }
}

/// Adds a link to one of a todo's lists, and drops the oldest past the limit.
pub(super) fn keep_link(links: &mut Vec<Link>, link: Link) {
    links.push(link);
    links.drain(..links.len().saturating_sub(Todo::MAX_LINKS));
}
