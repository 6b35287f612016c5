//! The dashboard: what needs a person, then each goal's board, graph, turns and spend. Every part is bounded.

mod chart;
mod curve;
mod graph;
mod layout;
pub mod page;
mod spend;
mod timeline;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use self::curve::Curve;
use self::graph::Graph;
use self::spend::Spend;
use self::timeline::Timeline;
use crate::kernel::goal::audit;
use crate::kernel::{Board, GoalState};
use crate::model::{GateId, KindName, Receipt, RecordKind, Todo, word_enum};
use crate::store::Result;
use crate::view::gate::GateView;
use crate::view::goal::GoalView;
use crate::view::goal::status::StatusView;
use crate::view::todo::{Standing, TodoRow, row};
use crate::view::{Page, ShouldRun, View};

const MAX_ATTENTION: usize = 20;
const MAX_GOALS: usize = 8;
const MAX_CARDS: usize = 30;
/// Of one goal. They make its timeline and its charts.
const MAX_RECEIPTS: usize = 2000;

#[derive(Serialize)]
pub struct Dashboard<'a> {
    status: StatusView,
    /// The open gates in the attention queue, in full.
    gates: BTreeMap<GateId, GateView>,
    goals: Vec<GoalPanel<'a>>,
    goals_total: usize,
}

#[derive(Serialize)]
struct GoalPanel<'a> {
    #[serde(flatten)]
    goal: GoalView,
    decision: ShouldRun,
    columns: Vec<Column>,
    curves: Vec<Curve>,
    graph: Graph,
    timeline: Timeline<'a>,
    spend: Spend,
}

word_enum! {
    Lane { Waiting = "waiting", Ready = "ready", Working = "working", Stopped = "stopped", Done = "done" }
}

#[derive(Serialize)]
struct Column {
    lane: Lane,
    cards: Vec<Card>,
    #[serde(flatten)]
    page: Page,
}

#[derive(Serialize)]
struct Card {
    #[serde(flatten)]
    row: TodoRow,
    lane: Lane,
    kind: KindName,
    strikes: u32,
}

impl Card {
    fn of<'a>(board: &Board<'a>, todo: &'a Todo) -> Self {
        let row = row(board, todo);
        let lane = match row.standing {
            Standing::Done | Standing::Superseded => Lane::Done,
            Standing::Gated | Standing::Blocked => Lane::Stopped,
            // The viewer's own claim is no hold, but is work in hand all the same.
            _ if board.lease(todo).is_some_and(|lease| lease.is_live()) => Lane::Working,
            Standing::Claimed => Lane::Working,
            Standing::Ready => Lane::Ready,
            Standing::Waiting | Standing::Deferred => Lane::Waiting,
        };
        Self {
            row,
            lane,
            kind: todo.kind.name(),
            strikes: todo.state.strikes,
        }
    }
}

/// Unfinished todos in the order of work, then the closed, latest first.
fn todos<'a>(board: &Board<'a>) -> Vec<&'a Todo> {
    let mut closed: Vec<&Todo> = board.goal.work().filter(|todo| todo.is_closed()).collect();
    closed.sort_by_key(|todo| Reverse((todo.state.closed_at, todo.rank)));
    [board.queue(), closed].concat()
}

fn columns<'a>(board: &Board<'a>, todos: &[&'a Todo]) -> Vec<Column> {
    let mut cards: Vec<Card> = todos.iter().map(|todo| Card::of(board, todo)).collect();
    let column = |lane| {
        let mut cards: Vec<Card> = cards.extract_if(.., |card| card.lane == lane).collect();
        Column {
            lane,
            page: Page::cut(&mut cards, MAX_CARDS),
            cards,
        }
    };
    [
        Lane::Waiting,
        Lane::Ready,
        Lane::Working,
        Lane::Stopped,
        Lane::Done,
    ]
    .map(column)
    .into()
}

impl<'a> View<'a> {
    fn goal_panel(&self, goal: &'a GoalState) -> Result<GoalPanel<'a>> {
        let board = self.board(goal);
        let todos = todos(&board);
        let receipts: Vec<Receipt> = self.latest(goal, RecordKind::Receipts, MAX_RECEIPTS)?;
        let summary = self.goal(goal);
        Ok(GoalPanel {
            decision: self.should_run(goal),
            columns: columns(&board, &todos),
            curves: Curve::all(goal),
            graph: Graph::of(&board, &todos),
            timeline: self.timeline(goal, &receipts)?,
            spend: Spend::of(goal, &summary.quota, &receipts, self.now),
            goal: summary,
        })
    }

    /// Finished goals come last.
    pub fn dashboard(&self, goals: &'a [GoalState]) -> Result<Dashboard<'a>> {
        let open = goals
            .iter()
            .flat_map(|goal| goal.open_gates().map(move |gate| (goal, gate)));
        let gates = open
            .take(MAX_ATTENTION)
            .map(|(goal, gate)| Ok((gate.id, self.gate(goal, gate)?)));
        let mut shown: Vec<&GoalState> = goals.iter().collect();
        shown.sort_by_cached_key(|goal| (audit::finished(goal), Reverse(goal.goal.created_at)));
        Ok(Dashboard {
            status: self.status(goals, MAX_ATTENTION)?,
            gates: gates.collect::<Result<_>>()?,
            goals_total: Page::cut(&mut shown, MAX_GOALS).total,
            goals: shown
                .into_iter()
                .map(|goal| self.goal_panel(goal))
                .collect::<Result<_>>()?,
        })
    }
}
