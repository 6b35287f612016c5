//! Settling a turn: the guard, the checks and the evidence decide, and the agent's words do not.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::kernel::code::scope::{self, JudgedChanges, TurnDiff};
use crate::kernel::draft::keep_link;
use crate::kernel::todo::plan::{self, NewTodo};
use crate::kernel::turn::{self, Closed, Ending, Strike};
use crate::kernel::{Board, Refusal, Tx, authority, gate};
use crate::model::{
    Change, Claim, CodeRef, CommandLine, EffectStage, Evidence, Fact, GateId, Goal, Grade, Link,
    NoteKind, Op, PathMatcher, Prefix, Record, RepoPath, ResultKind, Run, RunOutcome, Text, Todo,
    TodoId, TodoKind, TurnId, Usage,
};

/// What the agent says of its turn.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TurnReport {
    /// Whether it asks for completion, or only records progress.
    pub complete: bool,
    pub turn: Option<Prefix<TurnId>>,
    pub summary: Option<Text>,
    /// Paths, commits or text.
    pub evidence: Vec<Text>,
    pub notes: Vec<Text>,
    pub decisions: Vec<Text>,
    pub tried: Vec<Text>,
    pub next_todos: Vec<NewTodo>,
    pub usage: Usage,
    pub accept_paths: bool,
}

/// What loopx saw for itself.
#[derive(Clone, Debug)]
pub struct ObservedWork {
    pub turn_diff: TurnDiff,
    /// The report's evidence, as far as it could be found.
    pub facts: Vec<Fact>,
    /// In the order of `checks`, up to the first that objects.
    pub runs: Vec<Run>,
    /// What changed while the checks ran.
    pub side_effects: Vec<Change>,
    /// Changes from the todo's earlier turns that are still in the code.
    pub earlier_work: Vec<Change>,
}

impl ObservedWork {
    pub fn of(turn_diff: TurnDiff) -> Self {
        Self {
            turn_diff,
            facts: vec![],
            runs: vec![],
            side_effects: vec![],
            earlier_work: vec![],
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settled {
    #[serde(flatten)]
    pub closed: Closed,
    /// The new evidence. It is linked, not copied, since this may be kept for a retry.
    pub evidence_links: Vec<Link>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub next_todo_ids: Vec<TodoId>,
}

/// The goal's check comes first, so that a todo's own cannot prepare the ground for it.
pub fn checks(goal: &Goal, todo: &Todo) -> Vec<CommandLine> {
    // A planning turn changes no code, and may well start from a failing check.
    let mut checks: Vec<CommandLine> = goal
        .validation_command
        .iter()
        .chain(&todo.spec.validation_command)
        .filter(|_| !todo.is_plan())
        .cloned()
        .collect();
    checks.dedup();
    checks
}

/// Whether the caller may settle this todo at all. Asked before the checks run, and again when settling.
pub fn admit<'a>(
    board: &Board<'a>,
    todo: &'a Todo,
    report: &TurnReport,
) -> Result<&'a Claim, Refusal> {
    if report.accept_paths {
        board
            .caller
            .require_owner("accept paths outside the write scope")?;
    }
    let held = turn::held_claim(board, todo, report.turn);
    // A planning turn may end on a question that blocks everything, itself included.
    if !todo.is_closed()
        && !matches!(held, Err(Refusal::LeaseLost { .. }))
        && !turn::has_planned(board.goal, todo)
    {
        board.refuse_if_gated(todo)?;
        if let Some(waits_for) = board
            .pending_dependency(todo)
            .filter(|_| report.complete || held.is_err())
        {
            return Err(Refusal::DependencyPending {
                todo_id: todo.id,
                waits_for,
            });
        }
    }
    held
}

/// The turn's own changes, or a refusal that names those which were not its to make.
pub fn changes_in_scope(
    board: &Board,
    todo: &Todo,
    report: &TurnReport,
    turn_diff: &TurnDiff,
) -> Result<Vec<Change>, Refusal> {
    let JudgedChanges {
        in_scope,
        out_of_scope,
    } = scope::judge(board, todo, turn_diff)?;
    if !report.accept_paths {
        scope::refuse_out_of_scope(&board.goal.goal, Some(todo.id), &out_of_scope)?;
    }
    Ok(in_scope)
}

/// Refuses a holder that was replaced, and keeps what it had to say.
pub fn refuse_late(tx: &mut Tx, id: TodoId, report: &TurnReport) -> Refusal {
    let words: Vec<Text> = report
        .summary
        .iter()
        .chain(&report.notes)
        .chain(&report.evidence)
        .chain(&report.decisions)
        .cloned()
        .collect();
    let kept = tx
        .add_notes(id, NoteKind::Note, &words)
        .and_then(|()| tx.add_notes(id, NoteKind::Tried, &report.tried))
        .and_then(|()| {
            let message = tx.describe_todo_as(Op::Note, "keep a late summary on", id)?;
            (message.turn_id, message.detail) = (None, report.summary.clone());
            Ok(())
        });
    kept.err()
        .unwrap_or_else(|| tx.on_record(Refusal::LeaseLost { todo_id: id }))
}

pub fn settle(
    tx: &mut Tx,
    id: TodoId,
    report: &TurnReport,
    observed: &ObservedWork,
) -> Result<Settled, Refusal> {
    let todo = tx.goal().todo(id)?.clone();
    let admitted = admit(&tx.board(), &todo, report).map(|claim| claim.turn);
    let turn_id = match admitted {
        Ok(turn) if turn == observed.turn_diff.turn => turn,
        Ok(_) | Err(Refusal::LeaseLost { .. }) => return Err(refuse_late(tx, id, report)),
        Err(refusal) => return Err(refusal),
    };
    turn::require_holder(tx, id, report.turn)?;
    if report.accept_paths {
        scope::accept(tx, id, Some(&observed.turn_diff))?;
    }
    let in_scope = changes_in_scope(&tx.board(), &todo, report, &observed.turn_diff)?;
    let byproducts = byproducts(tx, &todo, observed)?;
    let objection = observed.runs.iter().find(|run| run.blocks_completion());
    let required = required_checks(&tx.goal().goal, &todo, report);
    if objection.is_none() && !observed.runs.iter().map(|run| &run.command).eq(&required) {
        return Err(Refusal::Outdated {});
    }

    let code = tx.add_code(&observed.turn_diff.code);
    let grade = |run: &Run| match authority::of(tx.goal(), &run.command).is_granted() {
        true if run.passed() => Grade::Verified,
        _ if run.outcome == RunOutcome::Skipped => Grade::Asserted,
        _ => Grade::Observed,
    };
    let mut facts: Vec<(Grade, Fact)> = observed
        .runs
        .iter()
        .map(|run| (grade(run), Fact::Check(run.clone())))
        .collect();
    if let Some(run) = objection {
        add_evidence(tx, id, &code, facts)?;
        return Err(refuse_unchecked(tx, id, turn_id, run, byproducts)?);
    }
    let changed = !in_scope.is_empty();
    let diff = if changed {
        in_scope
    } else {
        observed.earlier_work.clone()
    };
    facts.extend(
        (changed || (report.complete && !diff.is_empty()))
            .then_some((Grade::Observed, Fact::Diff { changes: diff })),
    );
    facts.extend(
        effects_for(tx, &todo)
            .into_iter()
            .map(|gate| (Grade::Observed, Fact::Effect { gate })),
    );
    facts.extend(observed.facts.iter().map(|fact| {
        (
            if matches!(fact, Fact::Text { .. }) {
                Grade::Asserted
            } else {
                Grade::Observed
            },
            fact.clone(),
        )
    }));
    let is_this_todos = |fact: &Fact| match fact {
        Fact::Check(run) => todo.spec.validation_command.as_ref() == Some(&run.command),
        Fact::Diff { .. } | Fact::Effect { .. } => true,
        Fact::File { .. } | Fact::Commit { .. } | Fact::Text { .. } => false,
    };
    // A host that settles its own turn is no more watched than one that leaves it to the runner.
    // Nobody watches a hosted turn, so what was true before it does not count as its work.
    let unattended = todo.state.claim.as_ref().is_some_and(|claim| claim.hosted);
    let needs_work = unattended && !todo.spec.read_only && todo.spec.every.is_none();
    let proven = facts
        .iter()
        .any(|(grade, fact)| *grade > Grade::Asserted && (!needs_work || is_this_todos(fact)));
    if !proven && observed.facts.is_empty() && !todo.is_plan() {
        facts.extend(
            report
                .summary
                .clone()
                .map(|text| (Grade::Asserted, Fact::Text { text })),
        );
    }

    let next = plan::add(tx, &report.next_todos)?;
    require_evidence(tx, id, proven, needs_work, &facts)?;
    let skipped = observed
        .runs
        .iter()
        .filter(|run| run.outcome == RunOutcome::Skipped);
    gate::offer(tx, skipped.map(|run| run.command.clone()).collect());
    let evidence_links: Vec<Link> = add_evidence(tx, id, &code, facts)?
        .iter()
        .map(Record::link)
        .collect();
    for (kind, texts) in [
        (NoteKind::Note, &report.notes),
        (NoteKind::Decision, &report.decisions),
        (NoteKind::Tried, &report.tried),
    ] {
        tx.add_notes(id, kind, texts)?;
    }
    scope::clear(tx, id, &observed.turn_diff)?;
    let (op, result, strike) = match (report.complete || todo.is_plan(), changed) {
        (true, _) => (Op::Complete, ResultKind::ValidatedCompletion, Strike::Clear),
        (false, true) => (Op::Progress, ResultKind::ValidatedProgress, Strike::Clear),
        // Pointing at what was there before is not progress.
        (false, false) => (Op::Progress, ResultKind::ValidatedProgress, Strike::Add),
    };
    tx.describe_todo_as(op, &op.to_string(), id)?.detail = report.summary.clone();
    let ending = Ending {
        summary: report.summary.clone(),
        usage: report.usage,
        evidence: evidence_links.clone(),
        code: Some(code),
        result,
        strike,
    };
    Ok(Settled {
        closed: turn::close(tx, id, ending)?,
        evidence_links,
        next_todo_ids: next.todo_ids,
    })
}

fn require_evidence(
    tx: &Tx,
    id: TodoId,
    proven: bool,
    needs_work: bool,
    facts: &[(Grade, Fact)],
) -> Result<(), Refusal> {
    let todo = tx.goal().todo(id)?;
    let has_finding = facts
        .iter()
        .any(|(_, fact)| matches!(fact, Fact::Text { .. }));
    let problem = match todo.kind {
        TodoKind::Plan if turn::has_planned(tx.goal(), todo) => return Ok(()),
        TodoKind::Plan => {
            "a planning turn ends by adding todos (`todo add`) or asking a question (`gate ask`)"
        }
        _ if proven || (todo.spec.read_only && has_finding) => return Ok(()),
        _ if todo.spec.read_only => "a read-only todo needs its finding: give --summary",
        _ if needs_work => {
            "no file changed, and no check of this todo's own passed. Words alone settle nothing"
        }
        _ => {
            "nothing shows that work was done: no file changed and no check passed. Words alone settle nothing; \
              do the work, or name a file or commit with --evidence"
        }
    };
    Err(Refusal::EvidenceRequired {
        todo_id: id,
        problem: problem.to_owned(),
    })
}

/// A check runs code that the agent wrote, so what it changes meets the guard too.
/// Only files that the owner's checks write and no commit holds are let through, and returned.
fn byproducts(tx: &Tx, todo: &Todo, observed: &ObservedWork) -> Result<Vec<RepoPath>, Refusal> {
    if observed.side_effects.is_empty() {
        return Ok(vec![]);
    }
    let (goal, protected) = (&tx.goal().goal, PathMatcher::new(&tx.goal().goal.protect)?);
    let all_authorised = observed
        .runs
        .iter()
        .all(|run| authority::of(tx.goal(), &run.command).is_granted());
    // What a check made in an earlier turn is still there, and it may write it again.
    let uncommitted: BTreeSet<&RepoPath> = observed
        .turn_diff
        .code
        .changes
        .iter()
        .filter(|dirty| dirty.before.is_none())
        .map(|dirty| &dirty.path)
        .collect();
    let is_byproduct = |change: &Change| {
        let is_output = change.before.is_none()
            || (change.after.is_some() && uncommitted.contains(&change.path));
        all_authorised && is_output && !protected.is_touched_by(change)
    };
    let turn_diff = TurnDiff {
        changes: observed.side_effects.clone(),
        carried_over: vec![],
        ..observed.turn_diff.clone()
    };
    let (made, out_of_scope): (Vec<Change>, Vec<Change>) =
        scope::judge(&tx.board(), todo, &turn_diff)?
            .out_of_scope
            .into_iter()
            .partition(is_byproduct);
    scope::refuse_out_of_scope(goal, Some(todo.id), &out_of_scope)?;
    Ok(made.into_iter().map(|change| change.path).collect())
}

/// A check that objects is recorded, and the claim stays.
fn refuse_unchecked(
    tx: &mut Tx,
    id: TodoId,
    turn_id: TurnId,
    run: &Run,
    byproducts: Vec<RepoPath>,
) -> Result<Refusal, Refusal> {
    let todo = tx.edit(id)?;
    todo.state.last_check = Some(run.outcome);
    if let Some(claim) = &mut todo.state.claim {
        claim.byproducts.extend(byproducts);
    }
    turn::renew_if_holder(tx, id)?;
    let (verb, result_kind) = match run.outcome {
        RunOutcome::NotYet => ("check says not yet on", ResultKind::Wait),
        _ => ("check failed on", ResultKind::RepairRequired),
    };
    tx.describe_todo_as(Op::Check, verb, id)?.detail = Some(Text::clipped(&run.describe()));
    Ok(tx.on_record(Refusal::CheckFailed {
        todo_id: id,
        turn_id,
        result_kind,
        check: Box::new(run.clone()),
    }))
}

/// The gates on this todo whose commands took effect.
fn effects_for(tx: &Tx, todo: &Todo) -> Vec<GateId> {
    let done = tx
        .goal()
        .effects
        .iter()
        .filter(|effect| effect.stage == EffectStage::Succeeded)
        .map(|effect| effect.gate);
    done.filter(|id| {
        tx.goal()
            .gate(*id)
            .is_ok_and(|gate| gate.blocks.contains(&todo.id))
    })
    .collect()
}

pub fn add_evidence(
    tx: &mut Tx,
    todo: TodoId,
    code: &CodeRef,
    facts: impl IntoIterator<Item = (Grade, Fact)>,
) -> Result<Vec<Evidence>, Refusal> {
    let facts: Vec<(Grade, Fact)> = facts.into_iter().collect();
    let turn = tx
        .goal()
        .todo(todo)?
        .state
        .claim
        .as_ref()
        .map(|claim| claim.turn);
    let mut added = vec![];
    for (id, (grade, fact)) in tx.ids(facts.len()).into_iter().zip(facts) {
        let evidence = Evidence {
            id,
            grade,
            fact,
            todo: Some(todo),
            turn,
            code: code.clone(),
            by: tx.caller.agent.clone(),
            at: tx.now,
        };
        let link = tx.add(evidence.clone());
        keep_link(&mut tx.edit(todo)?.state.evidence, link);
        added.push(evidence);
    }
    Ok(added)
}

/// The checks that must have run for this report. Only completion calls for any.
pub fn required_checks(goal: &Goal, todo: &Todo, report: &TurnReport) -> Vec<CommandLine> {
    if report.complete {
        checks(goal, todo)
    } else {
        vec![]
    }
}
