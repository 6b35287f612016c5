//! The checks of a turn: which must run, and what follows from their runs.
//!
//! The kernel runs nothing. `ops` runs the checks without the store's lock and hands in the runs,
//! so this also makes sure that they are still the checks which the todo calls for.

use crate::kernel::turn::renewal;
use crate::kernel::turn::settle::evidence::{self, GradedFact};
use crate::kernel::turn::settle::{ObservedWork, TurnReport, add_tried};
use crate::kernel::{Refusal, Tx, gate};
use crate::model::{CommandLine, Goal, Op, Run, RunOutcome, Text, Todo, TodoId};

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

/// Refuses unless the required checks ran, and passed or were skipped.
pub(super) fn require_passed(
    tx: &mut Tx,
    todo: &Todo,
    report: &TurnReport,
    work: &ObservedWork,
) -> Result<(), Refusal> {
    if let Some(run) = work.runs.iter().find(|run| run.blocks_completion()) {
        record_blocking_run(tx, todo.id, work, run)?;
        // A runner goes on to close the turn, which keeps all of its report.
        if !tx.caller.is_runner {
            add_tried(tx, todo.id, report, work)?;
        }
        let is_goals = tx.goal().goal.validation_command.as_ref() == Some(&run.command);
        let was_red = is_goals && work.check_was_red;
        let refusal = Refusal::check_failed(todo.id, work.turn_diff.turn, run.clone(), was_red);
        return Err(tx.on_record(refusal));
    }
    let required = required_checks(&tx.goal().goal, todo, report);
    let ran = work.runs.iter().map(|run| &run.command);
    if !ran.eq(&required) {
        return Err(Refusal::Outdated {});
    }
    Ok(())
}

/// Records what the owner's checks wrote, for a turn that is not settled with it. Its next try will
/// find that in the worktree, and must not blame the agent for it.
pub fn record_writes(tx: &mut Tx, id: TodoId, work: &ObservedWork) -> Result<(), Refusal> {
    if let Some(fact) = GradedFact::writes_of_checks(work) {
        let code = tx.add_code(&work.turn_diff.code);
        evidence::add(tx, id, work.turn_diff.turn, &code, vec![fact])?;
    }
    Ok(())
}

/// Records the runs as evidence, and keeps the turn open for another try.
fn record_blocking_run(
    tx: &mut Tx,
    id: TodoId,
    work: &ObservedWork,
    run: &Run,
) -> Result<(), Refusal> {
    record_writes(tx, id, work)?;
    let code = tx.add_code(&work.turn_diff.code);
    let facts = evidence::of_runs(tx.goal(), &work.runs);
    evidence::add(tx, id, work.turn_diff.turn, &code, facts)?;
    tx.edit(id)?.state.last_check = Some(run.outcome);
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
