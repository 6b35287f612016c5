//! `benchmark`: a loop of experiments that improves a metric.
//!
//! loopx measures a baseline, and adds a todo to try one idea. When that todo is closed, it
//! measures again, keeps the code if it is better beyond the noise, and adds the next todo. Only
//! loopx's runs decide, never an agent's word. The loop stops at a target or a plateau, with the
//! best code in the worktree.
//!
//! A step has two halves: `evaluate` finds out what became of the last todo, and `propose` records
//! that with what follows from it. `measure` runs the command, `rule` has the statistics, and
//! `trial` is what the loop remembers.

mod evaluate;
mod measure;
mod propose;
mod rule;
mod settings;
mod start;
mod trial;

use std::fmt;

use self::measure::Measurer;
pub use self::rule::Better;
pub use self::settings::{BenchmarkSettings, MetricRules};
use self::trial::TrialHistory;
use crate::capability::view::{ReadOnlyContext, WorkflowView};
use crate::capability::workflow::{BuiltInWorkflow, Workflow};
use crate::kernel::goal::NewGoal;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::model::{GitName, Invalid, TodoId};
use crate::ops::Result;

pub struct Benchmark;

/// The keys of this workflow's observations. They are stored, so their spelling must not change.
#[derive(Clone, Copy)]
enum TrialKey {
    Baseline,
    /// What became of one of the loop's todos.
    After(TodoId),
}

impl fmt::Display for TrialKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Baseline => write!(f, "baseline"),
            Self::After(todo) => write!(f, "after {todo}"),
        }
    }
}

impl BuiltInWorkflow for Benchmark {
    const NAME: &str = "benchmark";
    const ABOUT: &str = "Improve a metric by experiments, up to a target or a plateau";
    const PROVIDERS: &[&str] = &[];
}

impl Workflow for Benchmark {
    type Options = BenchmarkSettings;
    type Settings = BenchmarkSettings;

    fn new_goal(
        context: ReadOnlyContext,
        settings: &BenchmarkSettings,
        given: NewGoal,
    ) -> Result<NewGoal> {
        refuse_a_branch(given.terms.branch.as_ref())?;
        start::new_goal(context, settings, given)
    }

    fn step(view: WorkflowView, settings: &BenchmarkSettings) -> Result<Vec<WorkflowProposal>> {
        refuse_a_branch(view.goal.goal.branch.as_ref())?;
        let history = TrialHistory::of(view.goal)?;
        if view.all_goals().any(has_live_turn_here) {
            return Ok(vec![]);
        }
        let awaited = history.awaited_todos(view.goal);
        let key = match awaited.first() {
            Some(todo) => TrialKey::After(todo.id),
            None => TrialKey::Baseline,
        };
        let Some(measurer) = Measurer::lock(view, settings, key)? else {
            return Ok(vec![]);
        };
        let Some(result) = evaluate::evaluate(view, settings, &history, &measurer, &awaited)?
        else {
            return Ok(vec![]);
        };
        let open_todos = awaited.iter().filter(|todo| !todo.is_closed());
        Ok(vec![WorkflowProposal {
            drop: open_todos.map(|todo| todo.id).collect(),
            ..propose::propose(view, settings, history, key, result)?
        }])
    }
}

/// An experiment is measured after its todo is done. On a branch, one that made things worse would
/// have landed by then.
fn refuse_a_branch(branch: Option<&GitName>) -> Result<(), Invalid> {
    match branch {
        Some(_) => Err(Invalid::new(
            "a benchmark measures and restores the code in your worktree, so its goal cannot have \
             a branch; start one without --branch, in a `git worktree` to leave your checkout alone",
        )),
        None => Ok(()),
    }
}

/// Whether an agent is at work on this goal in the caller's worktree, so that its code may change.
fn has_live_turn_here(view: WorkflowView) -> bool {
    let board = view.board();
    view.goal.claims().any(|(todo, claim)| {
        view.context().is_current_worktree(&claim.place.worktree)
            && board.lease(todo).is_some_and(|lease| lease.is_live())
    })
}
