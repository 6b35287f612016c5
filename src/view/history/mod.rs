//! `history`: the log of the state ref, filtered and cut into pages.
//!
//! A state can have a very long log, so the walk stops as soon as it can: when the page is full, or
//! when no older commit could match. `diff` compares two versions instead of listing commits.

pub mod diff;

use serde::Serialize;

use crate::model::{AgentId, CommitMessage, GateId, GoalId, Oid, Op, Span, Time, Todo, is_default};
use crate::store::{Commit, Result};
use crate::view::{Page, View};

/// How many commits past the page are read to count a filter's matches.
const MAX_COUNTED: usize = 1000;
/// How far the clocks of machines that share a state may differ before a filter misses commits.
const MAX_SKEW: Span = Span::hours(24);

/// Which commits to list. A commit must meet every condition that is given.
#[derive(Debug, Default)]
pub struct HistoryFilter<'a> {
    pub goal: Option<&'a GoalId>,
    pub todo: Option<&'a Todo>,
    pub gate: Option<GateId>,
    /// Any of these. Empty means any op.
    pub ops: Vec<Op>,
    pub by: Option<AgentId>,
    /// Text to find in the message, in lower case.
    pub words: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// The last commit of the page before.
    pub before: Option<Oid>,
    /// The size of a page, or 0 for all.
    pub limit: usize,
}

/// One page of the log, newest first.
#[derive(Serialize)]
pub struct HistoryView {
    events: Vec<HistoryEvent>,
    #[serde(flatten)]
    page: Page,
    /// The count of matches stopped some way past the page, so there may be more than `total`.
    #[serde(skip_serializing_if = "is_default")]
    total_is_lower_bound: bool,
    /// What to give `--before` for the next page.
    next_before: Option<Oid>,
}

#[derive(Serialize)]
struct HistoryEvent {
    commit: Oid,
    #[serde(flatten)]
    message: CommitMessage,
    at: Time,
}

/// What a walk of the log found.
#[derive(Default)]
struct Matches {
    /// The matches that fit on the page.
    events: Vec<HistoryEvent>,
    /// All the matches that were seen.
    count: usize,
    /// How many commits were read after the page was full.
    read_past_page: usize,
}

impl View<'_> {
    pub fn history(&self, filter: &HistoryFilter) -> Result<HistoryView> {
        let version = &self.snapshot.version;
        let mut log = self.store.repo.log(&version.commit);
        let mut skipped = 0;
        if let Some(before) = &filter.before {
            // A later page also walks from the tip. A walk from `before` itself would miss the
            // other side of a merge.
            let position = log.position(|commit| commit.is_ok_and(|commit| commit.id == *before));
            skipped = position.map_or(0, |position| position + 1);
        }
        let matches = self.find_matches(log, filter)?;

        let total = if filter.matches_everything() {
            version.length.saturating_sub(skipped)
        } else {
            matches.count
        };
        let total_is_lower_bound = matches.read_past_page >= MAX_COUNTED;
        let events = matches.events;
        let truncated = total > events.len() || total_is_lower_bound;
        let mut next_before = None;
        if truncated {
            next_before = events.last().map(|event| event.commit.clone());
        }
        Ok(HistoryView {
            events,
            page: Page { total, truncated },
            total_is_lower_bound,
            next_before,
        })
    }

    fn find_matches(
        &self,
        log: impl Iterator<Item = Result<Commit>>,
        filter: &HistoryFilter,
    ) -> Result<Matches> {
        let is_shared = self.snapshot.state.settings.sharing.is_some();
        // The walk ends at a commit that is older than this.
        let mut oldest = filter.since;
        let mut skew = Span::default();
        if is_shared {
            // After a merge, commits about a todo can be listed below the one that added it. So it
            // is the todo's age that ends the walk, with room for clocks that differ.
            oldest = oldest.max(filter.todo.map(|todo| todo.created_at));
            skew = MAX_SKEW;
        }

        let mut matches = Matches::default();
        for commit in log {
            let commit = commit?;
            if is_before(commit.at + skew, oldest) {
                break;
            }
            if is_before(commit.at, filter.since) {
                continue;
            }
            let added_the_todo = filter
                .todo
                .is_some_and(|todo| names(&commit, todo) && may_have_added(&commit, todo));
            matches.take_in(commit, filter);

            let nothing_older_matches = added_the_todo && !is_shared;
            // With no filter the total is the length of the log, and needs no counting.
            let needs_no_more = filter.matches_everything() && matches.fill_page(filter);
            if nothing_older_matches || needs_no_more || matches.read_past_page >= MAX_COUNTED {
                break;
            }
        }
        Ok(matches)
    }
}

impl Matches {
    fn fill_page(&self, filter: &HistoryFilter) -> bool {
        filter.limit > 0 && self.events.len() >= filter.limit
    }

    fn take_in(&mut self, commit: Commit, filter: &HistoryFilter) {
        let is_past_page = self.fill_page(filter);
        if is_past_page {
            self.read_past_page += 1;
        }
        if !filter.matches(&commit) {
            return;
        }
        self.count += 1;
        if !is_past_page {
            self.events.push(HistoryEvent {
                commit: commit.id,
                message: commit.message,
                at: commit.at,
            });
        }
    }
}

impl HistoryFilter<'_> {
    fn matches_everything(&self) -> bool {
        self.goal.is_none()
            && self.todo.is_none()
            && self.gate.is_none()
            && self.ops.is_empty()
            && self.by.is_none()
            && self.words.is_none()
            && self.since.is_none()
            && self.until.is_none()
    }

    /// Whether a commit meets every condition but `since` and `before`, which the walk applies.
    fn matches(&self, commit: &Commit) -> bool {
        let message = &commit.message;
        let is_about_todo = |todo| names(commit, todo) || may_have_added(commit, todo);
        let has_words = |words| mentions(message, words);
        (self.goal.is_none() || message.goal_id.as_ref() == self.goal)
            && self.todo.is_none_or(is_about_todo)
            && (self.gate.is_none() || message.gate_id == self.gate)
            && (self.ops.is_empty() || message.op.is_some_and(|op| self.ops.contains(&op)))
            && (self.by.is_none() || message.agent_id == self.by)
            && self.until.is_none_or(|until| commit.at <= until)
            && self.words.as_deref().is_none_or(has_words)
    }
}

/// Compares whole seconds, since a commit's time has no finer part.
fn is_before(time: Time, limit: Option<Time>) -> bool {
    limit.is_some_and(|limit| time.seconds() < limit.seconds())
}

fn names(commit: &Commit, todo: &Todo) -> bool {
    commit.message.todo_id == Some(todo.id)
}

/// A commit that adds several todos names none of them, so it is recognised by its time.
fn may_have_added(commit: &Commit, todo: &Todo) -> bool {
    let message = &commit.message;
    matches!(message.op, Some(Op::Add | Op::StartGoal))
        && message.todo_id.is_none_or(|id| id == todo.id)
        && commit.at.seconds() == todo.created_at.seconds()
}

fn mentions(message: &CommitMessage, words: &str) -> bool {
    let has_words = |text: &str| text.to_lowercase().contains(words);
    has_words(&message.summary) || message.detail.as_deref().is_some_and(has_words)
}
