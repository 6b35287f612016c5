//! The handoff: what the next agent needs of a whole goal, in a size that does not grow with it.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::gate::effect;
use crate::kernel::turn::{handoff, settle};
use crate::model::{
    Addition, CodeRef, CommandLine, Evidence, EvidenceId, Gate, Glob, Goal, GoalId, Grade, Handoff,
    HandoffId, Note, Oid, Receipt, RecordKind, Run, Status, Text, Todo, TodoId, last,
};
use crate::view::error::Result;
use crate::view::render::Template;
use crate::view::todo::{TodoRow, TurnView};
use crate::view::turn::packet::{AnsweredGate, MissingDependency, answers};
use crate::view::{LeaseView, ShouldRun, View};

/// Items in a list and characters in an item, tried in turn until the handoff fits.
const SIZES: [(usize, usize); 9] = [
    (12, 600),
    (10, 400),
    (8, 300),
    (6, 240),
    (4, 200),
    (3, 160),
    (2, 140),
    (2, 90),
    (1, 50),
];
/// Decisions and failed approaches get twice the room of other lists.
const MAX_ITEMS_SHOWN: usize = SIZES[0].0 * 2;
/// More than there are agents at work side by side.
const MAX_HANDOFFS_READ: usize = 100;

#[derive(Serialize)]
pub struct HandoffView {
    pub goal_id: GoalId,
    pub packet: String,
    pub state_commit: Oid,
    pub code_commit: Option<Oid>,
    /// Whether the code has changes that `code_commit` does not hold.
    pub code_dirty: bool,
    /// The prepared handoff that it draws on.
    pub handoff: Option<Handoff>,
}

/// The start of a list, most needed first, and its full length.
#[derive(Serialize)]
struct Listing<T> {
    first: Vec<T>,
    total: usize,
}

impl<T> FromIterator<T> for Listing<T> {
    fn from_iter<I: IntoIterator<Item = T>>(all: I) -> Self {
        let mut all = all.into_iter();
        let first: Vec<T> = all.by_ref().take(MAX_ITEMS_SHOWN).collect();
        Self {
            total: first.len() + all.count(),
            first,
        }
    }
}

#[derive(Serialize)]
struct Briefing<'a> {
    goal: &'a Goal,
    several_goals: bool,
    /// The words that say whose a command is.
    identity: &'a str,
    state_commit: &'a Oid,
    code: Option<&'a CodeRef>,
    /// This worktree's code, where that is not `code`.
    here: Option<&'a CodeRef>,
    handoff: Option<&'a Handoff>,
    /// Work has gone on since the handoff was prepared.
    outdated: bool,
    to_adopt: bool,
    run: ShouldRun,
    focus: Option<Focus<'a>>,
    decisions: Listing<Placed>,
    tried: Listing<Placed>,
    open_gates: Listing<&'a Gate>,
    answers: Listing<AnsweredGate<'a>>,
    to_exec: Listing<&'a Gate>,
    done: Listing<Done<'a>>,
    queue: Listing<TodoRow>,
}

/// The todo to go on with.
#[derive(Serialize)]
struct Focus<'a> {
    todo: &'a Todo,
    lease: Option<LeaseView>,
    write_scope: &'a [Glob],
    checks: Vec<CommandLine>,
    /// Newest first.
    turns: Vec<TurnView>,
    notes: Listing<Note>,
    failures: Vec<Run>,
    missing: Vec<MissingDependency>,
}

/// A note with its place in time.
#[derive(Serialize)]
struct Placed {
    place: usize,
    #[serde(flatten)]
    note: Note,
}

#[derive(Serialize)]
struct Done<'a> {
    todo_id: TodoId,
    text: &'a Text,
    summary: Option<Text>,
    /// The strongest of its last turn.
    evidence: Option<Proof>,
}

#[derive(Serialize)]
struct Proof {
    id: EvidenceId,
    grade: Grade,
    summary: String,
    code: CodeRef,
    stale: bool,
}

/// The order in which notes earn their room, given oldest first.
///
/// The latest, the founding ones and those about the work in hand take turns. A note that differs from a later one
/// only in its numbers is routine, and comes after all the rest.
fn by_need(notes: Vec<Note>, in_hand: &[TodoId]) -> Listing<Placed> {
    let mut shapes = HashSet::new();
    let is_new =
        |place: &usize| shapes.insert(notes[*place].text.gist().replace(char::is_numeric, ""));
    let (distinct, routine): (Vec<usize>, Vec<usize>) = (0..notes.len()).rev().partition(is_new);
    let near: Vec<&usize> = distinct
        .iter()
        .filter(|place| {
            notes[**place]
                .todo
                .is_some_and(|todo| in_hand.contains(&todo))
        })
        .collect();
    let rounds = distinct.iter().zip(distinct.iter().rev()).enumerate();
    let order = rounds
        .flat_map(|(round, (latest, first))| [Some(latest), Some(first), near.get(round).copied()]);
    let mut taken = HashSet::new();
    let chosen = order
        .flatten()
        .chain(&routine)
        .filter(|place| taken.insert(**place))
        .take(MAX_ITEMS_SHOWN);
    Listing {
        first: chosen
            .map(|place| Placed {
                place: *place,
                note: notes[*place].clone(),
            })
            .collect(),
        total: notes.len(),
    }
}

impl<'a> View<'a> {
    /// The latest handoffs that were prepared.
    pub fn handoffs(&self, goal: &GoalState) -> Result<Vec<Handoff>> {
        Ok(self.latest(goal, RecordKind::Handoffs, MAX_HANDOFFS_READ)?)
    }

    pub fn handoff(
        &self,
        goal: &'a GoalState,
        identity: Option<&crate::model::AgentId>,
    ) -> Result<HandoffView> {
        let prepared = handoff::current(&self.board(goal), self.handoffs(goal)?);
        self.handoff_from(goal, prepared, identity)
    }

    /// The handoff around one record, which in a dry run is only rehearsed.
    pub fn handoff_of(
        &self,
        goal: &'a GoalState,
        id: HandoffId,
        identity: Option<&crate::model::AgentId>,
    ) -> Result<HandoffView> {
        let rehearsed =
            self.snapshot
                .version
                .rehearsed
                .iter()
                .filter_map(|(_, record)| match record {
                    Addition::Handoff(handoff) => Some((**handoff).clone()),
                    _ => None,
                });
        self.handoff_from(
            goal,
            rehearsed
                .chain(self.handoffs(goal)?)
                .find(|handoff| handoff.id == id),
            identity,
        )
    }

    fn handoff_from(
        &self,
        goal: &'a GoalState,
        prepared: Option<Handoff>,
        identity: Option<&crate::model::AgentId>,
    ) -> Result<HandoffView> {
        let (board, run) = (self.board(goal), self.should_run(goal));
        let fresh = prepared
            .as_ref()
            .filter(|handoff| !handoff::is_outdated(goal, handoff));
        let today = self.today().map(|(_, code)| &code.at);
        // A turn that was settled or lost since has left the handoff behind too.
        let handed = fresh.filter(|handoff| {
            handoff.todo.is_none() || handoff::open_turn(goal, handoff).is_some()
        });
        let to_adopt = handed.is_some_and(|handoff| handoff::is_waiting(goal, handoff));
        let code = handed
            .filter(|handoff| to_adopt || handoff.todo.is_none())
            .map(|handoff| &handoff.code)
            .or(today);
        let focus = handed
            .and_then(|handoff| handoff.todo)
            .or(run.selected_todo.as_ref().map(|todo| todo.todo_id));
        let focus = focus
            .and_then(|id| goal.todo(id).ok())
            .or_else(|| goal.claims().map(|(todo, _)| todo).next());
        let in_hand: Vec<TodoId> = focus
            .iter()
            .flat_map(|todo| todo.spec.after.iter().chain([&todo.id]))
            .copied()
            .collect();
        let notes = |kind| -> Result<Listing<Placed>> {
            Ok(by_need(
                self.latest(goal, kind, usize::MAX)?
                    .into_iter()
                    .rev()
                    .collect(),
                &in_hand,
            ))
        };
        let others = board
            .queue()
            .into_iter()
            .filter(|todo| focus.is_none_or(|focus| focus.id != todo.id));
        let briefing = Briefing {
            goal: &goal.goal,
            several_goals: self.snapshot.state.goals.len() > 1,
            identity: &crate::view::turn::packet::agent_flag(identity),
            state_commit: &self.snapshot.version.commit,
            code,
            here: today.filter(|today| code.is_some_and(|code| code.tree != today.tree)),
            handoff: prepared.as_ref(),
            outdated: prepared.is_some() && handed.is_none(),
            to_adopt,
            run,
            focus: focus.map(|todo| self.focus(goal, todo)).transpose()?,
            decisions: notes(RecordKind::Decisions)?,
            tried: notes(RecordKind::Tried)?,
            open_gates: board.open_gates.iter().copied().collect(),
            answers: answers(goal, focus).into_iter().collect(),
            to_exec: effect::pending(goal).collect(),
            done: self.done(goal, today)?,
            queue: others
                .map(|todo| crate::view::todo::row(&board, todo))
                .collect(),
        };
        Ok(HandoffView {
            goal_id: goal.goal.id.clone(),
            packet: self.fitted(Template::Handoff, &briefing, &SIZES)?,
            state_commit: self.snapshot.version.commit.clone(),
            code_commit: code.and_then(|code| code.head.clone()),
            code_dirty: code.is_some_and(|code| code.dirty),
            handoff: prepared,
        })
    }

    fn focus(&self, goal: &'a GoalState, todo: &'a Todo) -> Result<Focus<'a>> {
        let notes = todo
            .state
            .notes
            .iter()
            .rev()
            .filter(|link| link.kind == RecordKind::Notes);
        Ok(Focus {
            todo,
            lease: self.lease(goal, todo),
            write_scope: goal.scope_of(todo),
            checks: settle::checks(&goal.goal, todo),
            turns: self.turns(goal, todo, 3)?.into_iter().rev().collect(),
            notes: self.records(goal, notes)?.into_iter().collect(),
            failures: self.failures(goal, todo)?,
            missing: self.dependencies(goal, todo)?.0,
        })
    }

    /// Newest first.
    fn done(&self, goal: &'a GoalState, today: Option<&CodeRef>) -> Result<Listing<Done<'a>>> {
        let mut todos: Vec<_> = goal
            .todos
            .summaries()
            .filter(|head| head.is_work() && head.status == Status::Done)
            .collect();
        todos.sort_unstable_by_key(|head| Reverse((head.closed_at, head.rank)));
        let mut first = vec![];
        for todo in todos
            .iter()
            .take(SIZES[0].0)
            .filter_map(|head| goal.todo(head.id).ok())
        {
            let receipt: Option<Receipt> = self.records(goal, last(&todo.state.turns, 1))?.pop();
            let evidence: Vec<Evidence> =
                self.records(goal, receipt.iter().flat_map(|receipt| &receipt.evidence))?;
            let evidence = evidence
                .into_iter()
                .min_by_key(|evidence| Reverse(evidence.grade))
                .map(|evidence| Proof {
                    id: evidence.id,
                    grade: evidence.grade,
                    summary: evidence.fact.describe(),
                    stale: today.is_some_and(|today| today.tree != evidence.code.tree),
                    code: evidence.code,
                });
            first.push(Done {
                todo_id: todo.id,
                text: &todo.spec.text,
                summary: receipt.and_then(|it| it.summary),
                evidence,
            });
        }
        Ok(Listing {
            first,
            total: todos.len(),
        })
    }
}
