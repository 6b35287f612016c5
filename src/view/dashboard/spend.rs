//! What the sliding window held at each moment, against each limit.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::goal::charge::{self, DatedCharge};
use crate::kernel::goal::quota::{Budget, Limit};
use crate::model::{Receipt, Span, Time};
use crate::view::dashboard::MAX_RECEIPTS;
use crate::view::dashboard::chart::{Chart, Series};

#[derive(Serialize)]
pub struct Spend {
    meters: Vec<Meter>,
    /// Whether older turns are left out.
    truncated: bool,
}

#[derive(Serialize)]
struct Meter {
    limit: Limit,
    spent: f64,
    allowed: Option<f64>,
    chart: Chart,
}

/// The total after each amount enters the window, and after each leaves it.
fn in_window(amounts: impl Iterator<Item = (Time, f64)>, window: Span) -> Vec<(Time, f64)> {
    let mut steps: Vec<(Time, f64)> = amounts
        .flat_map(|(at, amount)| [(at, amount), (at + window, -amount)])
        .collect();
    steps.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut total = 0.0;
    for (_, value) in &mut steps {
        total += *value;
        *value = total.max(0.0);
    }
    steps
}

impl Spend {
    /// `receipts` are the latest, newest first.
    pub fn of(goal: &GoalState, budget: &Budget, receipts: &[Receipt], now: Time) -> Self {
        let window = goal.goal.quota.window();
        let charges: Vec<DatedCharge> = charge::ledger(goal, receipts, now).collect();
        let cut = receipts.get(MAX_RECEIPTS - 1).map(|oldest| oldest.at);
        // A total is whole only one window after the cut. A goal that has gone quiet is drawn until its window emptied.
        let from = cut.map_or(goal.goal.created_at, |cut| (cut + window).min(now - window));
        let to = charges
            .iter()
            .map(|charge| charge.at + window)
            .max()
            .map_or(now, |end| end.min(now));
        let limits = [
            (
                Limit::Turns,
                budget.spent_turns as f64,
                Some(budget.allowed_turns as f64),
            ),
            (
                Limit::Slots,
                budget.spent_slots as f64,
                Some(budget.allowed_slots as f64),
            ),
            (
                Limit::Tokens,
                budget.spent_tokens as f64,
                budget.allowed_tokens.map(|tokens| tokens as f64),
            ),
            (Limit::Cost, budget.spent_cost, budget.allowed_cost),
        ];
        let meter = |(limit, spent, allowed): (Limit, f64, Option<f64>)| {
            let amounts = charges
                .iter()
                .map(|charge| (charge.at, limit.amount(charge)));
            let points = in_window(amounts.filter(|(_, amount)| *amount > 0.0), window);
            (allowed.is_some() || !points.is_empty()).then(|| {
                let series = Series {
                    name: limit.to_string(),
                    points: [vec![(Time::default(), 0.0)], points].concat(),
                };
                Meter {
                    limit,
                    spent,
                    allowed,
                    chart: Chart::new(&[series], allowed, from, to),
                }
            })
        };
        Self {
            meters: limits.into_iter().filter_map(meter).collect(),
            truncated: cut.is_some(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_charge_leaves_the_total_one_window_after_it_came() {
        let at = Time::from_seconds;
        let totals = in_window(
            [(at(10), 5.0), (at(0), 2.0), (at(4), 1.0)].into_iter(),
            Span::seconds(10),
        );
        let expected = [
            (0, 2.0),
            (4, 3.0),
            (10, 1.0),
            (10, 6.0),
            (14, 5.0),
            (20, 0.0),
        ];
        assert_eq!(totals, expected.map(|(time, total)| (at(time), total)));
    }
}
