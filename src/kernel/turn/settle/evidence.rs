//! The evidence of a turn: which facts it has, how far each can be trusted, and what is enough.
//!
//! A fact is `verified` if it is a check that the owner authorised and that passed, `observed` if
//! loopx saw it in any other way, and `asserted` if somebody only said so. A turn needs a fact that
//! is better than asserted, unless its todo is read-only, and so has words for its result.

use crate::kernel::turn::planning;
use crate::kernel::turn::settle::{ObservedWork, TurnReport};
use crate::kernel::tx::keep_link;
use crate::kernel::{GoalState, Refusal, Tx, authority};
use crate::model::{
    Change, CodeRef, EffectStage, Evidence, Fact, GateId, Grade, Link, Run, RunOutcome, Todo,
    TodoId,
};

/// A fact that is about to become evidence.
pub struct GradedFact {
    grade: Grade,
    fact: Fact,
}

impl GradedFact {
    pub fn diff(changes: Vec<Change>) -> Self {
        Self::of(Fact::Diff { changes })
    }

    /// For any fact but a check, whose grade depends on who authorised it.
    fn of(fact: Fact) -> Self {
        let grade = match fact {
            Fact::Text { .. } => Grade::Asserted,
            _ => Grade::Observed,
        };
        Self { grade, fact }
    }
}

/// The runs of checks as facts.
pub(super) fn of_runs(goal: &GoalState, runs: &[Run]) -> Vec<GradedFact> {
    let mut facts = vec![];
    for run in runs {
        let grade = match run.outcome {
            RunOutcome::Passed if authority::of(goal, &run.command).is_granted() => Grade::Verified,
            RunOutcome::Skipped => Grade::Asserted,
            _ => Grade::Observed,
        };
        let fact = Fact::Check(run.clone());
        facts.push(GradedFact { grade, fact });
    }
    facts
}

/// All that speaks for a turn. `changes` is what it changed within its write scope.
pub(super) fn gather(
    goal: &GoalState,
    todo: &Todo,
    report: &TurnReport,
    work: &ObservedWork,
    changes: Vec<Change>,
) -> Vec<GradedFact> {
    let mut facts = of_runs(goal, &work.runs);
    if !changes.is_empty() {
        facts.push(GradedFact::diff(changes));
    } else if report.complete && !work.earlier_work.is_empty() {
        facts.push(GradedFact::diff(work.earlier_work.clone()));
    }
    for gate in gates_that_took_effect(goal, todo) {
        facts.push(GradedFact::of(Fact::Effect { gate }));
    }
    facts.extend(work.facts.iter().cloned().map(GradedFact::of));

    // With nothing else to show, the summary stands in as the finding of a read-only todo.
    let has_nothing_else = work.facts.is_empty() && !shows_work(todo, &facts);
    if let Some(text) = report.summary.clone()
        && has_nothing_else
        && !todo.is_plan()
    {
        facts.push(GradedFact::of(Fact::Text { text }));
    }
    facts
}

/// The gates on this todo whose commands ran and succeeded.
fn gates_that_took_effect(goal: &GoalState, todo: &Todo) -> Vec<GateId> {
    let mut gates = vec![];
    for effect in &goal.effects {
        if effect.stage == EffectStage::Succeeded
            && let Ok(gate) = goal.gate(effect.gate)
            && gate.blocks.contains(&todo.id)
        {
            gates.push(gate.id);
        }
    }
    gates
}

/// Refuses a turn that has too little to show, and says what would do.
pub(super) fn require_enough(
    goal: &GoalState,
    todo: &Todo,
    facts: &[GradedFact],
) -> Result<(), Refusal> {
    let refuse = |problem: &str| {
        Err(Refusal::EvidenceRequired {
            todo_id: todo.id,
            problem: problem.to_owned(),
        })
    };
    if todo.is_plan() {
        if planning::has_planned(goal, todo) {
            return Ok(());
        }
        return refuse(
            "a planning turn ends by adding todos (`todo add`) or asking a question (`gate ask`)",
        );
    }
    if shows_work(todo, facts) {
        return Ok(());
    }
    if todo.spec.read_only {
        let is_finding = |graded: &GradedFact| matches!(graded.fact, Fact::Text { .. });
        if facts.iter().any(is_finding) {
            return Ok(());
        }
        return refuse("a read-only todo needs its finding: give --summary");
    }
    if needs_new_work(todo) {
        return refuse(
            "no file changed, and no check of this todo's own passed. Words alone settle nothing",
        );
    }
    refuse(
        "nothing shows that work was done: no file changed and no check passed. Words alone \
        settle nothing; do the work, or name a file or commit with --evidence",
    )
}

/// Whether some fact is better than words, and counts for this todo.
fn shows_work(todo: &Todo, facts: &[GradedFact]) -> bool {
    let mut seen = facts.iter().filter(|graded| graded.grade > Grade::Asserted);
    seen.any(|graded| !needs_new_work(todo) || is_work_on(todo, &graded.fact))
}

/// Whether what was true before the turn is too little. Nobody watches a hosted turn, whether the
/// runner settles it or the host does. But a read-only or recurring todo may rightly change
/// nothing.
fn needs_new_work(todo: &Todo) -> bool {
    let is_hosted = todo.state.claim.as_ref().is_some_and(|claim| claim.hosted);
    is_hosted && !todo.spec.read_only && todo.spec.every.is_none()
}

/// Whether a fact comes from work on this todo. The goal's check may have passed all along, and a
/// file or a commit may have been there.
fn is_work_on(todo: &Todo, fact: &Fact) -> bool {
    match fact {
        Fact::Check(run) => todo.spec.validation_command.as_ref() == Some(&run.command),
        Fact::Diff { .. } | Fact::Effect { .. } => true,
        Fact::File { .. } | Fact::Commit { .. } | Fact::Text { .. } => false,
    }
}

/// Stores facts as evidence of the todo's open turn, about `code`.
pub fn add(
    tx: &mut Tx,
    todo_id: TodoId,
    code: &CodeRef,
    facts: Vec<GradedFact>,
) -> Result<Vec<Link>, Refusal> {
    let claim = tx.goal().todo(todo_id)?.state.claim.as_ref();
    let turn = claim.map(|claim| claim.turn);
    let ids = tx.ids(facts.len());
    let mut links = vec![];
    for (id, GradedFact { grade, fact }) in ids.into_iter().zip(facts) {
        let evidence = Evidence {
            id,
            grade,
            fact,
            todo: Some(todo_id),
            turn,
            code: code.clone(),
            by: tx.caller.agent.clone(),
            at: tx.now,
        };
        let link = tx.add(evidence);
        keep_link(&mut tx.edit(todo_id)?.state.evidence, link);
        links.push(link);
    }
    Ok(links)
}
