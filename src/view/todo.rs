//! Todos, in a list or one in full.

use serde::Serialize;

use crate::kernel::todo::collection::Entry;
use crate::kernel::turn::lease::Lease;
use crate::kernel::{Board, GoalState, Hold, authority};
use crate::model::{
    AgentId, Capability, CommandLine, Glob, GoalId, KindName, Monitor, Note, Priority, Receipt,
    ResultKind, Span, Status, Text, Time, Todo, TodoId, TurnId, word_enum,
};
use crate::store::Result;
use crate::view::{EvidenceView, Page, View, last};

const MAX_RECORDS: usize = 20;

word_enum! {
    /// One word for where a todo stands for this caller.
    Standing {
        Ready = "ready",
        Claimed = "claimed",
        Gated = "gated",
        Waiting = "waiting",
        Blocked = "blocked",
        Deferred = "deferred",
        Done = "done",
        Superseded = "superseded",
    }
}

#[derive(Serialize)]
pub struct TodoRow<'a> {
    pub todo_id: TodoId,
    pub text: &'a Text,
    pub status: Status,
    pub priority: Priority,
    pub claimed_by: Option<&'a AgentId>,
    pub standing: Standing,
    /// Why it cannot be started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub after: &'a [TodoId],
}

#[derive(Serialize)]
pub struct LeaseView<'a> {
    pub owner: &'a AgentId,
    pub turn_id: TurnId,
    pub expires_at: Time,
    pub active: bool,
}

impl<'a> From<Lease<'a>> for LeaseView<'a> {
    fn from(lease: Lease<'a>) -> Self {
        Self {
            owner: &lease.claim.agent,
            turn_id: lease.claim.turn,
            expires_at: lease.expires_at,
            active: lease.is_live(),
        }
    }
}

#[derive(Serialize)]
pub struct TodoView<'a> {
    #[serde(flatten)]
    row: TodoRow<'a>,
    goal_id: &'a GoalId,
    kind: KindName,
    reason: Option<&'a Text>,
    lease: Option<LeaseView<'a>>,
    validation_command: Option<&'a CommandLine>,
    validation_authorised: bool,
    required_write_scopes: &'a [Glob],
    required_capabilities: &'a [Capability],
    read_only: bool,
    r#for: Option<&'a AgentId>,
    not_by_author_of: Option<TodoId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_for: Vec<AgentId>,
    max_turns: Option<u32>,
    resume_when: Option<String>,
    every: Option<Span>,
    monitor: Option<&'a Monitor>,
    strikes: u32,
    replaced_by: &'a [TodoId],
    created_by: &'a AgentId,
    created_at: Time,
    turns: Vec<TurnView>,
    notes: Vec<Note>,
    evidence: Vec<EvidenceView>,
    /// Whether older turns, notes or evidence are left out.
    truncated: bool,
}

#[derive(Serialize)]
pub struct TurnView {
    turn_id: TurnId,
    agent_id: AgentId,
    pub result_kind: Option<ResultKind>,
    pub summary: Option<Text>,
    slots: u64,
    at: Time,
}

impl From<Receipt> for TurnView {
    fn from(receipt: Receipt) -> Self {
        Self {
            turn_id: receipt.turn,
            agent_id: receipt.agent,
            result_kind: receipt.result,
            summary: receipt.summary,
            slots: receipt.slots,
            at: receipt.at,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TodoFilter {
    pub status: Option<Status>,
    pub ready: bool,
    pub limit: usize,
}

pub(super) fn row<'a>(board: &Board<'a>, todo: &'a Todo) -> TodoRow<'a> {
    let hold = board.hold(todo);
    let standing = match (todo.state.status, hold) {
        (Status::Done, _) => Standing::Done,
        (Status::Superseded, _) => Standing::Superseded,
        (Status::Blocked, _) => Standing::Blocked,
        (Status::Deferred, Some(_)) => Standing::Deferred,
        (_, None) => Standing::Ready,
        (_, Some(Hold::Held(_))) => Standing::Claimed,
        (_, Some(Hold::Gated(_) | Hold::Rejected(..))) => Standing::Gated,
        (_, Some(_)) => Standing::Waiting,
    };
    TodoRow {
        todo_id: todo.id,
        text: &todo.spec.text,
        status: todo.state.status,
        priority: todo.spec.priority,
        claimed_by: todo.state.claim.as_ref().map(|claim| &claim.agent),
        standing,
        hold: hold
            .filter(|_| !todo.is_closed())
            .map(|hold| hold.to_string()),
        after: &todo.spec.after,
    }
}

impl<'a> View<'a> {
    /// Unfinished todos in the order of work, then the closed in the order of creation.
    pub fn todos(&self, goal: &'a GoalState, filter: TodoFilter) -> (Vec<TodoRow<'a>>, Page) {
        let board = self.board(goal);
        let is_wanted = |entry: &&Entry| {
            filter
                .status
                .is_none_or(|status| entry.head().status == status)
        };
        let is_open = |entry: &&Entry| !filter.ready || board.hold(entry.todo()).is_none();
        let is_closed =
            |entry: &&Entry| entry.head().is_work() && entry.head().is_closed() && !filter.ready;
        let mut todos: Vec<&Entry> = board.in_order().filter(is_wanted).filter(is_open).collect();
        let mut closed: Vec<&Entry> = goal
            .todos
            .entries()
            .iter()
            .filter(is_closed)
            .filter(is_wanted)
            .collect();
        if filter.limit == 0 || todos.len() < filter.limit {
            closed.sort_by_cached_key(|entry| entry.head().rank);
        }
        todos.extend(closed);
        let page = Page::cut(&mut todos, filter.limit);
        (
            todos
                .into_iter()
                .map(|entry| row(&board, entry.todo()))
                .collect(),
            page,
        )
    }

    pub fn row(&self, goal: &'a GoalState, todo: &'a Todo) -> TodoRow<'a> {
        row(&self.board(goal), todo)
    }

    pub fn lease(&self, goal: &GoalState, todo: &'a Todo) -> Option<LeaseView<'a>> {
        Lease::of(goal, todo, self.now).map(Into::into)
    }

    pub(super) fn turns(
        &self,
        goal: &GoalState,
        todo: &Todo,
        count: usize,
    ) -> Result<Vec<TurnView>> {
        Ok(self
            .records::<Receipt>(goal, last(&todo.state.turns, count))?
            .into_iter()
            .map(Into::into)
            .collect())
    }

    pub fn todo(&self, goal: &'a GoalState, todo: &'a Todo) -> Result<TodoView<'a>> {
        Ok(TodoView {
            row: self.row(goal, todo),
            goal_id: &goal.goal.id,
            kind: todo.kind.name(),
            reason: todo.state.reason.as_ref(),
            lease: self.lease(goal, todo),
            validation_command: todo.spec.validation_command.as_ref(),
            validation_authorised: todo
                .spec
                .validation_command
                .as_ref()
                .is_some_and(|check| authority::of(goal, check).is_granted()),
            required_write_scopes: &todo.spec.write_scope,
            required_capabilities: &todo.spec.capabilities,
            read_only: todo.spec.read_only,
            r#for: todo.spec.meant_for.as_ref(),
            not_by_author_of: todo.spec.not_by_author_of,
            not_for: todo.spec.not_for.clone(),
            max_turns: todo.spec.max_turns,
            resume_when: todo
                .state
                .resume_when
                .map(|condition| condition.to_string()),
            every: todo.spec.every,
            monitor: todo.monitor(),
            strikes: todo.state.strikes,
            replaced_by: &todo.state.replaced_by,
            created_by: &todo.created_by,
            created_at: todo.created_at,
            turns: self.turns(goal, todo, MAX_RECORDS)?,
            notes: self.records(goal, &todo.state.notes)?,
            evidence: self.evidence(
                goal,
                self.records(goal, last(&todo.state.evidence, MAX_RECORDS))?,
            )?,
            truncated: todo.state.turns.len().max(todo.state.evidence.len()) > MAX_RECORDS
                || todo.state.notes.len() >= Todo::MAX_LINKS,
        })
    }
}
