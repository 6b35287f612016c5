//! Where each record lives inside its goal's folder.

use std::fmt;
use std::str::FromStr;

use chrono::{Datelike, NaiveDate};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::{
    Answer, AnswerId, Audit, AuditId, Code, CodeId, Conflict, ConflictId, Effect, EffectId,
    Evidence, EvidenceId, Gate, GateId, GoalId, Handoff, HandoffId, Id, Invalid, KeptResult, KeyId,
    Note, NoteId, NoteKind, Observation, ObservationId, Permit, PermitId, Receipt, ReceiptId,
    TextOrNumber, Time, Todo, TodoId, parse_bits,
};

/// A folder of records of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum RecordKind {
    Todos,
    Gates,
    Answers,
    Permits,
    Relays,
    Effects,
    Audits,
    Codes,
    Keys,
    Conflicts,
    Receipts,
    Evidence,
    Notes,
    Decisions,
    Tried,
    Handoffs,
    Observations,
}

impl RecordKind {
    /// The shelves that grow with every turn. They are filed by day, so that a reader can stop early.
    const DATED: [RecordKind; 6] = [
        RecordKind::Receipts,
        RecordKind::Evidence,
        RecordKind::Notes,
        RecordKind::Decisions,
        RecordKind::Tried,
        RecordKind::Handoffs,
    ];

    /// The kinds that are not filed by day.
    const UNDATED: [RecordKind; 11] = [
        RecordKind::Todos,
        RecordKind::Gates,
        RecordKind::Answers,
        RecordKind::Permits,
        RecordKind::Relays,
        RecordKind::Effects,
        RecordKind::Audits,
        RecordKind::Codes,
        RecordKind::Keys,
        RecordKind::Conflicts,
        RecordKind::Observations,
    ];

    /// The kind of the record at a path inside a goal's folder. None if this release knows no kind
    /// that is filed there.
    pub fn of_path(path: &str) -> Option<Self> {
        let below = |kind: Self| path.strip_prefix(kind.folder())?.strip_prefix('/');
        let starts_with_year = |rest: &str| {
            let year = rest.split('/').next().unwrap_or(rest);
            year.bytes().all(|byte| byte.is_ascii_digit())
        };
        let undated = Self::UNDATED
            .into_iter()
            .find(|kind| below(*kind).is_some());
        let dated = Self::DATED
            .into_iter()
            .find(|kind| below(*kind).is_some_and(starts_with_year));
        undated.or(dated)
    }

    /// The folder, and the prefix of the ids in it.
    fn layout(self) -> (&'static str, &'static str) {
        match self {
            RecordKind::Todos => ("todos", TodoId::PREFIX),
            RecordKind::Gates => ("gates", GateId::PREFIX),
            RecordKind::Answers => ("answers/gates", AnswerId::PREFIX),
            RecordKind::Permits => ("answers/permits", PermitId::PREFIX),
            RecordKind::Relays => ("records/relay", AnswerId::PREFIX),
            RecordKind::Effects => ("receipts/effects", EffectId::PREFIX),
            RecordKind::Audits => ("receipts/audits", AuditId::PREFIX),
            RecordKind::Codes => ("records/code", CodeId::PREFIX),
            RecordKind::Conflicts => ("records/conflict", ConflictId::PREFIX),
            RecordKind::Keys => ("records/key", KeyId::PREFIX),
            RecordKind::Receipts => ("receipts", ReceiptId::PREFIX),
            RecordKind::Evidence => ("evidence", EvidenceId::PREFIX),
            RecordKind::Notes => ("records/note", NoteId::PREFIX),
            RecordKind::Decisions => ("records/decision", NoteId::PREFIX),
            RecordKind::Tried => ("records/tried", NoteId::PREFIX),
            RecordKind::Observations => ("records/observation", ObservationId::PREFIX),
            RecordKind::Handoffs => ("records/handoff", HandoffId::PREFIX),
        }
    }

    pub fn folder(self) -> &'static str {
        self.layout().0
    }

    /// The id in a file name on this shelf.
    pub fn bits_of(self, file_name: &str) -> Option<u64> {
        parse_bits(
            file_name
                .strip_prefix(self.layout().1)?
                .strip_prefix('_')?
                .strip_suffix(".yaml")?,
        )
    }
}

/// The address of a record. It is written as the record's path, so that a person can `git show` it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Link {
    pub kind: RecordKind,
    day: Option<NaiveDate>,
    pub bits: u64,
}

impl Link {
    pub fn new(kind: RecordKind, id: impl Id) -> Self {
        Self {
            kind,
            day: None,
            bits: id.bits(),
        }
    }

    fn dated(kind: RecordKind, id: impl Id, at: Time) -> Self {
        Self {
            kind,
            day: Some(at.date()),
            bits: id.bits(),
        }
    }

    /// How many of the id's digits name its folder.
    pub fn shard_digits(&self) -> u32 {
        if self.day.is_some() { 1 } else { 2 }
    }

    pub fn path_in(&self, goal: &GoalId) -> String {
        format!("goals/{goal}/{self}")
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (folder, prefix) = self.kind.layout();
        match self.day {
            Some(day) => write!(
                f,
                "{folder}/{:04}/{:02}/{:02}/{:x}",
                day.year(),
                day.month(),
                day.day(),
                self.bits >> 60
            )?,
            None => write!(f, "{folder}/{:02x}", self.bits >> 56)?,
        }
        write!(f, "/{prefix}_{:016x}.yaml", self.bits)
    }
}

impl FromStr for Link {
    type Err = Invalid;

    /// Only dated records are linked to: the others are found by id.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let on = |kind: RecordKind| {
            let mut parts = text
                .strip_prefix(kind.folder())?
                .strip_prefix('/')?
                .split('/');
            let day = NaiveDate::from_ymd_opt(
                parts.next()?.parse().ok()?,
                parts.next()?.parse().ok()?,
                parts.next()?.parse().ok()?,
            )?;
            Some(Self {
                kind,
                day: Some(day),
                bits: kind.bits_of(parts.nth(1)?)?,
            })
        };
        RecordKind::DATED
            .into_iter()
            .find_map(on)
            .ok_or_else(|| Invalid::not(text, "the path of a record"))
    }
}

impl Serialize for Link {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return serializer.collect_str(self);
        }
        (
            self.kind,
            self.day.map(|day| day.num_days_from_ce()),
            self.bits,
        )
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Link {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return deserializer.deserialize_str(TextOrNumber(|_| None));
        }
        let (kind, day, bits): (RecordKind, Option<i32>, u64) =
            Deserialize::deserialize(deserializer)?;
        Ok(Self {
            kind,
            day: day.and_then(NaiveDate::from_num_days_from_ce_opt),
            bits,
        })
    }
}

/// A file in a goal's folder, whose place follows from its content.
pub trait Record: Serialize + DeserializeOwned {
    fn link(&self) -> Link;
}

macro_rules! records {
    ($($name:ident: |$it:ident| $link:expr;)+) => {
        $(
            impl Record for $name {
                fn link(&self) -> Link {
                    let $it = self;
                    $link
                }
            }

            impl From<$name> for Addition {
                fn from(record: $name) -> Self {
                    Self::$name(Box::new(record))
                }
            }
        )+

        /// Any add-only record.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum Addition {
            $($name(Box<$name>)),+
        }

        impl Addition {
            pub fn link(&self) -> Link {
                match self {
                    $(Self::$name(record) => record.link()),+
                }
            }
        }
    };
}

records! {
    Answer: |it| Link::new(if it.relayed { RecordKind::Relays } else { RecordKind::Answers }, it.id);
    Audit: |it| Link::new(RecordKind::Audits, it.id);
    Code: |it| Link::new(RecordKind::Codes, it.at.id());
    Conflict: |it| Link::new(RecordKind::Conflicts, it.id);
    Effect: |it| Link::new(RecordKind::Effects, it.id);
    Evidence: |it| Link::dated(RecordKind::Evidence, it.id, it.at);
    Gate: |it| Link::new(RecordKind::Gates, it.id);
    Handoff: |it| Link::dated(RecordKind::Handoffs, it.id, it.at);
    KeptResult: |it| Link::new(RecordKind::Keys, it.id);
    Note: |it| Link::dated(it.kind.into(), it.id, it.at);
    Observation: |it| Link::new(RecordKind::Observations, it.id);
    Permit: |it| Link::new(RecordKind::Permits, it.id);
    Receipt: |it| Link::dated(RecordKind::Receipts, it.id, it.at);
}

/// A record on a dated shelf.
pub trait Dated: Record {
    fn at(&self) -> Time;
}

macro_rules! dated {
    ($($name:ident),+) => {$(
        impl Dated for $name {
            fn at(&self) -> Time {
                self.at
            }
        }
    )+};
}

dated!(Evidence, Handoff, Note, Receipt);

impl Record for Todo {
    fn link(&self) -> Link {
        Link::new(RecordKind::Todos, self.id)
    }
}

impl From<NoteKind> for RecordKind {
    fn from(kind: NoteKind) -> Self {
        match kind {
            NoteKind::Note => RecordKind::Notes,
            NoteKind::Decision => RecordKind::Decisions,
            NoteKind::Tried => RecordKind::Tried,
        }
    }
}
