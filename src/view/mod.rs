//! Read models: what people and agents are shown.
//!
//! A view gathers facts from a snapshot and asks the kernel what they mean. It decides nothing and
//! writes nothing. Its fields are JSON keys and template variables, so none is ever renamed. The
//! wording is in `templates/`, which `render` fills.

pub mod branch;
pub mod dashboard;
mod error;
mod gate;
pub mod goal;
pub mod history;
pub mod next_step;
pub mod render;
pub mod review;
mod todo;
pub mod trust;
pub mod turn;

use std::cell::OnceCell;

use serde::Serialize;

pub use error::ViewError;
pub use gate::{GateRow, GateView};
pub use todo::{LeaseView, TodoFilter, TodoRow, TodoView};
pub use turn::decision::ShouldRun;
pub use turn::evidence::EvidenceView;
pub use turn::handoff::HandoffView;
pub use turn::packet::Finish;

use crate::kernel::{Board, Caller, GoalState};
use crate::model::{Code, Dated, Link, Record, RecordKind, Time};
use crate::store::{Result, Snapshot, Store};
use crate::view::render::overrides::Overrides;

/// One snapshot, as one caller sees it at one moment.
pub struct View<'a> {
    store: &'a Store,
    snapshot: &'a Snapshot,
    caller: &'a Caller,
    now: Time,
    /// Today's code. Looking costs a `git status`, so it waits until some evidence needs it.
    code: OnceCell<Option<Code>>,
    /// Whether it shows an earlier version. Today's code, remote and heartbeat are then left out.
    is_past: bool,
}

impl<'a> View<'a> {
    pub fn new(store: &'a Store, snapshot: &'a Snapshot, caller: &'a Caller, now: Time) -> Self {
        Self {
            store,
            snapshot,
            caller,
            now,
            code: OnceCell::new(),
            is_past: false,
        }
    }

    /// A view of an earlier version, as it looked at its own time.
    pub fn of_past(
        store: &'a Store,
        snapshot: &'a Snapshot,
        caller: &'a Caller,
        then: Time,
    ) -> Self {
        Self {
            code: None.into(),
            is_past: true,
            ..Self::new(store, snapshot, caller, then)
        }
    }

    pub fn overrides(&self) -> Overrides {
        Overrides::of(&self.store.repo)
    }

    fn board(&self, goal: &'a GoalState) -> Board<'a> {
        Board::new(&self.snapshot.state, goal, self.caller, self.now)
    }

    fn records<'l, T: Record>(
        &self,
        goal: &GoalState,
        links: impl IntoIterator<Item = &'l Link>,
    ) -> Result<Vec<T>> {
        self.store
            .records(&self.snapshot.version, &goal.goal.id, links)
    }

    fn latest<T: Dated>(&self, goal: &GoalState, kind: RecordKind, limit: usize) -> Result<Vec<T>> {
        self.store
            .latest(&self.snapshot.version, &goal.goal.id, kind, limit)
    }
}

/// How much of a list is shown.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Page {
    pub total: usize,
    pub truncated: bool,
}

impl Page {
    /// Cuts a list to `limit` items, where 0 means all.
    pub fn cut<T>(items: &mut Vec<T>, limit: usize) -> Self {
        let total = items.len();
        if limit > 0 {
            items.truncate(limit);
        }
        Self {
            total,
            truncated: items.len() < total,
        }
    }
}
