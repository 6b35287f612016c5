//! `benchmark`: an experiment loop. Agents change the code, and only loopx's own runs say whether it got better.

mod measure;
mod rule;
mod start;
mod trial;

use serde::Serialize;

use self::measure::{Bench, Measured};
pub use self::rule::Better;
use self::rule::Comparison;
pub use self::start::{Settings, goal};
use self::trial::{History, Outcome, Stop, Trial};
use crate::capability::{BuiltIn, Step};
use crate::kernel::goal::workflow::Proposal;
use crate::model::{
    CommandLine, FaultKind, NoteKind, ProviderFault, Receipt, ResultKind, Status, Text, Todo,
    counted, excerpt,
};
use crate::ops::goal::pin;
use crate::ops::{Error, Result};
use crate::view::render::{Screen, Template, render};

pub const CAPABILITY: BuiltIn = BuiltIn {
    name: "benchmark",
    about: "Improve a metric by experiments, up to a target or a plateau",
    providers: &[],
    step,
};

/// What became of the baseline or of a todo.
struct Finding {
    outcome: Outcome,
    measured: Option<Measured>,
    words: String,
    /// The agent's account of its change.
    idea: Option<Text>,
}

impl Finding {
    fn unmeasured(outcome: Outcome, words: impl ToString) -> Self {
        Self {
            outcome,
            measured: None,
            words: words.to_string(),
            idea: None,
        }
    }
}

#[derive(Serialize)]
struct NextTodo<'a> {
    settings: &'a Settings,
    command: &'a CommandLine,
    number: usize,
    best: String,
    stop: Option<Stop>,
    way_back: Option<&'a str>,
}

fn step(step: Step) -> Result<Vec<Proposal>> {
    let Step {
        ctx,
        snapshot,
        goal,
        workflow,
    } = step;
    let (settings, history) = (Settings::of(workflow)?, History::of(goal)?);
    let is_in_use = snapshot.state.goals.iter().any(|goal| {
        let board = ctx.board(snapshot, goal);
        let mut here = goal
            .claims()
            .filter(|(_, claim)| claim.place.worktree == ctx.caller.place.worktree);
        here.any(|(todo, _)| board.lease(todo).is_some_and(|lease| lease.is_live()))
    });
    if is_in_use {
        return Ok(vec![]);
    }
    let awaited = history.awaited(goal);
    let key = awaited
        .first()
        .map_or("baseline".to_owned(), |todo| format!("after {}", todo.id));
    let Some(bench) = Bench::take(step, &settings, &key)? else {
        return Ok(vec![]);
    };
    let is_open = awaited.iter().any(|todo| !todo.is_closed());
    let finding = if awaited.is_empty() {
        let measured = bench.baseline()?;
        let words = format!("{} {}", settings.metric, measured.runs.describe());
        Finding {
            measured: Some(measured),
            ..Finding::unmeasured(Outcome::Baseline, words)
        }
    } else if history.stop(&settings).is_some() {
        match pin::way_back_to_latest(ctx, snapshot, goal, &ctx.workspace()?.observe()?)? {
            None => Finding::unmeasured(Outcome::Restored, "the best code is back"),
            Some(_) if is_open => return Ok(vec![]),
            Some(_) => Finding::unmeasured(
                Outcome::Unrestored,
                "the worktree does not hold the best code",
            ),
        }
    } else if is_open {
        return Ok(vec![]);
    } else {
        experiment(step, &settings, &history, &bench, &awaited)?
    };
    let drop = awaited
        .iter()
        .filter(|todo| !todo.is_closed())
        .map(|todo| todo.id)
        .collect();
    Ok(vec![Proposal {
        drop,
        ..propose(step, &settings, history, &key, finding)?
    }])
}

/// Judges the code as the latest completed turn left it: that has met the guard and the goal's check.
fn experiment(
    step: Step,
    settings: &Settings,
    history: &History,
    bench: &Bench,
    todos: &[&Todo],
) -> Result<Finding> {
    let Step {
        ctx,
        snapshot,
        goal,
        ..
    } = step;
    let completion = |todo: &Todo| -> Result<Option<Receipt>> {
        let last: Option<Receipt> = ctx
            .store
            .records(&snapshot.version, &goal.goal.id, todo.state.turns.last())?
            .pop();
        Ok(last.filter(|receipt| receipt.result == Some(ResultKind::ValidatedCompletion)))
    };
    let latest = |todos: &[&Todo]| {
        let done = todos
            .iter()
            .filter(|todo| todo.state.status == Status::Done);
        done.max_by_key(|todo| (todo.state.closed_at, todo.rank))
            .map_or(Ok(None), |todo| completion(todo))
    };
    let Some(own) = latest(todos)? else {
        return Ok(Finding::unmeasured(
            Outcome::Dropped,
            "its todo was dropped",
        ));
    };
    let last = latest(
        &goal
            .work()
            .filter(|todo| todo.monitor().is_none())
            .collect::<Vec<_>>(),
    )?;
    let finding = match bench.candidate(last.as_ref().unwrap_or(&own), history)? {
        Err(finding) => finding,
        Ok(measured) => {
            let best = history.best();
            let (outcome, verdict) =
                match settings
                    .better
                    .compare(&measured.runs, &best, settings.min_gain)
                {
                    Comparison::Improved => (Outcome::Improved, "better than"),
                    Comparison::Noise => (Outcome::Noise, "within the noise of"),
                    Comparison::Worse => (Outcome::Worse, "worse than"),
                };
            let words = format!(
                "{} {}, {verdict} {}",
                settings.metric,
                measured.runs.describe(),
                best.describe()
            );
            Finding {
                measured: Some(measured),
                ..Finding::unmeasured(outcome, words)
            }
        }
    };
    Ok(Finding {
        idea: own.summary,
        ..finding
    })
}

/// Records a finding together with what follows from it, so that no crash can come between the two.
fn propose(
    step: Step,
    settings: &Settings,
    mut history: History,
    key: &str,
    finding: Finding,
) -> Result<Proposal> {
    let Step {
        ctx,
        snapshot,
        goal,
        workflow,
    } = step;
    let Finding {
        outcome,
        measured,
        words,
        idea,
    } = finding;
    let (number, now) = (history.trials.len(), ctx.workspace()?.observe()?);
    let trial = Trial::new(outcome, number, measured.as_ref(), settings);
    let data = serde_json::to_value(&trial).map_err(std::io::Error::from)?;
    history.trials.push(trial);
    let (stop, best) = (history.stop(settings), history.best().describe());
    let new_best = measured.as_ref().filter(|_| outcome.is_kept());
    let way_back = match new_best {
        Some(best) => pin::way_back(ctx, goal, (&best.code, &best.commit), &now)?,
        None => pin::way_back_to_latest(ctx, snapshot, goal, &now)?,
    };

    let verdict = match outcome {
        Outcome::Baseline => format!("baseline: {words}"),
        Outcome::Restored | Outcome::Unrestored => words,
        Outcome::Improved => format!("experiment {number} kept: {words}"),
        Outcome::Noise | Outcome::Worse => format!("experiment {number} rejected: {words}"),
        _ => format!("experiment {number} not counted: {words}"),
    };
    let headline = verdict.lines().next().unwrap_or_default();
    let end = stop.filter(|_| way_back.is_none());
    let summary = end.map_or(headline.to_owned(), |stop| {
        format!("{stop} reached; {headline}")
    });
    let mut proposal = Proposal {
        data,
        finish: end.is_some(),
        ..Proposal::new(key, &summary)
    };
    if let Some(idea) = idea.or(outcome.is_rejected().then(|| Text::clipped("no summary"))) {
        // The figures come first, where the agent's words cannot pass for them.
        let (kind, rest) = (
            if outcome.is_kept() {
                NoteKind::Decision
            } else {
                NoteKind::Tried
            },
            &verdict[headline.len()..],
        );
        proposal.notes.push((
            kind,
            Text::clipped(&format!("{headline}. Idea: {}{rest}", excerpt(&idea, 300))),
        ));
    }
    if end.is_none() {
        let (command, way_back) = (start::command(workflow)?, way_back.as_deref());
        let next = NextTodo {
            settings,
            command,
            number: number + 1,
            best,
            stop,
            way_back,
        };
        proposal
            .todos
            .push(Text::clipped(&render(Template::BenchmarkTodo, &next, Screen::PLAIN)?).into());
        proposal.gate = history.fruitless().map(|count| {
            Text::clipped(&format!(
                "Go on? {} in a row gave no measurement. Last: {headline}",
                counted(count, "todo")
            ))
            .into()
        });
    }
    proposal.pin = new_best.map(|best| best.commit.clone());
    proposal.code = measured.map(|measured| measured.code);
    Ok(proposal)
}

fn fault(kind: FaultKind, detail: impl ToString) -> Error {
    ProviderFault::new(kind, detail).into()
}
