//! The loop's memory, read from the goal's observations, and when it stops.

use serde::{Deserialize, Serialize};

use crate::capability::benchmark::Settings;
use crate::capability::benchmark::measure::Measured;
use crate::capability::benchmark::rule::Runs;
use crate::kernel::GoalState;
use crate::model::{
    CodeRef, FaultKind, MetricPoint, Observation, Oid, ProviderFault, Todo, is_default, word_enum,
};

/// Todos in a row without a measurement, which would otherwise go on for as long as there is budget.
const ASK_AFTER: usize = 5;

word_enum! {
    Outcome {
        Baseline = "baseline",
        Improved = "improved",
        Noise = "noise",
        Worse = "worse",
        /// The command gave no number.
        Failed = "failed",
        /// The code was not, or did not stay, as its turn left it.
        Moved = "moved",
        /// That code has had its runs. More would be more chances for noise to pass.
        Repeated = "repeated",
        Dropped = "dropped",
        Restored = "restored",
        Unrestored = "unrestored",
    }
}

word_enum! {
    Stop { Target = "target", Plateau = "plateau" }
}

impl Outcome {
    pub fn is_kept(self) -> bool {
        matches!(self, Self::Baseline | Self::Improved)
    }

    pub fn is_rejected(self) -> bool {
        matches!(self, Self::Noise | Self::Worse)
    }
}

/// The data of an observation.
#[derive(Serialize, Deserialize)]
pub struct Trial {
    outcome: Outcome,
    #[serde(default, skip_serializing_if = "is_default")]
    runs: Runs,
    /// Holds the code that was measured.
    #[serde(default, skip_serializing_if = "is_default")]
    commit: Option<Oid>,
    #[serde(default, skip_serializing_if = "is_default")]
    reading: Option<MetricPoint>,
}

impl Trial {
    pub fn new(
        outcome: Outcome,
        number: usize,
        measured: Option<&Measured>,
        settings: &Settings,
    ) -> Self {
        let runs = measured
            .map(|measured| measured.runs.clone())
            .unwrap_or_default();
        let reading = runs.median().map(|value| MetricPoint {
            series: settings.metric.clone(),
            step: number as u32,
            value,
            rejected: outcome.is_rejected(),
            target: settings.target,
        });
        Self {
            outcome,
            runs,
            commit: measured.map(|measured| measured.commit.clone()),
            reading,
        }
    }
}

pub struct History<'a> {
    /// Oldest first.
    pub trials: Vec<Trial>,
    observations: &'a [Observation],
}

impl<'a> History<'a> {
    pub fn of(goal: &'a GoalState) -> Result<Self, ProviderFault> {
        let trial = |seen: &Observation| {
            Trial::deserialize(&seen.data).map_err(|error| {
                ProviderFault::new(
                    FaultKind::Malformed,
                    format!("{} is no trial: {error}", seen.id),
                )
            })
        };
        let trials = goal
            .observations
            .iter()
            .map(trial)
            .collect::<Result<_, _>>()?;
        Ok(Self {
            trials,
            observations: &goal.observations,
        })
    }

    /// The loop's latest todo, then all that came to replace it. Empty before the baseline.
    pub fn awaited(&self, goal: &'a GoalState) -> Vec<&'a Todo> {
        let mut ids = self
            .observations
            .last()
            .map(|last| last.todos.clone())
            .unwrap_or_default();
        let mut todos: Vec<&Todo> = vec![];
        while let Some(id) = ids.pop() {
            if let Some(todo) = goal
                .todo(id)
                .ok()
                .filter(|_| todos.iter().all(|known| known.id != id))
            {
                ids.extend(&todo.state.replaced_by);
                todos.push(todo);
            }
        }
        todos
    }

    /// Each code that was measured, the baseline's first.
    pub fn measured(&self) -> impl Iterator<Item = &'a CodeRef> {
        self.observations
            .iter()
            .filter_map(|seen| seen.code.as_ref())
    }

    pub fn best(&self) -> Runs {
        self.trials
            .iter()
            .rfind(|trial| trial.outcome.is_kept())
            .map(|trial| trial.runs.clone())
            .unwrap_or_default()
    }

    /// Only measurements count: no todo's fate and no agent's word can end the loop.
    pub fn stop(&self, settings: &Settings) -> Option<Stop> {
        let since_best = self
            .trials
            .iter()
            .rev()
            .take_while(|trial| !trial.outcome.is_kept());
        if settings
            .target
            .is_some_and(|target| settings.better.reaches(&self.best(), target))
        {
            Some(Stop::Target)
        } else {
            (since_best
                .filter(|trial| trial.outcome.is_rejected())
                .count()
                >= settings.plateau)
                .then_some(Stop::Plateau)
        }
    }

    /// How many trials in a row measured nothing, if it is time to ask the owner.
    pub fn fruitless(&self) -> Option<usize> {
        let count = self
            .trials
            .iter()
            .rev()
            .take_while(|trial| trial.reading.is_none())
            .count();
        (count > 0 && count.is_multiple_of(ASK_AFTER)).then_some(count)
    }
}
