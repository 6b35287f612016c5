//! What the rules look at: every goal, with its todos, gates and recent receipts.
//!
//! The store reads a [`State`] from one commit, and a rule changes it only through a `Tx`. Records
//! that no rule reads, such as notes and evidence, are not in it. Nothing derived is stored: see
//! `gate::status` for where a gate stands, and `board` for where a todo does.

use std::collections::{BTreeMap, BTreeSet};

use crate::kernel::Refusal;
use crate::kernel::goal;
use crate::kernel::todo::collection::Todos;
use crate::model::{
    Addition, Answer, Audit, Claim, Conflict, Digest, Effect, Gate, GateId, Glob, Goal, GoalId, Id,
    Noun, Observation, OwnerNote, Permit, PermitKind, Prefix, Receipt, Settings, Todo, TodoId,
    Trust,
};

/// How many matches the refusal of an ambiguous id lists.
const MAX_CANDIDATES: usize = 10;

/// All that one commit of the store holds for the rules.
#[derive(Clone, Debug)]
pub struct State {
    pub settings: Settings,
    pub trust: Trust,
    pub goals: Vec<GoalState>,
}

/// One goal with its records.
#[derive(Clone, Debug)]
pub struct GoalState {
    pub goal: Goal,
    pub todos: Todos,
    /// Oldest first, each with its `blocks` sorted.
    pub gates: Vec<Gate>,
    /// Every answer to each gate. [`GoalState::answer`] picks the one that counts.
    pub answers: BTreeMap<GateId, Vec<Answer>>,
    pub permits: Vec<Permit>,
    /// The digests of the commands that `permits` allow.
    pub authorised: BTreeSet<Digest>,
    /// Oldest first.
    pub owner_notes: Vec<OwnerNote>,
    pub effects: Vec<Effect>,
    pub audits: Vec<Audit>,
    pub conflicts: Vec<Conflict>,
    /// Oldest first.
    pub observations: Vec<Observation>,
    /// At least those in the quota window, and those since the oldest open turn began.
    pub receipts: Vec<Receipt>,
}

impl State {
    pub fn goal(&self, id: &GoalId) -> Result<&GoalState, Refusal> {
        let found = self.goals.iter().find(|state| state.goal.id == *id);
        found.ok_or_else(|| not_found(Noun::Goal, id))
    }

    /// The goal named, else the only one, else the only one that is not over, else the only one
    /// that is not closed.
    pub fn pick_goal(&self, named: Option<&GoalId>) -> Result<&GoalState, Refusal> {
        if let Some(id) = named {
            return self.goal(id);
        }
        let all = match &self.goals[..] {
            [] => return Err(Refusal::NoGoal {}),
            [only] => return Ok(only),
            all => all,
        };
        let mut candidates: Vec<&GoalState> = all.iter().filter(|it| !goal::is_over(it)).collect();
        if candidates.is_empty() {
            candidates = all.iter().filter(|it| it.goal.closed.is_none()).collect();
        }
        if candidates.is_empty() {
            candidates = all.iter().collect();
        }
        if let [only] = candidates[..] {
            return Ok(only);
        }
        let ids = candidates.iter().map(|state| state.goal.id.clone());
        Err(Refusal::AmbiguousGoal {
            candidates: ids.collect(),
        })
    }

    /// The goal named, else all of them.
    pub fn goals_within(&self, named: Option<&GoalId>) -> Result<&[GoalState], Refusal> {
        match named {
            Some(id) => Ok(std::slice::from_ref(self.goal(id)?)),
            None => Ok(&self.goals),
        }
    }

    /// The one todo whose id starts with `prefix`, in the goal named or else in any.
    pub fn find_todo(
        &self,
        named: Option<&GoalId>,
        prefix: Prefix<TodoId>,
    ) -> Result<(&GoalState, &Todo), Refusal> {
        let mut found = vec![];
        for goal in self.goals_within(named)? {
            found.extend(goal.todos.like(prefix).map(|todo| (goal, todo)));
        }
        only_match(Noun::Todo, prefix, &found, |(_, todo)| todo.id)
    }

    /// The one gate whose id starts with `prefix`, in the goal named or else in any.
    pub fn find_gate(
        &self,
        named: Option<&GoalId>,
        prefix: Prefix<GateId>,
    ) -> Result<(&GoalState, &Gate), Refusal> {
        let mut found = vec![];
        for goal in self.goals_within(named)? {
            let gates = goal.gates.iter().filter(|gate| prefix.matches(gate.id));
            found.extend(gates.map(|gate| (goal, gate)));
        }
        only_match(Noun::Gate, prefix, &found, |(_, gate)| gate.id)
    }

    /// The one open gate, in the goal named or else in any.
    pub fn only_open_gate(&self, named: Option<&GoalId>) -> Result<(&GoalState, &Gate), Refusal> {
        let mut open = vec![];
        for goal in self.goals_within(named)? {
            open.extend(goal.open_gates().map(|gate| (goal, gate)));
        }
        match open[..] {
            [] => Err(Refusal::NoOpenGate {}),
            [only] => Ok(only),
            _ => Err(Refusal::AmbiguousGate {
                candidates: open.iter().map(|(_, gate)| gate.id).collect(),
            }),
        }
    }
}

impl GoalState {
    /// A goal with no todos and no records.
    pub fn new(goal: Goal) -> Self {
        Self {
            goal,
            todos: Todos::default(),
            gates: vec![],
            answers: BTreeMap::new(),
            permits: vec![],
            authorised: BTreeSet::new(),
            owner_notes: vec![],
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
                let position = self
                    .gates
                    .partition_point(|other| (other.at, other.id) < (gate.at, gate.id));
                self.gates.insert(position, *gate);
            }
            Addition::Observation(observation) => self.observations.push(*observation),
            Addition::OwnerNote(note) => self.owner_notes.push(*note),
            Addition::Permit(permit) => {
                if let PermitKind::Commands { digests } = &permit.allows {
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
        let found = self.todos.like(id.into()).next();
        found.ok_or_else(|| not_found(Noun::Todo, id))
    }

    pub fn gate(&self, id: GateId) -> Result<&Gate, Refusal> {
        let found = self.gates.iter().find(|gate| gate.id == id);
        found.ok_or_else(|| not_found(Noun::Gate, id))
    }

    /// The whole id of the one todo whose id starts with `prefix`.
    pub fn resolve(&self, prefix: Prefix<TodoId>) -> Result<TodoId, Refusal> {
        let found: Vec<TodoId> = self.todos.like(prefix).map(|todo| todo.id).collect();
        only_match(Noun::Todo, prefix, &found, |id| id)
    }

    pub fn resolve_all(&self, prefixes: &[Prefix<TodoId>]) -> Result<Vec<TodoId>, Refusal> {
        let ids = prefixes.iter().map(|prefix| self.resolve(*prefix));
        ids.collect()
    }

    /// The todos that people and agents added, as opposed to loopx's planning todos.
    pub fn work(&self) -> impl Iterator<Item = &Todo> {
        self.todos.matching(|todo| todo.is_work())
    }

    /// Every claim, live or expired, with its todo.
    pub fn claims(&self) -> impl Iterator<Item = (&Todo, &Claim)> {
        self.todos
            .claimed()
            .filter_map(|todo| Some((todo, todo.state.claim.as_deref()?)))
    }

    /// Whether its workflow pins the code to end on. Such a goal tries work in order to throw most
    /// of it away, so a finished todo's work need not stay.
    pub fn discards_work(&self) -> bool {
        self.observations.iter().any(|seen| seen.pin.is_some())
    }

    /// Where a todo may write, provided that the goal's scope covers it.
    pub fn scope_of<'a>(&'a self, todo: &'a Todo) -> &'a [Glob] {
        if todo.spec.read_only || todo.state.review.submitted.is_some() {
            &[]
        } else if todo.spec.write_scope.is_empty() {
            &self.goal.write_scope
        } else {
            &todo.spec.write_scope
        }
    }
}

/// Whether each needed glob lies within one of the granted ones.
pub(super) fn covered(granted: &[Glob], needed: &[Glob]) -> bool {
    needed
        .iter()
        .all(|needed| granted.iter().any(|granted| granted.covers(needed)))
}

/// The one thing that a prefix matched, or a refusal that lists the matches.
fn only_match<I: Id, T: Copy>(
    kind: Noun,
    prefix: Prefix<I>,
    matches: &[T],
    id_of: fn(T) -> I,
) -> Result<T, Refusal> {
    match matches {
        [] => Err(not_found(kind, prefix)),
        [only] => Ok(*only),
        several => {
            let listed = several.iter().take(MAX_CANDIDATES);
            Err(Refusal::AmbiguousId {
                kind,
                id: prefix.to_string(),
                candidates: listed.map(|found| id_of(*found).to_string()).collect(),
            })
        }
    }
}

fn not_found(kind: Noun, id: impl ToString) -> Refusal {
    Refusal::NotFound {
        kind,
        id: id.to_string(),
    }
}
