//! The tokens and the cost that a host says it used.

use serde_json::Value;

use crate::model::Usage;

/// A host's report of its usage.
#[derive(Clone, Copy, Debug)]
pub enum ReportedUsage {
    OfTurn(Usage),
    /// A running total, which includes the earlier turns of a resumed conversation.
    OfConversation(Usage),
}

impl ReportedUsage {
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
        Usage {
            tokens: total.tokens - before.tokens,
            cost: total.cost.minus(before.cost),
            ..total
        }
    }
}

/// An amount as a host may write it: a number, or a number in quotes. None if it is negative.
pub fn amount(value: &Value) -> Option<f64> {
    let number = match value {
        Value::String(text) => text.trim().parse().ok()?,
        other => other.as_f64()?,
    };
    (number.is_finite() && number >= 0.0).then_some(number)
}

/// The sum of the named counts. None if the object has none of them.
pub fn sum_fields(object: &Value, fields: &[&str]) -> Option<u64> {
    let counts = fields.iter().filter_map(|field| amount(&object[field]));
    counts
        .map(|count| count.ceil() as u64)
        .reduce(u64::saturating_add)
}
