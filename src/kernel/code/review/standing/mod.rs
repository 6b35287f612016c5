//! How far the work in a range has come: whether it was completed, and what reviewers said of it.
//!
//! Only a completion runs the checks. So work that reached the code as progress, or in a turn that
//! failed, counts as finished once a later turn has completed its todo.

#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::kernel::code::coverage::PathAccount;
use crate::kernel::code::recorded::{self, RecordedTurn};
use crate::model::{Change, Fact, GivenVerdict, Opinion, Status, TodoId, TurnId};

/// The least comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WorkStanding {
    Unfinished,
    /// It was completed, and has not had the approval that its goal asks for.
    Unreviewed,
    Finished,
}

/// The completions and verdicts of every todo.
pub struct Standings<'a> {
    /// All turns, in the order in which they ended.
    turns: &'a [RecordedTurn<'a>],
    /// For each todo, the positions of its completions.
    completions: HashMap<TodoId, Vec<usize>>,
    approved: HashSet<TurnId>,
    /// For each todo, the position of the latest verdict on it.
    last_verdicts: HashMap<TodoId, usize>,
}

fn verdict_of(turn: &RecordedTurn) -> Option<GivenVerdict> {
    turn.last_receipt().work.verdict
}

impl<'a> Standings<'a> {
    pub fn new(turns: &'a [RecordedTurn<'a>]) -> Self {
        let mut completions: HashMap<TodoId, Vec<usize>> = HashMap::new();
        let mut approved = HashSet::new();
        let mut last_verdicts = HashMap::new();
        for (position, turn) in turns.iter().enumerate() {
            if turn.is_completion() {
                completions
                    .entry(turn.opened.todo)
                    .or_default()
                    .push(position);
            }
            if let Some(given) = verdict_of(turn) {
                last_verdicts.insert(given.todo, position);
                if given.verdict == Opinion::Approve {
                    approved.extend(given.turn);
                }
            }
        }
        Self {
            turns,
            completions,
            approved,
            last_verdicts,
        }
    }

    /// The turns with work in the range that is not finished, oldest first.
    /// `vouched` are the changes that the owner answers for.
    pub fn loose_ends(
        &self,
        accounts: &[PathAccount],
        vouched: &[&Change],
    ) -> Vec<(&'a RecordedTurn<'a>, WorkStanding)> {
        let mut credited = HashSet::new();
        for account in accounts.iter().filter(|account| account.gap.is_none()) {
            credited.extend(
                account
                    .turns
                    .iter()
                    .map(|turn| (&account.change.path, *turn)),
            );
        }
        let undone = recorded::undone_turns(self.turns);
        let mut answered_for = BTreeSet::new();
        answered_for.extend(vouched.iter().map(|change| (&change.path, &change.after)));
        let mut loose = vec![];
        for (position, turn) in self.turns.iter().enumerate() {
            let standing =
                self.of_todo_since(turn, turn.opened.todo, position, &mut HashSet::new());
            if standing == WorkStanding::Finished || turn.undoes().is_some() {
                answered_for.extend(turn.changes().map(|change| (&change.path, &change.after)));
            } else if !undone.contains_key(&turn.id) {
                loose.push((turn, standing));
            }
        }
        loose.retain(|(turn, _)| {
            own_changes(turn).any(|change| {
                credited.contains(&(&change.path, turn.id))
                    && !answered_for.contains(&(&change.path, &change.after))
            })
        });
        loose
    }

    /// What has come of a todo from this position on. One that was split goes by its replacements.
    fn of_todo_since(
        &self,
        turn: &RecordedTurn,
        id: TodoId,
        position: usize,
        seen: &mut HashSet<TodoId>,
    ) -> WorkStanding {
        let mut standing = WorkStanding::Unfinished;
        let completions = self.completions.get(&id).into_iter().flatten();
        for later in completions.filter(|later| **later >= position) {
            let completion = &self.turns[*later];
            if !completion.last_receipt().work.needs_review
                || self.approved.contains(&completion.id)
            {
                return WorkStanding::Finished;
            }
            standing = WorkStanding::Unreviewed;
        }
        let mut of_replacements = vec![];
        if let Ok(todo) = turn.goal.todo(id)
            && seen.insert(id)
        {
            for next in &todo.state.replaced_by {
                let was_dropped = turn.goal.todo(*next).is_ok_and(|next| {
                    next.state.status == Status::Superseded && next.state.replaced_by.is_empty()
                });
                if !was_dropped {
                    of_replacements.push(self.of_todo_since(turn, *next, position, seen));
                }
            }
        }
        let least = of_replacements.into_iter().min();
        standing.max(least.unwrap_or(WorkStanding::Unfinished))
    }

    /// The turn that asked for changes to this todo, if no approval has followed.
    pub fn request_for_changes(&self, id: TodoId) -> Option<&'a RecordedTurn<'a>> {
        let position = *self.last_verdicts.get(&id)?;
        let turn = &self.turns[position];
        let given = verdict_of(turn)?;
        // A completion answers a request if it needs no verdict, or if its replacements have had one.
        let is_answered = given.turn.is_some()
            && self.of_todo_since(turn, id, position, &mut HashSet::new())
                == WorkStanding::Finished;
        (given.verdict == Opinion::RequestChanges && !is_answered).then_some(turn)
    }

    /// Whether this turn completed a todo that was to review another, and nobody gave a verdict.
    pub fn gave_no_verdict(&self, turn: &RecordedTurn) -> bool {
        let Ok(todo) = turn.goal.todo(turn.opened.todo) else {
            return false;
        };
        let is_unjudged = |id: TodoId| {
            let last = self.last_verdicts.get(&id).map(|it| &self.turns[*it]);
            last.is_none_or(|last| last.last_receipt().at < turn.last_receipt().at)
        };
        turn.is_completion() && todo.spec.not_by_author_of.is_some_and(is_unjudged)
    }
}

/// What a turn changed, without what the owner's checks wrote during it.
fn own_changes<'a>(turn: &'a RecordedTurn) -> impl Iterator<Item = &'a Change> {
    turn.evidence.iter().flat_map(|item| match &item.fact {
        Fact::Diff {
            changes,
            by_check: false,
        }
        | Fact::Landed { changes, .. } => changes.as_slice(),
        _ => &[],
    })
}
