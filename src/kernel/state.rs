//! What the rules look at: every goal with its todos, gates and recent receipts.

use std::collections::{BTreeMap, BTreeSet};

use crate::kernel::goal::audit;
use crate::kernel::todo::collection::Todos;
use crate::kernel::{Refusal, authority};
use crate::model::{
    Addition, Allows, Answer, Audit, Claim, Conflict, Digest, Effect, EffectStage, Gate, GateId,
    GateKind, Glob, Goal, GoalId, Id, Noun, Observation, Permit, Prefix, Receipt, Settings, Todo,
    TodoId, Trust, Verdict, word_enum,
};

#[derive(Clone, Debug)]
pub struct State {
    pub settings: Settings,
    pub trust: Trust,
    pub goals: Vec<GoalState>,
}

#[derive(Clone, Debug)]
pub struct GoalState {
    pub goal: Goal,
    pub todos: Todos,
    /// Oldest first, each with its `blocks` sorted.
    pub gates: Vec<Gate>,
    pub answers: BTreeMap<GateId, Vec<Answer>>,
    pub permits: Vec<Permit>,
    /// The digests in `permits`.
    pub authorised: BTreeSet<Digest>,
    pub effects: Vec<Effect>,
    pub audits: Vec<Audit>,
    pub conflicts: Vec<Conflict>,
    /// Oldest first.
    pub observations: Vec<Observation>,
    /// At least those in the quota window, and those since the oldest open turn began.
    pub receipts: Vec<Receipt>,
}

word_enum! {
    GateStatus {
        Open = "open",
        Approved = "approved",
        Answered = "answered",
        Rejected = "rejected",
        /// Never answered, and nothing hangs on it any more.
        Withdrawn = "withdrawn",
    }
}

/// The only candidate, or a refusal that lists them.
fn only<I: Id, T>(kind: Noun, prefix: Prefix<I>, mut found: Vec<(I, T)>) -> Result<T, Refusal> {
    if found.len() > 1 {
        let candidates = found
            .iter()
            .take(10)
            .map(|(id, _)| id.to_string())
            .collect();
        return Err(Refusal::AmbiguousId {
            kind,
            id: prefix.to_string(),
            candidates,
        });
    }
    found
        .pop()
        .map(|(_, found)| found)
        .ok_or_else(|| Refusal::NotFound {
            kind,
            id: prefix.to_string(),
        })
}

impl State {
    pub fn goal(&self, id: &GoalId) -> Result<&GoalState, Refusal> {
        self.goals
            .iter()
            .find(|state| state.goal.id == *id)
            .ok_or_else(|| Refusal::NotFound {
                kind: crate::model::Noun::Goal,
                id: id.to_string(),
            })
    }

    /// The goal named, else the only unfinished one, else the only one.
    pub fn pick_goal(&self, named: Option<&GoalId>) -> Result<&GoalState, Refusal> {
        match (named, &self.goals[..]) {
            (Some(id), _) => self.goal(id),
            (None, []) => Err(Refusal::NoGoal {}),
            (None, [only]) => Ok(only),
            (None, all) => {
                let unfinished: Vec<&GoalState> =
                    all.iter().filter(|goal| !audit::finished(goal)).collect();
                let candidates = match &unfinished[..] {
                    [only] => return Ok(only),
                    [] => all.iter().collect(),
                    _ => unfinished,
                };
                Err(Refusal::AmbiguousGoal {
                    candidates: candidates
                        .iter()
                        .map(|state| state.goal.id.clone())
                        .collect(),
                })
            }
        }
    }

    /// The goal named, else all of them.
    pub fn goals_within(&self, named: Option<&GoalId>) -> Result<&[GoalState], Refusal> {
        named.map_or(Ok(&self.goals), |id| {
            self.goal(id).map(std::slice::from_ref)
        })
    }

    pub fn find_todo(
        &self,
        named: Option<&GoalId>,
        prefix: Prefix<TodoId>,
    ) -> Result<(&GoalState, &Todo), Refusal> {
        let goals = self.goals_within(named)?.iter();
        only(
            Noun::Todo,
            prefix,
            goals
                .flat_map(|goal| {
                    goal.todos
                        .like(prefix)
                        .map(move |todo| (todo.id, (goal, todo)))
                })
                .collect(),
        )
    }

    pub fn find_gate(
        &self,
        named: Option<&GoalId>,
        prefix: Prefix<GateId>,
    ) -> Result<(&GoalState, &Gate), Refusal> {
        let gates = self
            .goals_within(named)?
            .iter()
            .flat_map(|goal| goal.gates.iter().map(move |gate| (gate.id, (goal, gate))));
        only(
            Noun::Gate,
            prefix,
            gates.filter(|(id, _)| prefix.matches(*id)).collect(),
        )
    }
}

impl GoalState {
    pub fn new(goal: Goal) -> Self {
        Self {
            goal,
            todos: Todos::default(),
            gates: vec![],
            answers: BTreeMap::new(),
            permits: vec![],
            authorised: BTreeSet::new(),
            effects: vec![],
            audits: vec![],
            conflicts: vec![],
            observations: vec![],
            receipts: vec![],
        }
    }

    /// Takes in a record, if the rules read its kind.
    pub fn absorb(&mut self, record: Addition) {
        match record {
            Addition::Answer(answer) => self.answers.entry(answer.gate).or_default().push(*answer),
            Addition::Audit(audit) => self.audits.push(*audit),
            Addition::Conflict(conflict) => self.conflicts.push(*conflict),
            Addition::Effect(effect) => self.effects.push(*effect),
            Addition::Gate(mut gate) => {
                gate.blocks.sort();
                let at = self
                    .gates
                    .partition_point(|other| (other.at, other.id) < (gate.at, gate.id));
                self.gates.insert(at, *gate);
            }
            Addition::Observation(observation) => self.observations.push(*observation),
            Addition::Permit(permit) => {
                if let Allows::Commands { digests } = &permit.allows {
                    self.authorised.extend(digests.iter().cloned());
                }
                self.permits.push(*permit);
            }
            Addition::Receipt(receipt) => self.receipts.push(*receipt),
            Addition::Code(_)
            | Addition::Evidence(_)
            | Addition::Handoff(_)
            | Addition::KeptResult(_)
            | Addition::Note(_) => {}
        }
    }

    pub fn todo(&self, id: TodoId) -> Result<&Todo, Refusal> {
        self.todos
            .like(id.into())
            .next()
            .ok_or_else(|| Refusal::NotFound {
                kind: crate::model::Noun::Todo,
                id: id.to_string(),
            })
    }

    pub fn resolve(&self, prefix: Prefix<TodoId>) -> Result<TodoId, Refusal> {
        only(
            Noun::Todo,
            prefix,
            self.todos
                .like(prefix)
                .map(|todo| (todo.id, todo.id))
                .collect(),
        )
    }

    /// The todos that people and agents added, as opposed to loopx's planning todos.
    pub fn work(&self) -> impl Iterator<Item = &Todo> {
        self.todos.iter().filter(|todo| !todo.is_plan())
    }

    pub fn claims(&self) -> impl Iterator<Item = (&Todo, &Claim)> {
        self.todos
            .claimed()
            .filter_map(|todo| Some((todo, todo.state.claim.as_deref()?)))
    }

    pub fn gate(&self, id: GateId) -> Result<&Gate, Refusal> {
        self.gates
            .iter()
            .find(|gate| gate.id == id)
            .ok_or_else(|| Refusal::NotFound {
                kind: crate::model::Noun::Gate,
                id: id.to_string(),
            })
    }

    /// The answer that counts: the owner's own before a relayed one, and a rejection before the rest.
    pub fn answer(&self, gate: &Gate) -> Option<&Answer> {
        let answers = self.answers.get(&gate.id)?;
        let digest = gate.digest();
        let valid = |answer: &&Answer| {
            answer.question_digest == digest
                && (!answer.relayed || authority::may_relay(&self.goal, gate))
        };
        answers.iter().filter(valid).min_by_key(|answer| {
            (
                answer.relayed,
                answer.verdict != Verdict::Rejected,
                answer.at,
                answer.id,
            )
        })
    }

    pub fn status(&self, gate: &Gate) -> GateStatus {
        match self.answer(gate).map(|answer| answer.verdict) {
            Some(Verdict::Approved) => GateStatus::Approved,
            Some(Verdict::Answered) => GateStatus::Answered,
            Some(Verdict::Rejected) => GateStatus::Rejected,
            None if self.is_moot(gate) => GateStatus::Withdrawn,
            None => GateStatus::Open,
        }
    }

    fn is_moot(&self, gate: &Gate) -> bool {
        let closed = |id: &TodoId| self.todo(*id).is_ok_and(Todo::is_closed);
        let work_is_gone = || !gate.blocks.is_empty() && gate.blocks.iter().all(closed);
        match &gate.kind {
            GateKind::Scope { write_scope } => {
                let has_it = |id: &TodoId| {
                    self.todo(*id)
                        .is_ok_and(|todo| self.has_share_of(todo, write_scope))
                };
                work_is_gone()
                    || (covered(&self.goal.write_scope, write_scope)
                        && gate.blocks.iter().all(has_it))
            }
            GateKind::Stall => work_is_gone(),
            GateKind::Authorise { commands } => commands
                .iter()
                .all(|command| authority::of(self, command).is_granted()),
            GateKind::Audit { basis, .. } => audit::basis(self).as_ref() != Some(basis),
            GateKind::Outcome { of } => self
                .effects
                .iter()
                .any(|effect| effect.gate == *of && effect.stage != EffectStage::Intent),
            // One that blocks work stays, or withdrawing it would be a way round it.
            GateKind::Question { .. } | GateKind::Command { .. } => {
                let is_its_own = self
                    .observations
                    .iter()
                    .any(|seen| seen.gate == Some(gate.id));
                is_its_own
                    && gate.blocks.is_empty()
                    && !gate.blocks_all
                    && self.observed(&gate.withdrawal()).is_some()
            }
            GateKind::Grant { .. } => false,
        }
    }

    pub fn open_gates(&self) -> impl Iterator<Item = &Gate> {
        self.gates
            .iter()
            .filter(|gate| self.status(gate) == GateStatus::Open)
    }

    /// Where a todo may write, provided that the goal's scope covers it.
    pub fn scope_of<'a>(&'a self, todo: &'a Todo) -> &'a [Glob] {
        match &todo.spec.write_scope[..] {
            _ if todo.spec.read_only => &[],
            [] => &self.goal.write_scope,
            declared => declared,
        }
    }

    /// Whether a todo needs no widening for a scope gate that blocks it. One gate may serve a whole plan,
    /// and then each todo has declared its own part.
    pub(super) fn has_share_of(&self, todo: &Todo, scope: &[Glob]) -> bool {
        todo.is_plan()
            || covered(self.scope_of(todo), scope)
            || todo
                .spec
                .write_scope
                .iter()
                .any(|glob| scope.contains(glob))
    }
}

pub(super) fn covered(granted: &[Glob], needed: &[Glob]) -> bool {
    needed
        .iter()
        .all(|needed| granted.iter().any(|granted| granted.covers(needed)))
}
