//! What the loop remembers, and when it stops. Each of the goal's observations holds one trial.

use serde::{Deserialize, Serialize};

use crate::capability::benchmark::MetricRules;
use crate::capability::benchmark::measure::Measurement;
use crate::capability::benchmark::rule::Runs;
use crate::kernel::GoalState;
use crate::model::{
    CodeRef, FaultKind, MetricPoint, Observation, Oid, ProviderFault, Todo, is_default, word_enum,
};

/// The owner is asked after this many trials in a row without a measurement. Those do not count
/// towards the plateau, so they could otherwise go on for as long as there is budget.
const ASK_AFTER: usize = 5;

word_enum! {
    TrialOutcome {
        Baseline = "baseline",
        Improved = "improved",
        Noise = "noise",
        Worse = "worse",
        /// The command gave no number.
        Failed = "failed",
        /// The code changed after its turn, or during the runs.
        Moved = "moved",
        /// That code was measured before. More runs would be more chances for noise to pass.
        Repeated = "repeated",
        /// The todo was closed without being completed.
        Dropped = "dropped",
        /// The loop had stopped, and the best code is back in the worktree.
        Restored = "restored",
        /// The loop had stopped, and the todo to put the best code back did not do so.
        Unrestored = "unrestored",
    }
}

word_enum! {
    StopReason { Target = "target", Plateau = "plateau" }
}

impl TrialOutcome {
    /// Whether the code became the best so far.
    pub fn is_kept(self) -> bool {
        matches!(self, Self::Baseline | Self::Improved)
    }

    /// Whether the code was measured, and was no better.
    pub fn is_rejected(self) -> bool {
        matches!(self, Self::Noise | Self::Worse)
    }
}

/// The baseline, or what came of one todo. This is the data of an observation.
#[derive(Serialize, Deserialize)]
pub struct Trial {
    outcome: TrialOutcome,
    #[serde(default, skip_serializing_if = "is_default")]
    runs: Runs,
    /// A commit that holds the code that was measured.
    #[serde(default, skip_serializing_if = "is_default")]
    commit: Option<Oid>,
    /// The median, for the dashboard's curve.
    #[serde(rename = "reading", default, skip_serializing_if = "is_default")]
    point: Option<MetricPoint>,
}

impl Trial {
    pub fn new(
        outcome: TrialOutcome,
        number: usize,
        measurement: Option<&Measurement>,
        rules: &MetricRules,
    ) -> Self {
        let runs = measurement.map(|measurement| measurement.runs.clone());
        let runs = runs.unwrap_or_default();
        let point = runs.median().map(|value| MetricPoint {
            series: rules.metric.clone(),
            step: number as u32,
            value,
            rejected: outcome.is_rejected(),
            target: rules.target,
        });
        Self {
            outcome,
            runs,
            commit: measurement.map(|measurement| measurement.commit.clone()),
            point,
        }
    }

    fn of(observation: &Observation) -> Result<Self, ProviderFault> {
        Self::deserialize(&observation.data).map_err(|error| {
            let detail = format!("{} is no trial: {error}", observation.id);
            ProviderFault::new(FaultKind::Malformed, detail)
        })
    }
}

pub struct TrialHistory<'a> {
    /// Oldest first.
    pub trials: Vec<Trial>,
    observations: &'a [Observation],
}

impl<'a> TrialHistory<'a> {
    pub fn of(goal: &'a GoalState) -> Result<Self, ProviderFault> {
        let trials = goal.observations.iter().map(Trial::of);
        Ok(Self {
            trials: trials.collect::<Result<_, _>>()?,
            observations: &goal.observations,
        })
    }

    /// The loop's latest todo, and then all that came to replace it. Empty before the baseline.
    pub fn awaited_todos(&self, goal: &'a GoalState) -> Vec<&'a Todo> {
        let Some(latest) = self.observations.last() else {
            return vec![];
        };
        let mut pending = latest.todos.clone();
        let mut todos: Vec<&Todo> = vec![];
        while let Some(id) = pending.pop() {
            if todos.iter().any(|todo| todo.id == id) {
                continue;
            }
            if let Ok(todo) = goal.todo(id) {
                pending.extend(&todo.state.replaced_by);
                todos.push(todo);
            }
        }
        todos
    }

    /// Each version of the code that was measured, the baseline first.
    pub fn measured_code(&self) -> impl Iterator<Item = &'a CodeRef> {
        let observations = self.observations.iter();
        observations.filter_map(|observation| observation.code.as_ref())
    }

    pub fn best_runs(&self) -> Runs {
        let best = self.trials.iter().rfind(|trial| trial.outcome.is_kept());
        best.map(|trial| trial.runs.clone()).unwrap_or_default()
    }

    /// Why the loop should stop, if it should. Only measurements count, so an agent cannot end the
    /// loop by dropping todos.
    pub fn stop_reason(&self, rules: &MetricRules) -> Option<StopReason> {
        if let Some(target) = rules.target
            && rules.better.reaches(&self.best_runs(), target)
        {
            return Some(StopReason::Target);
        }
        let latest_first = self.trials.iter().rev();
        let since_best = latest_first.take_while(|trial| !trial.outcome.is_kept());
        let rejected = since_best.filter(|trial| trial.outcome.is_rejected());
        if rejected.count() >= rules.plateau {
            return Some(StopReason::Plateau);
        }
        None
    }

    /// How many trials in a row measured nothing, if it is time to ask the owner about that.
    pub fn unmeasured_streak_to_report(&self) -> Option<usize> {
        let latest_first = self.trials.iter().rev();
        let streak = latest_first
            .take_while(|trial| trial.point.is_none())
            .count();
        if streak == 0 || !streak.is_multiple_of(ASK_AFTER) {
            return None;
        }
        Some(streak)
    }
}
