//! When to offer the owner a push, and what follows if that comes to nothing. No I/O.
//!
//! An offer needs a todo that was closed since the last one, or the owner's word. So nothing here can spin.

use crate::capability::issue_fix::{Settings, answer, with_todo};
use crate::capability::provider::Fault;
use crate::capability::provider::github::Pull;
use crate::kernel::GoalState;
use crate::kernel::gate::{Question, effect};
use crate::kernel::goal::workflow::Proposal;
use crate::model::{
    Code, EffectStage, FaultKind, Observation, Oid, RepoPath, Run, Status, Text, Todo, TodoKind,
    Verdict, counted, listed,
};
use crate::ops::Result;

const OFFER: &str = "offer:";

/// The goal's work, as it stands in this worktree.
pub struct Work {
    pub code: Code,
    /// False on another branch, or in another clone.
    pub is_here: bool,
    pub uncommitted: Vec<RepoPath>,
    /// Whether loopx saw the check fail.
    pub reproduced: bool,
    /// What the reproduction wrote, and a later turn changed.
    pub rewritten: Vec<RepoPath>,
    /// How many HEAD adds to the base, if this clone has that.
    pub commits: Option<usize>,
}

pub enum Next {
    Wait,
    Propose(Box<Proposal>),
    Offer,
}

pub fn offers(goal: &GoalState) -> impl Iterator<Item = &Observation> {
    goal.observations
        .iter()
        .filter(|observation| observation.key.starts_with(OFFER))
}

pub fn commit(offer: &Observation) -> Option<&Oid> {
    offer.code.as_ref()?.head.as_ref()
}

fn work(goal: &GoalState) -> impl Iterator<Item = &Todo> {
    goal.todos.iter().filter(|todo| todo.kind == TodoKind::Work)
}

/// A deferred todo holds nothing up, since it may be waiting for the merge.
pub fn is_idle(goal: &GoalState) -> bool {
    work(goal).all(|todo| todo.is_closed() || todo.state.status == Status::Deferred)
}

/// Stands for the work done so far, in the data of the offer that dealt with it.
fn round(goal: &GoalState) -> serde_json::Value {
    work(goal).filter(|todo| todo.is_closed()).count().into()
}

pub fn next(goal: &GoalState, pull: Option<&Pull>) -> Next {
    let Some(last) = offers(goal).last().filter(|_| is_idle(goal)) else {
        return if is_idle(goal) {
            Next::Offer
        } else {
            Next::Wait
        };
    };
    let (said, result) = (
        answer(goal, last),
        last.gate.and_then(|gate| effect::latest(goal, gate)),
    );
    let is_rejected = said.is_some_and(|said| said.verdict == Verdict::Rejected);
    let failure = result.filter(|result| result.stage == EffectStage::Failed);
    let is_pending = last.gate.is_some()
        && !is_rejected
        && result.is_none_or(|it| it.stage == EffectStage::Intent);
    // The owner may have pushed it by hand.
    let is_published = pull.is_some_and(|pull| Some(&pull.head.sha) == commit(last));
    if is_pending {
        return Next::Wait;
    } else if last.data != round(goal) {
        return Next::Offer;
    } else if is_published || !(is_rejected || failure.is_some()) {
        return Next::Wait;
    }

    let key = |what: &str| format!("{what}:{}", last.rank);
    let reply = goal
        .observed(&key("unpublished"))
        .and_then(|asked| answer(goal, asked));
    let advice = said
        .filter(|_| is_rejected)
        .or(reply.filter(|reply| reply.verdict == Verdict::Answered));
    Next::Propose(Box::new(
        match (
            advice.and_then(|advice| advice.text.as_ref()),
            reply.map(|it| it.verdict),
        ) {
            (Some(advice), _) => {
                let text = format!(
                    "Change the fix as the owner asks, before it is offered for a push again.\n{advice}"
                );
                with_todo(
                    &key("advice"),
                    "the owner asked for changes before the push",
                    &text,
                )
            }
            (_, Some(Verdict::Approved)) => return Next::Offer,
            (_, Some(_)) => Proposal::new(
                &key("left"),
                "the fix stays unpublished until another todo is done",
            ),
            (_, None) => {
                let tail = failure.and_then(|failure| failure.run.as_ref()?.tail.as_ref());
                let output = tail
                    .map(|tail| format!("\nIts output ended: {}", Text::tail(tail, 400)))
                    .unwrap_or_default();
                let summary = if is_rejected {
                    "the push was rejected"
                } else {
                    "publishing the fix failed"
                };
                let question = format!(
                    "Offer the push again, now that {summary}? Approve for that, answer with --text to have the fix \
                 changed first, or reject to leave it.{output}"
                );
                Proposal {
                    gate: Some(Text::clipped(&question).into()),
                    ..Proposal::new(&key("unpublished"), summary)
                }
            }
        },
    ))
}

/// A todo for what is wrong with the code. Each offer gets one of a kind: if that did not help, a person must look.
fn recovery(
    goal: &GoalState,
    settings: &Settings,
    (kind, problem): (&str, &str),
    text: &str,
) -> Result<Proposal> {
    let key = format!("{kind}:{}", offers(goal).count());
    if goal.observed(&key).is_some() {
        return Err(Fault::new(
            FaultKind::Refused,
            format!("no push is offered while {problem}"),
        )
        .into());
    }
    let mut proposal = with_todo(&key, problem, text);
    proposal
        .todos
        .iter_mut()
        .for_each(|todo| todo.validation_command = Some(settings.check.clone()));
    Ok(proposal)
}

fn offer_of(goal: &GoalState, work: &Work, summary: &str) -> Proposal {
    let key = format!("{OFFER}{}", offers(goal).count() + 1);
    Proposal {
        data: round(goal),
        code: Some(work.code.clone()),
        ..Proposal::new(&key, summary)
    }
}

/// What takes the place of an offer, whatever the check says.
pub fn hindrance(
    goal: &GoalState,
    settings: &Settings,
    pull: Option<&Pull>,
    work: &Work,
) -> Result<Option<Proposal>> {
    if !work.is_here {
        let detail = "the fix is not in this worktree; check out the branch that has it";
        Err(Fault::new(FaultKind::NotFound, detail).into())
    } else if !work.uncommitted.is_empty() {
        let paths = listed(&work.uncommitted, 10);
        let text = format!(
            "Commit the work on issue #{}, since only commits are pushed: {paths}",
            settings.issue
        );
        recovery(
            goal,
            settings,
            ("uncommitted", &format!("the fix is not committed: {paths}")),
            &text,
        )
        .map(Some)
    } else if pull.is_some_and(|pull| Some(&pull.head.sha) == work.code.at.head.as_ref()) {
        Ok(Some(offer_of(
            goal,
            work,
            "the todos are done, and there is nothing new to push",
        )))
    } else if work.commits == Some(0) {
        let detail = format!(
            "HEAD adds no commit to {}, so there is nothing to push",
            settings.tracking
        );
        Err(Fault::new(FaultKind::Refused, detail).into())
    } else {
        Ok(None)
    }
}

/// The command names its commit, so an approval pushes that one wherever HEAD is by then.
pub fn offer(
    goal: &GoalState,
    settings: &Settings,
    pull: Option<&Pull>,
    work: &Work,
    check: &Run,
) -> Result<Proposal> {
    let Settings {
        repo,
        issue,
        remote,
        head,
        base,
        tracking,
        title,
        ..
    } = settings;
    let (Some(commit), true) = (&work.code.at.head, check.passed()) else {
        let text = format!(
            "Make the check of issue #{issue} pass again: it does not on the code to be pushed."
        );
        return recovery(goal, settings, ("unfixed", &check.describe()), &text);
    };
    let branch = &head.branch;
    let push = format!("git push {remote} {commit}:refs/heads/{branch}");
    let (purpose, command, readback) = match pull {
        Some(pull) => (
            format!("to update pull request #{}", pull.number),
            push,
            format!(
                "found=$(git ls-remote {remote} refs/heads/{branch}) || exit 75; echo \"$found\" | grep -q ^{commit}"
            ),
        ),
        None => {
            let packet = format!(
                "loopx review-packet -g {} --base {tracking} --head {commit}",
                goal.goal.id
            );
            let body = format!("printf 'Fixes #{issue}\\n\\n' && {packet}");
            let command = format!("{push} && {}", repo.create_pull(head, base, title, &body));
            (
                format!("and open a pull request into {base} of {repo}"),
                command,
                repo.pull_exists(head, commit),
            )
        }
    };
    let mut question = format!(
        "Push {} to {branch} on {remote}, {purpose}?",
        commit.short()
    );
    question.extend(
        work.commits
            .map(|count| format!("\nIt is {} ahead of {tracking}.", counted(count, "commit"))),
    );
    question += match work.reproduced {
        true => "\nThe check failed before the fix, and passes now.",
        false => "\nThe check passes, but was never seen to fail: the issue was not reproduced.",
    };
    if !work.rewritten.is_empty() {
        question += &format!(
            "\nChanged since the reproduction wrote it: {}",
            listed(&work.rewritten, 10)
        );
    }
    let gate = Question {
        command: Some(command.parse()?),
        readback: Some(readback.parse()?),
        ..Text::clipped(&question).into()
    };
    Ok(Proposal {
        gate: Some(gate),
        ..offer_of(
            goal,
            work,
            &format!("{} is ready to be pushed", commit.short()),
        )
    })
}
