//! Reads a goal's `ACTIVE_GOAL_STATE.md`, which looks like this:
//!
//! ```text
//! ---
//! objective: "Open the shop"
//! ---
//! ## Agent Todo
//! <!-- loopx:todo-region-v0 role=agent begin -->
//! - [ ] [P2] Price the goods
//!   <!-- loopx:todo todo_id=todo_b1000000bbbb status=open claimed_by=ann -->
//! <!-- loopx:todo-region-v0 role=agent end -->
//! ```
//!
//! People and agents edit these files by hand. A file that seems cut short or contradicts itself is
//! refused, and a line that is not understood is listed as skipped.

mod body;
mod front_matter;
mod syntax;

use std::collections::HashMap;
use std::path::Path;

use crate::import::json::{self, JsonObject};
use crate::import::original::rows;
use crate::kernel::goal::import::Skipped;
use crate::model::{Digest, Invalid};

/// What a state file says.
#[derive(Default)]
pub struct StateFile {
    pub objective: Option<String>,
    pub status: Option<String>,
    pub non_goals: Vec<String>,
    /// The oldest revision of the SQLite store that any of its lists shows.
    pub revision: Option<i64>,
    /// Its todos, with the keys that the store's rows have. Each has a `todo_id`.
    pub rows: Vec<JsonObject>,
    /// The headings of the sections that are not imported.
    pub other_sections: Vec<String>,
}

pub fn read(path: &Path, skipped: &mut Vec<Skipped>) -> Result<StateFile, Invalid> {
    let text = json::read_if_present(path)?.unwrap_or_default();
    let mut state = StateFile::default();
    let front_matter_lines = front_matter::read(&text, path, &mut state)?;
    body::read(&text, front_matter_lines, path, &mut state, skipped)?;
    state.objective = state.objective.filter(|text| !text.trim().is_empty());
    add_missing_ids(&mut state.rows)?;
    Ok(state)
}

/// Gives each row that has no id one made from its text, which stays when it is moved or ticked.
fn add_missing_ids(rows: &mut [JsonObject]) -> Result<(), Invalid> {
    let mut times_seen: HashMap<Digest, usize> = HashMap::new();
    for row in rows {
        if row.map.contains_key("todo_id") {
            continue;
        }
        let digest = Digest::of(rows::title(row)?.text.as_bytes());
        let count = times_seen.entry(digest.clone()).or_default();
        *count += 1;
        let id = format!("row_{}_{count}", &digest.hex()[..16]);
        row.map.insert("todo_id".to_owned(), id.into());
    }
    Ok(())
}
