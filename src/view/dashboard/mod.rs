//! The dashboard: what needs a person, and then each goal's board, graph, turns and spending.
//!
//! Every part is cut to a fixed size, so the page stays small for any state. The figures are SVG
//! whose geometry is worked out here, and `page` fills the HTML templates.

mod chart;
mod curve;
mod graph;
mod layout;
pub mod page;
mod scale;
mod spend;
mod timeline;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use self::curve::MetricCurve;
use self::graph::Graph;
use self::spend::Spending;
use self::timeline::Timeline;
use crate::kernel::goal::is_over;
use crate::kernel::{Board, GoalState};
use crate::model::{GateId, Receipt, RecordKind, Todo, TodoKindName, word_enum};
use crate::store::Result;
use crate::view::gate::GateView;
use crate::view::goal::GoalView;
use crate::view::goal::status::StatusView;
use crate::view::todo::{Standing, TodoRow, row};
use crate::view::{Page, ShouldRun, View};

const MAX_ATTENTION: usize = 20;
const MAX_GOALS: usize = 8;
const MAX_CARDS: usize = 30;
/// How many of a goal's latest receipts are read for its timeline and its charts.
const MAX_RECEIPTS: usize = 2000;

/// All that the page shows of a state.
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
    curves: Vec<MetricCurve>,
    graph: Graph,
    timeline: Timeline<'a>,
    spend: Spending,
}

word_enum! {
    /// A column of a goal's board.
    Lane { Waiting = "waiting", Ready = "ready", Working = "working", Stopped = "stopped", Done = "done" }
}

#[derive(Serialize)]
struct Column {
    lane: Lane,
    cards: Vec<Card>,
    #[serde(flatten)]
    page: Page,
}

/// A todo on the board or in the graph.
#[derive(Serialize)]
struct Card {
    #[serde(flatten)]
    row: TodoRow,
    lane: Lane,
    kind: TodoKindName,
    strikes: u32,
}

impl Card {
    fn of<'a>(board: &Board<'a>, todo: &'a Todo) -> Self {
        let row = row(board, todo);
        // The viewer's own claim does not show in the standing, so the lease is asked too.
        let is_worked_on = board.lease(todo).is_some_and(|lease| lease.is_live());
        let lane = match row.standing {
            Standing::Done | Standing::Superseded => Lane::Done,
            Standing::Gated | Standing::Blocked => Lane::Stopped,
            Standing::Claimed => Lane::Working,
            Standing::Ready | Standing::Waiting | Standing::Deferred if is_worked_on => {
                Lane::Working
            }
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
    let mut unplaced: Vec<Card> = todos.iter().map(|todo| Card::of(board, todo)).collect();
    let mut columns = vec![];
    for lane in [
        Lane::Waiting,
        Lane::Ready,
        Lane::Working,
        Lane::Stopped,
        Lane::Done,
    ] {
        let mut cards: Vec<Card> = unplaced.extract_if(.., |card| card.lane == lane).collect();
        let page = Page::cut(&mut cards, MAX_CARDS);
        columns.push(Column { lane, cards, page });
    }
    columns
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
            curves: MetricCurve::all(goal),
            graph: Graph::of(&board, &todos),
            timeline: self.timeline(goal, &receipts)?,
            spend: Spending::of(goal, &summary.quota, &receipts, self.now),
            goal: summary,
        })
    }

    /// The dashboard of these goals: the newest first, and the finished ones last.
    pub fn dashboard(&self, goals: &'a [GoalState]) -> Result<Dashboard<'a>> {
        let status = self.status(goals, MAX_ATTENTION)?;

        let open_gates = goals
            .iter()
            .flat_map(|goal| goal.open_gates().map(move |gate| (goal, gate)));
        let mut gates = BTreeMap::new();
        for (goal, gate) in open_gates.take(MAX_ATTENTION) {
            gates.insert(gate.id, self.gate(goal, gate)?);
        }

        let mut ordered: Vec<&GoalState> = goals.iter().collect();
        ordered.sort_by_cached_key(|goal| (is_over(goal), Reverse(goal.goal.created_at)));
        let mut panels = vec![];
        for goal in ordered.into_iter().take(MAX_GOALS) {
            panels.push(self.goal_panel(goal)?);
        }
        Ok(Dashboard {
            status,
            gates,
            goals: panels,
            goals_total: goals.len(),
        })
    }
}
