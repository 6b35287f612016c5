//! `--commit-turns`: committing a settled turn's code on the current branch.
//!
//! The commit is made from the code that was judged, before the turn is closed, so that the closing
//! receipt names it. It is put on the branch afterwards. A runner that is cut off in between finds
//! it in the receipt, and only has to do that.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::kernel::code::work::{self, change_at};
use crate::kernel::turn::settle::{self, ObservedWork, TurnReport};
use crate::kernel::turn::{OpenTurn, hosted};
use crate::kernel::{Draft, Refusal};
use crate::model::{Change, Goal, GoalId, Oid, Op, Receipt, RepoPath, Span, Text};
use crate::ops::code::commit_message::{self, Trailers};
use crate::ops::code::recorded;
use crate::ops::turn::hosted::HostedTurn;
use crate::ops::{Context, Result, Transition};
use crate::store::Snapshot;
use crate::workspace::{CommitError, WorkspaceError};

/// Nobody is there to give a signer its passphrase, so one that takes this long is ended.
const SIGNING_LIMIT: Span = Span::seconds(30);

/// How long git may take to make a commit in this goal.
pub fn time_limit(goal: &Goal) -> std::time::Duration {
    SIGNING_LIMIT.min(goal.time_limit()).duration()
}

/// The commit of a turn's work, or why there is none. None if there is nothing to commit, or if the
/// turn will not be settled.
pub fn make(
    ctx: &Context,
    snapshot: &Snapshot,
    open: OpenTurn,
    report: &TurnReport,
    work: &ObservedWork,
) -> Result<Option<Result<Oid, Text>>> {
    let OpenTurn { goal, todo, claim } = open;
    let admitted = settle::admit(&ctx.board(snapshot, goal), todo, claim, report, work);
    let Ok(admitted) = admitted else {
        return Ok(None);
    };
    if work.runs.iter().any(|run| run.blocks_completion()) {
        return Ok(None);
    }
    let changes = uncommitted_work(ctx, snapshot, open, &admitted.changes, work)?;
    if changes.is_empty() {
        return Ok(None);
    }
    let trailers = Trailers {
        todo: todo.id,
        turn: claim.turn,
        agent: &claim.agent,
    };
    let mut title: &str = &todo.spec.text;
    if admitted.changes.is_empty() && work.earlier_work.is_empty() {
        title = "Update the files that the check writes";
    }
    let message = commit_message::of(title, report.summary.as_deref(), &trailers);
    let workspace = ctx.workspace()?;
    match workspace.make_commit(
        &work.turn_diff.code,
        &changes,
        &message,
        time_limit(&goal.goal),
    ) {
        Ok(commit) => Ok(commit.map(Ok)),
        Err(CommitError::Workspace(error @ WorkspaceError::Interrupted)) => Err(error.into()),
        Err(error) => Ok(Some(Err(Text::clipped(
            &workspace.tidy(&error.to_string()),
        )))),
    }
}

/// What the todo's turns and their checks have changed, and HEAD lacks. Each change starts from
/// what others had left uncommitted in that file, so their lines stay out of the commit.
fn uncommitted_work(
    ctx: &Context,
    snapshot: &Snapshot,
    OpenTurn { goal, todo, claim }: OpenTurn,
    own: &[Change],
    work: &ObservedWork,
) -> Result<Vec<Change>> {
    let earlier = recorded::diffs(ctx, snapshot, goal, &todo.state.evidence)?;
    let mut by_agent: Vec<&Change> = own.iter().collect();
    let mut by_checks: Vec<&Change> = work.check_writes.iter().collect();
    for diff in &earlier {
        let list = if diff.by_check {
            &mut by_checks
        } else {
            &mut by_agent
        };
        list.extend(&diff.changes);
    }
    let agents_paths: BTreeSet<&RepoPath> = by_agent.iter().map(|change| &change.path).collect();
    let known = [by_agent, by_checks].concat();

    let workspace = ctx.workspace()?;
    let claims_head = workspace.committed(claim.code.head.as_ref())?;
    let paths: BTreeSet<&RepoPath> = known.iter().map(|change| &change.path).collect();
    let mut changes = vec![];
    for path in paths {
        let Some(uncommitted) = change_at(&work.turn_diff.code.changes, path) else {
            continue;
        };
        // A file that only a check has written, such as a report, is not part of the project.
        if uncommitted.before.is_none() && !agents_paths.contains(path) {
            continue;
        }
        let mut change = uncommitted.clone();
        let left_by_others = work::without_known(uncommitted, known.clone()).after;
        // If the host has committed some of its work itself, its change starts from an older HEAD.
        if left_by_others != workspace.content(&claims_head, path)? {
            change.before = left_by_others;
        }
        if change.before != change.after {
            changes.push(change);
        }
    }
    Ok(changes)
}

/// Puts the commit that a closing receipt names on the branch. If that fails, the state is told
/// why. Returns None if the turn had nothing to commit.
pub fn put_on_branch(ctx: &Context, receipt: &Receipt) -> Result<Option<Result<Oid, Text>>> {
    let Some(commit) = &receipt.work.commit else {
        return Ok(receipt.work.not_committed.clone().map(Err));
    };
    let workspace = ctx.workspace()?;
    let parent = receipt.code.as_ref().and_then(|code| code.head.as_ref());
    let Err(error) = workspace.put_on_branch(commit, parent) else {
        return Ok(Some(Ok(commit.clone())));
    };
    let why = Text::clipped(&workspace.tidy(&error.to_string()));
    let turn = HostedTurn {
        todo_id: receipt.todo,
        turn_id: receipt.turn,
    };
    ctx.write(&NotCommitted { turn, why: &why })?;
    Ok(Some(Err(why)))
}

#[derive(Serialize)]
struct NotCommitted<'a> {
    turn: HostedTurn,
    why: &'a Text,
}

impl Transition for NotCommitted<'_> {
    type Observed = GoalId;
    type Outcome = ();

    fn op(&self) -> Op {
        Op::Note
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<GoalId> {
        let goal = ctx.goal_of(snapshot, Some(self.turn.todo_id.into()))?;
        Ok(goal.goal.id.clone())
    }

    fn decide(&self, draft: &mut Draft, goal_id: &GoalId) -> Result<(), Refusal> {
        hosted::record_not_committed(&mut draft.within(goal_id)?, self.turn.turn_id, self.why)
    }
}
