//! Adding, changing and dropping todos.

pub mod monitor;

use crate::kernel::todo::plan::{self, Added, NewTodo};
use crate::kernel::todo::{self, Superseded, TodoChange};
use crate::kernel::turn::Release;
use crate::model::{Prefix, Status, Text, TodoId};
use crate::ops::code::turn_diff;
use crate::ops::{Context, Result, TodoTarget, Written};

pub fn add(ctx: &Context, todos: &[NewTodo]) -> Result<Written<Added>> {
    // A dependency's id says which goal is meant.
    let mut named = todos
        .iter()
        .flat_map(|new| new.after.iter().chain(&new.not_by_author_of))
        .filter(|name| name.starts_with("todo_"));
    let dependency = named.find_map(|name| name.parse().ok());
    ctx.write_in(
        crate::model::Op::Add,
        |snapshot| {
            Ok((
                ctx.goal_of(snapshot, dependency)
                    .or_else(|_| ctx.goal(snapshot))?
                    .goal
                    .id
                    .clone(),
                (),
            ))
        },
        |tx, ()| plan::add(tx, todos),
    )
}

pub fn update(ctx: &Context, target: TodoTarget, update: &TodoChange) -> Result<Written<TodoId>> {
    let ends_a_turn = update.accept_paths
        || update.resume_when.is_some()
        || update.status.is_some_and(|status| status != Status::Open);
    ctx.write_in(
        crate::model::Op::Update,
        |snapshot| {
            let (goal, todo) = ctx.todo(snapshot, target)?;
            let turn_diff = if ends_a_turn {
                turn_diff::if_claimed_here(ctx, snapshot, goal, todo)?
            } else {
                None
            };
            Ok((goal.goal.id.clone(), (todo.id, turn_diff)))
        },
        |tx, (id, turn_diff)| {
            todo::update(tx, *id, target.turn, update, turn_diff.as_ref()).map(|()| *id)
        },
    )
}

/// What takes a dropped todo's place, and why.
pub struct Replacement {
    pub by: Vec<Prefix<TodoId>>,
    pub new: Vec<NewTodo>,
    pub reason: Option<Text>,
    pub tried: Vec<Text>,
}

pub fn supersede(
    ctx: &Context,
    target: TodoTarget,
    replacement: &Replacement,
) -> Result<Written<Superseded>> {
    let Replacement {
        by,
        new,
        reason,
        tried,
    } = replacement;
    ctx.write_in(
        crate::model::Op::Supersede,
        |snapshot| {
            turn_diff::of_target(ctx, snapshot, target)
                .map(|it| (it.goal_id, (it.todo_id, it.turn_diff)))
        },
        |tx, (id, turn_diff)| {
            todo::supersede(
                tx,
                *id,
                target.turn,
                by,
                new,
                &Release {
                    reason: reason.clone(),
                    tried: tried.clone(),
                    turn_diff: turn_diff.as_ref(),
                },
            )
        },
    )
}
