//! Conflicts: the values that lost in a merge, kept on record until the owner has seen them.
//!
//! Records are add-only, so a conflict is cleared by a second record that names it. `merge` decides
//! which values lose.

use crate::kernel::{GoalState, Refusal, Tx};
use crate::model::{Conflict, ConflictId, ConflictKind, Noun, Op, Prefix, counted};

/// The conflicts that nobody has cleared.
pub fn open_conflicts(goal: &GoalState) -> impl Iterator<Item = &Conflict> {
    let is_cleared = |id: ConflictId| {
        let cleared = ConflictKind::Cleared { conflict: id };
        goal.conflicts.iter().any(|other| other.about == cleared)
    };
    goal.conflicts.iter().filter(move |conflict| {
        matches!(conflict.about, ConflictKind::Clash { .. }) && !is_cleared(conflict.id)
    })
}

/// Marks conflicts as seen: those that match `which`, or else all of the goal's. It changes nothing
/// else.
pub fn clear(tx: &mut Tx, which: Option<Prefix<ConflictId>>) -> Result<Vec<ConflictId>, Refusal> {
    tx.require_owner("clear a conflict")?;
    let ids: Vec<ConflictId> = open_conflicts(tx.goal())
        .map(|conflict| conflict.id)
        .filter(|id| which.is_none_or(|prefix| prefix.matches(*id)))
        .collect();
    if let Some(prefix) = which
        && ids.is_empty()
    {
        return Err(Refusal::NotFound {
            kind: Noun::Conflict,
            id: prefix.to_string(),
        });
    }
    for id in &ids {
        add(tx, ConflictKind::Cleared { conflict: *id });
    }
    let summary = format!("clear {}", counted(ids.len(), "conflict"));
    tx.describe_as(Op::Clear, summary);
    Ok(ids)
}

/// Adds a conflict record in the caller's name.
pub(super) fn add(tx: &mut Tx, about: ConflictKind) {
    let conflict = Conflict {
        id: tx.id(),
        about,
        by: tx.caller.agent.clone(),
        at: tx.now,
    };
    tx.add(conflict);
}
