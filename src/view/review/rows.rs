//! The body of a review packet: turns, decisions, gates, spend and signatures.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;

use crate::kernel::gate::effect;
use crate::kernel::{GateStatus, GoalState};
use crate::model::{
    AgentId, Change, CodeRef, EffectStage, Evidence, Gate, GateId, GoalId, Grade, Note, Oid, Op,
    RecordKind, ResultKind, Role, Text, Time, TodoId, TurnId,
};
use crate::store::keys;
use crate::view::gate::GateRow;
use crate::view::review::ledger::Turn;
use crate::view::review::{Case, Result};
use crate::view::{EvidenceView, Page, last};
use crate::workspace::Lines;

/// Lines are counted for at most this many files at a time.
const MAX_COUNTED_FILES: usize = 2000;

#[derive(Serialize)]
pub struct Diffstat {
    files: usize,
    #[serde(flatten)]
    lines: Lines,
    /// Files whose lines are not in the sums: binary, large, or not in this clone.
    uncounted: usize,
}

#[derive(Serialize)]
pub struct TurnRow<'a> {
    turn_id: TurnId,
    goal_id: &'a GoalId,
    todo_id: TodoId,
    text: Option<&'a Text>,
    agent_id: AgentId,
    /// None while it is open.
    result_kind: Option<ResultKind>,
    summary: Option<Text>,
    state_commit: Option<Oid>,
    /// The code that it ended on, which a rebase may have left behind.
    code: Option<CodeRef>,
    /// The commits of the range that hold its work.
    commits: Vec<Oid>,
    diffstat: Diffstat,
    evidence: Vec<EvidenceView>,
    slots: u64,
    at: Time,
}

#[derive(Serialize)]
pub struct DecisionRow {
    #[serde(flatten)]
    note: Note,
    state_commit: Option<Oid>,
}

#[derive(Serialize)]
pub struct GateLine {
    #[serde(flatten)]
    row: GateRow,
    /// What came of its command.
    effect: Option<EffectStage>,
    /// Of the answer, or else of the question.
    state_commit: Option<Oid>,
}

#[derive(Default, Serialize)]
pub struct Spend {
    turns: usize,
    slots: u64,
    tokens: u64,
    cost: f64,
}

/// There is no packet of a state with a commit that fails verification.
#[derive(Serialize)]
pub struct Signatures<'a> {
    verified_commits: usize,
    root: &'a Oid,
    root_pinned: bool,
    owner_keys: Vec<String>,
    remote: Option<Text>,
    shared: bool,
    unpushed_commits: usize,
}

/// The latest state commit about each turn and gate.
#[derive(Default)]
pub(super) struct Log {
    turns: HashMap<TurnId, Oid>,
    gates: HashMap<GateId, Oid>,
}

impl<'a> Case<'_, 'a> {
    pub(super) fn log(&self) -> Result<Log> {
        let mut turns: HashSet<TurnId> = self.turns.iter().map(|turn| turn.id).collect();
        let mut gates: HashSet<GateId> = self
            .gates_in_scope()
            .iter()
            .map(|(_, gate)| gate.id)
            .collect();
        let (mut log, mut commits) = (
            Log::default(),
            self.view.store.repo.log(&self.view.snapshot.version.commit),
        );
        while !(turns.is_empty() && gates.is_empty()) {
            let Some(commit) = commits.next().transpose()? else {
                break;
            };
            if matches!(commit.message.op, Some(Op::Spend | Op::Intent | Op::Effect)) {
                continue;
            }
            log.turns.extend(
                commit
                    .message
                    .turn_id
                    .filter(|id| turns.remove(id))
                    .map(|id| (id, commit.id.clone())),
            );
            log.gates.extend(
                commit
                    .message
                    .gate_id
                    .filter(|id| gates.remove(id))
                    .map(|id| (id, commit.id.clone())),
            );
        }
        Ok(log)
    }

    pub(super) fn diffstat<'d>(&self, changes: impl Iterator<Item = &'d Change>) -> Diffstat {
        let mut stat = Diffstat {
            files: 0,
            lines: Lines::default(),
            uncounted: 0,
        };
        for change in changes {
            stat.files += 1;
            match (stat.files <= MAX_COUNTED_FILES)
                .then(|| self.workspace.count_lines(change))
                .flatten()
            {
                Some(Lines { added, removed }) => {
                    stat.lines = Lines {
                        added: stat.lines.added + added,
                        removed: stat.lines.removed + removed,
                    }
                }
                None => stat.uncounted += 1,
            }
        }
        stat
    }

    pub(super) fn turn_rows(&self, log: &Log) -> (Vec<TurnRow<'a>>, Page) {
        let numbered = || self.commits.iter().enumerate();
        let by_id: HashMap<&Oid, usize> = numbered().map(|(at, commit)| (&commit.id, at)).collect();
        let by_content: HashMap<_, usize> = numbered()
            .flat_map(|(at, commit)| {
                commit
                    .changes
                    .iter()
                    .map(move |change| ((&change.path, &change.after), at))
            })
            .collect();
        let commits = |turn: &Turn| -> Vec<Oid> {
            if turn.changes().next().is_none() {
                return vec![];
            }
            // By ancestry while its own commits are there, and by content once they are rewritten.
            let [start, end] =
                [turn.opened.code.as_ref(), turn.code()].map(|code| code?.head.as_ref());
            let find = |id: Option<&Oid>| by_id.get(id.filter(|id| Some(*id) != start)?).copied();
            let line = std::iter::successors(find(end), |at| {
                find(self.commits[*at].first_parent.as_ref())
            });
            let mut found: Vec<usize> = line.collect();
            if found
                .last()
                .is_some_and(|oldest| self.commits[*oldest].first_parent.as_ref() != start)
            {
                found.clear();
            }
            if found.is_empty() || turn.code().is_some_and(|code| code.dirty) {
                found.extend(
                    turn.changes()
                        .filter_map(|change| by_content.get(&(&change.path, &change.after))),
                );
            }
            BTreeSet::from_iter(found)
                .into_iter()
                .map(|at| self.commits[at].id.clone())
                .collect()
        };
        let evidence = |evidence: &Evidence| EvidenceView {
            stale: evidence.code.tree != self.subject.head.at.tree,
            ..EvidenceView::fresh(evidence.clone())
        };
        let row = |turn: &&Turn<'a>| TurnRow {
            turn_id: turn.id,
            goal_id: &turn.goal.goal.id,
            todo_id: turn.opened.todo,
            text: turn
                .goal
                .todo(turn.opened.todo)
                .ok()
                .map(|todo| &todo.spec.text),
            agent_id: turn.last().agent.clone(),
            result_kind: turn.result(),
            summary: turn.last().summary.clone(),
            state_commit: log.turns.get(&turn.id).cloned(),
            code: turn.code().cloned(),
            commits: commits(turn),
            diffstat: self.diffstat(turn.changes()),
            evidence: turn.evidence.iter().map(evidence).collect(),
            slots: turn.slots,
            at: turn.last().at,
        };
        let total = self.turns.len();
        let shown = last(
            &self.turns,
            if self.subject.limit == 0 {
                total
            } else {
                self.subject.limit
            },
        );
        (
            shown.iter().map(row).collect(),
            Page {
                total,
                truncated: shown.len() < total,
            },
        )
    }

    pub(super) fn grades(&self) -> BTreeMap<Grade, usize> {
        let count = |grade| {
            self.turns
                .iter()
                .flat_map(|turn| &turn.evidence)
                .filter(|item| item.grade == grade)
                .count()
        };
        [Grade::Verified, Grade::Observed, Grade::Asserted]
            .map(|grade| (grade, count(grade)))
            .into()
    }

    fn todos(&self) -> HashSet<TodoId> {
        self.turns.iter().map(|turn| turn.opened.todo).collect()
    }

    /// Oldest first. For a range, those made on its todos.
    pub(super) fn decisions(&self, log: &Log) -> Result<Vec<DecisionRow>> {
        let (todos, mut notes) = (self.todos(), Vec::<Note>::new());
        for goal in &self.goals {
            notes.extend(self.view.latest(goal, RecordKind::Decisions, usize::MAX)?);
        }
        notes.retain(|note| {
            self.subject.base.is_none() || note.todo.is_none_or(|todo| todos.contains(&todo))
        });
        notes.sort_by_key(|note| (note.at, note.id));
        let commit = |note: &Note| log.turns.get(&note.turn?).cloned();
        Ok(notes
            .into_iter()
            .map(|note| DecisionRow {
                state_commit: commit(&note),
                note,
            })
            .collect())
    }

    /// For a range, those that are open, that held its todos, or that were asked or answered since it began.
    pub(super) fn gates_in_scope(&self) -> Vec<(&'a GoalState, &'a Gate)> {
        let (todos, start) = (
            self.todos(),
            self.turns.iter().map(|turn| turn.opened.at).min(),
        );
        let matters = |(goal, gate): &(&GoalState, &Gate)| {
            self.subject.base.is_none()
                || goal.status(gate) == GateStatus::Open
                || gate.blocks.iter().any(|todo| todos.contains(todo))
                || start.is_some_and(|start| {
                    goal.answer(gate).map_or(gate.at, |answer| answer.at) >= start
                })
        };
        self.goals
            .iter()
            .flat_map(|goal| goal.gates.iter().map(|gate| (*goal, gate)))
            .filter(matters)
            .collect()
    }

    pub(super) fn gates(&self, log: &Log) -> Vec<GateLine> {
        let line = |(goal, gate)| GateLine {
            row: self.view.gate_row(goal, gate),
            effect: effect::latest(goal, gate.id).map(|effect| effect.stage),
            state_commit: log.gates.get(&gate.id).cloned(),
        };
        self.gates_in_scope().into_iter().map(line).collect()
    }

    pub(super) fn spend(&self) -> Spend {
        self.turns.iter().fold(Spend::default(), |sum, turn| Spend {
            turns: sum.turns + 1,
            slots: sum.slots.saturating_add(turn.slots),
            tokens: sum.tokens.saturating_add(turn.usage.tokens),
            cost: sum.cost + turn.usage.cost.0,
        })
    }

    pub(super) fn signatures(&self) -> Result<Signatures<'a>> {
        let (store, snapshot) = (self.view.store, self.view.snapshot);
        let (version, shared) = (&snapshot.version, snapshot.state.settings.sharing.is_some());
        let contact = store
            .remote_state()
            .filter(|_| shared && self.subject.remote.is_none());
        let owners = snapshot
            .state
            .trust
            .active()
            .filter(|key| key.role == Role::Owner);
        Ok(Signatures {
            verified_commits: version.length,
            root: &version.root,
            root_pinned: self.subject.root_pinned,
            owner_keys: owners.map(|owner| keys::fingerprint(&owner.key)).collect(),
            remote: self.subject.remote.clone(),
            shared,
            unpushed_commits: contact
                .map_or(Ok(Default::default()), |contact| {
                    store.distance(&contact, &version.commit)
                })?
                .ahead,
        })
    }
}
