//! The todos in the original's SQLite store.
//!
//! The database is read from a copy, since opening one writes files beside it.

use std::error::Error;
use std::path::Path;
use std::time::SystemTime;

use crate::import::json::JsonObject;
use crate::model::{Digest, Invalid};

/// The extensions of a database's files. The newest rows may be in the write-ahead log alone, and
/// the journal undoes a write that was cut off.
const EXTENSIONS: [&str; 3] = ["sqlite", "sqlite-wal", "sqlite-journal"];

/// A goal's todos, as the store last recorded them.
pub struct StoredTodos {
    /// It grows with each write to the store.
    pub revision: i64,
    pub rows: Vec<JsonObject>,
}

/// The todos of the goal with this name, or None if the goal has no database.
pub fn read(runtime_root: &Path, goal_name: &str) -> Result<Option<StoredTodos>, Invalid> {
    let digest = Digest::of(goal_name.as_bytes());
    let name = format!("authority/sqlite-v0/authority-{}.sqlite", digest.hex());
    let file = runtime_root.join(name);
    if !file.is_file() {
        return Ok(None);
    }
    let head = read_head(&file).map_err(|error| {
        Invalid(format!("the database cannot be read: {error}")).at(file.display())
    })?;
    let projection = JsonObject::parse_whole(&head.projection, &file)?;
    if !projection.map.contains_key("todos") {
        return Err(projection.error("its head has no `todos`"));
    }
    Ok(Some(StoredTodos {
        revision: head.cursor,
        rows: projection.children("todos")?,
    }))
}

/// The one row of the table `head`.
struct HeadRow {
    cursor: i64,
    /// The goal's whole state, as JSON.
    projection: String,
}

fn read_head(file: &Path) -> Result<HeadRow, Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let copy = scratch.path().join("copy.sqlite");
    let before = stamps(file);
    copy_database(file, &copy)?;
    if stamps(file) != before {
        return Err("it is being written; stop the original's agents first".into());
    }
    let database = rusqlite::Connection::open(copy)?;
    let head = database.query_row("select cursor, projection from head", [], |row| {
        Ok(HeadRow {
            cursor: row.get(0)?,
            projection: row.get(1)?,
        })
    })?;
    Ok(head)
}

fn copy_database(from: &Path, to: &Path) -> std::io::Result<()> {
    for extension in EXTENSIONS {
        let part = from.with_extension(extension);
        if part.is_file() {
            // Not `fs::copy`, which would keep a read-only mode.
            let mut copy = fs_err::File::create(to.with_extension(extension))?;
            std::io::copy(&mut fs_err::File::open(part)?, &mut copy)?;
        }
    }
    Ok(())
}

/// What changes when a file is written.
#[derive(PartialEq)]
struct FileStamp {
    length: u64,
    modified: Option<SystemTime>,
}

/// The stamp of each of a database's files that is there.
fn stamps(database: &Path) -> [Option<FileStamp>; 3] {
    EXTENSIONS.map(|extension| {
        let metadata = database.with_extension(extension).metadata().ok()?;
        Some(FileStamp {
            length: metadata.len(),
            modified: metadata.modified().ok(),
        })
    })
}
