//! The turn packet: all that an agent with no memory needs for one turn, most important first.
//!
//! A claim answers with it, and a runner gives it to its host as the prompt. This gathers the
//! variables of `templates/packet.md`, which a project can replace, so their names must stay.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::decide::Action;
use crate::kernel::goal::audit;
use crate::kernel::turn::OpenTurn;
use crate::kernel::turn::settle;
use crate::model::{
    AgentId, CommandLine, Condition, Evidence, Fact, Glob, Goal, Handoff, Link, Note, Receipt,
    Record, RecordKind, RepoPath, Run, Time, Todo, last_n,
};
use crate::view::error::Result;
use crate::view::render::Template;
use crate::view::todo::TurnView;
use crate::view::turn::answers::{AnsweredGate, answers};
use crate::view::turn::dependencies::{DependencyResult, MissingDependency};
use crate::view::turn::fit::ListSize;
use crate::view::{LeaseView, View};

/// Tried in turn until the packet fits.
const SIZES: [ListSize; 6] = [
    ListSize::new(12, 600),
    ListSize::new(8, 400),
    ListSize::new(6, 250),
    ListSize::new(4, 160),
    ListSize::new(2, 100),
    ListSize::new(1, 60),
];
/// One more than is ever shown, so that the template can tell that a list goes on.
pub(super) const MAX_ITEMS_READ: usize = SIZES[0].items + 1;
const TURNS_SHOWN: usize = 3;

/// How the packet's reader is to end its turn.
#[derive(Serialize)]
#[serde(tag = "by", rename_all = "snake_case")]
pub enum Finish {
    /// By a loopx command.
    Command {
        /// The flag that the command needs in order to say whose it is, if any.
        identity: String,
    },
    /// By a typed result, as a host.
    Result,
    /// By the exit code of its process.
    ExitCode,
}

impl Finish {
    /// `agent` is the name that the reader gave itself with `--agent-id`, if it did.
    pub fn by_command(agent: Option<&AgentId>) -> Self {
        Self::Command {
            identity: agent_flag(agent),
        }
    }
}

/// What to append to a command line so that it is this agent's.
pub(super) fn agent_flag(agent: Option<&AgentId>) -> String {
    match agent {
        Some(agent) => format!(" --agent-id {agent}"),
        None => String::new(),
    }
}

/// The template's variables. Lists of what has happened are newest first.
#[derive(Serialize)]
struct Packet<'a> {
    goal: &'a Goal,
    todo: &'a Todo,
    lease: Option<LeaseView>,
    decision: Action,
    finish: Finish,
    /// The reader held this turn already.
    resumed: bool,
    /// The owner's rejection holds the todo.
    rejected: bool,
    /// What an earlier holder of this todo left for the next.
    handoff: Option<Handoff>,
    /// Only a recurring todo has these two.
    last_success: Option<TurnView>,
    last_failure: Option<TurnView>,
    /// The monitor that the todo waited for.
    watched: Option<&'a Todo>,
    several_goals: bool,
    write_scope: &'a [Glob],
    checks: Vec<CommandLine>,
    /// Paths that an earlier turn changed outside the scope.
    #[serde(rename = "strays")]
    out_of_scope: Vec<&'a RepoPath>,
    /// The last check or audit that failed.
    failures: Vec<Run>,
    missing: Vec<MissingDependency>,
    answers: Vec<AnsweredGate<'a>>,
    turns: Vec<TurnView>,
    tried: Vec<Note>,
    notes: Vec<Note>,
    decisions: Vec<Note>,
    findings: Vec<DependencyResult<'a>>,
}

impl<'a> View<'a> {
    /// The packet for a turn on this todo, as Markdown.
    pub fn packet(&self, goal: &'a GoalState, todo: &'a Todo, finish: Finish) -> Result<String> {
        self.packet_with_news(goal, todo, finish, None)
    }

    /// The packet for a turn that the reader holds already. It leads with what the owner has
    /// answered since the turn began.
    pub fn resumed_packet(&self, open: OpenTurn<'a>, finish: Finish) -> Result<String> {
        self.packet_with_news(open.goal, open.todo, finish, Some(open.claim.opened_at))
    }

    fn packet_with_news(
        &self,
        goal: &'a GoalState,
        todo: &'a Todo,
        finish: Finish,
        resumed_since: Option<Time>,
    ) -> Result<String> {
        let dependencies = self.dependencies(goal, todo)?;
        let mut answers = answers(goal, Some(todo), resumed_since);
        answers.truncate(MAX_ITEMS_READ);
        let watched = match todo.state.resume_when {
            Some(Condition::MonitorChanged { monitor, .. }) => goal.todo(monitor).ok(),
            _ => None,
        };
        let left_behind = todo.state.out_of_scope.iter();
        let packet = Packet {
            goal: &goal.goal,
            todo,
            lease: self.lease(goal, todo),
            decision: Action::on(todo),
            finish,
            resumed: resumed_since.is_some(),
            rejected: self.board(goal).rejections_of(todo).next().is_some(),
            handoff: self.latest_handoff_of(goal, todo)?,
            last_success: self.turn_of_receipt(goal, todo.state.last_success)?,
            last_failure: self.turn_of_receipt(goal, todo.state.last_failure)?,
            watched,
            several_goals: self.snapshot.state.goals.len() > 1,
            write_scope: goal.scope_of(todo),
            checks: settle::checks(&goal.goal, todo),
            out_of_scope: left_behind.map(|left| &left.change.path).collect(),
            failures: self.failures(goal, todo)?,
            missing: dependencies.missing,
            answers,
            turns: self.latest_turns(goal, todo)?,
            tried: self.tried_notes(goal, todo)?,
            notes: self.latest_notes(goal, todo, RecordKind::Notes)?,
            decisions: self.latest(goal, RecordKind::Decisions, MAX_ITEMS_READ)?,
            findings: dependencies.results,
        };
        self.render_to_fit(Template::Packet, &packet, &SIZES)
    }

    fn latest_handoff_of(&self, goal: &GoalState, todo: &Todo) -> Result<Option<Handoff>> {
        let handoffs = self.handoffs(goal)?.into_iter();
        let of_todo = handoffs.filter(|handoff| handoff.todo == Some(todo.id));
        Ok(of_todo.max_by_key(|handoff| handoff.rank))
    }

    fn turn_of_receipt(&self, goal: &GoalState, receipt: Option<Link>) -> Result<Option<TurnView>> {
        let mut receipts: Vec<Receipt> = self.records(goal, &receipt)?;
        Ok(receipts.pop().map(TurnView::from))
    }

    /// The todo's last few turns, newest first.
    pub(super) fn latest_turns(&self, goal: &GoalState, todo: &Todo) -> Result<Vec<TurnView>> {
        let mut turns = self.turns(goal, todo, TURNS_SHOWN)?;
        turns.reverse();
        Ok(turns)
    }

    fn latest_notes(&self, goal: &GoalState, todo: &Todo, kind: RecordKind) -> Result<Vec<Note>> {
        let newest_first = todo.state.notes.iter().rev();
        let of_kind = newest_first.filter(|link| link.kind == kind);
        Ok(self.records(goal, of_kind.take(MAX_ITEMS_READ))?)
    }

    /// Those of this todo, and then those of the rest of the goal.
    fn tried_notes(&self, goal: &GoalState, todo: &Todo) -> Result<Vec<Note>> {
        let mut tried = self.latest_notes(goal, todo, RecordKind::Tried)?;
        for note in self.latest::<Note>(goal, RecordKind::Tried, MAX_ITEMS_READ)? {
            if !todo.state.notes.contains(&note.link()) {
                tried.push(note);
            }
        }
        Ok(tried)
    }

    /// What the turn has to put right: the todo's last check if that did not pass, or for a
    /// planning turn the checks of the audit that failed.
    pub(super) fn failures(&self, goal: &GoalState, todo: &Todo) -> Result<Vec<Run>> {
        let mut runs = vec![];
        if !todo.is_plan() {
            runs.extend(self.last_check(goal, todo)?);
        } else if let Some(audit) = audit::failed(goal) {
            runs.clone_from(&audit.checks);
        }
        runs.retain(Run::blocks_completion);
        Ok(runs)
    }

    fn last_check(&self, goal: &GoalState, todo: &Todo) -> Result<Option<Run>> {
        let links = last_n(&todo.state.evidence, MAX_ITEMS_READ);
        let recent: Vec<Evidence> = self.records(goal, links)?;
        for evidence in recent.into_iter().rev() {
            if let Fact::Check(run) = evidence.fact {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }
}
