//! A workflow's local journal, for a result that is slow to get and must survive a crash before the
//! proposal that holds it is committed.

use std::fs::File;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::capability::view::WorkflowView;
use crate::capability::workflow::BuiltInWorkflow;
use crate::ops::Result;
use crate::store::{Local, LocalRecord};
use crate::sys::files;

/// One record for one goal, which is kept in this clone and never shared.
///
/// It holds the workflow's lock. Until it is dropped, no other process in this clone can open a
/// journal of the same workflow, for any goal.
pub struct WorkflowJournal<'a> {
    local: &'a Local,
    record: LocalRecord<'static>,
    _lock: File,
}

impl<'a> WorkflowView<'a> {
    /// None while another process holds the workflow's lock, or once the workflow has finished.
    pub fn lock_journal<W: BuiltInWorkflow>(self) -> Result<Option<WorkflowJournal<'a>>> {
        let local = &self.ctx.store.local;
        let Some(lock) = files::lock(&local.workflow_lock(W::NAME), Duration::ZERO)? else {
            return Ok(None);
        };
        let Some(driver_todo) = self.goal.driver_todo() else {
            return Ok(None);
        };
        Ok(Some(WorkflowJournal {
            local,
            record: LocalRecord::WorkflowJournal {
                workflow: W::NAME,
                driver_todo: driver_todo.id,
            },
            _lock: lock,
        }))
    }
}

impl WorkflowJournal<'_> {
    pub fn load<T: DeserializeOwned>(&self) -> Option<T> {
        self.local.load(self.record)
    }

    /// Replaces the record.
    pub fn save(&self, content: &impl Serialize) -> Result<()> {
        Ok(self.local.save(self.record, content)?)
    }
}
