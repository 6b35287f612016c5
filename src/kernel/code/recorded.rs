//! Turns as the state records them, and the edits that they made to each path.
//!
//! A turn has no file of its own. It is put together here from the receipts and the evidence that
//! carry its id. `coverage` then follows the edits.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use crate::kernel::GoalState;
use crate::kernel::code::coverage::PathEdit;
use crate::kernel::goal::charge::TurnCharge;
use crate::model::Record;
use crate::model::{
    Change, CodeRef, Evidence, Fact, GoalId, Oid, PermitKind, Receipt, ReceiptKind, RepoPath,
    ResultKind, TodoId, TurnId,
};

/// Each path's recorded edits, oldest first.
pub type EditsByPath<'a> = BTreeMap<&'a RepoPath, Vec<PathEdit<'a>>>;

/// One turn's receipts and evidence, put together.
pub struct RecordedTurn<'a> {
    pub id: TurnId,
    pub goal: &'a GoalState,
    pub opened: Receipt,
    /// None while the turn is open.
    pub closed: Option<Receipt>,
    pub charge: TurnCharge,
    /// Oldest first.
    pub evidence: Vec<Evidence>,
}

impl RecordedTurn<'_> {
    pub fn goal_id(&self) -> &GoalId {
        &self.goal.goal.id
    }

    pub fn result(&self) -> Option<ResultKind> {
        self.closed.as_ref()?.result
    }

    /// Whether it ended with progress or a completion that was accepted, or is the owner's undo.
    pub fn is_settled(&self) -> bool {
        let was_accepted = matches!(
            self.result(),
            Some(ResultKind::ValidatedCompletion | ResultKind::ValidatedProgress)
        );
        was_accepted || self.undoes().is_some()
    }

    /// Whether it completed its todo's work. An undo and a verdict on a completion do no work.
    pub fn is_completion(&self) -> bool {
        let work = &self.last_receipt().work;
        let is_done = work.is_merge || self.result() == Some(ResultKind::ValidatedCompletion);
        is_done && self.undoes().is_none() && !self.is_review()
    }

    pub fn is_review(&self) -> bool {
        self.last_receipt().work.is_review
    }

    /// The turn that it took out, if it is an undo.
    pub fn undoes(&self) -> Option<TurnId> {
        Some(self.last_receipt().work.undoes?.turn)
    }

    /// The receipt that closed it, or else the one that opened it.
    pub fn last_receipt(&self) -> &Receipt {
        self.closed.as_ref().unwrap_or(&self.opened)
    }

    /// The code that it was last seen with.
    pub fn last_code(&self) -> Option<&CodeRef> {
        let closing = self.last_receipt().code.as_ref();
        closing.or(self.opened.code.as_ref())
    }

    /// The commit that was checked out when it began.
    pub fn first_commit(&self) -> Option<&Oid> {
        self.opened.code.as_ref()?.head.as_ref()
    }

    /// The commit that was checked out when it was last seen.
    pub fn last_commit(&self) -> Option<&Oid> {
        self.last_code()?.head.as_ref()
    }

    /// Whether it was last seen with uncommitted changes.
    pub fn ended_dirty(&self) -> bool {
        self.last_code().is_some_and(|code| code.dirty)
    }

    /// Whether it was last seen on one of these commits.
    pub fn ended_on(&self, commits: &HashSet<&Oid>) -> bool {
        self.last_commit()
            .is_some_and(|commit| commits.contains(commit))
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.evidence
            .iter()
            .flat_map(|evidence| match &evidence.fact {
                Fact::Diff { changes, .. } | Fact::Landed { changes, .. } => changes.as_slice(),
                _ => &[],
            })
    }

    /// As [`Self::changes`], but work that has landed is given once, as it landed.
    pub fn final_changes(&self) -> Vec<&Change> {
        for evidence in &self.evidence {
            if let Fact::Landed { changes, .. } = &evidence.fact
                && !changes.is_empty()
            {
                return changes.iter().collect();
            }
        }
        self.changes().collect()
    }

    pub fn changed_nothing(&self) -> bool {
        self.changes().next().is_none()
    }
}

/// Puts a goal's turns together from all of its receipts and evidence. They come in no order.
pub fn turns_of_goal(
    goal: &GoalState,
    mut receipts: Vec<Receipt>,
    mut evidence: Vec<Evidence>,
) -> Vec<RecordedTurn<'_>> {
    // This puts each turn's opening receipt before its others.
    receipts.sort_by_key(|receipt| (receipt.kind, receipt.at));
    let mut turns: HashMap<TurnId, RecordedTurn> = HashMap::new();
    for receipt in receipts {
        let turn = turns.entry(receipt.turn).or_insert_with(|| RecordedTurn {
            id: receipt.turn,
            goal,
            opened: receipt.clone(),
            closed: None,
            charge: TurnCharge::default(),
            evidence: vec![],
        });
        turn.charge.include(&receipt);
        // Two machines may both have closed it. Then the receipt that settled it counts.
        let has_settled = turn.closed.is_some() && turn.is_settled();
        if receipt.kind == ReceiptKind::Closed && !has_settled {
            turn.closed = Some(receipt);
        }
    }
    evidence.sort_by_cached_key(|item| (item.at, Reverse(item.grade), item.fact.describe()));
    for item in evidence {
        if let Some(id) = item.turn
            && let Some(turn) = turns.get_mut(&id)
        {
            turn.evidence.push(item);
        }
    }
    turns.into_values().collect()
}

/// Puts turns in the order in which they ended. An open turn goes by when it began.
pub fn sort_by_end(turns: &mut [RecordedTurn]) {
    turns.sort_by_cached_key(|turn| {
        // Times can be equal, and a todo lists its turns in their true order.
        let link = turn.last_receipt().link();
        let todo = turn.goal.todo(turn.opened.todo).ok();
        let place = todo.and_then(|todo| todo.state.turns.iter().position(|it| *it == link));
        (turn.last_receipt().at, turn.opened.at, place, turn.id)
    });
}

/// The turns that stand undone, each with its undo. `turns` are in the order in which they ended.
pub fn undone_turns(turns: &[RecordedTurn]) -> HashMap<TurnId, TurnId> {
    let mut undone = HashMap::new();
    let mut undid: HashMap<TurnId, TurnId> = HashMap::new();
    for turn in turns {
        let Some(mut target) = turn.undoes() else {
            continue;
        };
        undid.insert(turn.id, target);
        // Down a chain of undos, each turn flips. Ids are random, so only a forgery makes a circle.
        let mut is_taken_out = true;
        for _ in 0..undid.len() {
            if is_taken_out {
                undone.insert(target, turn.id);
            } else {
                undone.remove(&target);
            }
            let Some(earlier) = undid.get(&target) else {
                break;
            };
            target = *earlier;
            is_taken_out = !is_taken_out;
        }
    }
    undone
}

/// Every edit that a turn recorded or the owner accepted.
///
/// `turns` are those of all goals, in the order in which they ended. `range` holds the commits that
/// are under review.
pub fn edits_by_path<'a>(
    goals: &'a [GoalState],
    turns: &'a [RecordedTurn],
    range: &HashSet<&Oid>,
) -> EditsByPath<'a> {
    let mut last_settled: HashMap<TodoId, usize> = HashMap::new();
    for (index, turn) in turns.iter().enumerate() {
        if turn.is_settled() && turn.undoes().is_none() {
            last_settled.insert(turn.opened.todo, index);
        }
    }

    let mut edits = EditsByPath::new();
    for (index, turn) in turns.iter().enumerate() {
        // A settled turn vouches for what the earlier turns on its todo left behind.
        let settling_turn = last_settled.get(&turn.opened.todo);
        let settled = turn.is_settled() || settling_turn.is_some_and(|last| *last >= index);
        let landed = turn.ended_on(range) && !turn.ended_dirty();
        for change in turn.changes() {
            edits.entry(&change.path).or_default().push(PathEdit {
                change,
                turn: Some(turn.id),
                settled,
                landed,
            });
        }
    }
    for change in goals.iter().flat_map(accepted_changes) {
        let accepted = PathEdit {
            change,
            turn: None,
            settled: true,
            landed: false,
        };
        edits.entry(&change.path).or_default().insert(0, accepted);
    }
    edits
}

/// The changes that the owner accepted with `--accept-paths`, or vouched for.
fn accepted_changes(goal: &GoalState) -> impl Iterator<Item = &Change> {
    goal.permits.iter().flat_map(|permit| match &permit.allows {
        PermitKind::Paths { changes, .. } => changes.as_slice(),
        _ => &[],
    })
}
