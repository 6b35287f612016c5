//! The second half of a step: one proposal with a trial's result and what follows from it. Both are
//! in one commit, so no crash can come between them.

use serde::Serialize;

use crate::capability::benchmark::evaluate::TrialResult;
use crate::capability::benchmark::trial::{StopReason, Trial, TrialHistory, TrialOutcome};
use crate::capability::benchmark::{BenchmarkSettings, MetricRules, TrialKey};
use crate::capability::view::WorkflowView;
use crate::kernel::gate::Question;
use crate::kernel::goal::workflow::{ProposedNote, WorkflowProposal};
use crate::model::{CommandLine, NoteKind, Text, counted, excerpt};
use crate::ops::Result;
use crate::ops::goal::pin::PinnedCode;
use crate::view::render::{Screen, Template, render};

const MAX_IDEA_CHARS: usize = 300;

/// The variables of the next todo's template.
#[derive(Serialize)]
struct TodoVariables<'a> {
    settings: &'a MetricRules,
    command: &'a CommandLine,
    /// The number of the next experiment.
    number: usize,
    best: String,
    stop: Option<StopReason>,
    #[serde(rename = "way_back")]
    restore_command: Option<String>,
}

pub fn propose(
    view: WorkflowView,
    settings: &BenchmarkSettings,
    mut history: TrialHistory,
    key: TrialKey,
    result: TrialResult,
) -> Result<WorkflowProposal> {
    let rules = &settings.rules;
    let current_code = view.context().worktree()?.observe()?;
    let number = history.trials.len();
    let trial = Trial::new(result.outcome, number, result.measurement.as_ref(), rules);
    let data = serde_json::to_value(&trial).map_err(std::io::Error::from)?;
    history.trials.push(trial);

    let new_best = new_best(&result);
    let restore_command = match new_best {
        Some(best) => view.restore_command(best, &current_code)?,
        None => view.restore_latest_command(&current_code)?,
    };
    let report = report(&result, number);
    let headline = report.lines().next().unwrap_or_default();
    let stop = history.stop_reason(rules);

    let mut proposal = if let Some(stop) = stop
        && restore_command.is_none()
    {
        WorkflowProposal {
            finish: true,
            ..WorkflowProposal::new(key, &format!("{stop} reached; {headline}"))
        }
    } else {
        let variables = TodoVariables {
            settings: rules,
            command: &settings.command,
            number: number + 1,
            best: history.best_runs().describe(),
            stop,
            restore_command,
        };
        let text = render(Template::BenchmarkTodo, &variables, Screen::PLAIN)?;
        WorkflowProposal {
            todos: vec![Text::clipped(&text).into()],
            gate: ask_whether_to_go_on(&history, headline),
            ..WorkflowProposal::new(key, headline)
        }
    };
    proposal.data = data;
    proposal.notes.extend(note(&result, &report));
    proposal.pin = new_best.map(|best| best.commit.clone());
    proposal.code = result.measurement.map(|measurement| measurement.code);
    Ok(proposal)
}

/// The code that was measured, if it is the best so far.
fn new_best(result: &TrialResult) -> Option<PinnedCode<'_>> {
    if !result.outcome.is_kept() {
        return None;
    }
    let measurement = result.measurement.as_ref()?;
    Some(PinnedCode {
        code: &measurement.code,
        commit: &measurement.commit,
    })
}

/// The result in words. Lines after the first quote the command's output.
fn report(result: &TrialResult, number: usize) -> String {
    let detail = &result.detail;
    match result.outcome {
        TrialOutcome::Baseline => format!("baseline: {detail}"),
        TrialOutcome::Restored | TrialOutcome::Unrestored => detail.clone(),
        TrialOutcome::Improved => format!("experiment {number} kept: {detail}"),
        TrialOutcome::Noise | TrialOutcome::Worse => {
            format!("experiment {number} rejected: {detail}")
        }
        TrialOutcome::Failed
        | TrialOutcome::Moved
        | TrialOutcome::Repeated
        | TrialOutcome::Dropped => format!("experiment {number} not counted: {detail}"),
    }
}

/// A note that tells later experiments what was tried, and how it did.
fn note(result: &TrialResult, report: &str) -> Option<ProposedNote> {
    let idea = match &result.idea {
        Some(idea) => excerpt(idea, MAX_IDEA_CHARS),
        None if result.outcome.is_rejected() => "no summary".to_owned(),
        None => return None,
    };
    let kind = if result.outcome.is_kept() {
        NoteKind::Decision
    } else {
        NoteKind::Tried
    };
    let headline = report.lines().next().unwrap_or_default();
    let output = &report[headline.len()..];
    // The figures come first, so that the agent's words cannot pass for them.
    let text = Text::clipped(&format!("{headline}. Idea: {idea}{output}"));
    Some(ProposedNote { kind, text })
}

fn ask_whether_to_go_on(history: &TrialHistory, headline: &str) -> Option<Question> {
    let todos = counted(history.unmeasured_streak_to_report()?, "todo");
    let question = format!("Go on? {todos} in a row gave no measurement. Last: {headline}");
    Some(Text::clipped(&question).into())
}
