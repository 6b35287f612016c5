//! A goal's todos, by id. Most are quiet: a decision needs only their heads, and the rest is unpacked when asked for.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::model::{Condition, KindName, Prefix, Priority, Status, Time, Todo, TodoId, TodoKind};

/// What is known of a todo without unpacking it.
#[derive(Clone, Copy, Debug)]
pub struct TodoSummary {
    pub id: TodoId,
    pub rank: u64,
    pub closed_at: Time,
    pub status: Status,
    pub kind: KindName,
    pub priority: Priority,
}

impl TodoSummary {
    pub fn of(todo: &Todo) -> Self {
        Self {
            id: todo.id,
            rank: todo.rank,
            closed_at: todo.state.closed_at.unwrap_or_default(),
            status: todo.state.status,
            kind: todo.kind.name(),
            priority: todo.spec.priority,
        }
    }

    pub fn is_closed(self) -> bool {
        self.status.is_closed()
    }

    /// Added by a person or an agent, as opposed to loopx's planning todos.
    pub fn is_work(self) -> bool {
        self.kind != KindName::Plan
    }
}

/// Whether no rule goes looking for this todo by anything but its head. `Todos::active` has all the others.
pub fn is_quiet(todo: &Todo) -> bool {
    let is_untouched = todo.state.worked_by.is_empty()
        && todo.state.status != Status::Blocked
        && todo.kind == TodoKind::Work;
    let awaits_a_monitor = matches!(
        todo.state.resume_when,
        Some(Condition::MonitorChanged { .. })
    );
    (todo.is_closed() || is_untouched)
        && todo.state.claim.is_none()
        && todo.state.out_of_scope.is_empty()
        && todo.state.strikes == 0
        && !awaits_a_monitor
}

/// A part of a shared buffer.
#[derive(Clone, Default)]
pub struct Bytes {
    buffer: Arc<Vec<u8>>,
    range: Range<usize>,
}

impl Bytes {
    /// None if it is not that long.
    pub fn part(&self, range: Range<usize>) -> Option<Self> {
        let start = self.range.start;
        self.get(range.clone()).map(|_| Self {
            buffer: self.buffer.clone(),
            range: start + range.start..start + range.end,
        })
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            range: 0..bytes.len(),
            buffer: bytes.into(),
        }
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }
}

#[derive(Clone)]
pub enum Entry {
    Active(Box<Todo>),
    /// `packed` is the todo as MessagePack, written by this very program.
    Quiet {
        head: TodoSummary,
        packed: Bytes,
        todo: OnceLock<Box<Todo>>,
    },
}

impl Entry {
    pub fn head(&self) -> TodoSummary {
        match self {
            Self::Active(todo) => TodoSummary::of(todo),
            Self::Quiet { head, .. } => *head,
        }
    }

    pub fn todo(&self) -> &Todo {
        match self {
            Self::Active(todo) => todo,
            Self::Quiet { packed, todo, .. } => todo.get_or_init(|| {
                rmp_serde::from_slice(packed).expect("a checksum covers what was packed")
            }),
        }
    }

    pub fn active(&self) -> Option<&Todo> {
        if let Self::Active(todo) = self {
            Some(todo)
        } else {
            None
        }
    }
}

#[derive(Clone, Default)]
pub struct Todos {
    entries: Vec<Entry>,
    /// The places of the active entries, in order.
    active: Vec<usize>,
}

impl std::fmt::Debug for Todos {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Todos {
    /// `entries` are sorted by id.
    pub fn new(entries: Vec<Entry>) -> Self {
        Self {
            active: (0..entries.len())
                .filter(|at| entries[*at].active().is_some())
                .collect(),
            entries,
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn summaries(&self) -> impl Iterator<Item = TodoSummary> {
        self.entries.iter().map(Entry::head)
    }

    /// Unpacks each that it comes to.
    pub fn iter(&self) -> impl Iterator<Item = &Todo> {
        self.entries.iter().map(Entry::todo)
    }

    /// At least all that are not quiet.
    pub fn active(&self) -> impl Iterator<Item = &Todo> {
        self.active.iter().map(|at| self.entries[*at].todo())
    }

    pub fn active_mut(&mut self) -> impl Iterator<Item = &mut Todo> {
        self.entries.iter_mut().filter_map(|entry| {
            if let Entry::Active(todo) = entry {
                Some(&mut **todo)
            } else {
                None
            }
        })
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Todo> {
        self.entries
            .iter()
            .filter(|entry| !entry.head().is_closed())
            .map(Entry::todo)
    }

    pub fn are_closed(&self) -> bool {
        self.summaries().all(TodoSummary::is_closed)
    }

    pub fn like(&self, prefix: Prefix<TodoId>) -> impl Iterator<Item = &Todo> {
        let start = self
            .entries
            .partition_point(|entry| entry.head().id < prefix.lowest());
        self.entries[start..]
            .iter()
            .take_while(move |entry| prefix.matches(entry.head().id))
            .map(Entry::todo)
    }

    /// Whatever is edited becomes active.
    pub fn edit(&mut self, id: TodoId) -> Option<&mut Todo> {
        let at = self
            .entries
            .binary_search_by_key(&id, |entry| entry.head().id)
            .ok()?;
        if let Err(place) = self.active.binary_search(&at) {
            self.active.insert(place, at);
            self.entries[at] = Entry::Active(Box::new(self.entries[at].todo().clone()));
        }
        if let Entry::Active(todo) = &mut self.entries[at] {
            Some(todo)
        } else {
            None
        }
    }

    pub fn insert(&mut self, todos: Vec<Todo>) {
        let mut entries = std::mem::take(&mut self.entries);
        entries.extend(todos.into_iter().map(|todo| Entry::Active(Box::new(todo))));
        entries.sort_by_key(|entry| entry.head().id);
        *self = Self::new(entries);
    }
}
