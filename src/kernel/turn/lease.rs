//! How long a claim lasts and what it has cost. Both are worked out on read: nothing runs when a lease expires.

use crate::kernel::{Caller, GateStatus, GoalState, Refusal};
use crate::model::{Claim, Gate, Quota, Span, Time, Todo};

pub const DEFAULT_TTL: Span = Span::minutes(45);
const MAX_TTL: Span = Span::hours(24);
/// What another machine adds to a lease before replacing it, since their clocks may differ.
const CLOCK_SKEW: Span = Span::minutes(5);

pub fn checked_ttl(ttl: Span) -> Result<Span, Refusal> {
    if (Span::seconds(1)..=MAX_TTL).contains(&ttl) {
        return Ok(ttl);
    }
    Err(Refusal::invalid(format!(
        "a lease lasts from 1 to {} seconds",
        MAX_TTL.as_seconds()
    )))
}

/// A claim as it stands at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Lease<'a> {
    pub claim: &'a Claim,
    /// Put back by any wait at a gate.
    pub expires_at: Time,
    /// The time to charge: neither waits at a gate nor time past the lease.
    pub used: Span,
    now: Time,
}

impl<'a> Lease<'a> {
    pub fn of(goal: &GoalState, todo: &'a Todo, now: Time) -> Option<Self> {
        let claim = todo.state.claim.as_deref()?;
        let (mut waited, mut waited_until) = (Span::default(), claim.renewed_at);
        for gate in goal.gates.iter().filter(|gate| blocks(gate, todo)) {
            let end = match goal.answer(gate) {
                Some(answer) => answer.at.min(now),
                None if goal.status(gate) == GateStatus::Open => now,
                None => continue,
            };
            // A gate that was raised after the lease ran out does not bring it back.
            if end > waited_until && gate.at < claim.expires_at + waited {
                waited = waited + end.since(gate.at.max(waited_until));
                waited_until = end;
            }
        }
        let working = (now.since(claim.renewed_at) - waited).min(claim.ttl());
        Some(Self {
            claim,
            expires_at: claim.expires_at + waited,
            used: claim.used + working,
            now,
        })
    }

    pub fn is_live(&self) -> bool {
        self.now < self.expires_at
    }

    /// Whether `caller` must leave the todo to its holder.
    pub fn keeps_out(&self, caller: &Caller) -> bool {
        let (theirs, ours) = (&self.claim.place, &caller.place);
        if theirs.clone != ours.clone {
            return self.now < self.expires_at + CLOCK_SKEW;
        }
        let rebooted = matches!((&theirs.boot, &ours.boot), (Some(then), Some(now)) if then != now);
        self.is_live() && !rebooted && !self.claim.orphaned
    }

    /// When `caller` may replace the holder, if nothing renews the lease.
    pub fn free_at(&self, caller: &Caller) -> Time {
        if self.claim.place.clone == caller.place.clone {
            self.expires_at
        } else {
            self.expires_at + CLOCK_SKEW
        }
    }
}

pub fn blocks(gate: &Gate, todo: &Todo) -> bool {
    gate.blocks_all || gate.blocks.binary_search(&todo.id).is_ok()
}

/// Whole slots, and at least one.
pub fn slots(quota: &Quota, time: Span) -> u64 {
    time.as_seconds()
        .div_ceil(u64::from(quota.slot_minutes()) * 60)
        .max(1)
}
