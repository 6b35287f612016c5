//! Changing a todo without settling it.

pub mod collection;
pub mod monitor;
pub mod plan;

use serde::{Deserialize, Serialize};

use crate::kernel::code::scope::{self, TurnDiff};
use crate::kernel::todo::plan::NewTodo;
use crate::kernel::turn::{self, Release, Strike};
use crate::kernel::{Refusal, Tx, authority};
use crate::model::{
    AgentId, Allows, CommandLine, GateKind, Glob, Id, NoteKind, Op, Prefix, Priority, RecordKind,
    ResumeWhen, Status, Text, Todo, TodoId, TurnId,
};

/// What is unset stays as it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TodoChange {
    pub notes: Vec<Text>,
    pub decisions: Vec<Text>,
    pub tried: Vec<Text>,
    pub text: Option<Text>,
    pub priority: Option<Priority>,
    /// Open, blocked or deferred. Finishing a todo is settling it.
    pub status: Option<Status>,
    pub reason: Option<Text>,
    /// Further dependencies.
    pub after: Vec<Prefix<TodoId>>,
    /// At most one; none removes it.
    pub validation_command: Option<Vec<CommandLine>>,
    pub write_scope: Option<Vec<Glob>>,
    pub meant_for: Option<AgentId>,
    pub max_turns: Option<u32>,
    pub resume_when: Option<ResumeWhen>,
    pub accept_paths: bool,
}

impl TodoChange {
    /// Notes are always welcome, also on a todo that is gated or closed.
    fn only_notes(&self) -> bool {
        Self {
            notes: vec![],
            decisions: vec![],
            tried: vec![],
            ..self.clone()
        } == Self::default()
    }
}

pub fn update(
    tx: &mut Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
    update: &TodoChange,
    turn_diff: Option<&TurnDiff>,
) -> Result<(), Refusal> {
    turn::require_current_turn(tx, id, turn)?;
    if *update == TodoChange::default() {
        return Err(Refusal::invalid(
            "nothing to change: give a note, a text, a priority or a status",
        ));
    }
    if update.accept_paths {
        scope::accept(tx, id, turn_diff)?;
    }
    if !update.only_notes() {
        change(tx, id, update, turn_diff)?;
    }
    for (kind, texts) in [
        (NoteKind::Note, &update.notes),
        (NoteKind::Decision, &update.decisions),
        (NoteKind::Tried, &update.tried),
    ] {
        tx.add_notes(id, kind, texts)?;
    }
    turn::renew_if_holder(tx, id)?;
    turn::renew_live(tx)?;
    let (op, verb) = match update.status {
        Some(Status::Blocked) => (Op::Update, "block"),
        Some(Status::Deferred) => (Op::Update, "defer"),
        Some(_) => (Op::Update, "reopen"),
        None if update.accept_paths => (Op::Update, "accept the paths changed by"),
        None if update.only_notes() => (Op::Note, "note"),
        None => (Op::Update, "update"),
    };
    let words = update
        .reason
        .iter()
        .chain(&update.notes)
        .chain(&update.decisions)
        .chain(&update.tried);
    tx.describe_todo_as(op, verb, id)?.detail = words
        .map(|text| &**text)
        .collect::<Vec<_>>()
        .join("\n")
        .parse()
        .ok();
    Ok(())
}

fn change(
    tx: &mut Tx,
    id: TodoId,
    update: &TodoChange,
    turn_diff: Option<&TurnDiff>,
) -> Result<(), Refusal> {
    let old = tx.goal().todo(id)?.clone();
    if old.is_closed() {
        if update.status != Some(Status::Open) {
            return Err(Refusal::TodoClosed {
                todo_id: id,
                status: old.state.status,
            });
        }
        tx.require_owner("reopen a todo that is closed")?;
    } else if let Err(gated) = tx.board().refuse_if_gated(&old) {
        tx.require_owner("change gated work").map_err(|_| gated)?;
    }
    if update.validation_command.is_some() {
        tx.require_owner("change a todo's check")?;
    }
    if update.write_scope.is_some()
        || update.max_turns.is_some()
        || (update.meant_for.is_some() && old.spec.meant_for.is_some())
    {
        tx.require_owner("change a todo's scope, turn limit or agent")?;
    }
    match update.status {
        Some(Status::Done | Status::Superseded) => {
            return Err(Refusal::invalid(
                "a todo is closed by `todo complete` or `todo supersede`",
            ));
        }
        Some(Status::Open) => lift_rejections(tx, &old)?,
        Some(_) => turn::end_open_turn(
            tx,
            id,
            &Release {
                reason: update.reason.clone(),
                tried: vec![],
                turn_diff,
            },
            Strike::Add,
        )?,
        None => {}
    }
    let after = update
        .after
        .iter()
        .map(|prefix| tx.goal().resolve(*prefix))
        .collect::<Result<Vec<_>, _>>()?;
    let condition = update
        .resume_when
        .map(|when| monitor::condition(tx, when))
        .transpose()?;
    if condition.is_some() {
        let waiting = Release {
            reason: update.reason.clone(),
            tried: vec![],
            turn_diff,
        };
        turn::end_open_turn(tx, id, &waiting, Strike::Add)?;
    }
    authority::admit(tx, update.validation_command.iter().flatten())?;

    let update = update.clone();
    let todo = tx.edit(id)?;
    todo.spec.text = update.text.unwrap_or(old.spec.text);
    todo.spec.priority = update.priority.unwrap_or(old.spec.priority);
    todo.spec.validation_command = update
        .validation_command
        .map_or(old.spec.validation_command, |commands| {
            commands.into_iter().next()
        });
    todo.spec.meant_for = update.meant_for.or(old.spec.meant_for);
    todo.spec.max_turns = update.max_turns.or(old.spec.max_turns);
    if update.status == Some(Status::Deferred) {
        // Deferred with no condition is parked, whatever it once waited for.
        todo.state.resume_when = todo.state.resume_when.filter(|_| todo.spec.every.is_some());
    }
    condition
        .into_iter()
        .for_each(|condition| monitor::wait_for(todo, condition));
    todo.spec.after.extend(after);
    todo.spec.after.sort();
    todo.spec.after.dedup();
    if let Some(status) = update.status {
        (
            todo.state.status,
            todo.state.reason,
            todo.state.closed_at,
            todo.state.not_before,
        ) = (status, None, None, None);
        todo.state.replaced_by.clear();
    }
    if todo.state.status != Status::Open {
        todo.state.reason = update.reason.or(todo.state.reason.take());
    }
    let rescoped = update
        .write_scope
        .map(|scope| (todo.spec.read_only, todo.spec.write_scope) = (false, scope))
        .is_some();
    plan::validate(todo)?;
    if rescoped {
        plan::ask_for_scope(tx, &[id])?;
    }
    plan::refuse_cycles(tx.goal(), &[id])
}

/// Only the owner gets here with a rejection in the way.
fn lift_rejections(tx: &mut Tx, todo: &Todo) -> Result<(), Refusal> {
    let gates: Vec<_> = tx
        .board()
        .rejections_of(todo)
        .map(|(gate, _)| (gate.id, gate.kind == GateKind::Stall))
        .collect();
    for (gate, stalled) in gates {
        tx.permit(Allows::Reopen {
            todo: todo.id,
            gate,
        });
        if stalled {
            turn::clear_stall(tx.edit(todo.id)?);
        }
    }
    Ok(())
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Superseded {
    pub todo_id: TodoId,
    pub replaced_by: Vec<TodoId>,
}

/// Drops a todo, in favour of existing todos, new ones, or none. What bound it binds its replacements.
pub fn supersede(
    tx: &mut Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
    by: &[Prefix<TodoId>],
    new: &[NewTodo],
    release: &Release,
) -> Result<Superseded, Refusal> {
    let superseded = replace(tx, id, turn, by, new, release)?;
    tx.describe_todo_as(Op::Supersede, "supersede", id)?.detail = release.reason.clone();
    Ok(superseded)
}

/// As `supersede`, as one part of a larger transition.
pub fn replace(
    tx: &mut Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
    by: &[Prefix<TodoId>],
    new: &[NewTodo],
    release: &Release,
) -> Result<Superseded, Refusal> {
    turn::require_current_turn(tx, id, turn)?;
    let old = tx.goal().todo(id)?.clone();
    if old.is_closed() {
        return Err(Refusal::TodoClosed {
            todo_id: id,
            status: old.state.status,
        });
    }
    if let Err(gated) = tx.board().refuse_if_gated(&old) {
        tx.require_owner("drop gated work").map_err(|_| gated)?;
    }
    if old
        .monitor()
        .is_some_and(|monitor| monitor.drives_workflow())
    {
        tx.require_owner("take a goal away from its capability")?;
    }
    let mut replacements = by
        .iter()
        .map(|prefix| tx.goal().resolve(*prefix))
        .collect::<Result<Vec<_>, _>>()?;
    if let Some(unfit) = replacements.iter().find(|new| {
        **new == id
            || tx
                .goal()
                .todo(**new)
                .is_ok_and(|new| new.is_closed() || new.state.claim.is_some())
    }) {
        return Err(Refusal::invalid(format!(
            "{} cannot be the replacement: that must be another todo, open and unclaimed",
            unfit.short()
        )));
    }
    if !tx.caller.is_owner {
        replacements
            .iter()
            .try_for_each(|new| tx.board().refuse_if_gated(tx.goal().todo(*new)?))?;
    }
    let inheriting = |new: &NewTodo| NewTodo {
        priority: old.spec.priority,
        write_scope: old.spec.write_scope.clone(),
        read_only: old.spec.read_only,
        ..new.clone()
    };
    replacements
        .extend(plan::insert(tx, &new.iter().map(inheriting).collect::<Vec<_>>())?.todo_ids);

    let owners_check = old
        .spec
        .validation_command
        .as_ref()
        .filter(|check| authority::of(tx.goal(), check).is_granted());
    let bound = owners_check.is_some()
        || old.spec.not_by_author_of.is_some()
        || old.spec.max_turns.is_some();
    if (bound && replacements.is_empty()) || old.is_plan() {
        tx.require_owner(
            "drop a planning todo, a review, or a todo with the owner's check or a turn limit, unless it is replaced",
        )?;
    }
    // Replacing a todo that was tried is the replan that strikes ask for. Replacing one untried is more of the same.
    let is_replan = !replacements.is_empty() && !old.state.turns.is_empty();
    turn::end_open_turn(
        tx,
        id,
        release,
        if is_replan { Strike::Keep } else { Strike::Add },
    )?;
    tx.add_notes(id, NoteKind::Tried, &release.tried)?;
    let old = tx.goal().todo(id)?.clone();
    if !tx.caller.is_owner {
        inherit(tx, &old, &replacements, owners_check)?;
    }
    // The old todo now stands for its replacements, so one that waited for it would wait for itself and the rest.
    for new in &replacements {
        tx.edit(*new)?.spec.after.retain(|after| *after != id);
    }
    let (now, by_owner) = (tx.now, tx.caller.is_owner);
    let todo = tx.edit(id)?;
    (todo.state.status, todo.state.reason, todo.state.closed_at) =
        (Status::Superseded, release.reason.clone(), Some(now));
    todo.state.replaced_by = replacements.clone();
    if by_owner {
        todo.state.strikes = 0;
    }
    plan::refuse_cycles(tx.goal(), &replacements)?;
    Ok(Superseded {
        todo_id: id,
        replaced_by: replacements,
    })
}

fn inherit(
    tx: &mut Tx,
    old: &Todo,
    replacements: &[TodoId],
    check: Option<&CommandLine>,
) -> Result<(), Refusal> {
    for id in replacements {
        let own_check = tx
            .goal()
            .todo(*id)?
            .spec
            .validation_command
            .as_ref()
            .filter(|own| Some(*own) != check);
        if check.is_some()
            && Some(id) == replacements.last()
            && own_check.is_some_and(|own| authority::of(tx.goal(), own).is_granted())
        {
            return Err(Refusal::OwnerRequired {
                action: "replace one of the owner's checks with another",
            });
        }
        let new = tx.edit(*id)?;
        // A replacement keeps its own bounds, or a throwaway todo could be used to overwrite them.
        let differs = new
            .spec
            .meant_for
            .as_ref()
            .zip(old.spec.meant_for.as_ref())
            .is_some_and(|(own, old)| own != old)
            || new
                .spec
                .not_by_author_of
                .zip(old.spec.not_by_author_of)
                .is_some_and(|(own, old)| own != old);
        if differs {
            return Err(Refusal::OwnerRequired {
                action: "change who may do a todo",
            });
        }
        new.state.strikes = new.state.strikes.max(old.state.strikes);
        new.spec.after.extend(
            old.spec
                .after
                .iter()
                .filter(|after| !replacements.contains(after)),
        );
        new.spec.after.sort();
        new.spec.after.dedup();
        new.state
            .out_of_scope
            .extend(old.state.out_of_scope.iter().cloned());
        new.state.notes.splice(
            0..0,
            old.state
                .notes
                .iter()
                .filter(|link| link.kind == RecordKind::Tried)
                .copied(),
        );
        new.spec.not_by_author_of = old.spec.not_by_author_of.or(new.spec.not_by_author_of);
        new.spec.not_for.extend(old.spec.not_for.iter().cloned());
        new.spec.meant_for = old.spec.meant_for.clone().or(new.spec.meant_for.take());
        let turns_left = old
            .spec
            .max_turns
            .map(|limit| limit.saturating_sub(old.state.turns.len() as u32).max(1));
        new.spec.max_turns = turns_left.into_iter().chain(new.spec.max_turns).min();
        // The work may be split, and the check can only be expected to pass at its end.
        if check.is_some() && Some(id) == replacements.last() {
            new.spec.validation_command = check.cloned();
        }
    }
    Ok(())
}
