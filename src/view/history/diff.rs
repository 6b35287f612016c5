//! `diff`: what changed between two versions of the state, as things that happened.

use std::collections::HashMap;
use std::time::Duration;

use serde::Serialize;
use similar::TextDiff;

use crate::kernel::gate::effect;
use crate::kernel::{GoalState, State};
use crate::model::{
    About, Audit, Evidence, GoalId, Grade, Handoff, Note, NoteKind, Oid, Receipt, ReceiptKind,
    RecordKind, Status, Time, Todo, TodoKind, TodoState, TurnId, clip, counted, excerpt, word_enum,
};
use crate::store::{Result, Snapshot, yaml};
use crate::view::{Page, View};

const MAX_DIFF_LINES: usize = 24;
const DIFF_PATIENCE: Duration = Duration::from_millis(200);

word_enum! {
    /// What a reader most needs to know comes first.
    What {
        Trust = "trust_changed",
        Settings = "settings_changed",
        Started = "goal_started",
        Terms = "goal_changed",
        Audit = "audited",
        Gate = "gate",
        Effect = "effect",
        Conflict = "conflict",
        Handoff = "handoff",
        Observed = "observed",
        Status = "todo_status",
        Edited = "todo_edited",
        Decision = "decision",
        Tried = "tried",
        Holder = "todo_holder",
        Added = "todo_added",
        Note = "note",
    }
}

#[derive(Serialize)]
struct Difference {
    kind: What,
    goal_id: Option<GoalId>,
    /// Of the todo or gate that it is about.
    id: Option<String>,
    text: String,
    from: Option<String>,
    to: Option<String>,
    /// Unified, of the YAML.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    diff: Vec<String>,
}

#[derive(Serialize)]
struct Side {
    commit: Oid,
    at: Time,
}

#[derive(Default, Serialize)]
struct Work {
    turns: usize,
    slots: u64,
    verified: usize,
    observed: usize,
    asserted: usize,
}

#[derive(Serialize)]
pub struct StateDiff {
    from: Side,
    to: Side,
    commits: usize,
    #[serde(flatten)]
    work: Work,
    /// Files that only `from` has, when the two are different sides of a merge.
    only_in_from: usize,
    changes: Vec<Difference>,
    #[serde(flatten)]
    page: Page,
}

impl Difference {
    fn new(kind: What, id: Option<String>, text: &str) -> Self {
        Self {
            kind,
            goal_id: None,
            id,
            text: excerpt(text, 300),
            from: None,
            to: None,
            diff: vec![],
        }
    }

    /// None if the two are the same.
    fn moved(self, from: Option<impl ToString>, to: Option<impl ToString>) -> Option<Self> {
        let (from, to) = (
            from.map(|word| word.to_string()),
            to.map(|word| word.to_string()),
        );
        (from != to).then_some(Self { from, to, ..self })
    }

    /// None if the two are the same.
    fn edited<T: Serialize + PartialEq>(self, old: &T, new: &T) -> Option<Self> {
        if old == new {
            return None;
        }
        let [old, new] = [old, new].map(|record| yaml::to_text(&yaml::to_value(record)));
        let lines = TextDiff::configure()
            .timeout(DIFF_PATIENCE)
            .diff_lines(&old, &new);
        let unified = lines.unified_diff().context_radius(1).to_string();
        let mut diff: Vec<String> = unified
            .lines()
            .filter(|line| !line.starts_with("@@"))
            .map(|line| clip(line, 400).into_owned())
            .collect();
        let page = Page::cut(&mut diff, MAX_DIFF_LINES);
        diff.extend(
            page.truncated
                .then(|| format!("… {} more", counted(page.total - MAX_DIFF_LINES, "line"))),
        );
        Some(Self { diff, ..self })
    }
}

/// What a todo asks for, without how it is going.
fn request(todo: &Todo) -> Todo {
    let mut request = todo.clone();
    request.kind = TodoKind::Work;
    request.spec.not_for.clear();
    request.state = TodoState {
        resume_when: todo.state.resume_when,
        ..TodoState::default()
    };
    request
}

fn of_todos(old: &GoalState, new: &GoalState, found: &mut Vec<Difference>) {
    let mut todos: Vec<&Todo> = new
        .work()
        .filter(|todo| old.todo(todo.id).ok() != Some(todo))
        .collect();
    todos.sort_by_key(|todo| todo.rank);
    for todo in todos {
        let about = |kind| Difference::new(kind, Some(todo.id.to_string()), &todo.spec.text);
        let holder = |todo: &Todo| todo.state.claim.as_ref().map(|claim| claim.agent.clone());
        let before = old.todo(todo.id).ok();
        match before {
            None if todo.state.status == Status::Open => found.push(about(What::Added)),
            None => {
                found.extend(about(What::Status).moved(None::<Status>, Some(todo.state.status)))
            }
            Some(before) => {
                found.extend(
                    about(What::Status).moved(Some(before.state.status), Some(todo.state.status)),
                );
                found.extend(about(What::Edited).edited(&request(before), &request(todo)));
            }
        }
        if !todo.is_closed() {
            found.extend(about(What::Holder).moved(before.and_then(holder), holder(todo)));
        }
    }
}

fn of_goal(old: Option<&GoalState>, new: &GoalState) -> Vec<Difference> {
    let about_goal = |kind| Difference::new(kind, None, &new.goal.objective);
    let mut found: Vec<Difference> = match old {
        Some(old) => about_goal(What::Terms)
            .edited(&old.goal, &new.goal)
            .into_iter()
            .collect(),
        None => vec![about_goal(What::Started)],
    };
    let nothing = GoalState::new(new.goal.clone());
    let old = old.unwrap_or(&nothing);
    for gate in &new.gates {
        let about = |kind| Difference::new(kind, Some(gate.id.to_string()), &gate.question);
        let status = |goal: &GoalState| {
            let (status, answer) = (goal.status(goal.gate(gate.id).ok()?), goal.answer(gate));
            let relayed = if answer.is_some_and(|answer| answer.relayed) {
                " (relayed)"
            } else {
                ""
            };
            let said = answer.and_then(|answer| answer.option.as_ref().or(answer.text.as_ref()));
            Some(format!(
                "{status}{relayed}{}",
                said.map(|text| format!(": {}", excerpt(text, 80)))
                    .unwrap_or_default()
            ))
        };
        let stage = |goal: &GoalState| effect::latest(goal, gate.id).map(|effect| effect.stage);
        found.extend(about(What::Gate).moved(status(old), status(new)));
        found.extend(about(What::Effect).moved(stage(old), stage(new)));
    }
    let mut audits: Vec<&Audit> = new
        .audits
        .iter()
        .filter(|audit| !old.audits.contains(audit))
        .collect();
    audits.sort_by_key(|audit| audit.at);
    for audit in audits {
        let verdict = if audit.passed { "passed" } else { "failed" };
        found.extend(
            Difference::new(What::Audit, None, &audit.code.describe())
                .moved(None::<&str>, Some(verdict)),
        );
    }
    for conflict in new
        .conflicts
        .iter()
        .filter(|conflict| !old.conflicts.contains(conflict))
    {
        if let About::Clash {
            todo,
            field,
            kept,
            lost,
        } = &conflict.about
        {
            let about = Difference::new(What::Conflict, todo.map(|id| id.to_string()), field);
            found.extend(about.moved(Some(excerpt(lost, 60)), Some(excerpt(kept, 60))));
        }
    }
    let seen = new
        .observations
        .iter()
        .filter(|observation| old.observed(&observation.key).is_none());
    found.extend(
        seen.map(|observation| Difference::new(What::Observed, None, &observation.summary)),
    );
    of_todos(old, new, &mut found);
    found
        .into_iter()
        .map(|it| Difference {
            goal_id: Some(new.goal.id.clone()),
            ..it
        })
        .collect()
}

fn of_store(old: &State, new: &State) -> impl Iterator<Item = Difference> {
    let trust = Difference::new(What::Trust, None, "").edited(&old.trust, &new.trust);
    trust
        .into_iter()
        .chain(Difference::new(What::Settings, None, "").edited(&old.settings, &new.settings))
}

impl<'a> View<'a> {
    /// From `earlier` to this view's version.
    pub fn diff(
        &self,
        earlier: &'a Snapshot,
        named: Option<&GoalId>,
        limit: usize,
    ) -> Result<StateDiff> {
        let (from, to) = (&earlier.version, &self.snapshot.version);
        let is_wanted = |goal: &GoalId| named.is_none_or(|named| named == goal);
        let mut changes: Vec<Difference> = of_store(&earlier.state, &self.snapshot.state).collect();
        for goal in self
            .snapshot
            .state
            .goals
            .iter()
            .filter(|goal| is_wanted(&goal.goal.id))
        {
            changes.extend(of_goal(earlier.state.goal(&goal.goal.id).ok(), goal));
        }
        let growth = self.store.compare_records(from, to)?;
        let (mut work, mut slots, mut notes) =
            (Work::default(), HashMap::<TurnId, u64>::new(), vec![]);
        for (goal, link) in growth.added.into_iter().filter(|(goal, _)| is_wanted(goal)) {
            match link.kind {
                RecordKind::Receipts => {
                    let receipt: Receipt = self.store.record(to, &goal, link)?;
                    work.turns += usize::from(receipt.kind == ReceiptKind::Closed);
                    if receipt.kind != ReceiptKind::Opened {
                        let charge = slots.entry(receipt.turn).or_default();
                        *charge = receipt.slots.max(*charge);
                    }
                }
                RecordKind::Evidence => match self.store.record::<Evidence>(to, &goal, link)?.grade
                {
                    Grade::Verified => work.verified += 1,
                    Grade::Observed => work.observed += 1,
                    Grade::Asserted => work.asserted += 1,
                },
                RecordKind::Handoffs => {
                    let Handoff {
                        todo,
                        summary,
                        by,
                        to: heir,
                        ..
                    } = self.store.record(to, &goal, link)?;
                    let about = Difference::new(
                        What::Handoff,
                        todo.map(|id| id.to_string()),
                        summary.as_deref().unwrap_or(""),
                    );
                    let (from, to) = (Some(by.to_string()), heir.map(|agent| agent.to_string()));
                    changes.push(Difference {
                        goal_id: Some(goal),
                        from,
                        to,
                        ..about
                    });
                }
                RecordKind::Notes | RecordKind::Decisions | RecordKind::Tried => {
                    notes.push((self.store.record::<Note>(to, &goal, link)?, goal));
                }
                _ => {}
            }
        }
        work.slots = slots.into_values().fold(0, u64::saturating_add);
        notes.sort_by_key(|(note, _)| note.at);
        changes.extend(notes.into_iter().map(|(note, goal)| {
            let kind = match note.kind {
                NoteKind::Decision => What::Decision,
                NoteKind::Tried => What::Tried,
                NoteKind::Note => What::Note,
            };
            Difference {
                goal_id: Some(goal),
                ..Difference::new(kind, note.todo.map(|id| id.to_string()), &note.text)
            }
        }));
        changes.sort_by_key(|change| change.kind);
        let side = |commit: &'a Oid| {
            self.store.repo.commit(commit).map(|found| Side {
                commit: commit.clone(),
                at: found.at,
            })
        };
        Ok(StateDiff {
            from: side(&from.commit)?,
            to: side(&to.commit)?,
            commits: to.length.saturating_sub(from.length),
            work,
            only_in_from: growth.dropped,
            page: Page::cut(&mut changes, limit),
            changes,
        })
    }
}
