//! A goal's terms, gates, answers and permits at one commit after another.
//!
//! Few commits change these, and all but the terms are add-only. So what was read for one commit is
//! kept, and only the files that have been added since are parsed.

use std::collections::HashMap;

use gix::ObjectId;
use gix::objs::Kind;

use crate::kernel::{self, GoalState};
use crate::model::{Addition, Answer, Change, Gate, Goal, GoalId, Permit, RecordKind};
use crate::store::read::file::{self, GOAL_FILE};
use crate::store::verify::step::blob_of;
use crate::store::{Repo, Result, StoreError};

const KINDS: [RecordKind; 4] = [
    RecordKind::Gates,
    RecordKind::Answers,
    RecordKind::Relays,
    RecordKind::Permits,
];

#[derive(Default)]
pub(super) struct GoalReader {
    known: HashMap<GoalId, KnownGoal>,
}

struct KnownGoal {
    source: Source,
    state: GoalState,
}

/// The objects that a goal is read from.
#[derive(Clone, Copy, PartialEq)]
struct Source {
    /// None while the goal is provisional.
    terms: Option<ObjectId>,
    /// The folder of each of [`KINDS`].
    folders: [ObjectId; KINDS.len()],
}

impl GoalReader {
    /// The goal as `kernel::share::legal::check` wants it: as it is in the first of these trees
    /// that has it.
    pub fn read(&mut self, repo: &Repo, trees: [ObjectId; 2], id: &GoalId) -> Result<&GoalState> {
        let source = Source::of(repo, trees, id)?;
        if self.known.get(id).is_none_or(|it| it.source != source) {
            let state = match self.known.remove(id) {
                Some(known) => known.brought_to(repo, &source, id)?,
                None => read_afresh(repo, &source, id)?,
            };
            self.known.insert(id.clone(), KnownGoal { source, state });
        }
        Ok(&self.known[id].state)
    }
}

impl Source {
    fn empty(repo: &Repo) -> Self {
        Self {
            terms: None,
            folders: [repo.empty_tree(); KINDS.len()],
        }
    }

    fn of(repo: &Repo, trees: [ObjectId; 2], id: &GoalId) -> Result<Self> {
        let path = format!("goals/{id}");
        for tree in trees {
            if let Some((_, folder)) = repo.lookup(tree, path.as_bytes())? {
                return Self::of_folder(repo, folder);
            }
        }
        Err(StoreError::missing_file(path))
    }

    fn of_folder(repo: &Repo, folder: ObjectId) -> Result<Self> {
        let data = repo.read(&folder, Kind::Tree)?;
        let entries = repo.entries(&folder, &data)?;
        let child = |name: &str| {
            let entry = entries.iter().find(|entry| entry.filename == name)?;
            Some(entry.oid.to_owned())
        };
        let mut source = Self::empty(repo);
        source.terms = child(GOAL_FILE);
        for (kind, found) in KINDS.iter().zip(&mut source.folders) {
            let Some((first, rest)) = kind.folder().split_once('/') else {
                *found = child(kind.folder()).unwrap_or(*found);
                continue;
            };
            if let Some(above) = child(first)
                && let Some((_, id)) = repo.lookup(above, rest.as_bytes())?
            {
                *found = id;
            }
        }
        Ok(source)
    }

    /// How the files of each kind differ from those of an earlier source.
    fn changes_since(&self, repo: &Repo, earlier: &Self) -> Result<Vec<(RecordKind, Change)>> {
        let mut changes = vec![];
        for (index, kind) in KINDS.into_iter().enumerate() {
            let of_kind = repo.diff(earlier.folders[index], self.folders[index])?;
            changes.extend(of_kind.into_iter().map(|change| (kind, change)));
        }
        Ok(changes)
    }
}

impl KnownGoal {
    fn brought_to(self, repo: &Repo, source: &Source, id: &GoalId) -> Result<GoalState> {
        let changes = source.changes_since(repo, &self.source)?;
        // A commit of another machine's may lack records that the last one had.
        if changes.iter().any(|(_, change)| change.before.is_some()) {
            return read_afresh(repo, source, id);
        }
        let mut state = self.state;
        for record in read_records(repo, &changes, id)? {
            state.absorb(record);
        }
        if source.terms.is_none() || source.terms != self.source.terms {
            state.goal = read_terms(repo, source, id, &state.gates)?;
        }
        Ok(state)
    }
}

fn read_afresh(repo: &Repo, source: &Source, id: &GoalId) -> Result<GoalState> {
    let files = source.changes_since(repo, &Source::empty(repo))?;
    let records = read_records(repo, &files, id)?;
    let mut gates = vec![];
    for record in &records {
        if let Addition::Gate(gate) = record {
            gates.push(*gate.clone());
        }
    }
    let mut state = GoalState::new(read_terms(repo, source, id, &gates)?);
    for record in records {
        state.absorb(record);
    }
    Ok(state)
}

fn read_terms(repo: &Repo, source: &Source, id: &GoalId, gates: &[Gate]) -> Result<Goal> {
    let path = format!("goals/{id}/{GOAL_FILE}");
    match &source.terms {
        Some(blob) => file::load(repo, blob, path),
        None => {
            let proposed = kernel::goal::provisional(id.clone(), gates);
            proposed.ok_or_else(|| StoreError::missing_file(path))
        }
    }
}

fn read_records(repo: &Repo, added: &[(RecordKind, Change)], id: &GoalId) -> Result<Vec<Addition>> {
    let mut records = vec![];
    for (kind, change) in added {
        let Some(blob) = blob_of(change.after.as_ref()) else {
            continue;
        };
        let path = format!("goals/{id}/{}/{}", kind.folder(), change.path);
        records.push(match kind {
            RecordKind::Gates => file::load::<Gate>(repo, &blob, path)?.into(),
            RecordKind::Permits => file::load::<Permit>(repo, &blob, path)?.into(),
            _ => {
                let mut answer: Answer = file::load(repo, &blob, path)?;
                // The folder decides this, because the folder decides whose key signed the file.
                answer.relayed = *kind == RecordKind::Relays;
                answer.into()
            }
        });
    }
    Ok(records)
}
