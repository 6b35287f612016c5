//! A transition in the making: the state as it will be, and the list of what to write.

use std::collections::BTreeSet;
use std::ops::{Deref, DerefMut};

use crate::kernel::authority::FindGuard;
use crate::kernel::{Board, GoalState, Refusal, State};
use crate::model::{
    Addition, AgentId, Allows, Capability, Code, CodeRef, CommitMessage, Digest, Goal, GoalId, Id,
    Link, Note, NoteKind, Op, Permit, Place, Text, Time, Todo, TodoId,
};

#[derive(Clone, Debug)]
pub struct Caller {
    pub agent: AgentId,
    pub is_owner: bool,
    /// Whether it is a runner, acting for a host.
    pub is_runner: bool,
    pub place: Place,
    pub capabilities: Vec<Capability>,
}

impl Caller {
    pub fn require_owner(&self, action: &'static str) -> Result<(), Refusal> {
        if self.is_owner {
            Ok(())
        } else {
            Err(Refusal::OwnerRequired { action })
        }
    }
}

/// What a transition changed. It lands as one commit, or not at all.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    pub message: CommitMessage,
    pub settings: bool,
    pub trust: bool,
    pub goals: BTreeSet<GoalId>,
    pub todos: BTreeSet<(GoalId, TodoId)>,
    /// Those of `todos` that have no file yet.
    pub new_todos: BTreeSet<TodoId>,
    pub additions: Vec<(GoalId, Addition)>,
    /// Commands that this caller put into the state.
    pub commands: Vec<Digest>,
    /// It used the owner's authority, so the owner key signs it, whichever files changed.
    pub by_owner: bool,
    /// The edits stand although the transition was refused, as with a failed check.
    pub on_record: bool,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        !(self.settings || self.trust)
            && self.goals.is_empty()
            && self.todos.is_empty()
            && self.additions.is_empty()
    }
}

/// All that a transition takes from the world, beside the state and what it observed.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// What was asked for. The commit carries it, unless the outcome is another.
    pub op: Op,
    pub caller: Caller,
    pub now: Time,
    /// New ids follow from it.
    pub seed: u64,
    pub find_guard: FindGuard,
}

pub struct Draft {
    pub state: State,
    pub caller: Caller,
    pub now: Time,
    pub edits: Edits,
    pub op: Op,
    pub find_guard: FindGuard,
    seed: u64,
}

impl Draft {
    pub fn new(state: State, inputs: Inputs) -> Self {
        Self {
            state,
            caller: inputs.caller,
            now: inputs.now,
            edits: Edits::default(),
            op: inputs.op,
            find_guard: inputs.find_guard,
            seed: inputs.seed,
        }
    }

    /// The next id from the seed, by SplitMix64.
    pub fn id<I: Id>(&mut self) -> I {
        self.seed = self.seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.seed ^ (self.seed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        I::from_bits(bits ^ (bits >> 31))
    }

    /// Ascending, so that records with one time keep the order in which they were given.
    pub fn ids<I: Id>(&mut self, count: usize) -> Vec<I> {
        let mut ids: Vec<I> = (0..count).map(|_| self.id()).collect();
        ids.sort();
        ids
    }

    pub fn require_owner(&mut self, action: &'static str) -> Result<(), Refusal> {
        self.caller.require_owner(action)?;
        self.edits.by_owner = true;
        Ok(())
    }

    /// Refuses, and keeps what was edited so far.
    pub fn on_record(&mut self, refusal: Refusal) -> Refusal {
        self.edits.on_record = true;
        refusal
    }

    pub fn within(&mut self, goal: &GoalId) -> Result<Tx<'_>, Refusal> {
        let index = self
            .state
            .goals
            .iter()
            .position(|state| state.goal.id == *goal);
        let index = index.ok_or_else(|| Refusal::NotFound {
            kind: crate::model::Noun::Goal,
            id: goal.to_string(),
        })?;
        Ok(Tx { draft: self, index })
    }
}

/// A draft, seen from one goal.
pub struct Tx<'a> {
    draft: &'a mut Draft,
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

impl Tx<'_> {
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

    /// Tries a part of a transition. If that is refused its edits are undone, unless they belong on record.
    pub fn attempt<T>(
        &mut self,
        part: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let (goal, edits) = (self.goal().clone(), self.edits.clone());
        let result = part(self);
        if result.is_err() && !self.edits.on_record {
            (*self.goal_mut(), self.edits) = (goal, edits);
        }
        result
    }

    pub fn set_goal(&mut self, goal: Goal) {
        if goal != self.goal().goal {
            self.edits.goals.insert(goal.id.clone());
            self.goal_mut().goal = goal;
        }
    }

    pub fn edit(&mut self, id: TodoId) -> Result<&mut Todo, Refusal> {
        let Draft { state, edits, .. } = &mut *self.draft;
        let goal = &mut state.goals[self.index];
        let todo = goal.todos.edit(id).ok_or_else(|| Refusal::NotFound {
            kind: crate::model::Noun::Todo,
            id: id.to_string(),
        })?;
        edits.todos.insert((goal.goal.id.clone(), id));
        Ok(todo)
    }

    pub fn insert(&mut self, todos: Vec<Todo>) {
        let goal = self.goal_id();
        self.edits
            .todos
            .extend(todos.iter().map(|todo| (goal.clone(), todo.id)));
        self.edits
            .new_todos
            .extend(todos.iter().map(|todo| todo.id));
        self.goal_mut().todos.insert(todos);
    }

    pub fn add(&mut self, record: impl Into<Addition>) -> Link {
        let (goal, record) = (self.goal_id(), record.into());
        let link = record.link();
        self.goal_mut().absorb(record.clone());
        self.edits.additions.push((goal, record));
        link
    }

    /// Keeps the dirty paths of `code`, so that it can be compared later.
    pub fn add_code(&mut self, code: &Code) -> CodeRef {
        if code.at.dirty {
            self.add(code.clone());
        }
        self.edits.message.code_commit = code.at.head.clone();
        code.at.clone()
    }

    pub fn permit(&mut self, allows: Allows) {
        let permit = Permit {
            id: self.id(),
            allows,
            by: self.caller.agent.clone(),
            at: self.now,
        };
        self.add(permit);
    }

    /// With no todo, they are about the goal as a whole.
    pub fn add_notes(
        &mut self,
        todo: impl Into<Option<TodoId>>,
        kind: NoteKind,
        texts: &[Text],
    ) -> Result<(), Refusal> {
        let todo = todo.into();
        let claim = todo
            .map(|id| self.goal().todo(id))
            .transpose()?
            .and_then(|todo| todo.state.claim.as_ref());
        let turn = claim
            .filter(|claim| claim.agent == self.caller.agent)
            .map(|claim| claim.turn);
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
        let (summary, turn) = (
            format!("{verb} {} {}", id.short(), todo.spec.text),
            todo.state.claim.as_ref().map(|claim| claim.turn),
        );
        let message = self.describe_as(op, summary);
        (message.todo_id, message.turn_id) = (Some(id), turn);
        Ok(message)
    }
}

pub(super) fn keep_link(links: &mut Vec<Link>, link: Link) {
    links.push(link);
    links.drain(..links.len().saturating_sub(Todo::MAX_LINKS));
}
