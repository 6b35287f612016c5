//! `turn list`: the latest turns, with what each changed.

use serde::Serialize;

use crate::kernel::code::recorded;
use crate::ops::turn::changes::{TurnOrTodo, all_turns};
use crate::ops::{Context, Response, Result};
use crate::view::Page;
use crate::view::render::{Template, Wording, Words};
use crate::view::turn::changes::TurnListRow;
use crate::workspace::PatchForm;

/// How many lines of `--stat` a turn gets.
const MAX_STAT_LINES: usize = 30;

#[derive(Debug)]
pub struct ListTurnsRequest {
    pub only: Option<TurnOrTodo>,
    pub stat: bool,
    /// 0 means all.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct ListTurnsResponse {
    /// Newest first.
    pub turns: Vec<TurnListRow>,
    #[serde(flatten)]
    pub page: Page,
}

pub fn list(ctx: &Context, request: &ListTurnsRequest) -> Result<Response<ListTurnsResponse>> {
    let snapshot = ctx.read()?;
    let view = ctx.view(&snapshot);
    let all = all_turns(ctx, &snapshot, &view)?;
    let undone = recorded::undone_turns(&all);
    let mut listed = match request.only {
        Some(named) => named.find(&all)?,
        None => all.iter().collect(),
    };
    listed.reverse();
    let page = Page::cut(&mut listed, request.limit);

    let mut turns = vec![];
    for turn in listed {
        let changes = view.changes_of(&[turn])?;
        let mut row = view.turn_row(turn, &changes, &undone);
        if request.stat {
            let mut stat = ctx.workspace()?.patch(&changes, PatchForm::Stat)?;
            stat.cut_to(MAX_STAT_LINES);
            row.stat = Some(stat.text + if stat.truncated { " …\n" } else { "" });
        }
        turns.push(row);
    }
    Ok(Response::read(ListTurnsResponse { turns, page }))
}

impl Wording for ListTurnsResponse {
    fn words(&self) -> Words {
        Template::Turns.into()
    }
}
