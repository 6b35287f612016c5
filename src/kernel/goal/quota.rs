//! The budget: what the turns in the sliding window cost, and when a reached limit lifts.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::kernel::turn::lease::{self, Lease};
use crate::kernel::{GoalState, Refusal, State, Tx};
use crate::model::{
    Cost, Op, Prefix, Receipt, ReceiptKind, Time, TodoId, TurnId, Usage, is_default, word_enum,
};

/// Turns a day for all goals that await the owner's grant, together.
pub const PROVISIONAL_TURNS: u64 = 10;
const MAX_SLOTS: u64 = 1_000_000;

word_enum! {
    Limit { Slots = "slots", Turns = "turns", Tokens = "tokens", Cost = "cost" }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Budget {
    pub compute: f64,
    pub window_hours: u32,
    pub slot_minutes: u32,
    pub allowed_slots: u64,
    pub spent_slots: u64,
    pub allowed_turns: u64,
    pub spent_turns: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub allowed_tokens: Option<u64>,
    pub spent_tokens: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub allowed_cost: Option<f64>,
    pub spent_cost: f64,
    /// Of the limits that are reached, the one that lifts last.
    #[serde(skip_serializing_if = "is_default")]
    pub reached: Option<Limit>,
    pub next_eligible_at: Option<Time>,
}

/// What one turn costs, and when that entered the window.
#[derive(Clone, Copy, Debug)]
pub struct Charge {
    pub at: Time,
    pub slots: u64,
    pub usage: Usage,
    closed: bool,
}

/// One charge for each turn in the goal's own receipts or in `older` ones, in no order.
pub fn ledger(goal: &GoalState, older: &[Receipt], now: Time) -> impl Iterator<Item = Charge> {
    let mut turns: HashMap<TurnId, Charge> = HashMap::with_capacity(goal.receipts.len());
    for receipt in goal.receipts.iter().chain(older) {
        let closed = receipt.kind != ReceiptKind::Opened;
        let new = Charge {
            at: receipt.charged_at(),
            slots: receipt.slots.min(MAX_SLOTS),
            usage: receipt.usage,
            closed,
        };
        let charge = turns.entry(receipt.turn).or_insert(new);
        if closed && charge.closed {
            let (old, cost) = (*charge, Cost(charge.usage.cost.0.max(new.usage.cost.0)));
            let usage = Usage {
                tokens: old.usage.tokens.max(new.usage.tokens),
                cost,
            };
            *charge = Charge {
                at: old.at.max(new.at),
                slots: old.slots.max(new.slots),
                usage,
                closed,
            };
        } else if closed {
            *charge = new;
        }
    }
    for lease in goal
        .claims()
        .filter_map(|(todo, _)| Lease::of(goal, todo, now))
    {
        let (at, slots) = if lease.is_live() {
            (now, 1)
        } else {
            (lease.expires_at, lease::slots(&goal.goal.quota, lease.used))
        };
        turns.insert(
            lease.claim.turn,
            Charge {
                at,
                slots,
                usage: Usage::default(),
                closed: false,
            },
        );
    }
    turns.into_values()
}

/// The charges inside the window, oldest first.
fn charges(goal: &GoalState, now: Time) -> Vec<Charge> {
    // A charge from a clock that runs ahead counts, but one from next year must not stop the goal until then.
    let window = goal.goal.quota.window();
    let mut charges: Vec<Charge> = ledger(goal, &[], now)
        .filter(|charge| charge.at + window > now && charge.at <= now + window)
        .collect();
    charges.sort_by_key(|charge| charge.at);
    charges
}

/// For a limit that is reached: the time of the charge whose leaving lifts it, if any does.
fn blocking_charge(
    charges: &[Charge],
    allowed: f64,
    amount: impl Fn(&Charge) -> f64,
) -> Option<Option<Time>> {
    let mut newest_total = 0.0;
    let tipping = charges.iter().rev().find(|charge| {
        newest_total += amount(charge);
        newest_total + 1e-9 >= allowed
    });
    if allowed <= 0.0 {
        Some(None)
    } else {
        tipping.map(|charge| Some(charge.at))
    }
}

pub fn budget(state: &State, goal: &GoalState, now: Time) -> Budget {
    let quota = &goal.goal.quota;
    let own = charges(goal, now);
    let mut turns = own.clone();
    if goal.goal.provisional {
        let others = state
            .goals
            .iter()
            .filter(|other| other.goal.provisional && other.goal.id != goal.goal.id);
        turns.extend(others.flat_map(|other| charges(other, now)));
        turns.sort_by_key(|charge| charge.at);
    }
    let allowed_slots = (f64::from(quota.window_hours()) * 60.0 / f64::from(quota.slot_minutes())
        * quota.compute())
    .round();
    let limits = [
        (
            Limit::Slots,
            blocking_charge(&own, allowed_slots, |charge| charge.slots as f64),
        ),
        (
            Limit::Turns,
            blocking_charge(&turns, quota.turns() as f64, |_| 1.0),
        ),
        (
            Limit::Tokens,
            quota.tokens().and_then(|allowed| {
                blocking_charge(&own, allowed as f64, |charge| charge.usage.tokens as f64)
            }),
        ),
        (
            Limit::Cost,
            quota
                .cost()
                .and_then(|allowed| blocking_charge(&own, allowed, |charge| charge.usage.cost.0)),
        ),
    ];
    let reached = limits
        .into_iter()
        .rev()
        .filter_map(|(limit, charge)| Some((limit, charge?)))
        .max_by_key(|(_, at)| (at.is_none(), *at));
    Budget {
        compute: quota.compute(),
        window_hours: quota.window_hours(),
        slot_minutes: quota.slot_minutes(),
        allowed_slots: allowed_slots as u64,
        spent_slots: own.iter().map(|charge| charge.slots).sum(),
        allowed_turns: quota.turns(),
        spent_turns: turns.len() as u64,
        allowed_tokens: quota.tokens(),
        spent_tokens: own
            .iter()
            .fold(0, |sum, charge| sum.saturating_add(charge.usage.tokens)),
        allowed_cost: quota.cost(),
        spent_cost: (own
            .iter()
            .fold(0.0, |sum, charge| sum + charge.usage.cost.0)
            * 1e6)
            .round()
            / 1e6,
        reached: reached.map(|(limit, _)| limit),
        next_eligible_at: reached.and_then(|(_, at)| Some(at? + quota.window())),
    }
}

impl Budget {
    /// Why no turn may start, if a limit is reached.
    pub fn throttle(&self) -> Option<String> {
        let spent = match self.reached? {
            Limit::Slots => format!("{} of {} slots", self.spent_slots, self.allowed_slots),
            Limit::Turns => format!("{} of {} turns", self.spent_turns, self.allowed_turns),
            Limit::Tokens => format!(
                "{} of {} tokens",
                self.spent_tokens,
                self.allowed_tokens.unwrap_or_default()
            ),
            Limit::Cost => format!(
                "{:.2} of {:.2} in cost",
                self.spent_cost,
                self.allowed_cost.unwrap_or_default()
            ),
        };
        let lifts = self
            .next_eligible_at
            .map_or("only the owner can raise that".to_owned(), |at| {
                format!("that lifts at {}", at.brief())
            });
        Some(format!(
            "the budget is spent ({spent} in {} h); {lifts}",
            self.window_hours
        ))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Spent {
    pub todo_id: TodoId,
    pub turn_id: TurnId,
    pub slots: u64,
    /// False when the turn already cost as much.
    pub appended: bool,
}

/// Raises the charge of a settled turn: the one named, else the caller's last.
pub fn spend(
    tx: &mut Tx,
    todo: Option<TodoId>,
    turn: Option<Prefix<TurnId>>,
    slots: Option<u64>,
) -> Result<Spent, Refusal> {
    if slots.is_some_and(|slots| !(1..=MAX_SLOTS).contains(&slots)) {
        return Err(Refusal::invalid(format!(
            "a turn costs from 1 to {MAX_SLOTS} slots"
        )));
    }
    let receipts = || {
        tx.goal()
            .receipts
            .iter()
            .filter(|receipt| receipt.kind != ReceiptKind::Opened)
    };
    let wanted = |receipt: &&Receipt| match turn {
        Some(turn) => {
            turn.matches(receipt.turn) && (tx.caller.is_owner || receipt.agent == tx.caller.agent)
        }
        None => receipt.agent == tx.caller.agent,
    };
    let settled = receipts()
        .filter(|receipt| {
            receipt.kind == ReceiptKind::Closed && todo.is_none_or(|id| id == receipt.todo)
        })
        .filter(wanted)
        .max_by_key(|receipt| receipt.at);
    let settled = settled.ok_or(Refusal::NoSettledTurn {})?.clone();
    let charged = receipts()
        .filter(|receipt| receipt.turn == settled.turn)
        .map(|receipt| receipt.slots)
        .max()
        .unwrap_or(1);
    let spent = Spent {
        todo_id: settled.todo,
        turn_id: settled.turn,
        slots: charged.max(slots.unwrap_or(0)),
        appended: slots > Some(charged),
    };
    if spent.appended {
        let raised = Receipt {
            slots: spent.slots,
            ..raised(tx, &settled)
        };
        tx.add(raised);
        tx.describe_todo_as(
            Op::Spend,
            &format!("charge {} slots for", spent.slots),
            spent.todo_id,
        )?
        .turn_id = Some(spent.turn_id);
    }
    Ok(spent)
}

/// A further receipt for a closed turn. It stays at the first one's place in the window.
pub fn raised(tx: &mut Tx, closing: &Receipt) -> Receipt {
    Receipt {
        id: tx.id(),
        kind: ReceiptKind::Raised,
        charged_at: Some(closing.charged_at()),
        at: tx.now,
        result: None,
        summary: None,
        evidence: vec![],
        write_scope: vec![],
        code: None,
        ..closing.clone()
    }
}
