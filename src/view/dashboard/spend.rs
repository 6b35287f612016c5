//! A goal's spending over time: what its budget's window held at each moment, against each limit.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::goal::charge::{self, DatedCharge};
use crate::kernel::goal::quota::{Budget, Limit};
use crate::model::{Receipt, Span, Time};
use crate::view::dashboard::MAX_RECEIPTS;
use crate::view::dashboard::chart::{Chart, Point, Series};

#[derive(Serialize)]
pub struct Spending {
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

/// How much of one limit is spent now.
struct LimitUse {
    limit: Limit,
    spent: f64,
    allowed: Option<f64>,
}

impl Spending {
    /// `receipts` are the latest, newest first.
    pub fn of(goal: &GoalState, budget: &Budget, receipts: &[Receipt], now: Time) -> Self {
        let window = goal.goal.quota.window();
        let charges: Vec<DatedCharge> = charge::ledger(goal, receipts, now).collect();
        // If older receipts were not read, the totals are whole only from one window later.
        let oldest_read = receipts.get(MAX_RECEIPTS - 1);
        let from = match oldest_read {
            Some(oldest) => (oldest.at + window).min(now - window),
            None => goal.goal.created_at,
        };
        // A goal with no recent turn is drawn only until its window was empty.
        let to = match charges.iter().map(|charge| charge.at).max() {
            Some(latest) => (latest + window).min(now),
            None => now,
        };

        let mut meters = vec![];
        for LimitUse {
            limit,
            spent,
            allowed,
        } in limit_uses(budget)
        {
            let mut amounts: Vec<Point> = charges
                .iter()
                .map(|charge| Point {
                    at: charge.at,
                    value: limit.amount(charge),
                })
                .collect();
            amounts.retain(|amount| amount.value > 0.0);
            if allowed.is_none() && amounts.is_empty() {
                continue;
            }
            let mut points = vec![Point {
                at: Time::default(),
                value: 0.0,
            }];
            points.extend(window_totals(&amounts, window));
            let series = Series {
                name: limit.to_string(),
                points,
            };
            let chart = Chart::new(&[series], allowed, from, to);
            meters.push(Meter {
                limit,
                spent,
                allowed,
                chart,
            });
        }
        Self {
            meters,
            truncated: oldest_read.is_some(),
        }
    }
}

fn limit_uses(budget: &Budget) -> [LimitUse; 4] {
    [
        LimitUse {
            limit: Limit::Turns,
            spent: budget.spent_turns as f64,
            allowed: Some(budget.allowed_turns as f64),
        },
        LimitUse {
            limit: Limit::Slots,
            spent: budget.spent_slots as f64,
            allowed: Some(budget.allowed_slots as f64),
        },
        LimitUse {
            limit: Limit::Tokens,
            spent: budget.spent_tokens as f64,
            allowed: budget.allowed_tokens.map(|tokens| tokens as f64),
        },
        LimitUse {
            limit: Limit::Cost,
            spent: budget.spent_cost,
            allowed: budget.allowed_cost,
        },
    ]
}

/// The total after each amount enters the window, and after each leaves it.
fn window_totals(amounts: &[Point], window: Span) -> Vec<Point> {
    let mut steps = vec![];
    for &amount in amounts {
        steps.push(amount);
        steps.push(Point {
            at: amount.at + window,
            value: -amount.value,
        });
    }
    // At one moment, what leaves goes first, so that the total shows no false peak.
    steps.sort_by(|a, b| a.at.cmp(&b.at).then(a.value.total_cmp(&b.value)));
    let mut total = 0.0;
    let mut totals = vec![];
    for step in steps {
        total += step.value;
        totals.push(Point {
            at: step.at,
            value: total.max(0.0),
        });
    }
    totals
}

#[cfg(test)]
mod tests {
    use super::{Point, Span, Time, window_totals};

    fn point((second, value): (i64, f64)) -> Point {
        Point {
            at: Time::from_seconds(second),
            value,
        }
    }

    #[test]
    fn a_charge_leaves_the_total_one_window_after_it_came() {
        let amounts = [(10, 5.0), (0, 2.0), (4, 1.0)].map(point);
        let expected = [
            (0, 2.0),
            (4, 3.0),
            (10, 1.0),
            (10, 6.0),
            (14, 5.0),
            (20, 0.0),
        ]
        .map(point);
        assert_eq!(window_totals(&amounts, Span::seconds(10)), expected);
    }
}
