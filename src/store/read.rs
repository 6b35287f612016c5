//! From a commit to records. A read takes no lock, and its cost follows the answer's size, not the history's.

use std::collections::HashMap;

use chrono::NaiveDate;
use gix::ObjectId;
use gix::objs::Kind;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::kernel::todo::collection::Todos;
use crate::kernel::{self, GoalState, State};
use crate::model::{
    Addition, Answer, Code, CodeRef, Dated, FORMAT, Gate, Goal, GoalId, Link, Permit, Record,
    RecordKind, Settings, Time, Trust,
};
use crate::store::cache::{Bytes, shard};
use crate::store::local::Pin;
use crate::store::{Result, Store, StoreError, yaml};

pub(super) const MAX_FILE_BYTES: usize = 16 << 20;

/// One commit of the state.
#[derive(Clone, Debug)]
pub struct Version {
    pub(super) pin: Pin,
    pub(super) tree: ObjectId,
    /// What a dry run would have added, so that its result can be shown like a real one.
    pub rehearsed: Vec<(GoalId, Addition)>,
}

impl std::ops::Deref for Version {
    type Target = Pin;

    fn deref(&self) -> &Pin {
        &self.pin
    }
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub version: Version,
    pub state: State,
}

/// A file or folder of the state.
#[derive(Clone)]
struct Node {
    path: String,
    id: ObjectId,
    is_folder: bool,
}

impl Node {
    fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or("")
    }

    /// Refuses a file of this shard that is not where its record's id would put it.
    fn require_place(&self, file: &gix::objs::tree::EntryRef, link: Link) -> Result<()> {
        let named = std::str::from_utf8(file.filename)
            .ok()
            .and_then(|name| link.kind.bits_of(name));
        let digits = link.shard_digits();
        let fits = named == Some(link.bits)
            && self.name().len() == digits as usize
            && u64::from_str_radix(self.name(), 16) == Ok(link.bits >> (64 - 4 * digits));
        if fits {
            Ok(())
        } else {
            Err(damaged(
                format!("{}/{}", self.path, file.filename),
                "its id does not match its place",
            ))
        }
    }
}

fn damaged(path: impl Into<String>, problem: impl ToString) -> StoreError {
    StoreError::Damaged {
        path: path.into(),
        problem: problem.to_string(),
    }
}

/// Read before anything else, since a newer format may have changed the rest.
#[derive(Serialize, Deserialize)]
struct Format {
    format: u32,
}

impl Store {
    /// The verified tip, with the receipts that matter at `now`.
    pub fn read(&self, now: Time) -> Result<Snapshot> {
        let snapshot = self.read_at(self.verified_tip()?, now)?;
        self.remember(&snapshot.version);
        Ok(snapshot)
    }

    /// The state of a repository that is not connected, for trying a first command on.
    pub fn empty(&self) -> Snapshot {
        let none = crate::store::git::repo::to_oid(&self.repo.gix.object_hash().null());
        let version = Version::new(
            Pin {
                root: none.clone(),
                commit: none,
                length: 0,
            },
            self.repo.empty_tree(),
        );
        Snapshot {
            version,
            state: State {
                settings: Settings::default(),
                trust: Trust::default(),
                goals: vec![],
            },
        }
    }

    /// Only a commit that loads is pinned, so that `repair` can go back from one that does not.
    fn remember(&self, pin: &Pin) {
        if self.remembers {
            self.cache.borrow_mut().is_worth_saving = true;
            // A slow reader must not put the pin back behind a writer that has overtaken it.
            let is_tip = || {
                self.repo
                    .read_ref(crate::store::STATE_REF)
                    .is_ok_and(|tip| tip.as_ref() == Some(&pin.commit))
            };
            if self.local.pin().as_ref() != Some(pin) && is_tip() {
                self.local.try_pin(pin);
            }
        }
    }

    /// Whether the ref still stands at this version.
    pub fn is_current(&self, version: &Version) -> Result<bool> {
        Ok(self.repo.read_ref(crate::store::STATE_REF)?.as_ref() == Some(&version.commit))
    }

    pub(super) fn read_at(&self, pin: Pin, now: Time) -> Result<Snapshot> {
        let tree = self.repo.commit(&pin.commit)?.tree;
        self.load(Version::new(pin, tree), now)
    }

    /// The verified tip with no goal in it, for a reader of the log.
    pub fn read_without_goals(&self) -> Result<Snapshot> {
        // The cache holds every todo, and costs more to open than these two files do.
        Self::uncached(self.repo.clone()).load_bare(self.tip()?)
    }

    fn tip(&self) -> Result<Version> {
        let pin = self.verified_tip()?;
        let tree = self.repo.commit(&pin.commit)?.tree;
        Ok(Version::new(pin, tree))
    }

    fn load_bare(&self, version: Version) -> Result<Snapshot> {
        let top = version.top();
        let required = |name: &str| {
            self.find(&top, name)?
                .ok_or_else(|| damaged(name, "it is missing"))
        };
        let settings = required("loopx.yaml")?;
        match self
            .parse::<Format>(&settings.id, || settings.path.clone())?
            .format
        {
            FORMAT => {}
            0 => return Err(damaged(settings.path, "there is no format 0")),
            newer => return Err(StoreError::NewerFormat(newer)),
        }
        let (settings, trust) = (self.file(&settings)?, self.file(&required("trust.yaml")?)?);
        Ok(Snapshot {
            version,
            state: State {
                settings,
                trust,
                goals: vec![],
            },
        })
    }

    pub(super) fn load(&self, version: Version, now: Time) -> Result<Snapshot> {
        let Snapshot { version, state } = self.load_bare(version)?;
        let mut goals = self.each_goal(&version.top(), Self::goal)?;
        // An open turn needs to know who worked beside it, in any goal.
        let oldest_turn = goals
            .iter()
            .flat_map(GoalState::claims)
            .map(|(_, claim)| claim.opened_at)
            .fold(now, Time::min);
        for goal in &mut goals {
            let since = oldest_turn.min(now - goal.goal.quota.window());
            for day in self.days(&version, &goal.goal.id, RecordKind::Receipts, since.date()) {
                self.shelved(&day?, RecordKind::Receipts, &mut goal.receipts)?;
            }
        }
        Ok(Snapshot {
            version,
            state: State { goals, ..state },
        })
    }

    /// The goals at the verified tip, without their work.
    pub fn goals(&self) -> Result<Vec<Goal>> {
        self.each_goal(&self.tip()?.top(), Self::terms)
    }

    fn each_goal<T>(&self, top: &Node, read: fn(&Self, &Node) -> Result<T>) -> Result<Vec<T>> {
        let folders = self
            .find(top, "goals")?
            .map(|goals| self.children(&goals))
            .transpose()?
            .unwrap_or_default();
        folders
            .iter()
            .filter(|node| node.is_folder)
            .map(|folder| read(self, folder))
            .collect()
    }

    fn terms(&self, folder: &Node) -> Result<Goal> {
        let id: GoalId = folder
            .name()
            .parse()
            .map_err(|invalid| damaged(&folder.path, invalid))?;
        let goal: Goal = match self.find(folder, "goal.yaml")? {
            Some(file) => self.file(&file)?,
            None => {
                kernel::goal::provisional(id, &self.kind::<Gate>(folder, RecordKind::Gates)?)
                    .ok_or_else(|| damaged(format!("{}/goal.yaml", folder.path), "it is missing"))?
            }
        };
        if *goal.id != *folder.name() {
            return Err(damaged(
                format!("{}/goal.yaml", folder.path),
                "its id is not its folder's name",
            ));
        }
        Ok(goal)
    }

    fn goal(&self, folder: &Node) -> Result<GoalState> {
        let (goal, gates) = (
            self.terms(folder)?,
            self.kind::<Gate>(folder, RecordKind::Gates)?,
        );
        let mut state = GoalState {
            todos: self.todos(folder)?,
            ..GoalState::new(goal)
        };
        gates.into_iter().for_each(|gate| state.absorb(gate.into()));
        for (kind, relayed) in [(RecordKind::Answers, false), (RecordKind::Relays, true)] {
            self.kind(folder, kind)?
                .into_iter()
                .for_each(|answer| state.absorb(Answer { relayed, ..answer }.into()));
        }
        self.kind::<Permit>(folder, RecordKind::Permits)?
            .into_iter()
            .for_each(|permit| state.absorb(permit.into()));
        (state.effects, state.audits) = (
            self.kind(folder, RecordKind::Effects)?,
            self.kind(folder, RecordKind::Audits)?,
        );
        state.conflicts = self.kind(folder, RecordKind::Conflicts)?;
        state.observations = self.kind(folder, RecordKind::Observations)?;
        state
            .observations
            .sort_by_key(|observation| observation.rank);
        Ok(state)
    }

    fn with_tree<T>(
        &self,
        folder: &Node,
        each: impl FnOnce(Vec<gix::objs::tree::EntryRef>) -> Result<T>,
    ) -> Result<T> {
        if !folder.is_folder {
            return Err(damaged(&folder.path, "it is a file where a folder belongs"));
        }
        let cached = self.cache.borrow_mut().get(&folder.id);
        let read = || {
            self.read_tree(folder)
                .map(|data| self.cache.borrow_mut().put(&folder.id, data))
        };
        each(
            self.repo
                .entries(&folder.id, &cached.map_or_else(read, Ok)?)?,
        )
    }

    fn read_tree(&self, folder: &Node) -> Result<Vec<u8>> {
        self.repo
            .read_checked(&folder.id, Kind::Tree)
            .map_err(|error| damaged(format!("{}/", folder.path), error))
    }

    fn todos(&self, goal: &Node) -> Result<Todos> {
        let folder = self.find(goal, RecordKind::Todos.folder())?;
        let (mut entries, id_length) = (vec![], goal.id.as_bytes().len());
        for folder in folder
            .map(|folder| self.children(&folder))
            .transpose()?
            .unwrap_or_default()
        {
            shard::append_entries(&self.todo_shard(&folder)?, id_length, &mut entries).ok_or_else(
                || {
                    damaged(
                        &folder.path,
                        "its cache cannot be read; delete .git/loopx/cache",
                    )
                },
            )?;
        }
        Ok(Todos::new(entries))
    }

    /// It is kept under its path, so that after a write only the todos that changed are parsed again.
    fn todo_shard(&self, folder: &Node) -> Result<Bytes> {
        let key = self.repo.hash(Kind::Tag, folder.path.as_bytes())?;
        let (known, mut rows) = (
            self.cache.borrow_mut().get(&key).unwrap_or_default(),
            folder.id.as_bytes().to_vec(),
        );
        if known.starts_with(&rows) {
            return Ok(known);
        }
        let known: Vec<shard::Row> = shard::rows(&known, rows.len()).collect();
        let known: HashMap<&[u8], &[u8]> =
            known.iter().map(|row| (row.blob(), row.bytes())).collect();
        for entry in self.repo.entries(&folder.id, &self.read_tree(folder)?)? {
            let path = || format!("{}/{}", folder.path, entry.filename);
            let row = match known.get(entry.oid.as_bytes()) {
                Some(row) => row.to_vec(),
                None => shard::row_of(entry.oid, &self.parse(entry.oid, path)?)
                    .map_err(|it| damaged(path(), it))?,
            };
            folder.require_place(
                &entry,
                Link::new(RecordKind::Todos, shard::id_in(&row, entry.oid)),
            )?;
            rows.extend(row);
        }
        Ok(self.cache.borrow_mut().put(&key, rows))
    }

    fn child(folder: &Node, entry: &gix::objs::tree::EntryRef) -> Node {
        let path = if folder.path.is_empty() {
            entry.filename.to_string()
        } else {
            format!("{}/{}", folder.path, entry.filename)
        };
        Node {
            path,
            id: entry.oid.to_owned(),
            is_folder: entry.mode.is_tree(),
        }
    }

    fn children(&self, folder: &Node) -> Result<Vec<Node>> {
        self.with_tree(folder, |entries| {
            Ok(entries
                .iter()
                .map(|entry| Self::child(folder, entry))
                .collect())
        })
    }

    fn find(&self, from: &Node, path: &str) -> Result<Option<Node>> {
        path.split('/')
            .try_fold(Some(from.clone()), |node, name| match node {
                Some(folder) => self.with_tree(&folder, |entries| {
                    Ok(entries
                        .iter()
                        .find(|entry| entry.filename == name)
                        .map(|entry| Self::child(&folder, entry)))
                }),
                None => Ok(None),
            })
    }

    fn parse<T: DeserializeOwned>(&self, id: &gix::oid, path: impl Fn() -> String) -> Result<T> {
        if self
            .repo
            .gix
            .find_header(id)
            .is_ok_and(|header| header.size() > MAX_FILE_BYTES as u64)
        {
            return Err(damaged(
                path(),
                format!("it is larger than {MAX_FILE_BYTES} bytes"),
            ));
        }
        let bytes = self
            .repo
            .read_checked(id, Kind::Blob)
            .map_err(|error| damaged(path(), error))?;
        yaml::from_bytes(&bytes).map_err(|invalid| damaged(path(), invalid))
    }

    fn decode<T: Serialize + DeserializeOwned>(
        &self,
        id: &gix::oid,
        path: impl Fn() -> String,
    ) -> Result<T> {
        if let Some(record) = self
            .cache
            .borrow_mut()
            .get(id)
            .and_then(|data| rmp_serde::from_slice(&data).ok())
        {
            return Ok(record);
        }
        let record = self.parse(id, path)?;
        if let Ok(data) = rmp_serde::to_vec_named(&record) {
            self.cache.borrow_mut().put(id, data);
        }
        Ok(record)
    }

    fn file<T: Serialize + DeserializeOwned>(&self, file: &Node) -> Result<T> {
        self.decode(&file.id, || file.path.clone())
    }

    /// Every record on an undated shelf, by id.
    fn kind<T: Record>(&self, goal: &Node, kind: RecordKind) -> Result<Vec<T>> {
        let mut records = vec![];
        self.find(goal, kind.folder())?
            .map(|folder| self.shelved(&folder, kind, &mut records))
            .transpose()?;
        Ok(records)
    }

    /// The records in a folder's shards.
    fn shelved<T: Record>(
        &self,
        folder: &Node,
        kind: RecordKind,
        records: &mut Vec<T>,
    ) -> Result<()> {
        for shard in self.children(folder)? {
            self.with_tree(&shard, |entries| {
                entries.iter().try_for_each(|entry| {
                    let path = || format!("{}/{}", shard.path, entry.filename);
                    let record: T = self.decode(entry.oid, path)?;
                    let mut link = record.link();
                    link.kind = kind;
                    shard.require_place(entry, link)?;
                    records.push(record);
                    Ok(())
                })
            })?;
        }
        Ok(())
    }

    /// The day folders of a dated shelf, newest first, down to `since`.
    fn days<'a>(
        &'a self,
        version: &Version,
        goal: &GoalId,
        kind: RecordKind,
        since: NaiveDate,
    ) -> impl Iterator<Item = Result<Node>> + use<'a> {
        let start = self.find(&version.top(), &format!("goals/{goal}/{}", kind.folder()));
        let since = since.format("%Y/%m/%d").to_string();
        let mut pending: Vec<Result<(Node, String)>> = start
            .transpose()
            .map(|node| Ok((node?, String::new())))
            .into_iter()
            .collect();
        std::iter::from_fn(move || {
            loop {
                let (node, date) = match pending.pop()? {
                    Ok((node, date)) if date.len() > since.len() => return Some(Ok(node)),
                    Ok(next) => next,
                    Err(error) => return Some(Err(error)),
                };
                match self.children(&node) {
                    Ok(children) => {
                        let dated = children
                            .into_iter()
                            .filter(|child| child.name().bytes().all(|byte| byte.is_ascii_digit()));
                        let dated = dated.map(|child| (format!("{date}{}/", child.name()), child));
                        pending.extend(
                            dated
                                .filter(|(date, _)| {
                                    date[..] >= since[..since.len().min(date.len())]
                                })
                                .map(|(date, child)| Ok((child, date))),
                        );
                    }
                    Err(error) => return Some(Err(error)),
                }
            }
        })
    }

    /// The latest records of a dated shelf, newest first. Whole days are read, and only as many as it takes.
    pub fn latest<T: Dated>(
        &self,
        version: &Version,
        goal: &GoalId,
        kind: RecordKind,
        limit: usize,
    ) -> Result<Vec<T>> {
        let mut records: Vec<T> = vec![];
        for day in self.days(version, goal, kind, Time::default().date()) {
            self.shelved(&day?, kind, &mut records)?;
            if records.len() >= limit {
                break;
            }
        }
        records.sort_by_key(|record| std::cmp::Reverse((record.at(), record.link().bits)));
        records.truncate(limit);
        Ok(records)
    }

    pub fn find_record<T: Record>(
        &self,
        version: &Version,
        goal: &GoalId,
        link: Link,
    ) -> Result<Option<T>> {
        if let Some((_, record)) = version
            .rehearsed
            .iter()
            .find(|(of, record)| of == goal && record.link() == link)
        {
            return Ok(serde_yaml::from_value(yaml::to_value(record)).ok());
        }
        self.find(&version.top(), &link.path_in(goal))?
            .map(|file| self.file(&file))
            .transpose()
    }

    /// A record that another one links to, and that therefore must be there.
    pub fn record<T: Record>(&self, version: &Version, goal: &GoalId, link: Link) -> Result<T> {
        self.find_record(version, goal, link)?
            .ok_or_else(|| damaged(link.path_in(goal), "it is missing"))
    }

    pub fn records<'a, T: Record>(
        &self,
        version: &Version,
        goal: &GoalId,
        links: impl IntoIterator<Item = &'a Link>,
    ) -> Result<Vec<T>> {
        links
            .into_iter()
            .map(|link| self.record(version, goal, *link))
            .collect()
    }

    /// A state of the code with its dirty paths.
    pub fn code(&self, version: &Version, goal: &GoalId, at: &CodeRef) -> Result<Code> {
        if at.dirty {
            self.record(version, goal, Link::new(RecordKind::Codes, at.id()))
        } else {
            Ok(Code {
                at: at.clone(),
                changes: vec![],
            })
        }
    }
}

impl Version {
    pub(super) fn new(pin: Pin, tree: ObjectId) -> Self {
        Self {
            pin,
            tree,
            rehearsed: vec![],
        }
    }

    fn top(&self) -> Node {
        Node {
            path: String::new(),
            id: self.tree,
            is_folder: true,
        }
    }
}
