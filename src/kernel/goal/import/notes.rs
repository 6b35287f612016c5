//! Taking in the notes and the evidence of another tool's todos.
//!
//! A record's id follows from its todo and its text, so the todo's links show whether an earlier
//! import brought it.

use crate::kernel::goal::import::{ImportSummary, ImportedText, ImportedTodo};
use crate::kernel::{Refusal, Tx};
use crate::model::{
    CodeRef, Digest, Evidence, EvidenceId, Fact, Grade, Id, Link, Note, NoteId, Todo, TodoId,
    counted,
};

/// Adds the newest notes, as many as a todo can link to.
pub(super) fn add_notes(
    tx: &mut Tx,
    item: &ImportedTodo,
    summary: &mut ImportSummary,
) -> Result<(), Refusal> {
    let todo = item.todo.id;
    let too_many = item.notes.len().saturating_sub(Todo::MAX_LINKS);
    if too_many > 0 {
        let reason = format!("the oldest {}", counted(too_many, "note"));
        summary.skip(&item.key, reason);
    }
    for note in &item.notes[too_many..] {
        let bits = id_bits(todo, &note.body, &note.kind.to_string());
        if !is_surely_new(&tx.goal().todo(todo)?.state.notes, bits) {
            continue;
        }
        let ImportedText { text, by, at } = note.body.clone();
        let link = tx.add(Note {
            id: NoteId::from_bits(bits),
            kind: note.kind,
            text,
            todo: Some(todo),
            turn: None,
            by,
            at,
        });
        tx.edit(todo)?.state.notes.push(link);
        summary.notes += 1;
    }
    Ok(())
}

/// Adds the evidence as asserted, since loopx saw nothing of it.
pub(super) fn add_evidence(tx: &mut Tx, item: &ImportedTodo) -> Result<(), Refusal> {
    let Some(evidence) = &item.evidence else {
        return Ok(());
    };
    let todo = item.todo.id;
    let bits = id_bits(todo, evidence, "");
    if !is_surely_new(&tx.goal().todo(todo)?.state.evidence, bits) {
        return Ok(());
    }
    let ImportedText { text, by, at } = evidence.clone();
    let link = tx.add(Evidence {
        id: EvidenceId::from_bits(bits),
        grade: Grade::Asserted,
        fact: Fact::Text { text },
        todo: Some(todo),
        turn: None,
        code: CodeRef::unknown(),
        by,
        at,
    });
    tx.edit(todo)?.state.evidence.push(link);
    Ok(())
}

/// `kind` is the kind of a note, and empty for evidence.
fn id_bits(todo: TodoId, written: &ImportedText, kind: &str) -> u64 {
    Digest::of_fields([&*todo.to_string(), &written.text, kind]).bits()
}

/// A full list may have dropped the link to this record, so then it cannot be known to be new.
fn is_surely_new(links: &[Link], bits: u64) -> bool {
    links.len() < Todo::MAX_LINKS && links.iter().all(|link| link.bits != bits)
}
