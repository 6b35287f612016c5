//! `history`: the log of the state ref, read only as far as it is shown.

pub mod diff;

use serde::Serialize;

use crate::model::{AgentId, CommitMessage, GateId, GoalId, Oid, Op, Span, Time, Todo, is_default};
use crate::store::{Commit, Result};
use crate::view::{Page, View};

/// How many commits past the page are read to count a filter's matches.
const MAX_COUNTED: usize = 1000;
/// How far the clocks of machines that share a state may differ before a filter misses commits.
const MAX_SKEW: Span = Span::hours(24);

#[derive(Debug, Default)]
pub struct HistoryFilter<'a> {
    pub goal: Option<&'a GoalId>,
    pub todo: Option<&'a Todo>,
    pub gate: Option<GateId>,
    pub ops: Vec<Op>,
    pub by: Option<AgentId>,
    /// In lower case.
    pub words: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// The last commit of the page before.
    pub before: Option<Oid>,
    pub limit: usize,
}

impl HistoryFilter<'_> {
    fn is_empty(&self) -> bool {
        let about = self.goal.is_some()
            || self.todo.is_some()
            || self.gate.is_some()
            || self.words.is_some();
        !about && self.ops.is_empty() && self.by.is_none() && self.since.or(self.until).is_none()
    }

    fn admits(&self, message: &CommitMessage, at: Time) -> bool {
        let has = |words: &String| {
            [Some(&*message.summary), message.detail.as_deref()]
                .into_iter()
                .flatten()
                .any(|text| text.to_lowercase().contains(words))
        };
        self.goal
            .is_none_or(|goal| message.goal_id.as_ref() == Some(goal))
            && self.gate.is_none_or(|gate| message.gate_id == Some(gate))
            && (self.ops.is_empty() || message.op.is_some_and(|op| self.ops.contains(&op)))
            && (self.by.is_none() || message.agent_id == self.by)
            && self.until.is_none_or(|until| at <= until)
            && self.words.as_ref().is_none_or(has)
    }
}

#[derive(Serialize)]
pub struct Event {
    commit: Oid,
    #[serde(flatten)]
    message: CommitMessage,
    at: Time,
}

#[derive(Serialize)]
pub struct HistoryView {
    events: Vec<Event>,
    #[serde(flatten)]
    page: Page,
    /// A filter's `total` stops counting some way past the page.
    #[serde(skip_serializing_if = "is_default")]
    total_is_lower_bound: bool,
    /// What to give `--before` for the next page.
    next_before: Option<Oid>,
}

impl View<'_> {
    pub fn history(&self, filter: &HistoryFilter) -> Result<HistoryView> {
        let version = &self.snapshot.version;
        let unfiltered = filter.is_empty();
        let is_full = |events: &[Event]| filter.limit > 0 && events.len() >= filter.limit;
        let (mut events, mut total, mut past_page) = (vec![], 0, 0);
        // With several clocks, a commit that looks too old may have newer ones behind it.
        let is_shared = self.snapshot.state.settings.sharing.is_some();
        let skew = if is_shared { MAX_SKEW } else { Span::default() };
        let start = filter.since.max(
            filter
                .todo
                .filter(|_| is_shared)
                .map(|todo| todo.created_at),
        );
        let mut log = self.store.repo.log(&version.commit);
        // Counted from the tip, since a walk from the commit itself would miss the other side of a merge.
        let is_cursor =
            |commit: Result<Commit>| commit.is_ok_and(|it| Some(it.id) == filter.before);
        let skipped = filter
            .before
            .as_ref()
            .and_then(|_| log.position(is_cursor))
            .map_or(0, |at| at + 1);
        for commit in log {
            let commit = commit?;
            let message = &commit.message;
            // A plan's commit names no single todo, and is known by its time.
            let added = |todo: &Todo| {
                matches!(message.op, Some(Op::Add | Op::StartGoal))
                    && message.todo_id.is_none_or(|id| id == todo.id)
                    && commit.at.seconds() == todo.created_at.seconds()
            };
            let is_origin = filter
                .todo
                .is_some_and(|todo| added(todo) && message.todo_id == Some(todo.id));
            if start.is_some_and(|start| (commit.at + skew).seconds() < start.seconds()) {
                break;
            } else if filter
                .since
                .is_some_and(|since| commit.at.seconds() < since.seconds())
            {
                continue;
            }
            past_page += usize::from(is_full(&events));
            if filter.admits(message, commit.at)
                && filter
                    .todo
                    .is_none_or(|todo| message.todo_id == Some(todo.id) || added(todo))
            {
                total += 1;
                if !is_full(&events) {
                    events.push(Event {
                        commit: commit.id,
                        message: commit.message,
                        at: commit.at,
                    });
                }
            }
            if (is_origin && !is_shared)
                || (unfiltered && is_full(&events))
                || past_page >= MAX_COUNTED
            {
                break;
            }
        }
        let total = if unfiltered {
            version.length.saturating_sub(skipped)
        } else {
            total
        };
        let total_is_lower_bound = past_page >= MAX_COUNTED;
        let truncated = total > events.len() || total_is_lower_bound;
        Ok(HistoryView {
            page: Page { total, truncated },
            next_before: events
                .last()
                .filter(|_| truncated)
                .map(|event| event.commit.clone()),
            events,
            total_is_lower_bound,
        })
    }
}
