//! Rounds of review: finding the latest, opening a new one, and ending the last.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::capability::pr_review::{PrReviewSettings, ReviewKey};
use crate::capability::provider::github::Pull;
use crate::capability::untrusted;
use crate::capability::view::{FileVersion, WorkflowView};
use crate::kernel::GoalState;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::kernel::todo::plan::NewTodo;
use crate::model::{
    AgentId, Change, Evidence, Fact, FaultKind, Gate, Observation, Oid, ProviderFault, Text, Todo,
};
use crate::ops::Result;
use crate::view::render::{Screen, Template, render};

const MAX_DESCRIPTION_CHARS: usize = 1500;

/// The review of one head commit. This is the data of the observation that opens it.
#[derive(Serialize, Deserialize)]
pub struct Round {
    #[serde(rename = "round")]
    pub number: usize,
    pub head: Oid,
}

pub struct LatestRound<'a> {
    pub round: Round,
    /// The observation that opened it, and then one for each time that it asked to post.
    pub observations: &'a [Observation],
}

impl<'a> LatestRound<'a> {
    /// None before the first round.
    pub fn of(goal: &'a GoalState) -> Option<Self> {
        for (index, observation) in goal.observations.iter().enumerate().rev() {
            if let Ok(round) = Round::deserialize(&observation.data) {
                return Some(Self {
                    round,
                    observations: &goal.observations[index..],
                });
            }
        }
        None
    }

    /// The gate with which it last asked to post.
    pub fn gate(&self, goal: &'a GoalState) -> Option<&'a Gate> {
        let mut latest_first = self.observations.iter().rev();
        let id = latest_first.find_map(|observation| observation.gate)?;
        goal.gate(id).ok()
    }
}

/// Opens a round on the pull request's head. `stale` is the round before it.
pub fn open(
    view: WorkflowView,
    settings: &PrReviewSettings,
    pull: &Pull,
    stale: Option<&Round>,
) -> Result<WorkflowProposal> {
    if let Some(reason) = settings.why_not_reviewable(view.context(), pull)? {
        return Err(ProviderFault::new(FaultKind::Refused, reason).into());
    }
    let code = view.context().fetch_pull(&settings.repo, pull)?;
    let todo = NewTodo {
        read_only: true,
        not_for: authors(view, pull)?,
        ..todo_text(settings, pull, stale)?.into()
    };
    let round = Round {
        number: stale.map_or(1, |stale| stale.number + 1),
        head: pull.head.sha.clone(),
    };
    let name = settings.pull_name();
    let head = round.head.short();
    let summary = match stale {
        Some(stale) => {
            let stale = stale.head.short();
            format!("{name} moved to {head}, so findings on {stale} are stale")
        }
        None => format!("{name} is to be reviewed at {head}"),
    };
    Ok(WorkflowProposal {
        data: json!(round),
        code: Some(code),
        todos: vec![todo],
        ..ending_earlier_rounds(view, ReviewKey::Round(round.number), &summary)
    })
}

/// Ends the workflow.
pub fn finish(view: WorkflowView, summary: &str) -> WorkflowProposal {
    WorkflowProposal {
        finish: true,
        ..ending_earlier_rounds(view, ReviewKey::End, summary)
    }
}

/// The todos that these observations added, with the todos that replaced them.
pub fn review_todos<'a>(view: WorkflowView<'a>, observations: &[Observation]) -> Vec<&'a Todo> {
    let board = view.board();
    observations
        .iter()
        .flat_map(|observation| &observation.todos)
        .flat_map(|id| board.lineage(*id))
        .collect()
}

/// A proposal that withdraws the workflow's open gates and drops its open todos.
fn ending_earlier_rounds(view: WorkflowView, key: ReviewKey, summary: &str) -> WorkflowProposal {
    let goal = view.goal;
    let open_gates = goal
        .open_gates()
        .filter(|gate| goal.is_workflow_gate(gate.id));
    let todos = review_todos(view, &goal.observations);
    let open_todos = todos.iter().filter(|todo| !todo.is_closed());
    WorkflowProposal {
        withdraw: open_gates.map(|gate| gate.id).collect(),
        drop: open_todos.map(|todo| todo.id).collect(),
        ..WorkflowProposal::new(key, summary)
    }
}

fn todo_text(settings: &PrReviewSettings, pull: &Pull, stale: Option<&Round>) -> Result<Text> {
    let body = pull.body.as_deref().unwrap_or_default();
    let description = untrusted::quote(
        "the pull request's description",
        &format!("{}\n\n{body}", pull.title),
        MAX_DESCRIPTION_CHARS,
    );
    let variables = json!({
        "pull": settings.pull_name(),
        "number": settings.number,
        "head": pull.head.sha,
        "base": pull.base.sha,
        "stale": stale.map(|round| round.head.short()),
        "description": description,
    });
    let text = render(Template::PrReviewTodo, &variables, Screen::PLAIN)?;
    Ok(Text::clipped(&text))
}

/// The agents who must not review a pull request. They worked on a todo, in any goal, that gave a
/// file exactly the content that one of its commits gives it.
fn authors(view: WorkflowView, pull: &Pull) -> Result<Vec<AgentId>> {
    let written = view.context().files_written_in(pull)?;
    let is_in_pull = |change: &Change| {
        written.contains(&FileVersion {
            path: change.path.clone(),
            content: change.after.clone(),
        })
    };
    let shows_authorship = |evidence: &Evidence| match &evidence.fact {
        Fact::Diff { changes, .. } => changes.iter().any(is_in_pull),
        _ => false,
    };
    let mut authors = BTreeSet::new();
    for goal_view in view.all_goals() {
        for todo in goal_view.goal.work().filter(|todo| !todo.spec.read_only) {
            let evidence = goal_view.evidence(&todo.state.evidence)?;
            if evidence.iter().any(shows_authorship) {
                authors.extend(todo.state.worked_by.iter().cloned());
            }
        }
    }
    Ok(authors.into_iter().collect())
}
