//! What a turn has made of the conflicts that were laid out for it.

use crate::kernel::branch::conflict::Conflict;
use crate::kernel::code::presence::Comparer;
use crate::model::{Code, RepoPath, TurnId};
use crate::ops::branch::shelf;
use crate::ops::{Context, Result};

/// The conflicts that `code` resolves by dropping what has landed, or what a merge brings in.
pub fn one_sided(ctx: &Context, turn: TurnId, code: &Code) -> Result<Vec<RepoPath>> {
    let Some((_, laid)) = shelf::laid_out(ctx, turn) else {
        return Ok(vec![]);
    };
    let Some(carried) = laid.carried.as_ref().filter(|it| !it.conflicts.is_empty()) else {
        return Ok(vec![]);
    };
    let workspace = ctx.workspace()?;
    let base = workspace.committed(workspace.merge_base(&laid.tip, &carried.commit).as_ref())?;
    let on_tip = workspace.committed(Some(&laid.tip))?;
    let in_work = workspace.committed(Some(&carried.commit))?;
    let lines = Comparer {
        read: &|path, content| workspace.text_at(path, content),
        was_reset: &|| false,
    };
    let mut paths = vec![];
    for path in &carried.conflicts {
        let conflict = Conflict {
            path,
            base: workspace.content(&base, path)?,
            on_tip: workspace.content(&on_tip, path)?,
            in_work: workspace.content(&in_work, path)?,
            is_of_merge: laid.head != laid.tip,
        };
        if conflict.drops_a_side(&workspace.content(code, path)?, lines) {
            paths.push(path.clone());
        }
    }
    Ok(paths)
}
