//! The state's side of a hosted turn: validating what the host did, and writing it back.

use serde::{Deserialize, Serialize};

use crate::kernel::Refusal;
use crate::kernel::turn::OpenTurn;
use crate::kernel::turn::hosted::{self, Concluded, HostFailure, HostProposal};
use crate::kernel::turn::settle::ObservedWork;
use crate::model::{
    Change, Code, CommitMessage, Oid, RepoPath, ResultKind, Run, RunOutcome, Span, Text, TodoId,
    TurnId, Usage, excerpt,
};
use crate::ops::code::turn_diff;
use crate::ops::turn::work;
use crate::ops::{Context, Error, Result, Written};
use crate::workspace::Launch;

/// The checks' results, good for as long as the code is as they left it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Validated {
    code: Code,
    runs: Vec<Run>,
    side_effects: Vec<Change>,
}

/// A turn that is known to be open.
#[derive(Clone, Copy)]
pub struct Turn {
    pub todo: TodoId,
    pub turn: TurnId,
}

/// The objection of the caller's validator, if it has one. What the validator changes counts as the turn's.
pub fn veto(
    ctx: &Context,
    Turn { todo, turn }: Turn,
    result: &str,
    limit: Span,
) -> Result<Option<Refusal>> {
    let Some(command) = &ctx.options.validator else {
        return Ok(None);
    };
    let input = crate::sys::files::input(&ctx.store.local.logs(), result)?;
    let run = ctx.workspace()?.run(
        Launch {
            stdin: Some(&input),
            ..Launch::new(command, limit)
        },
        &ctx.store.local,
    )?;
    let result_kind = if run.outcome == RunOutcome::NotYet {
        ResultKind::Wait
    } else {
        ResultKind::RepairRequired
    };
    Ok(run.blocks_completion().then(|| Refusal::CheckFailed {
        todo_id: todo,
        turn_id: turn,
        result_kind,
        check: Box::new(run),
    }))
}

/// `earlier` is what a run that was cut off had found, and `validated` is told of new findings before they are written.
pub fn conclude(
    ctx: &Context,
    Turn { todo: id, turn }: Turn,
    answer: std::result::Result<&HostProposal, &HostFailure>,
    usage: Usage,
    veto: Option<&Refusal>,
    earlier: Option<&Validated>,
    validated: impl Fn(Validated) -> Result<()>,
) -> Result<Written<Concluded>> {
    ctx.write_in(
        crate::model::Op::Complete,
        |snapshot| {
            let (goal, todo) = snapshot.state.find_todo(None, id.into())?;
            let Some(claim) = todo
                .state
                .claim
                .as_deref()
                .filter(|claim| claim.turn == turn)
            else {
                return Ok((goal.goal.id.clone(), None));
            };
            let workspace = ctx.workspace()?;
            let now = workspace.observe()?;
            // With no runs there is nothing to keep, and what held the checks back may be gone.
            let earlier = earlier.filter(|earlier| {
                !earlier.runs.is_empty()
                    && workspace
                        .changes(&earlier.code, &now)
                        .is_ok_and(|changes| changes == earlier.side_effects)
            });
            let turn_diff = turn_diff::of_turn(
                ctx,
                snapshot,
                OpenTurn { goal, todo, claim },
                earlier.map_or(now, |earlier| earlier.code.clone()),
            )?;
            let mut observed = ObservedWork::of(turn_diff);
            let mut objection = veto.cloned();
            if let Some(HostProposal { report, .. }) = answer
                .ok()
                .filter(|proposal| proposal.settles() && veto.is_none())
            {
                let mut look = || {
                    crate::kernel::turn::settle::admit(&ctx.board(snapshot, goal), todo, report)?;
                    work::examine(ctx, snapshot, goal, todo, report, &mut observed)?;
                    match earlier {
                        Some(earlier) => {
                            (observed.runs, observed.side_effects) =
                                (earlier.runs.clone(), earlier.side_effects.clone())
                        }
                        None => work::run_checks(ctx, goal, todo, report, &mut observed)?,
                    }
                    Ok(())
                };
                match look() {
                    Err(Error::Refused { refusal, .. }) => objection = Some(*refusal),
                    looked => looked?,
                }
            }
            validated(Validated {
                code: observed.turn_diff.code.clone(),
                runs: observed.runs.clone(),
                side_effects: observed.side_effects.clone(),
            })?;
            Ok((goal.goal.id.clone(), Some((observed, objection))))
        },
        |tx, seen| match (seen, answer) {
            (Some((observed, objection)), _) => {
                hosted::conclude(tx, id, answer, usage, observed, objection.as_ref())
            }
            (None, Ok(proposal)) => Err(crate::kernel::turn::settle::refuse_late(
                tx,
                id,
                &proposal.report,
            )),
            (None, Err(_)) => Err(Refusal::LeaseLost { todo_id: id }),
        },
    )
}

pub fn charge_usage(ctx: &Context, Turn { todo, turn }: Turn, usage: Usage) -> Result<Written<()>> {
    ctx.write_in(
        crate::model::Op::Release,
        |snapshot| {
            Ok((
                ctx.goal_of(snapshot, Some(todo.into()))?.goal.id.clone(),
                (),
            ))
        },
        |tx, ()| hosted::charge_usage(tx, turn, usage),
    )
}

/// Commits a todo's changes on the current branch. None if they are all committed already.
pub fn commit_work(
    ctx: &Context,
    Turn { todo, turn }: Turn,
    summary: Option<&Text>,
) -> Result<Option<Oid>> {
    let snapshot = ctx.read()?;
    let (goal, todo) = snapshot.state.find_todo(None, todo.into())?;
    let workspace = ctx.workspace()?;
    let (work, code) = (
        turn_diff::recorded_changes(ctx, &snapshot, goal, &todo.state.evidence)?,
        workspace.observe()?,
    );
    let is_work = |change: &&Change| {
        work.binary_search_by(|own| own.path.cmp(&change.path))
            .is_ok()
    };
    let paths: Vec<&RepoPath> = code
        .changes
        .iter()
        .filter(is_work)
        .map(|change| &change.path)
        .collect();
    let message = CommitMessage {
        todo_id: Some(todo.id),
        turn_id: Some(turn),
        agent_id: Some(ctx.caller.agent.clone()),
        summary: excerpt(&todo.spec.text, 72),
        detail: summary.cloned(),
        ..CommitMessage::default()
    };
    Ok((!paths.is_empty())
        .then(|| workspace.commit(&paths, &message.to_message(None), &ctx.caller.agent))
        .transpose()?
        .flatten())
}
