//! Sums up the records that were added between two versions: receipts, evidence, handoffs, notes.

use std::collections::HashMap;

use serde::Serialize;

use crate::kernel::goal::charge::TurnCharge;
use crate::model::{
    Evidence, GoalId, Grade, Handoff, Link, Note, NoteKind, Receipt, ReceiptKind, RecordKind,
    TurnId,
};
use crate::store::{Result, Store, Version};
use crate::view::history::diff::difference::{Difference, DifferenceKind};

/// The turns that ended, the slots that were charged, and the new evidence by its grade.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct WorkDone {
    turns: usize,
    slots: u64,
    verified: usize,
    observed: usize,
    asserted: usize,
}

/// The new records that have been read so far.
pub(super) struct NewRecords<'a> {
    store: &'a Store,
    /// The later version, which has them.
    version: &'a Version,
    /// The counts. The slots are summed from `charges` at the end.
    counts: WorkDone,
    charges: HashMap<TurnId, TurnCharge>,
    handoffs: Vec<Difference>,
    notes: Vec<GoalNote>,
}

struct GoalNote {
    goal: GoalId,
    note: Note,
}

impl<'a> NewRecords<'a> {
    pub fn new(store: &'a Store, version: &'a Version) -> Self {
        Self {
            store,
            version,
            counts: WorkDone::default(),
            charges: HashMap::new(),
            handoffs: vec![],
            notes: vec![],
        }
    }

    /// Reads one new record, if it is of a kind that is summed up here.
    pub fn read(&mut self, goal: GoalId, link: Link) -> Result<()> {
        match link.kind {
            RecordKind::Receipts => {
                let receipt: Receipt = self.store.record(self.version, &goal, link)?;
                if receipt.kind == ReceiptKind::Closed {
                    self.counts.turns += 1;
                }
                let charge = self.charges.entry(receipt.turn).or_default();
                charge.include(&receipt);
            }
            RecordKind::Evidence => {
                let evidence: Evidence = self.store.record(self.version, &goal, link)?;
                match evidence.grade {
                    Grade::Verified => self.counts.verified += 1,
                    Grade::Observed => self.counts.observed += 1,
                    Grade::Asserted => self.counts.asserted += 1,
                }
            }
            RecordKind::Handoffs => {
                let handoff: Handoff = self.store.record(self.version, &goal, link)?;
                self.handoffs.push(describe_handoff(&goal, handoff));
            }
            RecordKind::Notes | RecordKind::Decisions | RecordKind::Tried => {
                let note = self.store.record(self.version, &goal, link)?;
                self.notes.push(GoalNote { goal, note });
            }
            _ => {}
        }
        Ok(())
    }

    pub fn work_done(&self) -> WorkDone {
        let slots = self.charges.values().map(|charge| charge.slots);
        WorkDone {
            slots: slots.fold(0, u64::saturating_add),
            ..self.counts
        }
    }

    /// The handoffs, and then the notes, oldest first.
    pub fn into_differences(mut self) -> Vec<Difference> {
        self.notes.sort_by_key(|added| added.note.at);
        let notes = self.notes.iter().map(describe_note);
        self.handoffs.into_iter().chain(notes).collect()
    }
}

fn describe_handoff(goal: &GoalId, handoff: Handoff) -> Difference {
    let summary = handoff.summary.as_deref().unwrap_or("");
    Difference::new(DifferenceKind::Handoff, summary)
        .in_goal(goal)
        .about(handoff.todo)
        .with_values(Some(handoff.by), handoff.to)
}

fn describe_note(GoalNote { goal, note }: &GoalNote) -> Difference {
    let kind = match note.kind {
        NoteKind::Decision => DifferenceKind::Decision,
        NoteKind::Tried => DifferenceKind::Tried,
        NoteKind::Note => DifferenceKind::Note,
    };
    Difference::new(kind, &note.text)
        .in_goal(goal)
        .about(note.todo)
}
