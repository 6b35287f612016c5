//! `blame`: the turn, the todo and the reason behind the lines of a file.
//!
//! `file` finds and reads the file, and `renames` finds its earlier names. `kernel::code::blame`
//! follows the lines through the turns' edits, and `view::turn::blame` shows the result.

mod file;
mod renames;

use std::path::PathBuf;

use serde::Serialize;

use self::file::{BlamedFile, Position};
use crate::kernel::code::blame::{self, Edit, Origin};
use crate::kernel::code::recorded::RecordedTurn;
use crate::model::{GitName, RepoPath};
use crate::ops::{Context, Response, Result};
use crate::view::View;
use crate::view::render::{Template, Wording, Words};
use crate::view::turn::blame::{FileBlame, LineBlame};

#[derive(Debug)]
pub struct BlameRequest {
    /// `FILE`, `FILE:LINE` or `FILE:FIRST-LAST`, from the working folder.
    pub target: PathBuf,
    /// The most lines to give; 0 means all.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct BlameResponse {
    pub path: RepoPath,
    /// The goal's branch that it was read from, if the checkout has none of that work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<GitName>,
    #[serde(flatten)]
    pub blame: Blame,
    #[serde(skip)]
    has_turns_lines: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Blame {
    Line(Box<LineBlame>),
    File(FileBlame),
}

pub fn blame(ctx: &Context, request: &BlameRequest) -> Result<Response<BlameResponse>> {
    let snapshot = ctx.read()?;
    let goals = snapshot.state.goals_within(ctx.options.goal.as_ref())?;
    let (path, position) = file::locate(ctx, &request.target)?;
    let view = ctx.view(&snapshot);
    let turns = view.turns_with_evidence(goals)?;
    let question = Question {
        ctx,
        view: &view,
        turns: &turns,
        position,
        limit: request.limit,
    };
    let in_checkout = BlamedFile::in_checkout(ctx, &path).and_then(|file| question.ask(&file));
    if !in_checkout.as_ref().is_ok_and(|it| it.has_turns_lines) {
        for goal in goals.iter().map(|it| &it.goal) {
            if let Some(file) = BlamedFile::on_branch(ctx, goal, &path)?
                && let Ok(mut on_branch) = question.ask(&file)
                && (on_branch.has_turns_lines || in_checkout.is_err())
            {
                on_branch.branch = goal.branch.clone();
                return Ok(Response::read(on_branch));
            }
        }
    }
    Ok(Response::read(in_checkout?))
}

/// What is asked of a file, in whichever version.
struct Question<'a> {
    ctx: &'a Context,
    view: &'a View<'a>,
    turns: &'a [RecordedTurn<'a>],
    position: Position,
    limit: usize,
}

impl Question<'_> {
    fn ask(&self, file: &BlamedFile) -> Result<BlameResponse> {
        let (ctx, view, turns) = (self.ctx, self.view, self.turns);
        let lines: Vec<&[u8]> = blame::split(&file.text).collect();
        let wanted = self.position.within(&file.path, lines.len())?;
        let names = renames::names_of(ctx, file, turns);
        let mut edits = blame::edits_of(turns, &names, file);
        edits.extend(open_turns_edit(ctx, view, file, &names, turns)?);
        let origins = blame::origins(&file.text, wanted.clone(), &edits, file);

        let first = wanted.start + 1;
        let lines = &lines[wanted];
        let blame = match self.position {
            Position::Line(_) => {
                let line = view.line_blame(turns, first, lines[0], &origins[0])?;
                Blame::Line(Box::new(line))
            }
            Position::Whole | Position::Lines(..) => {
                Blame::File(FileBlame::of(turns, first, lines, &origins, self.limit))
            }
        };
        Ok(BlameResponse {
            path: file.path.clone(),
            branch: None,
            blame,
            has_turns_lines: origins.iter().any(|it| !matches!(it, Origin::NoTurn)),
        })
    }
}

/// What has changed in the file since the one turn that is at work in this worktree began. The
/// state has that only once the turn ends.
fn open_turns_edit(
    ctx: &Context,
    view: &View,
    file: &BlamedFile,
    names: &[RepoPath],
    turns: &[RecordedTurn],
) -> Result<Option<Edit>> {
    let mut at_work = vec![];
    for (place, turn) in turns.iter().enumerate() {
        if turn.closed.is_none()
            && let Ok(todo) = turn.goal.todo(turn.opened.todo)
            && let Some(claim) = &todo.state.claim
            && claim.turn == turn.id
            && claim.place.worktree == ctx.caller.place.worktree
            && !claim.is_review
            && !todo.spec.read_only
        {
            at_work.push((place, claim));
        }
    }
    let [(place, claim)] = at_work[..] else {
        return Ok(None);
    };
    let Some(start) = view.code_if_known(turns[place].goal, Some(&claim.code))? else {
        return Ok(None);
    };
    let mut before = None;
    for name in names {
        if before.is_none() {
            before = ctx.workspace()?.content(&start, name)?;
        }
    }
    let is_changed = !before.as_ref().is_some_and(|it| file.is_present(it));
    Ok(is_changed.then(|| Edit {
        turns: vec![place],
        before,
        after: file.content.clone(),
    }))
}

impl Wording for BlameResponse {
    fn words(&self) -> Words {
        Template::Blame.into()
    }
}
