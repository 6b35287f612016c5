//! `issue-fix`: from an issue to a merged pull request. This file observes; `publish` and `watch` hold the rules.

mod publish;
mod start;
mod watch;

use self::publish::{Next, Work};
pub use self::start::{Request, goal};
use crate::capability::provider::github::{Branch, Github, Head, PullState, Repo};
use crate::capability::{BuiltIn, Step};
use crate::kernel::GoalState;
use crate::kernel::goal::workflow::Proposal;
use crate::model::{
    Answer, CommandLine, Evidence, Fact, Invalid, Observation, Run, Span, Text, WorkflowConfig,
};
use crate::ops::Result;
use crate::ops::code::{checks, turn_diff};

pub const CAPABILITY: BuiltIn = BuiltIn {
    name: "issue-fix",
    about: "Reproduce and fix a GitHub issue, and follow its pull request until it is merged",
    providers: &["github"],
    step,
};

/// The charter, typed.
struct Settings {
    repo: Repo,
    issue: u64,
    /// Where the branch is pushed.
    remote: Branch,
    head: Head,
    base: Branch,
    /// The base as this clone knows it, such as `origin/main`.
    tracking: Branch,
    title: Text,
    check: CommandLine,
    /// Passes when `check` fails for a real reason.
    reproduction: CommandLine,
}

impl Settings {
    fn read(workflow: &WorkflowConfig) -> std::result::Result<Self, Invalid> {
        let [check, reproduction] = &workflow.commands[..] else {
            return Err(Invalid::new(
                "the goal's charter must have the check and its reproduction",
            ));
        };
        Ok(Self {
            repo: workflow.setting("repo")?,
            issue: workflow.setting("issue")?,
            remote: workflow.setting("remote")?,
            head: workflow.setting("head")?,
            base: workflow.setting("base")?,
            tracking: workflow.setting("tracking")?,
            title: workflow.setting("title")?,
            check: check.clone(),
            reproduction: reproduction.clone(),
        })
    }

    fn workflow(&self, cadence: Span) -> std::result::Result<WorkflowConfig, Invalid> {
        let settings = [
            ("repo", self.repo.to_string()),
            ("issue", self.issue.to_string()),
            ("remote", self.remote.to_string()),
            ("head", self.head.to_string()),
            ("base", self.base.to_string()),
            ("tracking", self.tracking.to_string()),
            ("title", self.title.to_string()),
        ];
        Ok(WorkflowConfig {
            name: CAPABILITY.name.parse()?,
            settings: settings
                .into_iter()
                .map(|(name, value)| (name.to_owned(), Text::clipped(&value)))
                .collect(),
            commands: vec![self.check.clone(), self.reproduction.clone()],
            cadence,
        })
    }
}

fn step(step: Step) -> Result<Vec<Proposal>> {
    let (goal, settings) = (step.goal, Settings::read(step.workflow)?);
    if publish::offers(goal).next().is_none() && !publish::is_idle(goal) {
        return Ok(vec![]);
    }
    let github = Github::new(step.ctx, Some(&settings.repo)).within(goal.goal.time_limit());
    let pull = github
        .pull_from(&settings.head)?
        .filter(|pull| watch::is_ours(goal, pull));
    if let Some(pull) = &pull {
        if pull.state() != PullState::Open {
            return Ok(vec![watch::ended(goal, pull)]);
        }
        let (checks, reviews) = (github.checks(&pull.head.sha)?, github.reviews(pull.number)?);
        let requests = watch::requests(goal, &reviews);
        let comments = if requests.is_empty() {
            vec![]
        } else {
            github.comments(pull.number)?
        };
        let news = watch::open(goal, pull, &checks, &requests, &comments);
        if !news.is_empty() {
            return Ok(news);
        }
    }
    Ok(match publish::next(goal, pull.as_ref()) {
        Next::Wait => vec![],
        Next::Propose(proposal) => vec![*proposal],
        Next::Offer => {
            let work = look_at_work(step, &settings)?;
            vec![
                match publish::hindrance(goal, &settings, pull.as_ref(), &work)? {
                    Some(proposal) => proposal,
                    None => {
                        let run = checks::run(step.ctx, goal, &settings.check)?;
                        publish::offer(goal, &settings, pull.as_ref(), &work, &run)?
                    }
                },
            ]
        }
    })
}

fn look_at_work(
    Step {
        ctx,
        snapshot,
        goal,
        ..
    }: Step,
    settings: &Settings,
) -> Result<Work> {
    let (workspace, base) = (
        ctx.workspace()?,
        ctx.store.repo.resolve(&settings.tracking.to_string()),
    );
    let code = workspace.observe()?;
    let (mut changes, mut rewritten, mut reproduced) = (vec![], vec![], false);
    for todo in goal.work() {
        let own = turn_diff::recorded_changes(ctx, snapshot, goal, &todo.state.evidence)?;
        if todo.spec.validation_command.as_ref() == Some(&settings.reproduction) {
            let evidence: Vec<Evidence> =
                ctx.store
                    .records(&snapshot.version, &goal.goal.id, &todo.state.evidence)?;
            let shows_it = |run: &Run| run.passed() && run.command == settings.reproduction;
            reproduced |= evidence
                .iter()
                .any(|it| matches!(&it.fact, Fact::Check(run) if shows_it(run)));
            let kept = workspace.still_in(&code, &own)?;
            rewritten.extend(
                own.iter()
                    .filter(|change| !kept.contains(change))
                    .map(|change| change.path.clone()),
            );
        }
        changes.extend(own);
    }
    let dirty = code.changes.iter().map(|change| &change.path);
    let commits = match (&base, &code.at.head) {
        (Some(base), Some(head)) => Some(workspace.commits_in(Some(base), head)?.len()),
        _ => None,
    };
    Ok(Work {
        is_here: changes.is_empty() || !workspace.still_in(&code, &changes)?.is_empty(),
        uncommitted: dirty
            .filter(|path| changes.iter().any(|own| own.path == **path))
            .cloned()
            .collect(),
        reproduced,
        rewritten,
        commits,
        code,
    })
}

fn with_todo(key: &str, summary: &str, text: &str) -> Proposal {
    Proposal {
        todos: vec![Text::clipped(text).into()],
        ..Proposal::new(key, summary)
    }
}

/// The owner's answer to the gate of an observation.
fn answer<'a>(goal: &'a GoalState, observation: &Observation) -> Option<&'a Answer> {
    goal.answer(goal.gate(observation.gate?).ok()?)
}
