//! Where each record's file is, inside its goal's folder.
//!
//! A record's path follows from its kind, its id and, for some kinds, its date:
//!
//! ```text
//! todos/8d/todo_8d28de93a1b04c57.yaml
//! receipts/2026/12/22/4/receipt_4e07b1c9a2d35f68.yaml
//! ```
//!
//! The last folder is the start of the id. It keeps git's trees small, so a commit writes little.
//! To add a kind of record, give it a [`RecordKind`] and a line in `add_only_records!`.

use std::fmt;
use std::str::FromStr;

use chrono::{Datelike, NaiveDate};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::serde_support::from_text;
use crate::model::{
    Answer, AnswerId, Audit, AuditId, Code, CodeId, Conflict, ConflictId, Effect, EffectId,
    Evidence, EvidenceId, Gate, GateId, GoalId, Handoff, HandoffId, Id, Invalid, KeptResult, KeyId,
    Note, NoteId, NoteKind, Observation, ObservationId, OwnerNote, Permit, PermitId, Receipt,
    ReceiptId, Time, Todo, TodoId, parse_bits,
};

/// A kind of record, and so a folder of a goal's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum RecordKind {
    Todos,
    Gates,
    Answers,
    Permits,
    OwnerNotes,
    /// Answers that an agent relayed. They are apart because an agent's key may sign them.
    Relays,
    Effects,
    Audits,
    Codes,
    /// Results that are kept under idempotency keys.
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
    /// The kinds that grow with every turn. They are filed by day, so that a reader who wants only
    /// the recent ones can stop early.
    const DATED: [RecordKind; 6] = [
        RecordKind::Receipts,
        RecordKind::Evidence,
        RecordKind::Notes,
        RecordKind::Decisions,
        RecordKind::Tried,
        RecordKind::Handoffs,
    ];

    /// The kinds that are not filed by day.
    const UNDATED: [RecordKind; 12] = [
        RecordKind::Todos,
        RecordKind::Gates,
        RecordKind::Answers,
        RecordKind::Permits,
        RecordKind::OwnerNotes,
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

    /// The folder, from the goal's.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Todos => "todos",
            Self::Gates => "gates",
            Self::Answers => "answers/gates",
            Self::Permits => "answers/permits",
            Self::OwnerNotes => "answers/notes",
            Self::Relays => "records/relay",
            Self::Effects => "receipts/effects",
            Self::Audits => "receipts/audits",
            Self::Codes => "records/code",
            Self::Keys => "records/key",
            Self::Conflicts => "records/conflict",
            Self::Receipts => "receipts",
            Self::Evidence => "evidence",
            Self::Notes => "records/note",
            Self::Decisions => "records/decision",
            Self::Tried => "records/tried",
            Self::Handoffs => "records/handoff",
            Self::Observations => "records/observation",
        }
    }

    fn id_prefix(self) -> &'static str {
        match self {
            Self::Todos => TodoId::PREFIX,
            Self::Gates => GateId::PREFIX,
            Self::Answers | Self::Relays => AnswerId::PREFIX,
            Self::Permits => PermitId::PREFIX,
            Self::Effects => EffectId::PREFIX,
            Self::Audits => AuditId::PREFIX,
            Self::Codes => CodeId::PREFIX,
            Self::Keys => KeyId::PREFIX,
            Self::Conflicts => ConflictId::PREFIX,
            Self::Receipts => ReceiptId::PREFIX,
            Self::Evidence => EvidenceId::PREFIX,
            Self::Notes | Self::Decisions | Self::Tried | Self::OwnerNotes => NoteId::PREFIX,
            Self::Handoffs => HandoffId::PREFIX,
            Self::Observations => ObservationId::PREFIX,
        }
    }

    /// The id in a file's name, if that is the name of a record of this kind.
    pub fn bits_of(self, file_name: &str) -> Option<u64> {
        let id = file_name.strip_suffix(".yaml")?;
        let hex = id.strip_prefix(self.id_prefix())?.strip_prefix('_')?;
        parse_bits(hex)
    }
}

/// The address of a record inside its goal.
///
/// It is written as the record's path, so that a person can `git show` it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Link {
    pub kind: RecordKind,
    /// The record's date in UTC, if its kind is filed by day.
    day: Option<NaiveDate>,
    /// The record's id.
    pub bits: u64,
}

impl Link {
    /// The address of a record whose kind is not filed by day.
    pub fn new(kind: RecordKind, id: impl Id) -> Self {
        Self {
            kind,
            day: None,
            bits: id.bits(),
        }
    }

    /// The day under which the record is filed, if its kind is filed by day.
    pub fn day(self) -> Option<NaiveDate> {
        self.day
    }

    fn dated(kind: RecordKind, id: impl Id, at: Time) -> Self {
        Self {
            kind,
            day: Some(at.date()),
            bits: id.bits(),
        }
    }

    /// Reads `FOLDER/YEAR/MONTH/DAY/DIGIT/FILE`, if the folder is this kind's.
    fn parse_dated(kind: RecordKind, path: &str) -> Option<Self> {
        let below_folder = path.strip_prefix(kind.folder())?.strip_prefix('/')?;
        let mut parts = below_folder.split('/');
        let year = parts.next()?.parse().ok()?;
        let month = parts.next()?.parse().ok()?;
        let day = parts.next()?.parse().ok()?;
        let _first_digit = parts.next()?;
        let file_name = parts.next()?;
        Some(Self {
            kind,
            day: Some(NaiveDate::from_ymd_opt(year, month, day)?),
            bits: kind.bits_of(file_name)?,
        })
    }

    /// How many of the id's digits name its folder.
    pub fn shard_digits(&self) -> u32 {
        if self.day.is_some() { 1 } else { 2 }
    }

    /// The record's path from the top of the state.
    pub fn path_in(&self, goal: &GoalId) -> String {
        format!("goals/{goal}/{self}")
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let folder = self.kind.folder();
        let prefix = self.kind.id_prefix();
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

    /// Reads the path of a record that is filed by day. No stored link points to another kind,
    /// since those can be found from their ids alone.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        RecordKind::DATED
            .into_iter()
            .find_map(|kind| Self::parse_dated(kind, text))
            .ok_or_else(|| Invalid::not(text, "the path of a record"))
    }
}

/// A link in the binary cache: its kind, its day as a number, and its id.
#[derive(Serialize, Deserialize)]
struct CachedLink(RecordKind, Option<i32>, u64);

impl Serialize for Link {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return serializer.collect_str(self);
        }
        let day = self.day.map(|day| day.num_days_from_ce());
        CachedLink(self.kind, day, self.bits).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Link {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return from_text(deserializer, str::parse);
        }
        let CachedLink(kind, day, bits) = CachedLink::deserialize(deserializer)?;
        Ok(Self {
            kind,
            day: day.and_then(NaiveDate::from_num_days_from_ce_opt),
            bits,
        })
    }
}

/// A file in a goal's folder, whose path follows from its content.
pub trait Record: Serialize + DeserializeOwned {
    fn link(&self) -> Link;
}

/// Makes each type a [`Record`] with the given address, and a variant of [`Addition`].
macro_rules! add_only_records {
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

        /// Any add-only record, on its way into a commit.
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

add_only_records! {
    Answer: |it| Link::new(kind_of_answer(it), it.id);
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
    OwnerNote: |it| Link::new(RecordKind::OwnerNotes, it.id);
    Permit: |it| Link::new(RecordKind::Permits, it.id);
    Receipt: |it| Link::dated(RecordKind::Receipts, it.id, it.at);
}

fn kind_of_answer(answer: &Answer) -> RecordKind {
    if answer.relayed {
        RecordKind::Relays
    } else {
        RecordKind::Answers
    }
}

/// A record that is filed by day.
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
