//! Reading a merge for `kernel::share::legal::merge`, which says if an agent's key may sign it.
//!
//! `share::join` has seen to it that no record is lost, and that a file on which both sides agree
//! is kept. What is left are new files, and the todos in which the sides differ.

use std::collections::{HashMap, HashSet};

use gix::ObjectId;

use crate::kernel::share::legal::merge::{self, TodoVersions};
use crate::kernel::share::legal::{Rule, Violation};
use crate::model::{Addition, Change, RecordKind, Todo};
use crate::store::read::file;
use crate::store::share::join::{Join, is_owner_file};
use crate::store::verify::step::{Blobs, GoalFile, blob_of};
use crate::store::{Repo, Result};

/// The invariant that a merged tree breaks, if any.
pub(in crate::store) fn violation(
    repo: &Repo,
    join: &Join,
    merged: ObjectId,
) -> Result<Option<Violation>> {
    let from_theirs = repo.diff(join.trees.theirs, merged)?;
    let differing: HashSet<&str> = join.differences.iter().map(|it| &*it.path).collect();
    let blobs = Blobs {
        repo,
        unstored: &[],
    };
    let mut added = vec![];
    for change in &from_theirs {
        if differing.contains(&*change.path) || is_owner_file(change) {
            continue;
        }
        let Some(file) = GoalFile::of(change) else {
            continue;
        };
        match blobs.record(&file)? {
            Some(record) if merge::may_add(&record) => added.push(record),
            _ => {
                let deed = format!("adds {}, which neither side has", file.path);
                return Ok(Some(Rule::Merge.broken_by(deed)));
            }
        }
    }

    let changed: HashMap<&str, &Change> = from_theirs.iter().map(|it| (&*it.path, it)).collect();
    for difference in join.differences.iter().filter(|it| is_a_todo(it)) {
        let in_merge = match changed.get(&*difference.path) {
            Some(change) => &change.after,
            None => &difference.before,
        };
        let Some(in_merge) = blob_of(in_merge.as_ref()) else {
            continue;
        };
        if let Some(violation) = judge_todo(repo, join, difference, in_merge, &added)? {
            return Ok(Some(violation));
        }
    }
    Ok(None)
}

fn is_a_todo(change: &Change) -> bool {
    let in_goal = change.path.splitn(3, '/').nth(2);
    in_goal.and_then(RecordKind::of_path) == Some(RecordKind::Todos) && !is_owner_file(change)
}

fn judge_todo(
    repo: &Repo,
    join: &Join,
    difference: &Change,
    merged: ObjectId,
    added: &[Addition],
) -> Result<Option<Violation>> {
    let path = &*difference.path;
    let theirs = blob_of(difference.before.as_ref());
    let ours = blob_of(difference.after.as_ref());
    let (Some(ours), Some(theirs)) = (ours, theirs) else {
        if ours.or(theirs) == Some(merged) {
            return Ok(None);
        }
        let deed = format!("rewrites {path}, which only one side has");
        return Ok(Some(Rule::Merge.broken_by(deed)));
    };
    let base_blobs = join.blobs_in_bases(repo, path)?;
    let is_unchanged = |side| !base_blobs.is_empty() && base_blobs.iter().all(|it| *it == side);
    if (merged == theirs && is_unchanged(ours)) || (merged == ours && is_unchanged(theirs)) {
        return Ok(None);
    }
    let load = |blob: &ObjectId| file::load::<Todo>(repo, blob, path);
    let bases: Vec<Todo> = base_blobs.iter().map(load).collect::<Result<_>>()?;
    let versions = TodoVersions {
        bases: &bases,
        ours: &load(&ours)?,
        theirs: &load(&theirs)?,
        merged: &load(&merged)?,
    };
    Ok(merge::check_todo(&versions, added).err())
}
