//! Choosing which of a goal's decisions and failed approaches a handoff has room for.
//!
//! The newest alone would not do, since the first decisions of a long goal often bind the rest.

use std::collections::HashSet;

use serde::Serialize;

use crate::model::{Note, TodoId};
use crate::view::turn::handoff::listing::{Listing, MAX_ITEMS_SHOWN};

/// A note with its place in time, so that the template can put those that it shows back in order.
#[derive(Serialize)]
pub struct NumberedNote {
    place: usize,
    #[serde(flatten)]
    note: Note,
}

/// Orders notes, given oldest first, by how much the next agent needs them.
///
/// It takes in turn the newest, the oldest, and the newest about the todos in hand. A note that
/// differs from a later one only in its numbers is routine, and comes after all the rest.
/// `in_hand` is the todo to go on with, and those that it waited for.
pub fn by_need(notes: &[Note], in_hand: &[TodoId]) -> Listing<NumberedNote> {
    // These lists hold places in `notes`, newest first.
    let mut distinct = vec![];
    let mut about_work_in_hand = vec![];
    let mut routine = vec![];
    let mut wordings = HashSet::new();
    for (place, note) in notes.iter().enumerate().rev() {
        let wording = note.text.gist().replace(char::is_numeric, "");
        if !wordings.insert(wording) {
            routine.push(place);
            continue;
        }
        distinct.push(place);
        if note.todo.is_some_and(|todo| in_hand.contains(&todo)) {
            about_work_in_hand.push(place);
        }
    }

    let mut order = vec![];
    for (round, (newest, oldest)) in distinct.iter().zip(distinct.iter().rev()).enumerate() {
        order.push(*newest);
        order.push(*oldest);
        order.extend(about_work_in_hand.get(round));
    }
    order.extend(routine);

    let mut first: Vec<NumberedNote> = vec![];
    for place in order {
        if first.len() == MAX_ITEMS_SHOWN {
            break;
        }
        if first.iter().all(|chosen| chosen.place != place) {
            let note = notes[place].clone();
            first.push(NumberedNote { place, note });
        }
    }
    Listing {
        first,
        total: notes.len(),
    }
}
