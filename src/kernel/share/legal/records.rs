//! The records that count for something by themselves: an audit that passed, the run of an approved
//! command, and the clearing of a conflict.

use crate::kernel::goal::audit;
use crate::kernel::share::legal::{Case, Result, Rule};
use crate::kernel::{GateStatus, GoalState};
use crate::model::{
    Addition, Audit, AuditBasis, CommandLine, ConflictKind, Effect, EffectStage, GateKind, Id, Run,
    Verdict,
};

pub(super) fn check(case: Case) -> Result {
    for record in &case.step.records {
        match record {
            Addition::Audit(audit) if audit.passed => check_audit(case, audit)?,
            Addition::Effect(effect) => check_effect(case.goal, effect)?,
            Addition::Conflict(conflict)
                if matches!(conflict.about, ConflictKind::Cleared { .. }) =>
            {
                return Err(Rule::Owner.broken_by("clears a conflict"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_audit(case: Case, audit: &Audit) -> Result {
    let refuse = |why: &str| Err(Rule::Audit.broken_by(format!("passes an audit {why}")));
    let terms = &case.goal.goal;
    let mut goal = GoalState::new(terms.clone());
    goal.todos.insert(case.lookup.todos());
    if let Some(open) = goal
        .todos_to_audit()
        .find(|it| it.is_work() && !it.is_closed())
    {
        return refuse(&format!("while {} is unfinished", open.id.short()));
    }
    // The digest of the work also rests on a pull request's observations, which are not at hand.
    if audit::basis(&goal).is_none_or(|it| it.acceptance != audit.basis.acceptance) {
        return refuse("of no work, or of other terms than the goal's");
    }
    // The audit that the owner approves is the owner's to sign. This can only be a later one.
    let needs_owner = terms.accept.is_empty() || !terms.criteria.is_empty();
    if needs_owner && !is_approved(case.goal, &audit.basis) {
        return refuse("that the owner must judge");
    }
    let has_run = |check: &CommandLine| audit.checks.iter().any(|run| run.command == *check);
    let all_ran = !audit.checks.is_empty() && terms.accept.iter().all(has_run);
    if !all_ran || !audit.checks.iter().all(Run::passed) {
        return refuse("although a check failed or did not run");
    }
    if audit.original_tests.iter().any(|tests| !tests.passed()) {
        return refuse("although the tests that the goal began with did not pass");
    }
    Ok(())
}

fn is_approved(goal: &GoalState, judged: &AuditBasis) -> bool {
    goal.gates.iter().any(|gate| {
        matches!(&gate.kind, GateKind::Audit { basis, .. } if basis == judged)
            && goal.status(gate) == GateStatus::Approved
    })
}

/// A command starts only while its approval stands. Its result may come after that was taken back.
fn check_effect(goal: &GoalState, effect: &Effect) -> Result {
    let is_allowed = if effect.stage == EffectStage::Intent {
        let gate = goal.gate(effect.gate);
        gate.is_ok_and(|gate| goal.status(gate) == GateStatus::Approved)
    } else {
        let mut answers = goal.answers.get(&effect.gate).into_iter().flatten();
        answers.any(|answer| answer.verdict == Verdict::Approved)
    };
    if is_allowed {
        return Ok(());
    }
    let gate = effect.gate.short();
    Err(Rule::Gate.broken_by(format!("runs the command of {gate}, which is not approved")))
}
