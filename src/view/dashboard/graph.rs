//! Which todos wait for which.

use std::collections::HashSet;

use serde::Serialize;

use crate::kernel::Board;
use crate::model::{Condition, Todo, TodoId};
use crate::view::dashboard::Card;
use crate::view::dashboard::layout::{self, Layout};

const MAX_NODES: usize = 40;

#[derive(Serialize)]
pub struct Graph {
    /// In the order of the layout's nodes.
    cards: Vec<Card>,
    #[serde(flatten)]
    layout: Layout,
    /// Of the todos that wait or are waited for.
    total: usize,
}

/// What a todo comes after, as pairs of earlier and later. Replacements come after what they replace.
fn edges(todo: &Todo) -> impl Iterator<Item = (TodoId, TodoId)> {
    let awaited = todo
        .state
        .resume_when
        .and_then(|condition| match condition {
            Condition::TodoDone { todo } | Condition::MonitorChanged { monitor: todo, .. } => {
                Some(todo)
            }
            Condition::ResumeAt { .. } => None,
        });
    let earlier = todo
        .spec
        .after
        .iter()
        .copied()
        .chain(awaited)
        .map(|earlier| (earlier, todo.id));
    earlier.chain(todo.state.replaced_by.iter().map(|later| (todo.id, *later)))
}

impl Graph {
    /// `todos` are in order of interest, which decides what is left out.
    pub(super) fn of<'a>(board: &Board<'a>, todos: &[&'a Todo]) -> Self {
        let all: Vec<(TodoId, TodoId)> = todos.iter().flat_map(|todo| edges(todo)).collect();
        let linked: HashSet<TodoId> = all
            .iter()
            .flat_map(|(earlier, later)| [*earlier, *later])
            .collect();
        let mut shown: Vec<&Todo> = todos
            .iter()
            .copied()
            .filter(|todo| linked.contains(&todo.id))
            .collect();
        let total = shown.len();
        shown.truncate(MAX_NODES);
        shown.sort_by_key(|todo| todo.rank);
        let index = |id: &TodoId| shown.iter().position(|todo| todo.id == *id);
        let edges: Vec<_> = all
            .iter()
            .filter_map(|(earlier, later)| Some((index(earlier)?, index(later)?)))
            .collect();
        let cards = shown.iter().map(|todo| Card::of(board, todo)).collect();
        Self {
            cards,
            layout: layout::layers(shown.len(), &edges),
            total,
        }
    }
}
