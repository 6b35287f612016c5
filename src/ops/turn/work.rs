//! Looking at a turn's work before it is settled, for an agent's turn and a hosted one alike.
//!
//! Both steps fill in an [`ObservedWork`], which the kernel then judges. [`examine`] comes first,
//! since it is quick and can refuse the turn, while [`run_checks`] can take minutes.

use crate::kernel::turn::settle::{self, ObservedWork, TurnReport};
use crate::kernel::{GoalState, Refusal};
use crate::model::{Note, RecordKind, Todo, excerpt};
use crate::ops::code::{checks, turn_diff};
use crate::ops::{Context, Result};
use crate::store::Snapshot;

/// Applies the write-scope guard, finds the evidence that the report names, and finds what is left
/// of the todo's earlier turns.
pub fn examine(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    todo: &Todo,
    report: &TurnReport,
    work: &mut ObservedWork,
) -> Result<()> {
    let workspace = ctx.workspace()?;
    settle::changes_in_scope(&ctx.board(snapshot, goal), todo, report, &work.turn_diff)?;
    for named in &report.evidence {
        let Some(fact) = workspace.find_evidence(named, &work.turn_diff.changes) else {
            let named = excerpt(named, 200);
            let refusal = Refusal::EvidenceRequired {
                todo_id: todo.id,
                problem: format!("the evidence `{named}` is not a file in the worktree"),
            };
            return Err(refusal.into());
        };
        work.facts.push(fact);
    }
    if !report.tried.is_empty() {
        let links = todo.state.notes.iter();
        let tried = links.filter(|link| link.kind == RecordKind::Tried);
        let notes: Vec<Note> = ctx.store.records(&snapshot.version, &goal.goal.id, tried)?;
        work.known_tried = notes.into_iter().map(|note| note.text).collect();
    }
    // What a recurring todo did at an earlier occurrence is not this one's work.
    if todo.spec.every.is_none() {
        let recorded = turn_diff::recorded_changes(ctx, snapshot, goal, &todo.state.evidence)?;
        work.earlier_work = workspace.still_in(&work.turn_diff.code, &recorded)?;
    }
    Ok(())
}

/// Runs the checks that the report calls for, up to the first that blocks completion, and sees what
/// they changed in the worktree.
pub fn run_checks(
    ctx: &Context,
    goal: &GoalState,
    todo: &Todo,
    report: &TurnReport,
    work: &mut ObservedWork,
) -> Result<()> {
    for command in settle::required_checks(&goal.goal, todo, report) {
        let run = checks::run(ctx, goal, &command)?;
        let blocks = run.blocks_completion();
        work.runs.push(run);
        if blocks {
            break;
        }
    }
    // Only a command that really ran has a digest of its output.
    let any_ran = work.runs.iter().any(|run| run.digest.is_some());
    if any_ran {
        let workspace = ctx.workspace()?;
        let before = &work.turn_diff.code;
        let after = workspace.observe_since(&before.changes)?;
        work.side_effects = workspace.changes(before, &after)?;
    }
    Ok(())
}
