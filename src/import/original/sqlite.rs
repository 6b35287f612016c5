//! The original's SQLite store. It is read from a copy, since opening a database writes beside it.

use std::path::Path;

use crate::import::record::Fields;
use crate::model::{Digest, Invalid};

pub struct Head {
    pub cursor: i64,
    pub rows: Vec<Fields>,
}

pub fn read(root: &Path, goal: &str) -> Result<Option<Head>, Invalid> {
    let file = root.join(format!(
        "authority/sqlite-v0/authority-{}.sqlite",
        Digest::of(goal.as_bytes()).hex()
    ));
    if !file.is_file() {
        return Ok(None);
    }
    let (cursor, projection) = head(&file).map_err(|error| {
        Invalid(format!("the database cannot be read: {error}")).at(file.display())
    })?;
    let projection = Fields {
        place: file.display().to_string(),
        ..Fields::parse(&projection, &file, 1)?
    };
    if !projection.map.contains_key("todos") {
        return Err(projection.fault("its head has no `todos`"));
    }
    Ok(Some(Head {
        cursor,
        rows: projection.children("todos")?,
    }))
}

fn head(file: &Path) -> Result<(i64, String), Box<dyn std::error::Error>> {
    let scratch = tempfile::tempdir()?;
    // The newest rows may be in the write-ahead log alone, and a journal undoes half a write.
    let parts = ["sqlite", "sqlite-wal", "sqlite-journal"];
    let stamps = || {
        parts.map(|part| {
            file.with_extension(part)
                .metadata()
                .ok()
                .map(|file| (file.len(), file.modified().ok()))
        })
    };
    let before = stamps();
    for part in parts
        .iter()
        .filter(|part| file.with_extension(part).is_file())
    {
        // Not `fs::copy`, which would keep a read-only mode.
        let mut copy = fs_err::File::create(scratch.path().join(format!("copy.{part}")))?;
        std::io::copy(
            &mut fs_err::File::open(file.with_extension(part))?,
            &mut copy,
        )?;
    }
    if stamps() != before {
        return Err("it is being written; stop the original's agents first".into());
    }
    let database = rusqlite::Connection::open(scratch.path().join("copy.sqlite"))?;
    Ok(
        database.query_row("select cursor, projection from head", [], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })?,
    )
}
