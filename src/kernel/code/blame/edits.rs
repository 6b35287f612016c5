//! The edits that turns made to one file, each of them once.
//!
//! The state can record the same work several times: a later turn on a todo repeats what the earlier
//! ones left, and a landing repeats it all. A line belongs to the turn that first wrote it.

use std::collections::HashMap;

use crate::kernel::code::blame::Versions;
use crate::kernel::code::recorded::{self, RecordedTurn};
use crate::model::{Change, Content, Evidence, Fact, RepoPath, TodoId};

/// A change to the file's content.
#[derive(Clone, Debug)]
pub struct Edit {
    /// The turn that made it. A landing stands for several, if their own edits are not kept.
    pub turns: Vec<usize>,
    /// None if it made the file.
    pub before: Option<Content>,
    pub after: Content,
}

/// One recorded set of changes.
pub struct TurnChanges<'a> {
    /// The turn's place among the turns.
    pub turn: usize,
    pub changes: &'a [Change],
    is_landing: bool,
}

/// What the turns changed, in their order. An undo only brings back earlier lines, and a merge that
/// lands brings other people's, so those are left out.
pub fn changes_by_turn<'a>(turns: &'a [RecordedTurn]) -> Vec<TurnChanges<'a>> {
    let mut all = vec![];
    for (place, turn) in turns.iter().enumerate() {
        if turn.undoes().is_some() {
            continue;
        }
        let todo = turn.goal.todo(turn.opened.todo);
        let is_merge = todo.is_ok_and(|todo| todo.state.branch.merges.is_some());
        let mut evidence: Vec<&Evidence> = turn.evidence.iter().collect();
        evidence.sort_by_key(|it| (it.at, matches!(it.fact, Fact::Diff { by_check: true, .. })));
        for item in evidence {
            let (changes, is_landing) = match &item.fact {
                Fact::Diff { changes, .. } => (changes, false),
                Fact::Landed { changes, .. } if !is_merge => (changes, true),
                _ => continue,
            };
            all.push(TurnChanges {
                turn: place,
                changes,
                is_landing,
            });
        }
    }
    all
}

/// A todo's edits of the file that have not landed.
#[derive(Default)]
struct WorkSoFar {
    /// Their places among the edits.
    places: Vec<usize>,
    /// What each started from, as it was recorded.
    starts: Vec<Option<Content>>,
}

/// The edits of the file that has had these names, oldest first. `turns` are in the order in which
/// they ended.
pub fn edits_of(turns: &[RecordedTurn], names: &[RepoPath], versions: &dyn Versions) -> Vec<Edit> {
    let undone = recorded::undone_turns(turns);
    let is_kept =
        |edit: &Edit| versions.has(&edit.after) && edit.before.iter().all(|it| versions.has(it));
    // An edit for which a landing comes to stand is taken out again.
    let mut edits: Vec<Option<Edit>> = vec![];
    let mut by_todo: HashMap<TodoId, WorkSoFar> = HashMap::new();
    for recorded in changes_by_turn(turns) {
        let Some(mut edit) = recorded.edit_of(names) else {
            continue;
        };
        let turn = &turns[recorded.turn];
        if recorded.is_landing {
            let places = by_todo.remove(&turn.opened.todo).unwrap_or_default().places;
            if !places.is_empty() && places.iter().flat_map(|at| &edits[*at]).all(is_kept) {
                continue;
            }
            if !places.is_empty() {
                let own_edits = places.iter().filter_map(|at| edits[*at].take());
                edit.turns = own_edits.flat_map(|edit| edit.turns).collect();
            }
            edits.push(Some(edit));
            continue;
        }

        // Work that was undone is no start for the next turn on its todo.
        let mut apart = WorkSoFar::default();
        let so_far = if undone.contains_key(&turn.id) {
            &mut apart
        } else {
            by_todo.entry(turn.opened.todo).or_default()
        };
        let start = edit.before.clone();
        if let Some(previous) = so_far.places.last().and_then(|at| edits[*at].as_ref()) {
            if previous.after == edit.after {
                continue;
            }
            if so_far.starts.contains(&start) {
                edit.before = Some(previous.after.clone());
            }
        }
        so_far.places.push(edits.len());
        so_far.starts.push(start);
        edits.push(Some(edit));
    }
    edits.into_iter().flatten().collect()
}

impl TurnChanges<'_> {
    /// What these changes do to the file. If they rename it, the edit starts from the old file.
    fn edit_of(&self, names: &[RepoPath]) -> Option<Edit> {
        let change_of = |name: &RepoPath| self.changes.iter().find(|it| it.path == *name);
        let changes: Vec<&Change> = names.iter().filter_map(change_of).collect();
        let written = changes.iter().find(|change| change.after.is_some())?;
        let deleted = changes.iter().find(|change| change.after.is_none());
        let before = written.before.as_ref();
        Some(Edit {
            turns: vec![self.turn],
            before: before
                .or(deleted.and_then(|it| it.before.as_ref()))
                .cloned(),
            after: written.after.clone()?,
        })
    }
}
