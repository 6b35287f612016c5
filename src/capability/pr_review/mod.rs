//! `pr-review`: a read-only goal that reviews one pull request.
//!
//! Each head commit of the pull request is a round: a todo to review it, and then a gate whose
//! command posts the findings. A push starts a new round, and drops what is open of the last one.
//! The workflow finishes when a review is posted or turned down, or the pull request is closed.
//!
//! `round` opens and ends rounds, and `post` makes the gate.

mod post;
mod round;

use std::fmt;

use serde::Serialize;
use serde_json::json;

pub use self::post::text_to_post;
use self::round::LatestRound;
use crate::capability::goal_template::render_goal;
use crate::capability::provider::github::{GithubRepo, Pull, PullState, Reference};
use crate::capability::view::{ReadOnlyContext, WorkflowView};
use crate::capability::workflow::{BuiltInWorkflow, Workflow, WorkflowSettings, setting_texts};
use crate::kernel::GateStatus;
use crate::kernel::gate::effect;
use crate::kernel::goal::NewGoal;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::model::{EffectStage, Invalid, Span, WorkflowConfig, excerpt};
use crate::ops::Result;
use crate::view::render::Template;

const CADENCE: Span = Span::minutes(5);

pub struct PrReview;

#[derive(Debug, Serialize)]
pub struct PrReviewOptions {
    pub pull: Reference,
}

/// The pull request that a goal reviews.
pub struct PrReviewSettings {
    repo: GithubRepo,
    number: u64,
}

/// The keys of this workflow's observations. They are stored, so their spelling must not change.
enum ReviewKey {
    /// A round was opened. Rounds are numbered, since a force-push can bring back an earlier head.
    Round(usize),
    /// The owner was asked whether to post a round's review. Attempts count from 1.
    Post {
        round: usize,
        attempt: usize,
    },
    End,
}

impl fmt::Display for ReviewKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Round(round) => write!(f, "round {round}"),
            Self::Post { round, attempt } => write!(f, "round {round} post {attempt}"),
            Self::End => write!(f, "end"),
        }
    }
}

impl BuiltInWorkflow for PrReview {
    const NAME: &str = "pr-review";
    const ABOUT: &str =
        "Review a pull request without changing code, and post the findings once you approve them";
    const PROVIDERS: &[&str] = &["github"];
}

impl Workflow for PrReview {
    type Options = PrReviewOptions;
    type Settings = PrReviewSettings;

    fn new_goal(
        context: ReadOnlyContext,
        options: &PrReviewOptions,
        given: NewGoal,
    ) -> Result<NewGoal> {
        let write_scope = given.terms.write_scope.as_deref().unwrap_or_default();
        if !write_scope.is_empty() {
            return Err(Invalid::new("a review is read-only, and takes no write scope").into());
        }
        let repository = context.github(options.pull.repo.as_ref()).repository()?;
        let settings = PrReviewSettings {
            repo: repository.full_name,
            number: options.pull.number,
        };
        let pull = settings.read_pull(context)?;
        if let Some(reason) = settings.why_not_reviewable(context, &pull)? {
            return Err(Invalid(reason).into());
        }
        let variables = json!({ "pull": settings.pull_name(), "number": settings.number });
        render_goal(Template::PrReview, &variables, &settings, given)
    }

    fn step(view: WorkflowView, settings: &PrReviewSettings) -> Result<Vec<WorkflowProposal>> {
        let goal = view.goal;
        let latest = LatestRound::of(goal);
        let gate = latest.as_ref().and_then(|latest| latest.gate(goal));
        let posting = gate.and_then(|gate| effect::latest(goal, gate.id));
        let stage = posting.map(|posting| posting.stage);

        if let Some(latest) = &latest
            && stage == Some(EffectStage::Succeeded)
        {
            let summary = format!("the review of {} is posted", latest.round.head.short());
            return Ok(vec![round::finish(view, &summary)]);
        }
        if gate.is_some_and(|gate| goal.status(gate) == GateStatus::Rejected) {
            let summary = "the owner chose not to post the review";
            return Ok(vec![round::finish(view, summary)]);
        }
        let pull = settings.read_pull(view.context())?;
        if pull.state() != PullState::Open {
            let name = settings.pull_name();
            let summary = format!("{name} is {}, so no review is posted", pull.state());
            return Ok(vec![round::finish(view, &summary)]);
        }

        let Some(latest) = latest else {
            return Ok(vec![round::open(view, settings, &pull, None)?]);
        };
        if latest.round.head != pull.head.sha {
            let stale = Some(&latest.round);
            return Ok(vec![round::open(view, settings, &pull, stale)?]);
        }
        if gate.is_some() && stage != Some(EffectStage::Failed) {
            // The gate waits for the owner, or its command is under way.
            return Ok(vec![]);
        }
        Ok(post::ask(view, settings, &latest)?.into_iter().collect())
    }
}

impl WorkflowSettings for PrReviewSettings {
    fn from_config(config: &WorkflowConfig) -> Result<Self, Invalid> {
        Ok(Self {
            repo: config.setting("repo")?,
            number: config.setting("pull")?,
        })
    }

    fn to_config(&self) -> Result<WorkflowConfig, Invalid> {
        Ok(WorkflowConfig {
            name: PrReview::NAME.parse()?,
            settings: setting_texts(&[("repo", &self.repo), ("pull", &self.number)]),
            commands: vec![],
            cadence: CADENCE,
        })
    }
}

impl PrReviewSettings {
    /// `OWNER/NAME#NUMBER`.
    fn pull_name(&self) -> String {
        format!("{}#{}", self.repo, self.number)
    }

    fn read_pull(&self, context: ReadOnlyContext) -> Result<Pull> {
        context.github(Some(&self.repo)).pull(self.number)
    }

    /// None if the pull request is open, and gh's login is not its author.
    fn why_not_reviewable(&self, context: ReadOnlyContext, pull: &Pull) -> Result<Option<String>> {
        let name = self.pull_name();
        if pull.state() != PullState::Open {
            return Ok(Some(format!("{name} is {}", pull.state())));
        }
        let login = context.github(Some(&self.repo)).viewer()?;
        // GitHub does not always put this after an app's name.
        let name_of = |login: &str| login.trim_end_matches("[bot]").to_lowercase();
        if name_of(&login) != name_of(pull.author()) {
            return Ok(None);
        }
        let login = excerpt(&login, 60);
        Ok(Some(format!(
            "gh is logged in as {login}, the author of {name}; a review needs another login"
        )))
    }
}
