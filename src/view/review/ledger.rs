//! Every turn in the state, with the edits that it recorded.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::kernel::GoalState;
use crate::kernel::code::coverage::Edit;
use crate::model::{
    Allows, Change, CodeRef, Cost, Evidence, Fact, Oid, Receipt, ReceiptKind, RecordKind, RepoPath,
    ResultKind, TodoId, TurnId, Usage,
};
use crate::store::Result;
use crate::view::View;

/// A turn's receipts and evidence, put together.
pub(super) struct Turn<'a> {
    pub id: TurnId,
    pub goal: &'a GoalState,
    pub opened: Receipt,
    pub closed: Option<Receipt>,
    pub slots: u64,
    pub usage: Usage,
    /// Oldest first.
    pub evidence: Vec<Evidence>,
}

impl Turn<'_> {
    pub fn result(&self) -> Option<ResultKind> {
        self.closed.as_ref()?.result
    }

    pub fn is_settled(&self) -> bool {
        matches!(
            self.result(),
            Some(ResultKind::ValidatedCompletion | ResultKind::ValidatedProgress)
        )
    }

    /// Its latest receipt, raises aside.
    pub fn last(&self) -> &Receipt {
        self.closed.as_ref().unwrap_or(&self.opened)
    }

    /// The code that it was last seen with.
    pub fn code(&self) -> Option<&CodeRef> {
        self.last().code.as_ref().or(self.opened.code.as_ref())
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.evidence
            .iter()
            .flat_map(|evidence| match &evidence.fact {
                Fact::Diff { changes } => &changes[..],
                _ => &[],
            })
    }
}

impl<'a> View<'a> {
    /// The turns of all goals, in the order in which they ended.
    pub(super) fn ledger(&self) -> Result<Vec<Turn<'a>>> {
        let mut all = vec![];
        for goal in &self.snapshot.state.goals {
            let mut receipts: Vec<Receipt> = self.latest(goal, RecordKind::Receipts, usize::MAX)?;
            receipts.sort_by_key(|receipt| (receipt.kind, receipt.at));
            let mut turns: HashMap<TurnId, Turn> = HashMap::new();
            for receipt in receipts {
                let turn = turns.entry(receipt.turn).or_insert_with(|| Turn {
                    id: receipt.turn,
                    goal,
                    opened: receipt.clone(),
                    closed: None,
                    slots: 0,
                    usage: Usage::default(),
                    evidence: vec![],
                });
                if receipt.kind != ReceiptKind::Opened {
                    turn.slots = turn.slots.max(receipt.slots);
                    turn.usage.tokens = turn.usage.tokens.max(receipt.usage.tokens);
                    turn.usage.cost = Cost(turn.usage.cost.0.max(receipt.usage.cost.0));
                }
                // Two machines may both have closed it, and then the one that settled it knows more.
                if receipt.kind == ReceiptKind::Closed && !turn.is_settled() {
                    turn.closed = Some(receipt);
                }
            }
            let mut evidence: Vec<Evidence> =
                self.latest(goal, RecordKind::Evidence, usize::MAX)?;
            evidence.sort_by_cached_key(|item| {
                (item.at, std::cmp::Reverse(item.grade), item.fact.describe())
            });
            for item in evidence {
                if let Some(turn) = item.turn.and_then(|id| turns.get_mut(&id)) {
                    turn.evidence.push(item);
                }
            }
            all.extend(turns.into_values());
        }
        all.sort_by_key(|turn| (turn.last().at, turn.opened.at, turn.id));
        Ok(all)
    }
}

/// Each path's recorded edits, oldest first. `commits` are those of the range.
pub(super) fn edits<'t>(
    goals: &'t [GoalState],
    turns: &'t [Turn],
    commits: &HashSet<&Oid>,
) -> BTreeMap<&'t RepoPath, Vec<Edit<'t>>> {
    let mut edits: BTreeMap<&RepoPath, Vec<Edit>> = BTreeMap::new();
    let settled = turns
        .iter()
        .enumerate()
        .filter(|(_, turn)| turn.is_settled());
    let last_settled: HashMap<TodoId, usize> =
        settled.map(|(at, turn)| (turn.opened.todo, at)).collect();
    for (at, turn) in turns.iter().enumerate() {
        // Whoever settles a todo takes on what its earlier turns left.
        let settled = last_settled
            .get(&turn.opened.todo)
            .is_some_and(|last| *last >= at);
        let ended_on = turn
            .code()
            .filter(|code| !code.dirty)
            .and_then(|code| code.head.as_ref());
        let landed = ended_on.is_some_and(|commit| commits.contains(commit));
        for change in turn.changes() {
            edits.entry(&change.path).or_default().push(Edit {
                change,
                turn: Some(turn.id),
                settled,
                landed,
            });
        }
    }
    for permit in goals.iter().flat_map(|goal| &goal.permits) {
        let Allows::Paths { changes } = &permit.allows else {
            continue;
        };
        for change in changes {
            edits.entry(&change.path).or_default().insert(
                0,
                Edit {
                    change,
                    turn: None,
                    settled: true,
                    landed: false,
                },
            );
        }
    }
    edits
}
