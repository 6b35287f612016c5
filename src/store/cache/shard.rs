//! One folder of todos as the cache keeps it: the folder's id, then a row for each todo, whose head is at fixed places.

use std::sync::OnceLock;

use crate::kernel::todo::collection::{Bytes, Entry, TodoSummary, is_quiet};
use crate::model::{Id, KindName, Priority, Status, Time, Todo, TodoId};

const STATUSES: [Status; 5] = [
    Status::Open,
    Status::Blocked,
    Status::Deferred,
    Status::Done,
    Status::Superseded,
];
const KINDS: [KindName; 3] = [KindName::Work, KindName::Plan, KindName::Monitor];
const PRIORITIES: [Priority; 5] = [
    Priority::P0,
    Priority::P1,
    Priority::P2,
    Priority::P3,
    Priority::P4,
];
/// Four numbers and four marks, after the blob's id.
const HEAD_BYTES: usize = 4 * 8 + 4;

pub fn row_of(blob: &gix::oid, todo: &Todo) -> Result<Vec<u8>, rmp_serde::encode::Error> {
    fn mark<T: PartialEq>(all: &[T], value: T) -> u8 {
        all.iter().take_while(|other| **other != value).count() as u8
    }
    let (head, packed) = (TodoSummary::of(todo), rmp_serde::to_vec_named(todo)?);
    let numbers = [
        packed.len() as u64,
        head.id.bits(),
        head.rank,
        head.closed_at.millis(),
    ]
    .map(u64::to_le_bytes);
    let marks = [
        mark(&STATUSES, head.status),
        mark(&KINDS, head.kind),
        mark(&PRIORITIES, head.priority),
        is_quiet(todo).into(),
    ];
    Ok([blob.as_bytes(), numbers.as_flattened(), &marks, &packed].concat())
}

/// The id of the todo in the row that was made from this blob.
pub fn id_in(row: &[u8], blob: &gix::oid) -> TodoId {
    let bits = row
        .get(blob.as_bytes().len() + 8..)
        .and_then(<[u8]>::first_chunk)
        .copied();
    TodoId::from_bits(u64::from_le_bytes(bits.unwrap_or_default()))
}

pub struct Row {
    bytes: Bytes,
    id_length: usize,
}

/// The rows of a shard, whose object ids have this length.
pub fn rows(shard: &Bytes, id_length: usize) -> impl Iterator<Item = Row> {
    let mut at = id_length;
    std::iter::from_fn(move || {
        let packed = usize::try_from(u64::from_le_bytes(
            *shard.get(at + id_length..)?.first_chunk()?,
        ))
        .ok()?;
        let bytes = shard.part(at..(at + id_length + HEAD_BYTES).checked_add(packed)?)?;
        at += bytes.len();
        Some(Row { bytes, id_length })
    })
}

impl Row {
    /// The blob that it was made from.
    pub fn blob(&self) -> &[u8] {
        &self.bytes[..self.id_length]
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn entry(&self) -> Option<Entry> {
        let (&[_, id, rank, closed_at], &[status, kind, priority, is_quiet]) =
            self.bytes[self.id_length..][..HEAD_BYTES].as_chunks()
        else {
            return None;
        };
        let packed = self
            .bytes
            .part(self.id_length + HEAD_BYTES..self.bytes.len())?;
        if is_quiet == 0 {
            return rmp_serde::from_slice(&packed).ok().map(Entry::Active);
        }
        let head = TodoSummary {
            id: TodoId::from_bits(u64::from_le_bytes(id)),
            rank: u64::from_le_bytes(rank),
            closed_at: Time::from_millis(u64::from_le_bytes(closed_at)),
            status: *STATUSES.get(usize::from(status))?,
            kind: *KINDS.get(usize::from(kind))?,
            priority: *PRIORITIES.get(usize::from(priority))?,
        };
        Some(Entry::Quiet {
            head,
            packed,
            todo: OnceLock::new(),
        })
    }
}
