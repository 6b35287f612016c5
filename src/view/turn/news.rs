//! What has been said to an agent since it was last given a packet.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::goal::tell;
use crate::model::{AgentId, Note, NoteId, RecordKind, Text, Time, Todo, last_n, word_enum};
use crate::store::Result;
use crate::view::View;

const MAX_ITEMS: usize = 10;

word_enum! {
    NewsKind {
        /// The owner's, for the whole goal.
        Instruction = "instruction",
        /// The owner's, for this todo.
        Message = "message",
        /// The owner has taken these words back.
        Retraction = "retraction",
        /// Somebody else's note on this todo.
        Note = "note",
    }
}

#[derive(Clone, Serialize)]
pub struct NewsItem {
    pub note_id: NoteId,
    pub kind: NewsKind,
    pub text: Text,
    pub by: AgentId,
    pub at: Time,
}

impl View<'_> {
    /// What the owner has told and retracted since then, and what others have noted on the todo.
    /// Oldest first.
    pub fn news(
        &self,
        goal: &GoalState,
        todo: Option<&Todo>,
        since: Time,
    ) -> Result<Vec<NewsItem>> {
        let mut news = owners_words(goal, todo);
        news.retain(|item| item.at >= since);
        if let Some(todo) = todo {
            let links = todo.state.notes.iter().rev();
            let recent = links
                .filter(|link| link.kind == RecordKind::Notes)
                .take(MAX_ITEMS);
            for note in self.records::<Note>(goal, recent)? {
                // A note that has a turn is its holder's own.
                if note.at >= since && note.turn.is_none() {
                    news.push(NewsItem {
                        note_id: note.id,
                        kind: NewsKind::Note,
                        text: note.text,
                        by: note.by,
                        at: note.at,
                    });
                }
            }
        }
        news.sort_by_key(|item| item.at);
        Ok(last_n(&news, MAX_ITEMS).to_vec())
    }
}

/// The instructions in force for a turn on this todo, and all retractions. Oldest first.
pub fn owners_words(goal: &GoalState, todo: Option<&Todo>) -> Vec<NewsItem> {
    let mut items = vec![];
    for note in &goal.owner_notes {
        let is_for_reader = note.todo.is_none() || note.todo == todo.map(|todo| todo.id);
        if !is_for_reader || tell::is_retracted(goal, note.id) {
            continue;
        }
        let kind = match (note.retracts, note.todo) {
            (Some(_), _) => NewsKind::Retraction,
            (None, Some(_)) => NewsKind::Message,
            (None, None) => NewsKind::Instruction,
        };
        items.push(NewsItem {
            note_id: note.id,
            kind,
            text: note.text.clone(),
            by: note.by.clone(),
            at: note.at,
        });
    }
    items
}
