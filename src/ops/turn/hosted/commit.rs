//! `--commit-turns`: committing a settled turn's code on the current branch.

use crate::model::{CommitMessage, Oid, RepoPath, Text, excerpt};
use crate::ops::code::turn_diff;
use crate::ops::turn::hosted::HostedTurn;
use crate::ops::{Context, Result};

const SUBJECT_CHARS: usize = 72;

/// Commits the paths that the todo's evidence records as changed, and no others. Returns None if
/// they are all committed already.
pub fn commit_work(ctx: &Context, turn: HostedTurn, summary: Option<&Text>) -> Result<Option<Oid>> {
    let snapshot = ctx.read()?;
    let (goal, todo) = snapshot.state.find_todo(None, turn.todo_id.into())?;
    let workspace = ctx.workspace()?;
    // These are sorted by path.
    let recorded = turn_diff::recorded_changes(ctx, &snapshot, goal, &todo.state.evidence)?;
    let is_recorded = |path: &RepoPath| {
        let found = recorded.binary_search_by(|change| change.path.cmp(path));
        found.is_ok()
    };
    let uncommitted = workspace.observe()?.changes;
    let paths: Vec<&RepoPath> = uncommitted
        .iter()
        .map(|change| &change.path)
        .filter(|path| is_recorded(path))
        .collect();
    if paths.is_empty() {
        return Ok(None);
    }

    let message = CommitMessage {
        todo_id: Some(todo.id),
        turn_id: Some(turn.turn_id),
        agent_id: Some(ctx.caller.agent.clone()),
        summary: excerpt(&todo.spec.text, SUBJECT_CHARS),
        detail: summary.cloned(),
        ..CommitMessage::default()
    };
    Ok(workspace.commit(&paths, &message.to_message(None), &ctx.caller.agent)?)
}
