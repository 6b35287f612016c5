//! The checks of a turn: which must run, and what follows from their runs.
//!
//! The kernel runs nothing. `ops` runs the checks without the store's lock and hands in the runs,
//! so this also makes sure that they are still the checks which the todo calls for.

use std::collections::BTreeSet;

use crate::kernel::code::scope::{self, TurnDiff};
use crate::kernel::turn::renewal;
use crate::kernel::turn::settle::{ObservedWork, TurnReport, add_tried, evidence};
use crate::kernel::{Board, Refusal, Tx, authority, gate};
use crate::model::{
    CommandLine, Goal, Op, PathMatcher, RepoPath, Run, RunOutcome, Text, Todo, TodoId,
};

/// The checks that a todo must pass to be complete. The goal's comes first, so that a check which
/// an agent wrote cannot alter the worktree to make the goal's pass.
pub fn checks(goal: &Goal, todo: &Todo) -> Vec<CommandLine> {
    // A planning turn changes no code, and may well start from a failing check.
    if todo.is_plan() {
        return vec![];
    }
    let mut checks = vec![];
    checks.extend(goal.validation_command.clone());
    checks.extend(todo.spec.validation_command.clone());
    checks.dedup();
    checks
}

/// The checks that must have run for this report. Only completion calls for any.
pub fn required_checks(goal: &Goal, todo: &Todo, report: &TurnReport) -> Vec<CommandLine> {
    if report.complete {
        checks(goal, todo)
    } else {
        vec![]
    }
}

/// Refuses unless the required checks ran, stayed in the write scope, and passed or were skipped.
pub(super) fn require_passed(
    tx: &mut Tx,
    todo: &Todo,
    report: &TurnReport,
    work: &ObservedWork,
) -> Result<(), Refusal> {
    let byproducts = guard_side_effects(&tx.board(), todo, work)?;
    if let Some(run) = work.runs.iter().find(|run| run.blocks_completion()) {
        record_blocking_run(tx, todo.id, work, run, byproducts)?;
        // A runner goes on to close the turn, which keeps all of its report.
        if !tx.caller.is_runner {
            add_tried(tx, todo.id, report, work)?;
        }
        let refusal = Refusal::check_failed(todo.id, work.turn_diff.turn, run.clone());
        return Err(tx.on_record(refusal));
    }
    let required = required_checks(&tx.goal().goal, todo, report);
    let ran = work.runs.iter().map(|run| &run.command);
    if !ran.eq(&required) {
        return Err(Refusal::Outdated {});
    }
    Ok(())
}

/// Applies the write-scope guard to what the checks changed, since they run code that the agent
/// wrote. Byproducts are let through and returned: files that authorised checks wrote, which are
/// neither committed nor protected, such as a coverage report.
fn guard_side_effects(
    board: &Board,
    todo: &Todo,
    work: &ObservedWork,
) -> Result<Vec<RepoPath>, Refusal> {
    if work.side_effects.is_empty() {
        return Ok(vec![]);
    }
    let goal = &board.goal.goal;
    let protected = PathMatcher::new(&goal.protect)?;
    let is_authorised = |run: &Run| authority::of(board.goal, &run.command).is_granted();
    let all_authorised = work.runs.iter().all(is_authorised);
    // What a check made in an earlier turn is still there, and it may write that file again.
    let uncommitted = work.turn_diff.code.changes.iter();
    let untracked: BTreeSet<&RepoPath> = uncommitted
        .filter(|change| change.before.is_none())
        .map(|change| &change.path)
        .collect();

    let by_the_checks = TurnDiff {
        changes: work.side_effects.clone(),
        carried_over: vec![],
        ..work.turn_diff.clone()
    };
    let mut byproducts = vec![];
    let mut out_of_scope = vec![];
    for change in scope::judge(board, todo, &by_the_checks)?.out_of_scope {
        let is_created = change.before.is_none();
        let is_written_again = change.after.is_some() && untracked.contains(&change.path);
        if all_authorised && (is_created || is_written_again) && !protected.is_touched_by(&change) {
            byproducts.push(change.path);
        } else {
            out_of_scope.push(change);
        }
    }
    scope::refuse_out_of_scope(goal, Some(todo.id), &out_of_scope)?;
    Ok(byproducts)
}

/// Records the runs as evidence, and keeps the turn open for another try.
fn record_blocking_run(
    tx: &mut Tx,
    id: TodoId,
    work: &ObservedWork,
    run: &Run,
    byproducts: Vec<RepoPath>,
) -> Result<(), Refusal> {
    let code = tx.add_code(&work.turn_diff.code);
    let facts = evidence::of_runs(tx.goal(), &work.runs);
    evidence::add(tx, id, &code, facts)?;
    let todo = tx.edit(id)?;
    todo.state.last_check = Some(run.outcome);
    // The next try will find these files in the worktree, and must not blame the agent for them.
    if let Some(claim) = &mut todo.state.claim {
        claim.byproducts.extend(byproducts);
    }
    renewal::renew_if_holder(tx, id)?;
    let verb = match run.outcome {
        RunOutcome::NotYet => "check says not yet on",
        _ => "check failed on",
    };
    tx.describe_todo_as(Op::Check, verb, id)?.detail = Some(Text::clipped(&run.describe()));
    Ok(())
}

/// Asks the owner to authorise the checks that were skipped for want of that.
pub(super) fn offer_skipped(tx: &mut Tx, work: &ObservedWork) {
    let runs = work.runs.iter();
    let skipped = runs.filter(|run| run.outcome == RunOutcome::Skipped);
    gate::ask_to_authorise(tx, skipped.map(|run| run.command.clone()).collect());
}
