//! Taking in another tool's goals.
//!
//! Agents could write the source, so it proves nothing: its evidence is asserted, its commands are unauthorised, and
//! its approvals release no work. Ids follow from the source's, so a repeat adds what is new and changes nothing else.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::kernel::todo::{monitor, plan};
use crate::kernel::{Draft, Refusal, State, Tx, authority, gate, goal};
use crate::model::{
    AgentId, Answer, CodeRef, CommandLine, CommitMessage, Digest, Evidence, EvidenceId, Fact, Gate,
    GateId, GateKind, Goal, GoalId, Grade, Id, Link, LocationHash, Milestone, Note, NoteId,
    NoteKind, Op, Receipt, ReceiptId, ReceiptKind, ResultKind, ResumeWhen, Status, Terms, Text,
    Time, Todo, TodoId, TodoKind, Usage, Verdict, counted, excerpt, scrub,
};

/// A goal as another tool has it.
#[derive(Debug)]
pub struct ImportedGoal {
    pub id: GoalId,
    pub terms: Terms,
    pub paused: bool,
    pub todos: Vec<ImportedTodo>,
    pub gates: Vec<ImportedGate>,
    pub spends: Vec<ImportedSpend>,
}

#[derive(Debug)]
pub struct ImportedTodo {
    /// Its id in the source.
    pub key: String,
    /// With no rank or links yet.
    pub todo: Todo,
    /// What it waits for, if that needs a monitor.
    pub awaits: Option<Milestone>,
    pub notes: Vec<(NoteKind, ImportedNote)>,
    pub evidence: Option<ImportedNote>,
}

#[derive(Clone, Debug)]
pub struct ImportedNote {
    pub text: Text,
    pub by: AgentId,
    pub at: Time,
}

#[derive(Debug)]
pub struct ImportedGate {
    pub key: String,
    pub question: ImportedNote,
    pub blocks: Vec<TodoId>,
    pub blocks_all: bool,
    pub answer: Option<(Verdict, ImportedNote)>,
}

#[derive(Debug)]
pub struct ImportedSpend {
    pub key: String,
    pub todo: Option<TodoId>,
    pub agent: AgentId,
    pub slots: u64,
    pub at: Time,
}

/// Something in the source that did not come over as it was.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    pub item: String,
    pub reason: String,
}

impl Skipped {
    pub fn new(item: impl ToString, reason: impl ToString) -> Self {
        Self {
            item: excerpt(&scrub(&item.to_string()), 200),
            reason: excerpt(&scrub(&reason.to_string()), 300),
        }
    }
}

/// All that was read from another tool.
#[derive(Debug, Default)]
pub struct ImportBatch {
    pub goals: Vec<ImportedGoal>,
    pub skipped: Vec<Skipped>,
}

/// The counts are of what is new.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ImportSummary {
    pub goals: usize,
    pub todos: usize,
    pub gates: usize,
    pub notes: usize,
    pub spent_slots: u64,
    /// Todos and gates that an earlier import brought.
    pub existing: usize,
    pub goal_ids: Vec<GoalId>,
    pub skipped: Vec<Skipped>,
}

/// The id of a source's item. The short form of a random `todo_…` id is kept, so that people know it again.
pub fn id_of<I: Id>(goal: &GoalId, key: &str) -> I {
    let bits = Digest::of_fields([goal, key]).bits();
    let start = key
        .strip_prefix("todo_")
        .and_then(|hex| u32::from_str_radix(hex.get(..8)?, 16).ok());
    let random = start.filter(|start| *start > 0xffff);
    I::from_bits(random.map_or(bits, |start| (u64::from(start) << 32) | (bits >> 32)))
}

/// Whether the source has a goal, a todo or a gate that is not here.
pub fn has_news(state: &State, old: &ImportBatch) -> bool {
    old.goals.iter().any(|old| {
        let Ok(here) = state.goal(&old.id) else {
            return true;
        };
        let gates: HashSet<GateId> = here.gates.iter().map(|gate| gate.id).collect();
        old.todos
            .iter()
            .any(|item| here.todo(item.todo.id).is_err())
            || old
                .gates
                .iter()
                .any(|gate| !gates.contains(&id_of(&old.id, &gate.key)))
    })
}

pub fn import(draft: &mut Draft, old: &ImportBatch, tool: &str) -> Result<ImportSummary, Refusal> {
    draft.require_owner("import another tool's state")?;
    let mut done = ImportSummary::default();
    for old in &old.goals {
        if old.todos.len() + old.gates.len() > plan::MAX_PLAN_TODOS {
            let problem = format!(
                "an import brings at most {} items to a goal",
                plan::MAX_PLAN_TODOS
            );
            return Err(Refusal::LimitExceeded { problem });
        }
        if let Ok(here) = draft.state.goal(&old.id) {
            let terms = Terms {
                objective: None,
                ..old.terms.clone()
            };
            if terms.applied_to(&here.goal) != here.goal {
                done.skipped.push(Skipped::new(
                    &old.id,
                    "the goal is here already, and keeps its own terms",
                ));
            }
        } else {
            goal::start::create(draft, Some(&old.id), &old.terms)?;
            let mut tx = draft.within(&old.id)?;
            tx.set_goal(Goal {
                paused: old.paused,
                ..tx.goal().goal.clone()
            });
            done.goals += 1;
        }
        let tx = &mut draft.within(&old.id)?;
        add_todos(tx, old, &mut done)?;
        old.todos
            .iter()
            .try_for_each(|item| add_words(tx, item, &mut done))?;
        add_gates(tx, old, &mut done);
        add_spends(tx, old, &mut done);
        done.goal_ids.push(old.id.clone());
    }
    done.skipped.extend(old.skipped.iter().cloned());
    let summary = format!(
        "import {} and {} from {tool}",
        counted(done.todos, "todo"),
        counted(done.gates, "gate")
    );
    let only = done.goal_ids.first().filter(|_| done.goal_ids.len() == 1);
    draft.edits.message = CommitMessage {
        goal_id: only.cloned(),
        ..CommitMessage::new(Op::Import, summary)
    };
    Ok(done)
}

fn add_todos(tx: &mut Tx, old: &ImportedGoal, done: &mut ImportSummary) -> Result<(), Refusal> {
    let first_rank = plan::next_rank(tx.goal());
    let (mut new, mut waits) = (vec![], vec![]);
    let fresh: HashSet<TodoId> = old
        .todos
        .iter()
        .map(|item| item.todo.id)
        .filter(|id| tx.goal().todo(*id).is_err())
        .collect();
    for (
        ImportedTodo {
            key, todo, awaits, ..
        },
        offset,
    ) in old.todos.iter().zip(0..)
    {
        if let Ok(here) = tx.goal().todo(todo.id) {
            done.existing += 1;
            if (todo.is_closed() && !here.is_closed()) || (todo.spec.text != here.spec.text) {
                let reason = format!(
                    "{} is kept as it is here; the source has it {}: {}",
                    todo.id.short(),
                    todo.state.status,
                    todo.spec.text
                );
                done.skipped.push(Skipped::new(key, reason));
            }
            // Only a wait for a new todo is known to be new, and not one that was taken away here.
            if !here.is_closed() {
                waits.extend(
                    todo.spec
                        .after
                        .iter()
                        .filter(|id| fresh.contains(id))
                        .map(|id| (todo.id, *id)),
                );
            }
            continue;
        }
        let mut todo = Todo {
            rank: first_rank.saturating_add(offset),
            ..todo.clone()
        };
        todo.state.claim = None;
        let refusal = todo
            .spec
            .validation_command
            .as_ref()
            .map(|check| authority::refuse_guarded(tx.find_guard, &tx.goal().goal, check));
        if let Some(Err(guarded)) = refusal {
            todo.spec.validation_command = None;
            done.skipped.push(Skipped::new(
                key,
                format!("its check is left out: {guarded}"),
            ));
        }
        let awaited = awaits
            .map(|milestone| monitor::condition(tx, ResumeWhen::Happened(milestone)))
            .transpose()?;
        if let Some(condition) = awaited.or(todo.state.resume_when) {
            monitor::wait_for(&mut todo, condition);
        }
        plan::validate(&todo).map_err(|invalid| invalid.at(excerpt(key, 60)))?;
        new.push(todo);
    }
    let unfinished = || new.iter().filter(|todo| !todo.is_closed());
    let open: Vec<TodoId> = unfinished().map(|todo| todo.id).collect();
    let checks = unfinished().filter_map(|todo| todo.spec.validation_command.clone());
    let checks: BTreeSet<CommandLine> = checks
        .filter(|check| !authority::of(tx.goal(), check).is_granted())
        .collect();
    done.todos += new.len();
    tx.insert(new);
    for (id, other) in waits {
        tx.edit(id)?.spec.after.push(other);
    }
    plan::refuse_cycles(tx.goal(), &open)?;
    if !open.is_empty() {
        plan::retire_planning(tx)?;
    }
    plan::ask_for_scope(tx, &open)?;
    gate::offer(tx, checks.into_iter().collect());
    Ok(())
}

/// A todo's links say which words it has already, for as long as none has been dropped from them.
fn add_words(tx: &mut Tx, item: &ImportedTodo, done: &mut ImportSummary) -> Result<(), Refusal> {
    let (id, todo, turn) = (item.todo.id, Some(item.todo.id), None);
    let bits = |said: &ImportedNote, when: &str| {
        Digest::of_fields([&*id.to_string(), &said.text, when]).bits()
    };
    let is_new = |links: &[Link], bits| {
        links.len() < Todo::MAX_LINKS && links.iter().all(|link| link.bits != bits)
    };
    let (older, latest) = item
        .notes
        .split_at(item.notes.len().saturating_sub(Todo::MAX_LINKS));
    if !older.is_empty() {
        done.skipped.push(Skipped::new(
            &item.key,
            format!("the oldest {}", counted(older.len(), "note")),
        ));
    }
    for (kind, said) in latest {
        let bits = bits(said, &kind.to_string());
        if is_new(&tx.goal().todo(id)?.state.notes, bits) {
            let ImportedNote { text, by, at } = said.clone();
            let link = tx.add(Note {
                id: NoteId::from_bits(bits),
                kind: *kind,
                text,
                todo,
                turn,
                by,
                at,
            });
            tx.edit(id)?.state.notes.push(link);
            done.notes += 1;
        }
    }
    if let Some(said) = &item.evidence
        && is_new(&tx.goal().todo(id)?.state.evidence, bits(said, ""))
    {
        let (evidence, ImportedNote { text, by, at }) =
            (EvidenceId::from_bits(bits(said, "")), said.clone());
        let (grade, fact, code) = (Grade::Asserted, Fact::Text { text }, CodeRef::unknown());
        let link = tx.add(Evidence {
            id: evidence,
            grade,
            fact,
            todo,
            turn,
            code,
            by,
            at,
        });
        tx.edit(id)?.state.evidence.push(link);
    }
    Ok(())
}

/// Every gate is a plain question, so that no answer to one can run a command or widen a scope.
fn add_gates(tx: &mut Tx, old: &ImportedGoal, done: &mut ImportSummary) {
    let known: HashMap<GateId, bool> = tx
        .goal()
        .gates
        .iter()
        .map(|gate| (gate.id, tx.goal().answer(gate).is_some()))
        .collect();
    for ImportedGate {
        key,
        question,
        blocks,
        blocks_all,
        answer,
    } in &old.gates
    {
        let id = id_of(&old.id, key);
        if let Some(answered) = known.get(&id) {
            done.existing += 1;
            if answer.is_some() && !answered {
                done.skipped.push(Skipped::new(
                    key,
                    format!("its answer: {} waits for the owner's own", id.short()),
                ));
            }
            continue;
        }
        let ImportedNote {
            text: question,
            by: asked_by,
            at,
        } = question.clone();
        let kind = GateKind::Question { options: vec![] };
        let gate = Gate {
            id,
            question,
            kind,
            blocks: blocks.clone(),
            blocks_all: *blocks_all,
            asked_by,
            at,
        };
        let guards_work = blocks
            .iter()
            .any(|id| tx.goal().todo(*id).is_ok_and(|todo| !todo.is_closed()));
        match answer {
            Some((verdict, _)) if *verdict != Verdict::Rejected && guards_work => {
                let reason = format!(
                    "its answer, which an agent could have given: {} asks again",
                    id.short()
                );
                done.skipped.push(Skipped::new(key, reason));
            }
            Some((verdict, said)) => {
                // A yes that names no work could be read as leave for work to come.
                let is_open_ended = *verdict == Verdict::Approved && blocks.is_empty();
                tx.add(Answer {
                    id: id_of(&old.id, key),
                    gate: id,
                    verdict: if is_open_ended {
                        Verdict::Answered
                    } else {
                        *verdict
                    },
                    option: None,
                    text: Some(Text::clipped(&format!(
                        "(Imported: asserted, and grants nothing) {}",
                        said.text
                    ))),
                    relayed: false,
                    via: None,
                    question_digest: gate.digest(),
                    code_commit: None,
                    by: said.by.clone(),
                    at: said.at,
                });
            }
            None => {}
        }
        tx.add(gate);
        done.gates += 1;
    }
}

/// Only those inside the window: the state holds no older receipts that a repeat could compare with.
fn add_spends(tx: &mut Tx, old: &ImportedGoal, done: &mut ImportSummary) {
    let (window, now) = (tx.goal().goal.quota.window(), tx.now);
    let mut known: HashSet<ReceiptId> = tx
        .goal()
        .receipts
        .iter()
        .map(|receipt| receipt.id)
        .collect();
    for ImportedSpend {
        key,
        todo,
        agent,
        slots,
        at,
    } in &old.spends
    {
        let id = id_of(&old.id, key);
        if *at + window <= now {
            done.skipped.push(Skipped::new(
                key,
                "a spend from before this goal's quota window",
            ));
        } else if known.insert(id) {
            let receipt = Receipt {
                id,
                kind: ReceiptKind::Closed,
                turn: id_of(&old.id, key),
                todo: todo
                    .filter(|id| tx.goal().todo(*id).is_ok())
                    .unwrap_or_else(|| catch_all(tx)),
                agent: agent.clone(),
                result: Some(ResultKind::Released),
                summary: Some(Text::clipped("Charged before the import")),
                slots: *slots,
                usage: Usage::default(),
                charged_at: None,
                evidence: vec![],
                write_scope: vec![],
                worktree: LocationHash("imported".to_owned()),
                code: None,
                at: *at,
            };
            tx.add(receipt);
            done.spent_slots = done.spent_slots.saturating_add(*slots);
        }
    }
}

/// A receipt needs a todo. This closed one carries those that name none.
fn catch_all(tx: &mut Tx) -> TodoId {
    let id = id_of(&tx.goal_id(), "turns with no todo");
    if tx.goal().todo(id).is_err() {
        let mut todo = Todo::new(
            id,
            Text::clipped("Turns from before the import"),
            0,
            tx.caller.agent.clone(),
            tx.now,
        );
        todo.kind = TodoKind::Plan;
        todo.state.status = Status::Superseded;
        todo.state.closed_at = Some(tx.now);
        tx.insert(vec![todo]);
    }
    id
}
