//! What turns have cost, added up. Each turn counts as it does in its goal's budget.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::goal::charge::{self, DatedCharge};
use crate::kernel::goal::quota::round_to_millionths;
use crate::model::{
    AgentId, GoalId, Receipt, ReceiptKind, RecordKind, Time, TodoId, TurnId, excerpt, word_enum,
};
use crate::store::Result;
use crate::view::{Page, View};

const MAX_TEXT_CHARS: usize = 200;

word_enum! {
    /// What a row stands for.
    Grouping { Todo = "todo", Agent = "agent", Day = "day", Goal = "goal" }
}

#[derive(Serialize)]
pub struct SpendReport {
    /// The dearest first, or for days the latest.
    rows: Vec<SpendRow>,
    /// Of all rows, shown or not.
    totals: Spent,
    #[serde(flatten)]
    page: Page,
}

#[derive(Serialize)]
struct SpendRow {
    key: String,
    #[serde(flatten)]
    spent: Spent,
    /// For a todo or a goal.
    #[serde(skip_serializing_if = "Option::is_none")]
    goal_id: Option<GoalId>,
    /// The todo's text, or the goal's objective.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

#[derive(Default, Serialize)]
struct Spent {
    turns: usize,
    slots: u64,
    tokens: u64,
    cost: f64,
    /// Tries that a host lost. Their time and usage count, and they are no turns.
    lost_tries: usize,
    /// How many turns used more tokens than their hosts reported, as `quota status` counts them.
    turns_of_unknown_tokens: usize,
    /// The same for cost.
    turns_of_unknown_cost: usize,
    /// The other turns for which nobody gave a figure, such as those done by hand or still open.
    turns_with_no_tokens: usize,
    /// The same for cost.
    turns_with_no_cost: usize,
}

/// Whose turn a charge is for.
#[derive(Clone, Copy)]
struct Payer<'a> {
    todo: TodoId,
    agent: &'a AgentId,
}

impl View<'_> {
    /// The charges from `since` on. A `limit` of 0 gives all rows.
    pub fn spend(
        &self,
        goals: &[GoalState],
        by: Grouping,
        since: Time,
        limit: usize,
    ) -> Result<SpendReport> {
        let mut rows: BTreeMap<String, SpendRow> = BTreeMap::new();
        let mut totals = Spent::default();
        for goal in goals {
            let receipts: Vec<Receipt> = self.latest(goal, RecordKind::Receipts, usize::MAX)?;
            let payers = payers(goal, &receipts);
            for charge in charge::ledger(goal, &receipts, self.now) {
                if charge.at >= since
                    && let Some(payer) = payers.get(&charge.turn)
                {
                    let key = match by {
                        Grouping::Todo => payer.todo.to_string(),
                        Grouping::Agent => payer.agent.to_string(),
                        Grouping::Day => charge.at.date().to_string(),
                        Grouping::Goal => goal.goal.id.to_string(),
                    };
                    let new_row = |key: &String| SpendRow::new(key, by, goal, payer.todo);
                    rows.entry(key)
                        .or_insert_with_key(new_row)
                        .spent
                        .add(&charge);
                    totals.add(&charge);
                }
            }
        }

        let mut rows: Vec<SpendRow> = rows.into_values().collect();
        if by == Grouping::Day {
            rows.reverse();
        } else {
            rows.sort_by(
                |SpendRow { spent: one, .. }, SpendRow { spent: other, .. }| {
                    let rest = |it: &Spent| (it.tokens, it.slots, it.turns);
                    let by_cost = other.cost.total_cmp(&one.cost);
                    by_cost.then(rest(other).cmp(&rest(one)))
                },
            );
        }
        let page = Page::cut(&mut rows, limit);
        Ok(SpendReport { rows, totals, page })
    }
}

/// A turn that changed hands is its last holder's. `receipts` are newest first.
fn payers<'a>(goal: &'a GoalState, receipts: &'a [Receipt]) -> HashMap<TurnId, Payer<'a>> {
    let mut payers = HashMap::new();
    for receipt in receipts {
        let payer = Payer {
            todo: receipt.todo,
            agent: &receipt.agent,
        };
        if receipt.kind == ReceiptKind::Closed {
            payers.insert(receipt.turn, payer);
        } else {
            payers.entry(receipt.turn).or_insert(payer);
        }
    }
    for (todo, claim) in goal.claims() {
        let agent = &claim.agent;
        payers.insert(
            claim.turn,
            Payer {
                todo: todo.id,
                agent,
            },
        );
    }
    payers
}

impl SpendRow {
    fn new(key: &str, by: Grouping, goal: &GoalState, todo: TodoId) -> Self {
        let text = match by {
            Grouping::Todo => goal.todo(todo).ok().map(|todo| &todo.spec.text),
            Grouping::Goal => Some(&goal.goal.objective),
            Grouping::Agent | Grouping::Day => None,
        };
        Self {
            key: key.to_owned(),
            spent: Spent::default(),
            goal_id: text.map(|_| goal.goal.id.clone()),
            text: text.map(|text| excerpt(text, MAX_TEXT_CHARS)),
        }
    }
}

impl Spent {
    fn add(&mut self, charge: &DatedCharge) {
        let usage = charge.usage;
        if charge.host_at_fault {
            self.lost_tries += 1;
        } else {
            self.turns += 1;
        }
        self.slots += charge.slots;
        self.tokens = self.tokens.saturating_add(usage.tokens);
        self.cost = round_to_millionths(self.cost + usage.cost.amount());
        if !charge.host_at_fault {
            let has_no_cost = usage.cost.amount() == 0.0;
            self.turns_with_no_tokens += usize::from(usage.tokens == 0 && !usage.tokens_unknown);
            self.turns_with_no_cost += usize::from(has_no_cost && !usage.cost_unknown);
        }
        self.turns_of_unknown_tokens += usize::from(usage.tokens_unknown);
        self.turns_of_unknown_cost += usize::from(usage.cost_unknown);
    }
}
