//! `pr-review`: a read-only goal on one pull request. Each head commit is a round: a review todo, then a gate that posts it.

mod code;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::capability::provider::Fault;
use crate::capability::provider::github::{Github, Pull, PullState, Reference, Repo};
use crate::capability::{BuiltIn, Step, quoted};
use crate::kernel::gate::{Question, effect};
use crate::kernel::goal::workflow::Proposal;
use crate::kernel::todo::plan::NewTodo;
use crate::kernel::{GateStatus, GoalState, Refusal};
use crate::model::{
    Code, Digest, EffectStage, Evidence, Fact, FaultKind, Gate, GateKind, Id, Invalid, Observation,
    Oid, Receipt, Span, Status, Text, Todo, WorkflowConfig, clip, excerpt, printable,
};
use crate::ops::goal::NewGoal;
use crate::ops::{Context, Result};
use crate::view::render::{Screen, Template, render};

pub const CAPABILITY: BuiltIn = BuiltIn {
    name: "pr-review",
    about: "Review a pull request without changing code, and post the findings once you approve them",
    providers: &["github"],
    step,
};

const CADENCE: Span = Span::minutes(5);
const MAX_QUOTED_CHARS: usize = 1500;
/// The gate's question holds them whole, with room to spare.
const MAX_FINDINGS_CHARS: usize = 15_000;

/// The pull request of a goal.
struct Subject {
    repo: Repo,
    number: u64,
}

/// The data of the observation that opens a round.
#[derive(Serialize, Deserialize)]
struct Round {
    round: usize,
    head: Oid,
}

impl Subject {
    fn of(workflow: &WorkflowConfig) -> Result<Self> {
        Ok(Self {
            repo: workflow.setting("repo")?,
            number: workflow.setting("pull")?,
        })
    }

    fn github<'a>(&'a self, ctx: &'a Context) -> Github<'a> {
        Github::new(ctx, Some(&self.repo))
    }

    fn name(&self) -> String {
        format!("{}#{}", self.repo, self.number)
    }

    /// Why this login cannot review it now, if so.
    fn obstacle(&self, ctx: &Context, pull: &Pull) -> Result<Option<String>> {
        if pull.state() != PullState::Open {
            return Ok(Some(format!("{} is {}", self.name(), pull.state())));
        }
        let login = self.github(ctx).viewer()?;
        Ok(login.eq_ignore_ascii_case(pull.author()).then(|| {
            format!(
                "gh is logged in as {}, the author of {}; a review needs another login",
                excerpt(&login, 60),
                self.name()
            )
        }))
    }
}

pub fn goal(ctx: &Context, pull: &Reference, given: NewGoal) -> Result<NewGoal> {
    if given
        .terms
        .write_scope
        .as_ref()
        .is_some_and(|scope| !scope.is_empty())
    {
        return Err(Invalid::new("a review is read-only, and takes no write scope").into());
    }
    let repo = Github::new(ctx, pull.repo.as_ref()).repository()?.full_name;
    let subject = Subject {
        repo,
        number: pull.number,
    };
    if let Some(obstacle) = subject.obstacle(ctx, &subject.github(ctx).pull(subject.number)?)? {
        return Err(Invalid(obstacle).into());
    }
    let settings = [
        ("repo", subject.repo.to_string()),
        ("pull", subject.number.to_string()),
    ];
    let workflow = WorkflowConfig {
        name: CAPABILITY.name.parse()?,
        settings: settings
            .map(|(name, value)| (name.to_owned(), Text::clipped(&value)))
            .into(),
        commands: vec![],
        cadence: CADENCE,
    };
    crate::capability::goal(
        Template::PrReview,
        &json!({ "pull": subject.name(), "number": subject.number }),
        workflow,
        given,
    )
}

/// The latest round, and its observations: the one that opened it, then one for each time that it asked to post.
fn latest_round(goal: &GoalState) -> Option<(Round, &[Observation])> {
    let mut latest_first = goal.observations.iter().enumerate().rev();
    latest_first.find_map(|(at, seen)| {
        Some((
            Round::deserialize(&seen.data).ok()?,
            &goal.observations[at..],
        ))
    })
}

fn step(step: Step) -> Result<Vec<Proposal>> {
    let Step {
        ctx,
        goal,
        workflow,
        ..
    } = step;
    let (subject, latest) = (Subject::of(workflow)?, latest_round(goal));
    let asked = latest
        .as_ref()
        .and_then(|(_, seen)| goal.gate(seen.iter().rev().find_map(|it| it.gate)?).ok());
    let stage = asked
        .and_then(|gate| effect::latest(goal, gate.id))
        .map(|effect| effect.stage);
    if let Some((round, _)) = latest
        .as_ref()
        .filter(|_| stage == Some(EffectStage::Succeeded))
    {
        return Ok(end(
            step,
            &format!("the review of {} is posted", round.head.short()),
        ));
    } else if asked.is_some_and(|gate| goal.status(gate) == GateStatus::Rejected) {
        return Ok(end(step, "the owner chose not to post the review"));
    }
    let pull = subject.github(ctx).pull(subject.number)?;
    match latest {
        _ if pull.state() != PullState::Open => Ok(end(
            step,
            &format!(
                "{} is {}, so no review is posted",
                subject.name(),
                pull.state()
            ),
        )),
        Some((round, seen)) if round.head == pull.head.sha => {
            match asked.is_none() || stage == Some(EffectStage::Failed) {
                true => ask_to_post(step, &subject, &round, seen),
                false => Ok(vec![]),
            }
        }
        earlier => open_round(step, &subject, &pull, earlier.map(|(round, _)| round)),
    }
}

/// The review todos so far, with whatever replaced them.
fn todos<'a>(
    Step {
        ctx,
        snapshot,
        goal,
        ..
    }: Step<'a>,
    seen: &[Observation],
) -> Vec<&'a Todo> {
    let board = ctx.board(snapshot, goal);
    seen.iter()
        .flat_map(|it| &it.todos)
        .flat_map(|id| board.lineage(*id))
        .collect()
}

/// `next`, after taking back all that is still open from earlier.
fn leaving_behind(step: Step, next: Proposal) -> Vec<Proposal> {
    let goal = step.goal;
    let ours = goal.open_gates().filter(|gate| {
        goal.observations
            .iter()
            .any(|seen| seen.gate == Some(gate.id))
    });
    let withdraw = |gate: &Gate| {
        Proposal::new(
            &gate.withdrawal(),
            &format!("{} is withdrawn", gate.id.short()),
        )
    };
    let drop = todos(step, &goal.observations)
        .into_iter()
        .filter(|todo| !todo.is_closed())
        .map(|todo| todo.id);
    ours.map(withdraw)
        .chain([Proposal {
            drop: drop.collect(),
            ..next
        }])
        .collect()
}

fn end(step: Step, why: &str) -> Vec<Proposal> {
    leaving_behind(
        step,
        Proposal {
            finish: true,
            ..Proposal::new("end", why)
        },
    )
}

fn open_round(
    step: Step,
    subject: &Subject,
    pull: &Pull,
    earlier: Option<Round>,
) -> Result<Vec<Proposal>> {
    if let Some(obstacle) = subject.obstacle(step.ctx, pull)? {
        return Err(Fault::new(FaultKind::Refused, obstacle).into());
    }
    let (head, stale) = (
        &pull.head.sha,
        earlier.as_ref().map(|round| round.head.short()),
    );
    let code = code::fetch(step.ctx, &subject.repo, pull)?;
    let description = format!(
        "{}\n\n{}",
        pull.title,
        pull.body.as_deref().unwrap_or_default()
    );
    let brief = json!({
        "pull": subject.name(),
        "number": subject.number,
        "head": head,
        "base": pull.base.sha,
        "stale": stale,
        "description": quoted("the pull request's description", &description, MAX_QUOTED_CHARS),
    });
    let text = Text::clipped(&render(Template::PrReviewTodo, &brief, Screen::PLAIN)?);
    let todo = NewTodo {
        read_only: true,
        not_for: code::authors(step, pull)?,
        ..text.into()
    };
    let summary = match stale {
        Some(stale) => format!(
            "{} moved to {}, so findings on {stale} are stale",
            subject.name(),
            head.short()
        ),
        None => format!("{} is to be reviewed at {}", subject.name(), head.short()),
    };
    // Rounds are counted, since a force-push can bring back an earlier head.
    let round = Round {
        round: earlier.as_ref().map_or(1, |earlier| earlier.round + 1),
        head: head.clone(),
    };
    let opened = Proposal::new(&format!("round {}", round.round), &summary);
    Ok(leaving_behind(
        step,
        Proposal {
            data: json!(round),
            code: Some(code),
            todos: vec![todo],
            ..opened
        },
    ))
}

/// The summary of the turn that completed a todo, or else the words that it gave as evidence.
fn findings(
    Step {
        ctx,
        snapshot,
        goal,
        ..
    }: Step,
    todo: &Todo,
) -> Result<Vec<Text>> {
    let receipts: Vec<Receipt> =
        ctx.store
            .records(&snapshot.version, &goal.goal.id, todo.state.turns.last())?;
    let Some(receipt) = receipts.into_iter().next() else {
        return Ok(vec![]);
    };
    if let Some(summary) = receipt.summary {
        return Ok(vec![summary]);
    }
    let evidence: Vec<Evidence> =
        ctx.store
            .records(&snapshot.version, &goal.goal.id, &receipt.evidence)?;
    Ok(evidence
        .into_iter()
        .filter_map(|it| {
            if let Fact::Text { text } = it.fact {
                Some(text)
            } else {
                None
            }
        })
        .collect())
}

fn ask_to_post(
    step: Step,
    subject: &Subject,
    round: &Round,
    seen: &[Observation],
) -> Result<Vec<Proposal>> {
    let mut reviews = todos(step, seen);
    if !reviews.iter().all(|todo| todo.is_closed()) {
        return Ok(vec![]);
    }
    reviews.retain(|todo| todo.state.status == Status::Done);
    reviews.sort_by_key(|todo| todo.rank);
    let all = reviews
        .iter()
        .map(|todo| findings(step, todo))
        .collect::<Result<Vec<_>>>()?
        .concat();
    let all = all
        .iter()
        .map(|text| printable(text))
        .collect::<Vec<_>>()
        .join("\n\n");
    let Some(code) = seen
        .first()
        .and_then(|opened| opened.code.clone())
        .filter(|_| !all.is_empty())
    else {
        return Ok(end(step, "the review ended with no findings to post"));
    };
    let (Subject { repo, number }, goal, head) = (subject, &step.goal.goal.id, &round.head);
    let mark = format!(
        "loopx-{}",
        &Digest::of_fields([&**goal, head, &all]).hex()[..12]
    );
    let again = if seen.len() > 1 {
        "It is not on GitHub after the last try. "
    } else {
        ""
    };
    let text = Text::clipped(&format!(
        "{again}Post this review on {}, as a comment on {}?\n\n{}\n\nA coding agent's review of {head} ({mark}).",
        subject.name(),
        head.short(),
        clip(&all, MAX_FINDINGS_CHARS),
    ));
    let print = format!(
        "loopx capability review-text -g {goal} {}",
        Digest::of(body(&text).as_bytes())
    );
    let question = Question {
        command: Some(repo.post_review(*number, head, &print).parse()?),
        readback: Some(repo.review_exists(*number, head, &mark).parse()?),
        ..text.into()
    };
    // Bound to the pull request's head, the gate does not depend on the worktree's.
    let (gate, code) = (
        Some(question),
        Some(Code {
            at: code,
            changes: vec![],
        }),
    );
    let key = format!("round {} post {}", round.round, seen.len());
    Ok(vec![Proposal {
        gate,
        code,
        ..Proposal::new(
            &key,
            &format!("the review of {} is ready to post", head.short()),
        )
    }])
}

/// What is posted: all of a gate's question after its first paragraph.
fn body(question: &str) -> &str {
    question.split_once("\n\n").map_or("", |(_, body)| body)
}

/// For the gate's command, at the moment of posting: the text that the owner saw, unless it is stale.
pub fn text_to_post<'a>(ctx: &Context, goal: &'a GoalState, digest: &Digest) -> Result<&'a str> {
    let unknown = || Refusal::NotFound {
        kind: crate::model::Noun::Review,
        id: digest.to_string(),
    };
    let subject = Subject::of(goal.goal.workflow.as_deref().ok_or_else(unknown)?)?;
    let gate = goal
        .gates
        .iter()
        .rfind(|gate| Digest::of(body(&gate.question).as_bytes()) == *digest);
    let Some(Gate {
        question,
        kind: GateKind::Command { code, .. },
        ..
    }) = gate
    else {
        return Err(unknown().into());
    };
    let pull = subject.github(ctx).pull(subject.number)?;
    let stale = (code.head.as_ref() != Some(&pull.head.sha)).then(|| {
        format!(
            "the review of {} is stale: the head is now {}",
            code.describe(),
            pull.head.sha.short()
        )
    });
    match stale.or(subject.obstacle(ctx, &pull)?) {
        Some(why) => Err(Invalid(why).into()),
        None => Ok(body(question)),
    }
}
