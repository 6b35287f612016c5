//! The turns behind a file's lines, as `blame` shows them.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::code::blame::Origin;
use crate::kernel::code::recorded::{self, RecordedTurn};
use crate::model::{
    AgentId, GoalId, Note, RecordKind, ResultKind, Text, Time, TodoId, TurnId, clip, excerpt,
    last_n, scrub, word_enum,
};
use crate::store::Result;
use crate::view::{Page, View};

/// How much of a line, or of a summary in a list, is given.
const MAX_CHARS: usize = 200;
const MAX_CANDIDATES: usize = 5;
const MAX_DECISIONS: usize = 3;
/// How many stretches are given, unless all lines are asked for.
const MAX_STRETCHES: usize = 60;

word_enum! {
    /// An [`Origin`] as a word.
    OriginKind { Turn = "turn", NoTurn = "no_turn", NotKept = "not_kept" }
}

/// Who wrote some lines, as far as that is known.
#[derive(Clone, Serialize)]
pub struct Author {
    origin: OriginKind,
    /// Known also if the turn is one of several that all worked on this todo.
    todo_id: Option<TodoId>,
    turn_id: Option<TurnId>,
    agent_id: Option<AgentId>,
    summary: Option<String>,
}

/// One line, with all that is known of its turn.
#[derive(Serialize)]
pub struct LineBlame {
    #[serde(flatten)]
    line: BlamedLine,
    /// Set if the turn is known.
    turn: Option<TurnDetail>,
    /// The last of the decisions that the turn put on record.
    decisions: Vec<Text>,
    /// If the turn is not known: the latest of those that it may be, newest first.
    candidates: Vec<TurnDetail>,
    total_candidates: usize,
    /// Whether it is certain that one of those wrote it, and not a person.
    by_a_candidate: bool,
}

#[derive(Serialize)]
pub struct FileBlame {
    lines: Vec<BlamedLine>,
    #[serde(flatten)]
    page: Page,
    /// The first runs of lines that have one origin.
    stretches: Vec<Stretch>,
    total_stretches: usize,
    lines_by_turns: usize,
    lines_not_kept: usize,
}

#[derive(Serialize)]
struct BlamedLine {
    line: usize,
    text: String,
    #[serde(flatten)]
    author: Author,
}

#[derive(Serialize)]
struct Stretch {
    first: usize,
    last: usize,
    #[serde(flatten)]
    author: Author,
    todo_text: Option<String>,
    total_candidates: usize,
}

#[derive(Serialize)]
struct TurnDetail {
    turn_id: TurnId,
    goal_id: GoalId,
    todo_id: TodoId,
    todo_text: Option<Text>,
    agent_id: AgentId,
    /// None while it is open.
    result_kind: Option<ResultKind>,
    summary: Option<Text>,
    at: Time,
}

impl<'a> View<'a> {
    /// The turns of these goals with their evidence, in the order in which they ended.
    pub fn turns_with_evidence(&self, goals: &'a [GoalState]) -> Result<Vec<RecordedTurn<'a>>> {
        let mut turns = vec![];
        for goal in goals {
            let receipts = self.latest(goal, RecordKind::Receipts, usize::MAX)?;
            let evidence = self.latest(goal, RecordKind::Evidence, usize::MAX)?;
            turns.extend(recorded::turns_of_goal(goal, receipts, evidence));
        }
        recorded::sort_by_end(&mut turns);
        Ok(turns)
    }

    /// `number` counts from 1.
    pub fn line_blame(
        &self,
        turns: &[RecordedTurn],
        number: usize,
        text: &[u8],
        origin: &Origin,
    ) -> Result<LineBlame> {
        let mut blame = LineBlame {
            line: BlamedLine::of(number, text, Author::of(turns, origin)),
            turn: None,
            decisions: vec![],
            candidates: vec![],
            total_candidates: candidates(origin).len(),
            by_a_candidate: false,
        };
        match origin {
            Origin::NoTurn => {}
            Origin::Turn(place) => {
                let turn = &turns[*place];
                let summary = turn.last_receipt().summary.as_ref();
                blame.line.author.summary = summary.map(Text::to_string);
                blame.turn = Some(TurnDetail::of(turn));
                blame.decisions = self.decisions_of(turn)?;
            }
            Origin::NotKept { only_turns, .. } => {
                let latest = candidates(origin).iter().rev().take(MAX_CANDIDATES);
                blame.candidates = latest.map(|it| TurnDetail::of(&turns[*it])).collect();
                blame.by_a_candidate = *only_turns;
            }
        }
        Ok(blame)
    }

    fn decisions_of(&self, turn: &RecordedTurn) -> Result<Vec<Text>> {
        let Ok(todo) = turn.goal.todo(turn.opened.todo) else {
            return Ok(vec![]);
        };
        let links = todo.state.notes.iter();
        let links = links.filter(|link| link.kind == RecordKind::Decisions);
        let mut notes: Vec<Note> = self.records(turn.goal, links)?;
        notes.retain(|note| note.turn == Some(turn.id));
        let latest = last_n(&notes, MAX_DECISIONS).iter();
        Ok(latest.map(|note| note.text.clone()).collect())
    }
}

impl FileBlame {
    /// `first` is the number of the first of these lines. A `limit` of 0 means all.
    pub fn of(
        turns: &[RecordedTurn],
        first: usize,
        texts: &[&[u8]],
        origins: &[Origin],
        limit: usize,
    ) -> Self {
        let mut stretches = vec![];
        let mut next = first;
        for run in origins.chunk_by(PartialEq::eq) {
            let origin = &run[0];
            let mut todo_text = None;
            if let Origin::Turn(place) = origin {
                todo_text = text_of_todo(&turns[*place]).map(|text| excerpt(text, MAX_CHARS));
            }
            stretches.push(Stretch {
                first: next,
                last: next + run.len() - 1,
                author: Author::of(turns, origin),
                todo_text,
                total_candidates: candidates(origin).len(),
            });
            next += run.len();
        }

        let mut shown: Vec<(usize, &Stretch)> = vec![];
        for stretch in &stretches {
            shown.extend((stretch.first..=stretch.last).map(|number| (number, stretch)));
        }
        let page = Page::cut(&mut shown, limit);
        let mut lines = vec![];
        for (number, stretch) in shown {
            let author = stretch.author.clone();
            lines.push(BlamedLine::of(number, texts[number - first], author));
        }
        let stretch_limit = limit.min(MAX_STRETCHES);
        let total_stretches = Page::cut(&mut stretches, stretch_limit).total;
        let count = |kind| origins.iter().filter(|it| kind_of(it) == kind).count();
        Self {
            lines,
            page,
            stretches,
            total_stretches,
            lines_by_turns: count(OriginKind::Turn),
            lines_not_kept: count(OriginKind::NotKept),
        }
    }
}

impl BlamedLine {
    fn of(line: usize, text: &[u8], author: Author) -> Self {
        let text = clip(&scrub(&String::from_utf8_lossy(text)), MAX_CHARS).to_string();
        Self { line, text, author }
    }
}

impl Author {
    fn of(turns: &[RecordedTurn], origin: &Origin) -> Self {
        let mut author = Self {
            origin: kind_of(origin),
            todo_id: None,
            turn_id: None,
            agent_id: None,
            summary: None,
        };
        match origin {
            Origin::Turn(place) => {
                let receipt = turns[*place].last_receipt();
                author.todo_id = Some(receipt.todo);
                author.turn_id = Some(receipt.turn);
                author.agent_id = Some(receipt.agent.clone());
                author.summary = receipt.summary.as_ref().map(|it| excerpt(it, MAX_CHARS));
            }
            Origin::NotKept {
                turns: places,
                only_turns: true,
            } => {
                let mut todos = places.iter().map(|place| turns[*place].opened.todo);
                let first = todos.next();
                author.todo_id = first.filter(|first| todos.all(|other| other == *first));
            }
            Origin::NotKept { .. } | Origin::NoTurn => {}
        }
        author
    }
}

impl TurnDetail {
    fn of(turn: &RecordedTurn) -> Self {
        let receipt = turn.last_receipt();
        Self {
            turn_id: turn.id,
            goal_id: turn.goal_id().clone(),
            todo_id: receipt.todo,
            todo_text: text_of_todo(turn).cloned(),
            agent_id: receipt.agent.clone(),
            result_kind: turn.result(),
            summary: receipt.summary.clone(),
            at: receipt.at,
        }
    }
}

fn text_of_todo<'a>(turn: &RecordedTurn<'a>) -> Option<&'a Text> {
    let todo = turn.goal.todo(turn.opened.todo).ok()?;
    Some(&todo.spec.text)
}

fn kind_of(origin: &Origin) -> OriginKind {
    match origin {
        Origin::Turn(_) => OriginKind::Turn,
        Origin::NoTurn => OriginKind::NoTurn,
        Origin::NotKept { .. } => OriginKind::NotKept,
    }
}

fn candidates(origin: &Origin) -> &[usize] {
    match origin {
        Origin::NotKept { turns, .. } => turns,
        Origin::Turn(_) | Origin::NoTurn => &[],
    }
}
