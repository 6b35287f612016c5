//! Settling a turn: accepting its work, as the completion of its todo or as progress.
//!
//! The agent gives a [`TurnReport`], and loopx gathers the [`ObservedWork`] for itself. Only what
//! was observed decides. [`settle`] asks these questions in order, and refuses at the first no:
//!
//! 1. Does the caller hold the turn, with no gate or dependency in the way? ([`claim_to_settle`])
//! 2. Did the turn and its checks stay in the write scope? (`kernel::code::scope`, `checks`)
//! 3. For a completion, did the checks pass? (`checks`)
//! 4. Does anything show that work was done? (`evidence`)
//!
//! A refusal leaves the turn open, so that the agent can fix its work and try again. Two refusals
//! are also written to the state: a check that did not pass, and the words of a replaced holder.

mod checks;
pub(super) mod evidence;

use serde::{Deserialize, Serialize};

pub use self::checks::{checks, required_checks};
use crate::kernel::code::scope::{self, TurnDiff};
use crate::kernel::todo::plan::{self, NewTodo};
use crate::kernel::turn::ending::{self, Closed, Ending};
use crate::kernel::turn::{Strike, holder, planning};
use crate::kernel::{Board, Refusal, Tx};
use crate::model::{
    Change, Claim, Fact, Link, NoteKind, Op, Prefix, ResultKind, Run, Text, Todo, TodoId, TurnId,
    Usage,
};

/// What the agent says of its turn.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TurnReport {
    /// Whether it asks for completion, or only records progress.
    pub complete: bool,
    /// The turn that the agent means, if it names one.
    pub turn: Option<Prefix<TurnId>>,
    pub summary: Option<Text>,
    /// Paths, commits or text.
    pub evidence: Vec<Text>,
    pub notes: Vec<Text>,
    pub decisions: Vec<Text>,
    /// Approaches that failed.
    pub tried: Vec<Text>,
    /// Todos that follow from this one.
    pub next_todos: Vec<NewTodo>,
    pub usage: Usage,
    /// The owner accepts what the turn changed outside its write scope.
    pub accept_paths: bool,
}

/// What loopx saw of a turn for itself.
#[derive(Clone, Debug)]
pub struct ObservedWork {
    pub turn_diff: TurnDiff,
    /// What was found of the evidence that the report names.
    pub facts: Vec<Fact>,
    /// The runs of [`required_checks`], in order, up to the first that blocks completion.
    pub runs: Vec<Run>,
    /// What changed in the worktree while the checks ran.
    pub side_effects: Vec<Change>,
    /// Changes from the todo's earlier turns that are still in the code.
    pub earlier_work: Vec<Change>,
    /// The failed approaches that the todo has already. A repeated report adds none of them again.
    pub known_tried: Vec<Text>,
}

impl ObservedWork {
    /// The work as it is known from the diff alone, before any check has run.
    pub fn of(turn_diff: TurnDiff) -> Self {
        Self {
            turn_diff,
            facts: vec![],
            runs: vec![],
            side_effects: vec![],
            earlier_work: vec![],
            known_tried: vec![],
        }
    }
}

/// A turn whose work was accepted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settled {
    #[serde(flatten)]
    pub closed: Closed,
    /// The new evidence. These are links, to keep small what is stored under an idempotency key.
    pub evidence_links: Vec<Link>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub next_todo_ids: Vec<TodoId>,
}

/// Judges the work, and if it is accepted records it and closes the turn.
pub fn settle(
    tx: &mut Tx,
    id: TodoId,
    report: &TurnReport,
    work: &ObservedWork,
) -> Result<Settled, Refusal> {
    let todo = tx.goal().todo(id)?.clone();
    let turn_to_settle = claim_to_settle(&tx.board(), &todo, report).map(|claim| claim.turn);
    match turn_to_settle {
        Ok(turn) if turn == work.turn_diff.turn => {}
        // The turn that was observed has been replaced, perhaps while its checks ran.
        Ok(_) | Err(Refusal::LeaseLost { .. }) => return Err(refuse_late(tx, id, report)),
        Err(refusal) => return Err(refusal),
    }
    holder::require_holder(tx, id, report.turn)?;

    if report.accept_paths {
        scope::accept(tx, id, Some(&work.turn_diff))?;
    }
    let changes = changes_in_scope(&tx.board(), &todo, report, &work.turn_diff)?;
    let changed_code = !changes.is_empty();
    checks::require_passed(tx, &todo, report, work)?;

    let code = tx.add_code(&work.turn_diff.code);
    let facts = evidence::gather(tx.goal(), &todo, report, work, changes);
    // These todos come first, since they are the evidence of a planning turn.
    let next_todos = plan::insert(tx, &report.next_todos)?;
    evidence::require_enough(tx.goal(), &todo, &facts)?;

    checks::offer_skipped(tx, work);
    let evidence_links = evidence::add(tx, id, &code, facts)?;
    tx.add_notes(id, NoteKind::Note, &report.notes)?;
    tx.add_notes(id, NoteKind::Decision, &report.decisions)?;
    add_tried(tx, id, report, work)?;
    scope::clear(tx, id, &work.turn_diff)?;

    let completes = report.complete || todo.is_plan();
    let op = if completes {
        Op::Complete
    } else {
        Op::Progress
    };
    tx.describe_todo_as(op, &op.to_string(), id)?.detail = report.summary.clone();
    let mut ending = if completes {
        Ending::new(ResultKind::ValidatedCompletion, Strike::Clear)
    } else if changed_code {
        Ending::new(ResultKind::ValidatedProgress, Strike::Clear)
    } else {
        // Evidence that was there before the turn settles it, but does not save it from a strike.
        Ending::new(ResultKind::ValidatedProgress, Strike::Add)
    };
    ending.summary = report.summary.clone();
    ending.usage = report.usage;
    ending.evidence = evidence_links.clone();
    ending.code = Some(code);
    Ok(Settled {
        closed: ending::close(tx, id, ending)?,
        evidence_links,
        next_todo_ids: next_todos.todo_ids,
    })
}

/// Adds those of the report's failed approaches that are new.
fn add_tried(
    tx: &mut Tx,
    id: TodoId,
    report: &TurnReport,
    work: &ObservedWork,
) -> Result<(), Refusal> {
    let mut tried = report.tried.clone();
    tried.retain(|text| !work.known_tried.contains(text));
    tx.add_notes(id, NoteKind::Tried, &tried)
}

/// The claim, if the caller may settle this todo at all. This is asked before the checks run, so as
/// not to waste them, and again when settling.
pub fn claim_to_settle<'a>(
    board: &Board<'a>,
    todo: &'a Todo,
    report: &TurnReport,
) -> Result<&'a Claim, Refusal> {
    if report.accept_paths {
        board.caller.require_owner(scope::ACCEPT_PATHS)?;
    }
    let held = holder::held_claim(board, todo, report.turn);
    let is_over = todo.is_closed() || matches!(held, Err(Refusal::LeaseLost { .. }));
    // A planning turn may end on a question that blocks everything, itself included.
    if is_over || planning::has_planned(board.goal, todo) {
        return held;
    }
    // A gate or a dependency is named even to a caller with no claim, whose claim would fail on it.
    board.refuse_if_gated(todo)?;
    let only_records_progress = held.is_ok() && !report.complete;
    if !only_records_progress && let Some(waits_for) = board.pending_dependency(todo) {
        return Err(Refusal::DependencyPending {
            todo_id: todo.id,
            waits_for,
        });
    }
    held
}

/// The turn's changes, or a refusal that names those which are outside its write scope.
pub fn changes_in_scope(
    board: &Board,
    todo: &Todo,
    report: &TurnReport,
    turn_diff: &TurnDiff,
) -> Result<Vec<Change>, Refusal> {
    let judged = scope::judge(board, todo, turn_diff)?;
    if !report.accept_paths {
        scope::refuse_out_of_scope(&board.goal.goal, Some(todo.id), &judged.out_of_scope)?;
    }
    Ok(judged.in_scope)
}

/// Refuses a holder that was replaced, and keeps its report as notes for the turns that follow.
pub fn refuse_late(tx: &mut Tx, id: TodoId, report: &TurnReport) -> Refusal {
    match keep_as_notes(tx, id, report) {
        Ok(()) => tx.on_record(Refusal::LeaseLost { todo_id: id }),
        Err(refusal) => refusal,
    }
}

fn keep_as_notes(tx: &mut Tx, id: TodoId, report: &TurnReport) -> Result<(), Refusal> {
    let notes = [
        report.summary.as_slice(),
        &report.notes,
        &report.evidence,
        &report.decisions,
    ];
    tx.add_notes(id, NoteKind::Note, &notes.concat())?;
    tx.add_notes(id, NoteKind::Tried, &report.tried)?;
    let message = tx.describe_todo_as(Op::Note, "keep a late summary on", id)?;
    // Any turn that is open on the todo is somebody else's.
    message.turn_id = None;
    message.detail = report.summary.clone();
    Ok(())
}
