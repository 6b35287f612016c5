//! What a turn is charged.
//!
//! Receipts are never edited, so one turn can have several that charge it: a later one raises the
//! first, and two machines may both have closed the turn. The largest charge counts, and charges
//! of one turn are never added up. `quota` sums the turns in a goal's window.

use std::collections::HashMap;

use crate::kernel::GoalState;
use crate::kernel::turn::lease::{self, Lease};
use crate::model::{Receipt, ReceiptKind, Time, TurnId, Usage};

/// The most slots that one turn counts for in a budget.
pub(super) const MAX_SLOTS: u64 = 1_000_000;

/// What one turn's receipts charge it: the most slots, tokens and cost that any of them names.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TurnCharge {
    pub slots: u64,
    pub usage: Usage,
}

impl TurnCharge {
    /// The charge of the turn that has these receipts.
    pub fn of<'a>(receipts: impl IntoIterator<Item = &'a Receipt>) -> Self {
        let mut charge = Self::default();
        for receipt in receipts {
            charge.include(receipt);
        }
        charge
    }

    /// Takes in one more receipt of the same turn. The receipt that opened it charges nothing.
    pub fn include(&mut self, receipt: &Receipt) {
        if receipt.kind == ReceiptKind::Opened {
            return;
        }
        self.slots = self.slots.max(receipt.slots);
        self.usage.tokens = self.usage.tokens.max(receipt.usage.tokens);
        self.usage.cost = self.usage.cost.max(receipt.usage.cost);
        self.usage.tokens_unknown |= receipt.usage.tokens_unknown;
        self.usage.cost_unknown |= receipt.usage.cost_unknown;
    }
}

/// What one turn counts for in its goal's budget, and when that entered the quota window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DatedCharge {
    pub turn: TurnId,
    pub at: Time,
    pub slots: u64,
    pub usage: Usage,
    /// Its time and its usage count, but it uses up no turn.
    pub host_at_fault: bool,
    pub stopped_at_limit: bool,
}

/// One charge for each turn in the goal's own receipts or in `older` ones, in no order.
///
/// A turn that is still open counts too, so that agents cannot all start on the last of a budget.
pub fn ledger<'a>(
    goal: &'a GoalState,
    older: &'a [Receipt],
    now: Time,
) -> impl Iterator<Item = DatedCharge> {
    let mut turns: HashMap<TurnId, TurnReceipts> = HashMap::with_capacity(goal.receipts.len());
    let receipts = goal.receipts.iter().chain(older);
    for receipt in receipts.filter(|receipt| !receipt.is_free()) {
        turns
            .entry(receipt.turn)
            .or_insert_with(|| TurnReceipts::new(receipt))
            .include(receipt);
    }
    let mut open_turns = vec![];
    for (todo, _) in goal.claims() {
        if let Some(lease) = Lease::of(goal, todo, now) {
            turns.remove(&lease.claim.turn);
            open_turns.push(charge_of_lease(goal, lease, now));
        }
    }
    let past_turns = turns.into_values().map(TurnReceipts::charge);
    past_turns.chain(open_turns)
}

/// A live lease holds one slot. An expired one is charged for the time that it was in use.
fn charge_of_lease(goal: &GoalState, lease: Lease, now: Time) -> DatedCharge {
    if lease.is_live() {
        return DatedCharge {
            turn: lease.claim.turn,
            at: now,
            slots: 1,
            usage: Usage::default(),
            host_at_fault: false,
            stopped_at_limit: false,
        };
    }
    DatedCharge {
        turn: lease.claim.turn,
        at: lease.expires_at,
        slots: lease::slots(&goal.goal.quota, lease.used),
        usage: Usage::default(),
        host_at_fault: false,
        stopped_at_limit: false,
    }
}

/// The receipts of one turn that the ledger has seen so far.
struct TurnReceipts<'a> {
    /// It stands for the turn if no receipt closes that.
    first: &'a Receipt,
    /// The latest time at which a receipt charged the turn.
    charged_at: Option<Time>,
    largest: TurnCharge,
    host_at_fault: bool,
    stopped_at_limit: bool,
}

impl<'a> TurnReceipts<'a> {
    fn new(first: &'a Receipt) -> Self {
        Self {
            first,
            charged_at: None,
            largest: TurnCharge::default(),
            host_at_fault: false,
            stopped_at_limit: false,
        }
    }

    fn include(&mut self, receipt: &Receipt) {
        self.largest.include(receipt);
        self.host_at_fault |= receipt.work.host_at_fault;
        self.stopped_at_limit |= receipt.work.stopped_at_limit;
        if receipt.kind != ReceiptKind::Opened {
            self.charged_at = self.charged_at.max(Some(receipt.charged_at()));
        }
    }

    fn charge(self) -> DatedCharge {
        match self.charged_at {
            Some(at) => DatedCharge {
                turn: self.first.turn,
                at,
                slots: self.largest.slots.min(MAX_SLOTS),
                usage: self.largest.usage,
                host_at_fault: self.host_at_fault,
                stopped_at_limit: self.stopped_at_limit,
            },
            None => DatedCharge {
                turn: self.first.turn,
                at: self.first.charged_at(),
                slots: self.first.slots.min(MAX_SLOTS),
                usage: self.first.usage,
                host_at_fault: false,
                stopped_at_limit: false,
            },
        }
    }
}
