//! The frontier: which todos a caller can start now, and what holds each of the others.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::fmt;

use crate::kernel::goal::audit;
use crate::kernel::state::covered;
use crate::kernel::todo::collection::{TodoEntry, TodoSummary};
use crate::kernel::todo::monitor;
use crate::kernel::turn::lease::{self, Lease};
use crate::kernel::{Caller, GateStatus, GoalState, Refusal, State};
use crate::model::{
    AgentId, Allows, Answer, Capability, Claim, Condition, Gate, GateKind, Glob, Id, Status, Text,
    Time, Todo, TodoId, Verdict, excerpt,
};

/// Every agent is taken to have these.
const ASSUMED_CAPABILITIES: [&str; 3] = ["shell", "filesystem_read", "filesystem_write"];

/// One goal, as one caller sees it at one moment.
pub struct Board<'a> {
    pub state: &'a State,
    pub goal: &'a GoalState,
    pub caller: &'a Caller,
    pub now: Time,
    pub open_gates: Vec<&'a Gate>,
    rejected: Vec<(&'a Gate, &'a Answer)>,
    /// Live claims with a declared scope, in any goal.
    writers: Vec<&'a Todo>,
}

/// Why a todo cannot be started. It displays as the rest of a sentence about the todo.
#[derive(Clone, Copy, Debug)]
pub enum Hold<'a> {
    Closed(Status),
    Gated(&'a Gate),
    Rejected(&'a Gate, &'a Answer),
    Held(Lease<'a>),
    Parked(Status, Option<&'a Text>),
    Dependency(TodoId),
    MeantFor(&'a AgentId),
    Author(TodoId),
    NotFor(&'a AgentId),
    Capability(&'a Capability),
    ScopeBusy(TodoId),
    NotBefore(Time),
    Waits(Condition),
    /// It is a monitor.
    Watching,
}

impl<'a> Board<'a> {
    pub fn new(state: &'a State, goal: &'a GoalState, caller: &'a Caller, now: Time) -> Self {
        let answered = goal
            .gates
            .iter()
            .filter_map(|gate| Some((gate, goal.answer(gate)?)));
        let writers = state.goals.iter().flat_map(|goal| {
            let declared = goal
                .claims()
                .map(|(todo, _)| todo)
                .filter(|todo| !todo.spec.write_scope.is_empty());
            declared.filter(move |todo| {
                Lease::of(goal, todo, now).is_some_and(|lease| lease.keeps_out(caller))
            })
        });
        Self {
            state,
            goal,
            caller,
            now,
            open_gates: goal.open_gates().collect(),
            rejected: answered
                .filter(|(_, answer)| answer.verdict == Verdict::Rejected)
                .collect(),
            writers: writers.collect(),
        }
    }

    pub fn lease(&self, todo: &'a Todo) -> Option<Lease<'a>> {
        Lease::of(self.goal, todo, self.now)
    }

    /// The gate in a todo's way. No path lets an agent change or settle such a todo.
    pub fn gate_on(&self, todo: &Todo) -> Option<Hold<'a>> {
        let rejected = self
            .rejections_of(todo)
            .next()
            .map(|(gate, answer)| Hold::Rejected(gate, answer));
        let open = || {
            self.open_gates
                .iter()
                .copied()
                .find(|gate| lease::blocks(gate, todo))
        };
        rejected.or_else(|| {
            open()
                .or_else(|| self.grant_for(&todo.spec.write_scope))
                .map(Hold::Gated)
        })
    }

    /// The rejections that bind a todo until the owner reopens it.
    pub fn rejections_of(&self, todo: &Todo) -> impl Iterator<Item = (&'a Gate, &'a Answer)> {
        self.rejected.iter().copied().filter(move |(gate, answer)| {
            let reopen = Allows::Reopen {
                todo: todo.id,
                gate: gate.id,
            };
            // A no to everything leaves room for new work that takes it into account.
            let binds = if gate.blocks_all {
                todo.created_at <= answer.at
            } else {
                lease::blocks(gate, todo)
            };
            binds
                && !self
                    .goal
                    .permits
                    .iter()
                    .any(|permit| permit.allows == reopen)
        })
    }

    /// The open grant that would give a scope which the goal lacks.
    pub fn grant_for(&self, scope: &[Glob]) -> Option<&'a Gate> {
        self.open_gates
            .iter()
            .copied()
            .find(|gate| match &gate.kind {
                GateKind::Grant { proposal } => {
                    !covered(&self.goal.goal.write_scope, scope)
                        && covered(proposal.write_scope.as_deref().unwrap_or(&[]), scope)
                }
                _ => false,
            })
    }

    pub fn refuse_if_gated(&self, todo: &Todo) -> Result<(), Refusal> {
        self.gate_on(todo)
            .map_or(Ok(()), |hold| Err(hold.refusal(todo, self.caller)))
    }

    /// An unfinished todo that this one waits for. A superseded todo stands for its replacements.
    pub fn pending_dependency(&self, todo: &Todo) -> Option<TodoId> {
        let mut replacements: Vec<TodoId> = vec![];
        let mut seen = BTreeSet::new();
        let mut direct = todo.spec.after.iter().copied();
        while let Some(id) = direct.next().or_else(|| replacements.pop()) {
            match self.goal.todo(id) {
                Ok(other)
                    if other.state.status == Status::Done || other.state.last_success.is_some() => {
                }
                Ok(other) if other.state.status == Status::Superseded => {
                    replacements.extend(
                        other
                            .state
                            .replaced_by
                            .iter()
                            .filter(|id| **id != todo.id && seen.insert(**id)),
                    );
                }
                _ => return Some(id),
            }
        }
        None
    }

    pub fn hold(&self, todo: &'a Todo) -> Option<Hold<'a>> {
        if todo.is_closed() {
            return Some(Hold::Closed(todo.state.status));
        }
        let held = || {
            self.lease(todo)
                .filter(|lease| lease.keeps_out(self.caller))
                .map(Hold::Held)
        };
        let early = || {
            todo.state
                .not_before
                .filter(|time| *time > self.now)
                .map(Hold::NotBefore)
        };
        self.gate_on(todo)
            .or_else(held)
            .or_else(|| self.unfit(todo))
            .or_else(early)
    }

    /// What would hold a todo even if it were free.
    pub fn unfit(&self, todo: &'a Todo) -> Option<Hold<'a>> {
        let lacks = |needed: &&Capability| {
            !ASSUMED_CAPABILITIES.contains(&&***needed)
                && !self.caller.capabilities.contains(needed)
        };
        let awaited = todo
            .state
            .resume_when
            .filter(|condition| !monitor::has_come(self.goal, *condition, self.now));
        // A todo that was deferred until something comes is not parked for good.
        let resumes = todo.state.status == Status::Deferred
            && todo.state.resume_when.is_some()
            && todo.spec.every.is_none();
        (todo.state.status != Status::Open && !resumes)
            .then_some(Hold::Parked(todo.state.status, todo.state.reason.as_ref()))
            .or_else(|| todo.monitor().map(|_| Hold::Watching))
            .or_else(|| awaited.map(Hold::Waits))
            .or_else(|| self.pending_dependency(todo).map(Hold::Dependency))
            .or_else(|| self.barred(todo, &self.caller.agent))
            .or_else(|| {
                todo.spec
                    .capabilities
                    .iter()
                    .find(lacks)
                    .map(Hold::Capability)
            })
            .or_else(|| self.scope_busy(todo))
    }

    /// Whether another live claim has declared a scope that overlaps this todo's.
    pub fn scope_busy(&self, todo: &Todo) -> Option<Hold<'a>> {
        let clashes = |other: &&&Todo| {
            other.id != todo.id
                && other.spec.write_scope.iter().any(|theirs| {
                    todo.spec
                        .write_scope
                        .iter()
                        .any(|ours| ours.overlaps(theirs))
                })
        };
        self.writers
            .iter()
            .find(clashes)
            .map(|other| Hold::ScopeBusy(other.id))
    }

    /// Whether the todo is not this agent's to do.
    pub fn barred(&self, todo: &'a Todo, agent: &AgentId) -> Option<Hold<'a>> {
        let wrote = |id: &TodoId| {
            self.lineage(*id)
                .iter()
                .any(|work| work.state.worked_by.contains(agent))
        };
        let for_another = todo
            .spec
            .meant_for
            .as_ref()
            .filter(|name| *name != agent)
            .map(Hold::MeantFor);
        let named = || {
            todo.spec
                .not_for
                .iter()
                .find(|name| *name == agent)
                .map(Hold::NotFor)
        };
        for_another
            .or_else(named)
            .or_else(|| todo.spec.not_by_author_of.filter(wrote).map(Hold::Author))
    }

    /// A todo and whatever replaced it.
    pub fn lineage(&self, id: TodoId) -> Vec<&'a Todo> {
        let mut found: Vec<&Todo> = vec![];
        let mut pending = vec![id];
        while let Some(todo) = pending.pop().and_then(|id| self.goal.todo(id).ok()) {
            if !found.iter().any(|seen| seen.id == todo.id) {
                pending.extend(&todo.state.replaced_by);
                found.push(todo);
            }
        }
        found
    }

    /// Unfinished todos in the order of work: priority, the caller's own continuation, creation.
    pub fn queue(&self) -> Vec<&'a Todo> {
        self.in_order().map(TodoEntry::todo).collect()
    }

    /// The queue, sorted only as far as it is read.
    pub fn in_order(&self) -> impl Iterator<Item = &'a TodoEntry> + use<'a> {
        let entries = self.goal.todos.entries();
        let key = |(at, entry): (usize, &TodoEntry)| {
            let head = entry.summary();
            let is_own = head.flags.started
                && entry.todo().state.worked_by.last() == Some(&self.caller.agent);
            (!head.is_closed()).then_some(Reverse((head.priority, !is_own, head.rank, at)))
        };
        let mut heap: BinaryHeap<_> = entries.iter().enumerate().filter_map(key).collect();
        std::iter::from_fn(move || heap.pop().map(|Reverse((.., at))| &entries[at]))
    }

    pub fn frontier(&self) -> impl Iterator<Item = &'a Todo> {
        self.in_order()
            .map(TodoEntry::todo)
            .filter(|todo| self.hold(todo).is_none())
    }

    /// The caller's claims in this worktree, expired ones included.
    pub fn callers_claims(&self) -> impl Iterator<Item = &'a Todo> {
        let is_own = |claim: &Claim| {
            claim.agent == self.caller.agent
                && (claim.place.worktree == self.caller.place.worktree || claim.handed_over)
        };
        self.goal
            .claims()
            .filter(move |(_, claim)| is_own(claim))
            .map(|(todo, _)| todo)
    }

    /// Why the goal is stopped, if the owner stopped it.
    pub fn pause(&self) -> Option<String> {
        let goal = &self.goal.goal;
        let turned_down = |gate: &Gate| {
            matches!(gate.kind, GateKind::Grant { .. })
                && self.goal.status(gate) == GateStatus::Rejected
        };
        let why = if goal.paused {
            "the owner paused it"
        } else if goal.quota.compute() == 0.0 {
            "its compute share is 0"
        } else if goal.provisional && self.goal.gates.iter().any(turned_down) {
            "the owner rejected it"
        } else {
            return None;
        };
        Some(format!("the goal {} is stopped: {why}", goal.id))
    }

    /// Whether there is nothing to do but plan, and no planning todo yet.
    pub fn needs_plan(&self) -> bool {
        let asked = |gate: &&Gate| {
            !matches!(
                gate.kind,
                GateKind::Grant { .. } | GateKind::Authorise { .. }
            )
        };
        self.goal.todos.are_closed()
            && !self.open_gates.iter().any(asked)
            && (!self.goal.todos.summaries().any(TodoSummary::is_work)
                || audit::failed(self.goal).is_some())
    }
}

impl fmt::Display for Hold<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let because = |reason: Option<&Text>| {
            reason
                .map(|text| format!(": {}", excerpt(text, 200)))
                .unwrap_or_default()
        };
        match self {
            Self::Closed(status) => write!(f, "is {status}"),
            Self::Gated(gate) => write!(f, "waits for the owner at {}", gate.id.short()),
            Self::Rejected(gate, answer) => {
                write!(
                    f,
                    "was rejected by the owner at {}{}",
                    gate.id.short(),
                    because(answer.text.as_ref())
                )
            }
            Self::Held(lease) => write!(f, "is held by {}", lease.claim.agent),
            Self::Parked(status, reason) => write!(f, "is {status}{}", because(*reason)),
            Self::Dependency(id) => write!(f, "waits for {}", id.short()),
            Self::MeantFor(agent) => write!(f, "is meant for {agent}"),
            Self::Author(id) => write!(f, "is not for whoever worked on {}", id.short()),
            Self::NotFor(agent) => write!(f, "is not for {agent}, who worked on what it judges"),
            Self::Capability(name) => write!(f, "needs the capability {name}"),
            Self::ScopeBusy(id) => write!(f, "would write where {} is writing", id.short()),
            Self::NotBefore(at) | Self::Waits(Condition::ResumeAt { at }) => {
                write!(f, "is not due until {}", at.brief())
            }
            Self::Waits(Condition::TodoDone { todo }) => write!(f, "waits for {}", todo.short()),
            Self::Waits(Condition::MonitorChanged { monitor, .. }) => {
                write!(f, "waits for a change in {}", monitor.short())
            }
            Self::Watching => write!(f, "is a monitor, which loopx polls"),
        }
    }
}

impl Hold<'_> {
    pub fn refusal(&self, todo: &Todo, caller: &Caller) -> Refusal {
        let todo_id = todo.id;
        match *self {
            Self::Closed(status) => Refusal::TodoClosed { todo_id, status },
            Self::Gated(gate) | Self::Rejected(gate, _) => Refusal::Gated {
                gate_id: gate.id,
                reason: format!("{} {self}", todo_id.short()),
            },
            Self::Held(lease) => Refusal::AlreadyClaimed {
                todo_id,
                claimed_by: lease.claim.agent.clone(),
                expires_at: lease.expires_at,
                elsewhere: lease.claim.place.worktree != caller.place.worktree,
            },
            Self::Dependency(waits_for) => Refusal::DependencyPending { todo_id, waits_for },
            Self::MeantFor(_) | Self::Author(_) | Self::NotFor(_) => Refusal::NotAssigned {
                todo_id,
                reason: self.to_string(),
            },
            Self::Capability(name) => Refusal::CapabilityMissing {
                todo_id,
                capability: name.clone(),
            },
            Self::ScopeBusy(held_todo_id) => Refusal::ScopeConflict {
                todo_id,
                held_todo_id,
            },
            Self::Parked(..) | Self::NotBefore(_) | Self::Waits(_) | Self::Watching => {
                Refusal::NotReady {
                    todo_id,
                    reason: self.to_string(),
                }
            }
        }
    }

    /// When the hold ends by itself, if it does.
    pub fn ends_at(&self, caller: &Caller) -> Option<Time> {
        match self {
            Self::Held(lease) => Some(lease.free_at(caller)),
            Self::NotBefore(at) | Self::Waits(Condition::ResumeAt { at }) => Some(*at),
            _ => None,
        }
    }
}
