//! Signs that the machines which share a state disagree on the time.
//!
//! A lease ends by the clock of whoever looks at it, so a machine that is far ahead takes turns
//! that are still being worked on. No machine can ask another for the time. But every commit is
//! dated, and some dates cannot all be right. A difference that leases allow for is not reported.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::kernel::turn::lease::CLOCK_SKEW;
use crate::model::{AgentId, Claim, Span, Time, TurnId};

/// Older dates say nothing of today's clocks, which may have been set right since.
const RECENT: Span = Span::hours(3);

/// Who made a commit, and when by their clock.
#[derive(Clone, Debug, PartialEq)]
pub struct Dated {
    pub by: AgentId,
    pub at: Time,
}

/// Proof that a clock is wrong. It cannot say which.
#[derive(Debug, PartialEq)]
pub enum Skew {
    /// A commit is dated after this machine's present.
    InTheFuture { commit: Dated, by: Span },
    /// A commit is dated before one that it follows.
    OutOfOrder { commit: Dated, parent: Dated },
}

impl Skew {
    /// What a commit and one of its parents prove.
    pub fn of(commit: &Dated, parent: &Dated, now: Time) -> Option<Self> {
        let ahead = commit.at.since(now);
        if ahead > CLOCK_SKEW {
            return Some(Self::InTheFuture {
                commit: commit.clone(),
                by: ahead,
            });
        }
        let is_out_of_order = parent.at.since(commit.at) > CLOCK_SKEW;
        if is_out_of_order && now.since(parent.at) < RECENT {
            return Some(Self::OutOfOrder {
                commit: commit.clone(),
                parent: parent.clone(),
            });
        }
        None
    }
}

impl fmt::Display for Skew {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the machines' clocks differ: ")?;
        match self {
            Self::InTheFuture { commit, by } => write!(
                f,
                "a commit by {} is dated {} ahead of this machine's clock",
                commit.by,
                in_minutes(*by)
            ),
            Self::OutOfOrder { commit, parent } => write!(
                f,
                "a commit by {} is dated {} before the one by {} that it follows",
                commit.by,
                in_minutes(parent.at.since(commit.at)),
                parent.by
            ),
        }
    }
}

/// A claim or renewal that is dated well before a moment at which the remote did not have it yet.
///
/// That is no proof, since it may have been made offline. But it is all that a machine whose clock
/// is ahead gets to see, until it has written something itself.
#[derive(Debug, Serialize, Deserialize)]
pub struct LateLease {
    pub turn: TurnId,
    late_by: Span,
    arrived_at: Time,
}

impl LateLease {
    /// `absent_at` is when the remote last answered without the commit.
    pub fn of(turn: TurnId, dated: Time, absent_at: Time, now: Time) -> Option<Self> {
        let late_by = absent_at.since(dated);
        (late_by > CLOCK_SKEW).then_some(Self {
            turn,
            late_by,
            arrived_at: now,
        })
    }

    /// Words the doubt, unless the claim has run out even if it was new when it arrived.
    pub fn doubt_about(&self, claim: &Claim, now: Time) -> Option<String> {
        if claim.turn != self.turn || now >= self.arrived_at + claim.ttl() {
            return None;
        }
        Some(format!(
            "the machines' clocks differ, unless that claim was made offline: it reached the \
             remote at least {} after its date",
            in_minutes(self.late_by)
        ))
    }
}

/// Rounded to the nearest minute, since the time between two commits blurs it anyway.
fn in_minutes(span: Span) -> Span {
    Span::minutes(span.as_seconds().saturating_add(30) / 60)
}
