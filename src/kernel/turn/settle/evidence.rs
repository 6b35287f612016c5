//! The evidence of a turn: which facts it has, and how far each can be trusted.
//!
//! A fact is `verified` if it is a check that the owner authorised and that passed, `observed` if
//! loopx saw it in any other way, and `asserted` if somebody only said so. `grounds` says which
//! facts are enough.

use crate::kernel::turn::settle::ObservedWork;
use crate::kernel::tx::keep_link;
use crate::kernel::{GoalState, Refusal, Tx, authority};
use crate::model::{
    Change, CodeRef, Evidence, Fact, Grade, Link, MAX_CHANGES_PER_RECORD, Run, RunOutcome, TodoId,
    TurnId,
};

/// A fact that is about to become evidence.
pub struct GradedFact {
    pub(super) grade: Grade,
    pub(super) fact: Fact,
}

impl GradedFact {
    pub fn diff(changes: Vec<Change>) -> Self {
        Self::of(Fact::Diff {
            changes,
            by_check: false,
        })
    }

    /// None if the owner's checks wrote nothing.
    pub(super) fn writes_of_checks(work: &ObservedWork) -> Option<Self> {
        if work.check_writes.is_empty() {
            return None;
        }
        Some(Self::of(Fact::Diff {
            changes: work.check_writes.clone(),
            by_check: true,
        }))
    }

    /// For any fact but a check, whose grade depends on who authorised it.
    pub fn of(fact: Fact) -> Self {
        let grade = match fact {
            Fact::Text { .. } => Grade::Asserted,
            _ => Grade::Observed,
        };
        Self { grade, fact }
    }

    /// A diff of very many paths becomes several records.
    fn in_parts(self) -> Vec<Self> {
        match &self.fact {
            Fact::Diff { changes, by_check } if changes.len() > MAX_CHANGES_PER_RECORD => {
                let part = |changes: &[Change]| Fact::Diff {
                    changes: changes.to_vec(),
                    by_check: *by_check,
                };
                changes
                    .chunks(MAX_CHANGES_PER_RECORD)
                    .map(part)
                    .map(Self::of)
                    .collect()
            }
            _ => vec![self],
        }
    }

    pub fn is_check(&self) -> bool {
        matches!(self.fact, Fact::Check(_))
    }
}

/// The runs of checks as facts.
pub fn of_runs(goal: &GoalState, runs: &[Run]) -> Vec<GradedFact> {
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

/// Stores facts as evidence of a turn, about `code`.
pub fn add(
    tx: &mut Tx,
    todo_id: TodoId,
    turn: TurnId,
    code: &CodeRef,
    facts: Vec<GradedFact>,
) -> Result<Vec<Link>, Refusal> {
    let facts: Vec<GradedFact> = facts.into_iter().flat_map(GradedFact::in_parts).collect();
    let ids = tx.ids(facts.len());
    let mut links = vec![];
    for (id, GradedFact { grade, fact }) in ids.into_iter().zip(facts) {
        let evidence = Evidence {
            id,
            grade,
            fact,
            todo: Some(todo_id),
            turn: Some(turn),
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
