//! One entry in the list that `diff` shows.

use std::time::Duration;

use serde::Serialize;
use similar::TextDiff;

use crate::model::{GoalId, clip, counted, excerpt, word_enum};
use crate::store::yaml;
use crate::view::Page;

/// The most of an entry's text that is shown.
const MAX_TEXT: usize = 300;
/// The most lines of an edit that are shown, and the most of each.
const MAX_DIFF_LINES: usize = 24;
const MAX_LINE_LENGTH: usize = 400;
/// After this long, the line diff settles for a result that is not the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

word_enum! {
    /// The order of the kinds is the order of the list: what a reader most needs to know is first.
    DifferenceKind {
        Trust = "trust_changed",
        Settings = "settings_changed",
        GoalStarted = "goal_started",
        GoalChanged = "goal_changed",
        Audit = "audited",
        Gate = "gate",
        Effect = "effect",
        Conflict = "conflict",
        Handoff = "handoff",
        Observed = "observed",
        TodoStatus = "todo_status",
        TodoEdited = "todo_edited",
        Decision = "decision",
        Tried = "tried",
        TodoHolder = "todo_holder",
        TodoAdded = "todo_added",
        Note = "note",
    }
}

/// One thing that happened. A change of one value has `from` and `to`, and an edit has `diff`.
#[derive(Serialize)]
pub(super) struct Difference {
    pub kind: DifferenceKind,
    goal_id: Option<GoalId>,
    /// The todo or gate that it is about.
    id: Option<String>,
    text: String,
    from: Option<String>,
    to: Option<String>,
    /// The lines of a unified diff of the record's YAML.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<String>,
}

impl Difference {
    pub fn new(kind: DifferenceKind, text: &str) -> Self {
        Self {
            kind,
            goal_id: None,
            id: None,
            text: excerpt(text, MAX_TEXT),
            from: None,
            to: None,
            diff: vec![],
        }
    }

    pub fn in_goal(mut self, goal: &GoalId) -> Self {
        self.goal_id = Some(goal.clone());
        self
    }

    /// Names the todo or gate that it is about, if there is one.
    pub fn about(mut self, id: Option<impl ToString>) -> Self {
        self.id = id.map(|id| id.to_string());
        self
    }

    pub fn with_values<T: ToString>(mut self, from: Option<T>, to: Option<T>) -> Self {
        self.from = from.map(|value| value.to_string());
        self.to = to.map(|value| value.to_string());
        self
    }

    /// As `with_values`, but None if the two are the same.
    pub fn if_changed<T: ToString + PartialEq>(
        self,
        from: Option<T>,
        to: Option<T>,
    ) -> Option<Self> {
        if from == to {
            return None;
        }
        Some(self.with_values(from, to))
    }

    /// Shows how the record's file was edited.
    pub fn with_edit<T: Serialize>(mut self, old: &T, new: &T) -> Self {
        let old = yaml::to_text(&yaml::to_value(old));
        let new = yaml::to_text(&yaml::to_value(new));
        self.diff = unified_diff(&old, &new);
        self
    }
}

/// The changed lines with one line of context, without the `@@` headers, and cut to fit.
fn unified_diff(old: &str, new: &str) -> Vec<String> {
    let text_diff = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(old, new);
    let unified = text_diff.unified_diff().context_radius(1).to_string();
    let mut lines: Vec<String> = unified
        .lines()
        .filter(|line| !line.starts_with("@@"))
        .map(|line| clip(line, MAX_LINE_LENGTH).into_owned())
        .collect();
    let page = Page::cut(&mut lines, MAX_DIFF_LINES);
    if page.truncated {
        let left_out = counted(page.total - MAX_DIFF_LINES, "line");
        lines.push(format!("… {left_out} more"));
    }
    lines
}
