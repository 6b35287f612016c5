//! The first half of a step: finding out what became of the loop's last todo.

use crate::capability::benchmark::measure::{Candidate, Measurement, Measurer};
use crate::capability::benchmark::rule::Comparison;
use crate::capability::benchmark::trial::{TrialHistory, TrialOutcome};
use crate::capability::benchmark::{BenchmarkSettings, MetricRules};
use crate::capability::view::WorkflowView;
use crate::model::{Receipt, ResultKind, Status, Text, Todo};
use crate::ops::Result;

/// What became of the baseline or of a todo.
pub struct TrialResult {
    pub outcome: TrialOutcome,
    pub measurement: Option<Measurement>,
    /// The figures, or why there are none.
    pub detail: String,
    /// The agent's summary of its change.
    pub idea: Option<Text>,
}

impl TrialResult {
    fn measured(outcome: TrialOutcome, measurement: Measurement, detail: String) -> Self {
        Self {
            measurement: Some(measurement),
            ..Self::unmeasured(outcome, detail)
        }
    }

    fn unmeasured(outcome: TrialOutcome, detail: impl Into<String>) -> Self {
        Self {
            outcome,
            measurement: None,
            detail: detail.into(),
            idea: None,
        }
    }
}

/// The result of the awaited todos, or the baseline if there are none yet. None if it is too early.
pub fn evaluate(
    view: WorkflowView,
    settings: &BenchmarkSettings,
    history: &TrialHistory,
    measurer: &Measurer,
    awaited: &[&Todo],
) -> Result<Option<TrialResult>> {
    let rules = &settings.rules;
    if awaited.is_empty() {
        let baseline = measurer.baseline()?;
        let detail = format!("{} {}", rules.metric, baseline.runs.describe());
        let result = TrialResult::measured(TrialOutcome::Baseline, baseline, detail);
        return Ok(Some(result));
    }
    // Once the loop has stopped, its todo is to put the best code back. Anyone may do that.
    let has_stopped = history.stop_reason(rules).is_some();
    if has_stopped && holds_best_code(view)? {
        let result = TrialResult::unmeasured(TrialOutcome::Restored, "the best code is back");
        return Ok(Some(result));
    }
    if awaited.iter().any(|todo| !todo.is_closed()) {
        return Ok(None);
    }
    if has_stopped {
        let detail = "the worktree does not hold the best code";
        let result = TrialResult::unmeasured(TrialOutcome::Unrestored, detail);
        return Ok(Some(result));
    }
    experiment(view, rules, history, measurer, awaited).map(Some)
}

fn holds_best_code(view: WorkflowView) -> Result<bool> {
    let current = view.context().worktree()?.observe()?;
    Ok(view.restore_latest_command(&current)?.is_none())
}

/// Measures the code as the goal's latest completed turn left it, even if that turn was on another
/// todo. Such code has kept to the write scope and passed the goal's check.
fn experiment(
    view: WorkflowView,
    rules: &MetricRules,
    history: &TrialHistory,
    measurer: &Measurer,
    awaited: &[&Todo],
) -> Result<TrialResult> {
    let Some(experiment_turn) = latest_completion(view, awaited.iter().copied())? else {
        let detail = "its todo was dropped";
        return Ok(TrialResult::unmeasured(TrialOutcome::Dropped, detail));
    };
    let all_work = view.goal.work().filter(|todo| todo.monitor().is_none());
    let latest_turn = latest_completion(view, all_work)?;
    let turn = latest_turn.as_ref().unwrap_or(&experiment_turn);
    let mut result = match measurer.candidate(turn, history)? {
        Candidate::Measured(measurement) => compare_with_best(rules, history, measurement),
        Candidate::NotCounted { outcome, reason } => TrialResult::unmeasured(outcome, reason),
    };
    result.idea = experiment_turn.summary;
    Ok(result)
}

/// The receipt of the turn that completed the last of these todos to be done.
fn latest_completion<'a>(
    view: WorkflowView,
    todos: impl Iterator<Item = &'a Todo>,
) -> Result<Option<Receipt>> {
    let done = todos.filter(|todo| todo.state.status == Status::Done);
    let Some(latest) = done.max_by_key(|todo| (todo.state.closed_at, todo.rank)) else {
        return Ok(None);
    };
    let receipt = view.last_receipt(latest)?;
    Ok(receipt.filter(|receipt| receipt.result == Some(ResultKind::ValidatedCompletion)))
}

fn compare_with_best(
    rules: &MetricRules,
    history: &TrialHistory,
    measurement: Measurement,
) -> TrialResult {
    let best = history.best_runs();
    let runs = &measurement.runs;
    let (outcome, relation) = match rules.better.compare(runs, &best, rules.min_gain) {
        Comparison::Improved => (TrialOutcome::Improved, "better than"),
        Comparison::Noise => (TrialOutcome::Noise, "within the noise of"),
        Comparison::Worse => (TrialOutcome::Worse, "worse than"),
    };
    let metric = &rules.metric;
    let detail = format!(
        "{metric} {}, {relation} {}",
        runs.describe(),
        best.describe()
    );
    TrialResult::measured(outcome, measurement, detail)
}
