//! `diff`: what changed between two versions of the state, told as things that happened.
//!
//! There are two sources. What a snapshot holds (goals, todos, gates) is compared side by side, in
//! `goal` and `todos`. Records that it does not hold (receipts, evidence, notes, handoffs) are only
//! ever added, so `records` reads just the new files. Both give `Difference`s.

mod difference;
mod goal;
mod records;
mod todos;

use serde::Serialize;

use self::difference::{Difference, DifferenceKind};
use self::records::{NewRecords, WorkDone};
use crate::kernel::State;
use crate::model::{GoalId, Oid, Time};
use crate::store::{Result, Snapshot};
use crate::view::{Page, View};

/// What happened between two versions of the state.
#[derive(Serialize)]
pub struct StateDiff {
    from: ComparedVersion,
    to: ComparedVersion,
    commits: usize,
    #[serde(flatten)]
    work: WorkDone,
    /// How many records only `from` has, when the two are different sides of a merge.
    only_in_from: usize,
    /// The most important kinds come first.
    changes: Vec<Difference>,
    #[serde(flatten)]
    page: Page,
}

/// One of the two versions.
#[derive(Serialize)]
struct ComparedVersion {
    commit: Oid,
    at: Time,
}

impl View<'_> {
    /// Compares `earlier` with this view's version, in the named goal or else in all.
    pub fn diff(
        &self,
        earlier: &Snapshot,
        named: Option<&GoalId>,
        limit: usize,
    ) -> Result<StateDiff> {
        let from = &earlier.version;
        let to = &self.snapshot.version;
        let is_wanted = |goal: &GoalId| named.is_none_or(|named| named == goal);

        let mut changes = compare_store(&earlier.state, &self.snapshot.state);
        for new in &self.snapshot.state.goals {
            if is_wanted(&new.goal.id) {
                let old = earlier.state.goal(&new.goal.id).ok();
                changes.extend(goal::compare(old, new));
            }
        }
        let files = self.store.compare_records(from, to)?;
        let mut records = NewRecords::new(self.store, to);
        for (goal, link) in files.added {
            if is_wanted(&goal) {
                records.read(goal, link)?;
            }
        }
        let work = records.work_done();
        changes.extend(records.into_differences());

        changes.sort_by_key(|change| change.kind);
        let page = Page::cut(&mut changes, limit);
        Ok(StateDiff {
            from: self.side(&from.commit)?,
            to: self.side(&to.commit)?,
            commits: to.length.saturating_sub(from.length),
            work,
            only_in_from: files.dropped,
            changes,
            page,
        })
    }

    fn side(&self, commit: &Oid) -> Result<ComparedVersion> {
        Ok(ComparedVersion {
            commit: commit.clone(),
            at: self.store.repo.commit(commit)?.at,
        })
    }
}

/// Compares what belongs to no goal: the trusted keys and the settings.
fn compare_store(old: &State, new: &State) -> Vec<Difference> {
    let mut found = vec![];
    if old.trust != new.trust {
        let keys = Difference::new(DifferenceKind::Trust, "");
        found.push(keys.with_edit(&old.trust, &new.trust));
    }
    if old.settings != new.settings {
        let settings = Difference::new(DifferenceKind::Settings, "");
        found.push(settings.with_edit(&old.settings, &new.settings));
    }
    found
}
