//! One folder of todos as the cache keeps it, so that a todo is decoded only when it is read.
//!
//! A shard is the id of the folder's tree, and then a row for each todo. A row is the id of the
//! todo's blob, a header of fixed size with the todo's summary, and the todo as MessagePack. Only
//! the program that wrote a shard reads it, so this layout is free to change.

use std::sync::Arc;

use crate::kernel::todo::collection::{TodoEntry, TodoFlags, TodoLoader, TodoSummary};
use crate::model::{Id, Priority, Status, Time, Todo, TodoId, TodoKindName};
use crate::store::cache::Bytes;

/// Four numbers of eight bytes, three codes of one, and two bytes of flags.
const HEADER_BYTES: usize = 4 * 8 + 3 + 2;

// A value's code is its position in its table. A value that is missing from its table makes the
// shard unreadable, and so cannot be taken for another.
const STATUSES: [Status; 5] = [
    Status::Open,
    Status::Blocked,
    Status::Deferred,
    Status::Done,
    Status::Superseded,
];
const KINDS: [TodoKindName; 3] = [
    TodoKindName::Work,
    TodoKindName::Plan,
    TodoKindName::Monitor,
];
const PRIORITIES: [Priority; 5] = [
    Priority::P0,
    Priority::P1,
    Priority::P2,
    Priority::P3,
    Priority::P4,
];

/// The row of a todo that was parsed from this blob.
pub fn row_of(blob: &gix::oid, todo: &Todo) -> Result<Vec<u8>, rmp_serde::encode::Error> {
    let body = rmp_serde::to_vec_named(todo)?;
    let header = encode_header(body.len(), TodoSummary::of(todo));
    Ok([blob.as_bytes(), &header, &body].concat())
}

/// The id of the todo in the row that was made from this blob.
pub fn id_in(row: &[u8], blob: &gix::oid) -> TodoId {
    let bits = number_at(row, blob.as_bytes().len() + 8);
    TodoId::from_bits(bits.unwrap_or_default())
}

/// One todo of a shard.
pub struct Row<'a> {
    bytes: &'a [u8],
    /// Where it starts in the shard.
    offset: usize,
    id_length: usize,
}

impl<'a> Row<'a> {
    /// The id of the blob that it was made from.
    pub fn blob(&self) -> &'a [u8] {
        &self.bytes[..self.id_length]
    }

    /// The todo, as MessagePack.
    pub fn todo(&self) -> &'a [u8] {
        &self.bytes[self.id_length + HEADER_BYTES..]
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }
}

/// The rows of a shard, in a repository whose object ids have this length.
pub fn rows(shard: &[u8], id_length: usize) -> impl Iterator<Item = Row<'_>> {
    let row_at = move |offset: usize| {
        let body_length = usize::try_from(number_at(shard, offset + id_length)?).ok()?;
        let end = (offset + id_length + HEADER_BYTES).checked_add(body_length)?;
        Some(Row {
            bytes: shard.get(offset..end)?,
            offset,
            id_length,
        })
    };
    std::iter::successors(row_at(id_length), move |row| {
        row_at(row.offset + row.bytes.len())
    })
}

/// Appends the todos of a shard, and decodes none of them. None if a header cannot be read.
pub fn append_entries(shard: &Bytes, id_length: usize, entries: &mut Vec<TodoEntry>) -> Option<()> {
    let loader: Arc<dyn TodoLoader> = Arc::new(ShardLoader(shard.clone()));
    for row in rows(shard, id_length) {
        let summary = decode_header(&row.bytes[id_length..][..HEADER_BYTES])?;
        let body_offset = row.offset + id_length + HEADER_BYTES;
        entries.push(TodoEntry::lazy(summary, loader.clone(), body_offset));
    }
    Some(())
}

/// Decodes the todos of one shard. A todo's key is the offset of its MessagePack.
struct ShardLoader(Bytes);

impl TodoLoader for ShardLoader {
    fn load(&self, offset: usize) -> Todo {
        rmp_serde::from_slice(&self.0[offset..])
            .expect("this program encoded the todo, and a checksum covers it")
    }
}

fn number_at(bytes: &[u8], offset: usize) -> Option<u64> {
    let number = bytes.get(offset..)?.first_chunk()?;
    Some(u64::from_le_bytes(*number))
}

fn encode_header(body_length: usize, summary: TodoSummary) -> Vec<u8> {
    let TodoSummary {
        id,
        rank,
        closed_at,
        status,
        kind,
        priority,
        flags,
    } = summary;
    let numbers = [body_length as u64, id.bits(), rank, closed_at.millis()].map(u64::to_le_bytes);
    let codes = [
        code_of(&STATUSES, status),
        code_of(&KINDS, kind),
        code_of(&PRIORITIES, priority),
    ];
    let flags = encode_flags(flags).to_le_bytes();
    [numbers.as_flattened(), &codes, &flags].concat()
}

fn decode_header(header: &[u8]) -> Option<TodoSummary> {
    let (&[_, id, rank, closed_at], &[status, kind, priority, low, high]) = header.as_chunks()
    else {
        return None;
    };
    Some(TodoSummary {
        id: TodoId::from_bits(u64::from_le_bytes(id)),
        rank: u64::from_le_bytes(rank),
        closed_at: Time::from_millis(u64::from_le_bytes(closed_at)),
        status: *STATUSES.get(usize::from(status))?,
        kind: *KINDS.get(usize::from(kind))?,
        priority: *PRIORITIES.get(usize::from(priority))?,
        flags: decode_flags(u16::from_le_bytes([low, high])),
    })
}

fn code_of<T: PartialEq>(table: &[T], value: T) -> u8 {
    let position = table.iter().position(|known| *known == value);
    position.unwrap_or(table.len()) as u8
}

fn encode_flags(flags: TodoFlags) -> u16 {
    let TodoFlags {
        claimed,
        started,
        has_strikes,
        has_leftovers,
        awaits_a_monitor,
        is_open_monitor,
        is_open_plan,
        is_done_unchanged,
        has_landing,
        awaits_review,
    } = flags;
    u16::from(claimed)
        | u16::from(started) << 1
        | u16::from(has_strikes) << 2
        | u16::from(has_leftovers) << 3
        | u16::from(awaits_a_monitor) << 4
        | u16::from(is_open_monitor) << 5
        | u16::from(is_open_plan) << 6
        | u16::from(is_done_unchanged) << 7
        | u16::from(has_landing) << 8
        | u16::from(awaits_review) << 9
}

fn decode_flags(bits: u16) -> TodoFlags {
    let is_set = |position: u8| bits & (1 << position) != 0;
    TodoFlags {
        claimed: is_set(0),
        started: is_set(1),
        has_strikes: is_set(2),
        has_leftovers: is_set(3),
        awaits_a_monitor: is_set(4),
        is_open_monitor: is_set(5),
        is_open_plan: is_set(6),
        is_done_unchanged: is_set(7),
        has_landing: is_set(8),
        awaits_review: is_set(9),
    }
}

#[cfg(test)]
mod tests {
    use super::{append_entries, decode_flags, encode_flags, row_of};
    use crate::kernel::todo::collection::TodoSummary;
    use crate::model::{Id, Priority, Status, Time, Todo, TodoId, TodoKind};

    #[test]
    fn every_set_of_flags_is_read_back() {
        for bits in 0..1 << 10 {
            assert_eq!(encode_flags(decode_flags(bits)), bits);
        }
    }

    #[test]
    fn a_shard_gives_back_its_todos_and_their_summaries() {
        let todo = |bits: u64| {
            let text = "Write it".parse().unwrap();
            let author = "ann".parse().unwrap();
            Todo::new(TodoId::from_bits(bits), text, bits, author, Time::default())
        };
        let mut plan = todo(2);
        plan.kind = TodoKind::Plan;
        plan.spec.priority = Priority::P4;
        let mut dropped = todo(3);
        dropped.state.status = Status::Superseded;
        dropped.state.closed_at = Some(Time::from_millis(5_000));
        dropped.state.strikes = 2;
        let todos = [todo(1), plan, dropped];

        let object_id = gix::ObjectId::null(gix::hash::Kind::Sha1);
        let mut shard = object_id.as_bytes().to_vec();
        for todo in &todos {
            shard.extend(row_of(&object_id, todo).unwrap());
        }
        let mut entries = vec![];
        append_entries(&shard.into(), object_id.as_bytes().len(), &mut entries).unwrap();

        assert_eq!(entries.len(), todos.len());
        for (entry, todo) in entries.iter().zip(&todos) {
            assert_eq!(entry.summary(), TodoSummary::of(todo));
            assert_eq!(entry.todo(), todo);
        }
    }
}
