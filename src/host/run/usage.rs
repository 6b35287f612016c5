//! The tokens and the cost that a host says it used.

use serde_json::Value;

use crate::model::{Cost, Usage};

/// A host's report of its usage.
#[derive(Clone, Copy)]
pub enum ReportedUsage {
    OfTurn(Usage),
    /// A running total, which includes the earlier turns of a resumed conversation.
    OfConversation(Usage),
}

impl ReportedUsage {
    /// The figures as the host gave them.
    pub(super) fn amount(self) -> Usage {
        match self {
            Self::OfTurn(usage) | Self::OfConversation(usage) => usage,
        }
    }

    /// What this turn used, given the conversation's total before it.
    pub(super) fn since(self, before: Usage) -> Usage {
        let total = match self {
            Self::OfTurn(usage) => return usage,
            Self::OfConversation(total) => total,
        };
        // A total that has shrunk was counted from zero again.
        if total.tokens < before.tokens {
            return total;
        }
        let cost = (total.cost.amount() - before.cost.amount()).max(0.0);
        Usage {
            tokens: total.tokens - before.tokens,
            // Rounding to millionths removes the noise that the subtraction leaves.
            cost: Cost::lossy((cost * 1e6).round() / 1e6),
        }
    }
}

/// A usage from a host's figures. A cost that is negative or absurd counts as none.
pub fn checked_usage(tokens: u64, cost: Option<f64>) -> Usage {
    Usage {
        tokens,
        cost: cost.map(Cost::lossy).unwrap_or_default(),
    }
}

/// The sum of those of the named fields that are whole numbers.
pub fn sum_fields(object: &Value, fields: &[&str]) -> u64 {
    fields
        .iter()
        .filter_map(|field| object[field].as_u64())
        .fold(0, u64::saturating_add)
}
