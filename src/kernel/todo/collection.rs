//! A goal's todos, and the queries on them.
//!
//! A goal can have many thousands of todos, of which one command reads a few. So a todo may be
//! given as a [`TodoSummary`] and a [`TodoLoader`], which is called when the whole todo is first
//! read. That changes only the cost of a query, never its result: every query is exact.
//!
//! To look for todos by another field, filter [`Todos::iter`], which loads them all. If that is too
//! slow for an everyday command, add a field to [`TodoFlags`].

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::model::{Claim, Condition, Prefix, Priority, Status, Time, Todo, TodoId, TodoKindName};

/// What is known of a todo without loading it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TodoSummary {
    pub id: TodoId,
    pub rank: u64,
    /// The default time, if it is not closed.
    pub closed_at: Time,
    pub status: Status,
    pub kind: TodoKindName,
    pub priority: Priority,
    pub flags: TodoFlags,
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
            flags: TodoFlags::of(todo),
        }
    }

    pub fn is_closed(self) -> bool {
        self.status.is_closed()
    }

    /// Whether a person or an agent added it, as opposed to loopx's planning todos.
    pub fn is_work(self) -> bool {
        self.kind != TodoKindName::Plan
    }
}

/// Properties that few todos have, and that everyday commands search by.
///
/// [`TodoFlags::of`] is the only definition of each, both for a query and for a stored summary.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TodoFlags {
    /// It has a claim, live or expired.
    pub claimed: bool,
    /// It is not closed, and somebody has worked on it.
    pub started: bool,
    pub has_strikes: bool,
    /// A turn of its left changes that are not allowed, or that have not been judged.
    pub has_leftovers: bool,
    /// It was completed with no change.
    pub is_done_unchanged: bool,
    /// Its `resume_when` names a monitor. It may be closed.
    pub awaits_a_monitor: bool,
    pub is_open_monitor: bool,
    pub is_open_plan: bool,
    /// Its work waits to land. It may have been dropped since.
    pub has_landing: bool,
    pub awaits_review: bool,
}

impl TodoFlags {
    fn of(todo: &Todo) -> Self {
        let state = &todo.state;
        let is_open = !todo.is_closed();
        Self {
            claimed: state.claim.is_some(),
            started: is_open && !state.worked_by.is_empty(),
            has_strikes: state.strikes > 0,
            has_leftovers: !state.out_of_scope.is_empty() || !state.unseen.is_empty(),
            is_done_unchanged: state.status == Status::Done && state.no_change.is_some(),
            awaits_a_monitor: matches!(state.resume_when, Some(Condition::MonitorChanged { .. })),
            is_open_monitor: is_open && todo.monitor().is_some(),
            is_open_plan: is_open && todo.is_plan(),
            has_landing: state.branch.landing.is_some(),
            awaits_review: is_open && state.review.submitted.is_some(),
        }
    }
}

/// Supplies the todos that were given only by their summaries.
pub trait TodoLoader: Send + Sync {
    /// The todo that was given to [`TodoEntry::lazy`] with this key.
    fn load(&self, key: usize) -> Todo;
}

/// One todo of a goal. Reading its summary is cheap, and reading the todo may load it.
#[derive(Clone)]
pub struct TodoEntry(TodoContents);

#[derive(Clone)]
enum TodoContents {
    /// It may have been edited, so its summary is worked out at each reading.
    Editable(Box<Todo>),
    Lazy {
        summary: TodoSummary,
        loader: Arc<dyn TodoLoader>,
        key: usize,
        loaded: OnceLock<Box<Todo>>,
    },
}

impl TodoEntry {
    /// `summary` must be [`TodoSummary::of`] the todo that `loader` has under `key`.
    pub fn lazy(summary: TodoSummary, loader: Arc<dyn TodoLoader>, key: usize) -> Self {
        Self(TodoContents::Lazy {
            summary,
            loader,
            key,
            loaded: OnceLock::new(),
        })
    }

    pub fn summary(&self) -> TodoSummary {
        match &self.0 {
            TodoContents::Editable(todo) => TodoSummary::of(todo),
            TodoContents::Lazy { summary, .. } => *summary,
        }
    }

    pub fn todo(&self) -> &Todo {
        match &self.0 {
            TodoContents::Editable(todo) => todo,
            TodoContents::Lazy {
                loader,
                key,
                loaded,
                ..
            } => loaded.get_or_init(|| Box::new(loader.load(*key))),
        }
    }

    fn id(&self) -> TodoId {
        match &self.0 {
            TodoContents::Editable(todo) => todo.id,
            TodoContents::Lazy { summary, .. } => summary.id,
        }
    }

    fn todo_mut(&mut self) -> &mut Todo {
        if let TodoContents::Lazy { .. } = self.0 {
            *self = self.todo().clone().into();
        }
        match &mut self.0 {
            TodoContents::Editable(todo) => todo,
            TodoContents::Lazy { .. } => unreachable!("it was made editable above"),
        }
    }

    /// Whether it has a flag, or could gain one by an edit.
    fn may_have_flags(&self) -> bool {
        match &self.0 {
            TodoContents::Editable(_) => true,
            TodoContents::Lazy { summary, .. } => summary.flags != TodoFlags::default(),
        }
    }
}

impl From<Todo> for TodoEntry {
    fn from(todo: Todo) -> Self {
        Self(TodoContents::Editable(Box::new(todo)))
    }
}

/// All the todos of one goal. Every query gives them in the order of their ids.
#[derive(Clone, Default)]
pub struct Todos {
    entries: Vec<TodoEntry>,
    /// The positions of the entries that may have flags, ascending. Rules search by flag inside
    /// loops, so such a search must not pass over every todo.
    flagged: Vec<usize>,
}

impl fmt::Debug for Todos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Todos {
    /// `entries` must be sorted by id.
    pub fn new(entries: Vec<TodoEntry>) -> Self {
        let flagged = (0..entries.len())
            .filter(|at| entries[*at].may_have_flags())
            .collect();
        Self { entries, flagged }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// For a caller that sorts or cuts a list by summaries before it reads the todos.
    pub fn entries(&self) -> &[TodoEntry] {
        &self.entries
    }

    pub fn summaries(&self) -> impl Iterator<Item = TodoSummary> {
        self.entries.iter().map(TodoEntry::summary)
    }

    /// Every todo. This loads each one that it comes to.
    pub fn iter(&self) -> impl Iterator<Item = &Todo> {
        self.entries.iter().map(TodoEntry::todo)
    }

    /// The todos whose summaries pass a test. Only those are loaded.
    pub fn matching(&self, test: impl Fn(TodoSummary) -> bool) -> impl Iterator<Item = &Todo> {
        self.entries
            .iter()
            .filter(move |entry| test(entry.summary()))
            .map(TodoEntry::todo)
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Todo> {
        self.matching(|summary| !summary.is_closed())
    }

    /// The todos whose ids start with this prefix.
    pub fn like(&self, prefix: Prefix<TodoId>) -> impl Iterator<Item = &Todo> {
        let start = self
            .entries
            .partition_point(|entry| entry.id() < prefix.lowest());
        self.entries[start..]
            .iter()
            .take_while(move |entry| prefix.matches(entry.id()))
            .map(TodoEntry::todo)
    }

    /// The todos with a claim, live or expired.
    pub fn claimed(&self) -> impl Iterator<Item = &Todo> {
        self.with_flag(|flags| flags.claimed)
    }

    /// The todos with strikes, closed ones included.
    pub fn with_strikes(&self) -> impl Iterator<Item = &Todo> {
        self.with_flag(|flags| flags.has_strikes)
    }

    /// The todos whose turns left changes that are not allowed or not judged, closed ones included.
    pub fn with_leftovers(&self) -> impl Iterator<Item = &Todo> {
        self.with_flag(|flags| flags.has_leftovers)
    }

    /// The todos that were completed with no change.
    pub fn done_unchanged(&self) -> impl Iterator<Item = &Todo> {
        self.with_flag(|flags| flags.is_done_unchanged)
    }

    /// The todos whose `resume_when` names a monitor, closed ones included.
    pub fn awaiting_a_monitor(&self) -> impl Iterator<Item = &Todo> {
        self.with_flag(|flags| flags.awaits_a_monitor)
    }

    /// The monitors that are not closed.
    pub fn open_monitors(&self) -> impl Iterator<Item = &Todo> {
        self.with_flag(|flags| flags.is_open_monitor)
    }

    /// The planning todos that are not closed.
    pub fn open_plans(&self) -> impl Iterator<Item = &Todo> {
        self.with_flag(|flags| flags.is_open_plan)
    }

    /// The todos whose work waits to land, dropped ones included.
    pub fn with_landings(&self) -> impl Iterator<Item = &Todo> {
        self.with_flag(|flags| flags.has_landing)
    }

    /// The todos whose finished work waits for a verdict.
    pub fn awaiting_review(&self) -> impl Iterator<Item = &Todo> {
        self.with_flag(|flags| flags.awaits_review)
    }

    /// `flag` must pick one flag, since todos that have none are not looked at.
    fn with_flag(&self, flag: fn(TodoFlags) -> bool) -> impl Iterator<Item = &Todo> {
        self.flagged
            .iter()
            .map(|at| &self.entries[*at])
            .filter(move |entry| flag(entry.summary().flags))
            .map(TodoEntry::todo)
    }

    /// Every claim, open or yet to be judged, for marking what only this machine knows about it.
    pub fn claims_mut(&mut self) -> impl Iterator<Item = &mut Claim> {
        self.entries
            .iter_mut()
            .filter(|entry| {
                let flags = entry.summary().flags;
                flags.claimed || (flags.has_leftovers && !entry.todo().state.unseen.is_empty())
            })
            .flat_map(|entry| {
                let state = &mut entry.todo_mut().state;
                let open = state.claim.as_deref_mut().into_iter();
                open.chain(&mut state.unseen)
            })
    }

    /// A rule edits through `Tx::edit`, which also notes that the todo's file must be written.
    pub fn edit(&mut self, id: TodoId) -> Option<&mut Todo> {
        let at = self.entries.binary_search_by_key(&id, TodoEntry::id).ok()?;
        if let Err(place) = self.flagged.binary_search(&at) {
            self.flagged.insert(place, at);
        }
        Some(self.entries[at].todo_mut())
    }

    pub fn insert(&mut self, todos: Vec<Todo>) {
        let mut entries = std::mem::take(&mut self.entries);
        entries.extend(todos.into_iter().map(TodoEntry::from));
        entries.sort_by_key(TodoEntry::id);
        *self = Self::new(entries);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::{TodoEntry, TodoLoader, TodoSummary, Todos};
    use crate::kernel::testing::parsed;
    use crate::model::{Id, Status, Time, Todo, TodoId, TodoKind};

    struct CountingLoader {
        todos: Vec<Todo>,
        loads: AtomicUsize,
    }

    impl TodoLoader for CountingLoader {
        fn load(&self, key: usize) -> Todo {
            self.loads.fetch_add(1, Ordering::Relaxed);
            self.todos[key].clone()
        }
    }

    /// Ranks 0 to 3: an untouched todo, a closed one with strikes, an open plan and a closed plan.
    fn lazy_todos() -> (Todos, Arc<CountingLoader>) {
        let new = |rank| {
            let id = TodoId::from_bits(rank);
            Todo::new(id, parsed("Work"), rank, parsed("ann"), Time::default())
        };
        let mut todos: Vec<Todo> = (0..4).map(new).collect();
        todos[1].state.status = Status::Superseded;
        todos[1].state.strikes = 2;
        todos[2].kind = TodoKind::Plan;
        todos[3].kind = TodoKind::Plan;
        todos[3].state.status = Status::Done;
        let loader = Arc::new(CountingLoader {
            todos,
            loads: AtomicUsize::new(0),
        });
        let entry = |(key, todo)| TodoEntry::lazy(TodoSummary::of(todo), loader.clone(), key);
        let entries = loader.todos.iter().enumerate().map(entry).collect();
        (Todos::new(entries), loader)
    }

    fn ranks<'a>(todos: impl Iterator<Item = &'a Todo>) -> Vec<u64> {
        todos.map(|todo| todo.rank).collect()
    }

    #[test]
    fn a_query_loads_only_what_it_returns_and_each_todo_once() {
        let (todos, loader) = lazy_todos();
        assert_eq!(todos.claimed().count(), 0);
        assert_eq!(loader.loads.load(Ordering::Relaxed), 0);

        assert_eq!(ranks(todos.with_strikes()), [1]);
        assert_eq!(ranks(todos.open_plans()), [2]);
        assert_eq!(ranks(todos.open_plans()), [2]);
        assert_eq!(loader.loads.load(Ordering::Relaxed), 2);
    }

    #[test]
    fn a_query_sees_an_edit_at_once() {
        let (mut todos, _) = lazy_todos();
        todos.edit(TodoId::from_bits(0)).unwrap().state.strikes = 1;
        todos.edit(TodoId::from_bits(1)).unwrap().state.strikes = 0;
        todos.edit(TodoId::from_bits(3)).unwrap().state.status = Status::Open;
        assert_eq!(ranks(todos.with_strikes()), [0]);
        assert_eq!(ranks(todos.open_plans()), [2, 3]);
        assert_eq!(ranks(todos.unfinished()), [0, 2, 3]);
    }
}
