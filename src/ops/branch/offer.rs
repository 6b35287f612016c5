//! The end of a hosted turn in a pooled worktree: its work is shelved, and if it is finished it is
//! made into the commit that is to land.
//!
//! This comes before the turn is closed, since from then on any worker may take the todo up.

use crate::kernel::Refusal;
use crate::kernel::branch::landing::Offer;
use crate::kernel::code::work::change_at;
use crate::kernel::turn::OpenTurn;
use crate::kernel::turn::settle::{self, ObservedWork, TurnReport};
use crate::model::{Change, Claim, Code, Oid, Run, listed};
use crate::ops::branch::conflict;
use crate::ops::branch::shelf::{self, Leaving};
use crate::ops::code::commit_message::{self, Trailers};
use crate::ops::turn::hosted::commit;
use crate::ops::{Context, Result};
use crate::store::Snapshot;

/// A host that may use git can have made commits. They become part of its one change.
pub fn take_back_commits(ctx: &Context, claim: &Claim) -> Result<()> {
    if let Some((_, laid)) = shelf::laid_out(ctx, claim.turn) {
        ctx.workspace()?.return_head_to(&laid.head)?;
    }
    Ok(())
}

/// Notes the conflicts that a turn has left or resolved to one side. For a completion, it also refuses
/// work that no commit of this repository could hold.
pub fn examine(
    ctx: &Context,
    claim: &Claim,
    report: &TurnReport,
    work: &mut ObservedWork,
) -> Result<()> {
    work.one_sided = conflict::one_sided(ctx, claim.turn, &work.turn_diff.code)?;
    if !report.complete {
        return Ok(());
    }
    let workspace = ctx.workspace()?;
    let diff = &work.turn_diff;
    let inside = workspace.inside_submodules(&diff.changes);
    if !inside.is_empty() {
        let problem = format!(
            "changes inside a submodule cannot land on the branch; undo those to {}",
            listed(inside, 5)
        );
        return Err(Refusal::invalid(problem).into());
    }
    // A merge starts on a commit that has the markers already.
    work.unresolved = match shelf::laid_out(ctx, claim.turn) {
        Some((_, laid)) if laid.head != laid.tip => {
            let tip = workspace.committed(Some(&laid.tip))?;
            workspace.with_conflict_markers(&workspace.changes(&tip, &diff.code)?)
        }
        _ => workspace.with_conflict_markers(&diff.changes),
    };
    Ok(())
}

/// Shelves the turn's work. `report` is the host's, if it asks for a settlement that nothing has
/// refused so far.
pub fn shelve(
    ctx: &Context,
    snapshot: &Snapshot,
    open: OpenTurn,
    report: Option<&TurnReport>,
    work: &mut ObservedWork,
) -> Result<()> {
    if open.claim.is_review {
        return Ok(());
    }
    if let Some(report) = report.filter(|report| report.complete) {
        work.offer = make(ctx, snapshot, open, report, work)?;
    }
    let leaving = match &work.offer {
        Some(offer) if offer.base.as_ref() != Some(&offer.commit) => {
            Leaving::Finished(&offer.commit)
        }
        _ => Leaving::Unfinished,
    };
    shelf::keep(
        ctx,
        open.goal,
        open.claim.turn,
        &work.turn_diff.code,
        leaving,
    )
}

/// None if the turn will not be accepted.
fn make(
    ctx: &Context,
    snapshot: &Snapshot,
    OpenTurn { goal, todo, claim }: OpenTurn,
    report: &TurnReport,
    work: &ObservedWork,
) -> Result<Option<Offer>> {
    let Ok(admitted) = settle::admit(&ctx.board(snapshot, goal), todo, claim, report, work) else {
        return Ok(None);
    };
    let Some((_, laid)) = shelf::laid_out(ctx, claim.turn) else {
        return Ok(None);
    };
    if work.runs.iter().any(Run::blocks_completion) {
        return Ok(None);
    }
    let code = &work.turn_diff.code;
    let merges = todo.state.branch.merges.as_ref();
    let mut offer = Offer {
        commit: laid.tip.clone(),
        base: Some(laid.tip.clone()).filter(|_| merges.is_none()),
        checked_tree: code.at.tree.clone(),
    };
    if admitted.changes.is_empty() && merges.is_none() {
        return Ok(Some(offer));
    }

    let workspace = ctx.workspace()?;
    let changes = to_commit(code, &admitted.changes, &work.check_writes);
    let tree = workspace.store_tree(&laid.head, &changes)?;
    let trailers = Trailers {
        todo: todo.id,
        turn: claim.turn,
        agent: &claim.agent,
    };
    let message = commit_message::of(&todo.spec.text, report.summary.as_deref(), &trailers);
    let parents: Vec<&Oid> = [&laid.tip].into_iter().chain(merges).collect();
    let limit = commit::time_limit(&goal.goal);
    offer.commit = workspace.commit_tree(&tree, &parents, &message, limit)?;
    Ok(Some(offer))
}

/// The agent's changes, and what the checks did to tracked files. A file that only a check has
/// written, such as a report, is not part of the project.
fn to_commit(code: &Code, by_agent: &[Change], by_checks: &[Change]) -> Vec<Change> {
    let is_wanted = |change: &&Change| {
        let is_by_check = change_at(by_checks, &change.path).is_some();
        change_at(by_agent, &change.path).is_some() || (is_by_check && change.before.is_some())
    };
    code.changes.iter().filter(is_wanted).cloned().collect()
}
