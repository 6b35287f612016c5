//! The original LoopX's command lines, rewritten into ours before the parser sees them, and its JSON keys.
//!
//! Nothing here has a rule of its own: a rewritten line meets the same kernel as any other.

#[cfg(test)]
mod fuzz;
pub mod host_protocol;
pub mod keys;
pub mod line;
pub mod rewrite;
pub mod table;
mod validator;

use std::ffi::OsString;
use std::sync::Arc;

use serde_json::Value;

use self::line::Line;
pub use self::table::Pointer;
use self::validator::Validator;
use crate::cli::args::Command;
use crate::cli::ui::object;
use crate::cli::{Failure, Outcome, Session};
use crate::kernel::todo::TodoChange;
use crate::model::{CommandLine, Id, Prefix, Receipt, ReceiptKind, Status, Text, TodoId, scrub};
use crate::ops::todo::change::ChangeTodoRequest;
use crate::ops::turn::settle::SettleRequest;
use crate::ops::{Context, Idempotency, TodoTarget};
use crate::sys::Env;

/// What is left to do for a line that showed itself as the original's.
#[derive(Default)]
pub struct Original {
    /// Our name for the command.
    command: String,
    step: CompatStep,
    turn_instance: Option<String>,
    validator: Option<CommandLine>,
    remarks: Vec<String>,
}

/// What no option of ours can say.
#[derive(Default)]
enum CompatStep {
    #[default]
    None,
    Register(Vec<String>),
    HandoffMode,
    Refresh {
        todo: Option<Prefix<TodoId>>,
        classification: Option<String>,
        note: Option<Text>,
    },
    Claim {
        key: String,
        todo: Option<Prefix<TodoId>>,
    },
    Spend(Option<Prefix<TodoId>>),
    Amend {
        status: Option<Status>,
        note: Option<Text>,
    },
}

/// A line that has nothing of the original's is returned as it came.
pub fn translate(
    args: Vec<OsString>,
    env: &Env,
) -> Result<(Vec<OsString>, Option<Original>), Failure> {
    // `import` has a `--runtime-root` of its own.
    let Some(typed) = Line::read(&args).filter(|line| line.command != "import") else {
        return Ok((args, None));
    };
    let turn_instance = typed.get("--turn-instance-id").map(str::to_owned);
    let (mut line, mut original) = (
        typed.clone(),
        Original {
            turn_instance,
            ..Original::default()
        },
    );
    crate::compat::rewrite::rewrite(&mut line, env, &mut original)?;
    original.command = line.command.clone();
    if line != typed {
        return Ok((line.into_args(), Some(original)));
    }
    let is_its_style = typed.get("--format") == Some("json")
        || (typed.has("--goal-id") && typed.has("--agent-id"));
    Ok((args, is_its_style.then_some(original)))
}

impl Original {
    pub fn run(self, session: &mut Session, command: Command) -> Outcome {
        if let Some(command) = &self.validator {
            session.result_judge = Some(Arc::new(Validator(command.clone())));
        }
        // A server's output cannot wait for its end.
        if ["dashboard", "demo"].contains(&&*self.command) {
            return command.run(session);
        }
        session.ui.keep_result();
        let outcome = self.act(session, command);
        let kept = session.ui.take_result();
        let exit = outcome?;
        let Some(mut result) = kept else {
            return Ok(exit);
        };
        if let CompatStep::Amend { status, note } = &self.step {
            amend(session, &mut result, *status, note.clone())?;
        }
        if !session.ui.is_json() {
            self.remarks
                .iter()
                .for_each(|remark| session.ui.aside(&format!("note: {remark}\n")));
            return Ok(exit);
        }
        crate::compat::keys::add(&self, session, &mut result);
        session.ui.print_json(&result).map(|_| exit)
    }

    fn act(&self, session: &mut Session, command: Command) -> Outcome {
        match &self.step {
            CompatStep::Register(agents) => {
                let value = object!({ "registered_agents": agents });
                return nothing_to_do(
                    session,
                    value,
                    "Agents need no registration: any --agent-id works.",
                );
            }
            CompatStep::HandoffMode => {
                let words =
                    "There is one mode: a claim is a lease, and it needs no key or version.";
                return nothing_to_do(
                    session,
                    object!({ "handoff_mode": crate::compat::keys::HANDOFF_MODE }),
                    words,
                );
            }
            CompatStep::Refresh {
                todo,
                classification,
                note,
            } => return refresh(session, *todo, classification, note),
            CompatStep::Claim { key, todo } if session.options.idempotency.is_none() => {
                session.options.idempotency = claim_key(&session.open()?, key, *todo);
            }
            CompatStep::Spend(todo) => settle_open_turn(&session.open()?, *todo)?,
            _ => {}
        }
        command.run(session)
    }
}

fn nothing_to_do(
    session: &mut Session,
    value: serde_json::Map<String, Value>,
    words: &str,
) -> Outcome {
    let ctx = session.open()?;
    let snapshot = ctx.read()?;
    session.ui.show(
        &object!({ "goal_id": ctx.goal(&snapshot)?.goal.id, "changed": false }, value),
        words.to_owned(),
    )
}

/// A lease's key repeats a claim only while that turn is open, since scripts use one key for many turns.
fn claim_key(ctx: &Context, key: &str, todo: Option<Prefix<TodoId>>) -> Option<Idempotency> {
    let snapshot = ctx.read().ok()?;
    let (goal, todo) = snapshot
        .state
        .find_todo(ctx.options.goal.as_ref(), todo?)
        .ok()?;
    let is_end =
        |receipt: &&Receipt| receipt.todo == todo.id && receipt.kind == ReceiptKind::Closed;
    let last_turn = goal
        .receipts
        .iter()
        .filter(is_end)
        .max_by_key(|receipt| receipt.at)
        .map(|receipt| receipt.turn);
    let place: &str = &ctx.caller.place.worktree;
    let holder = todo
        .state
        .claim
        .as_ref()
        .map_or(&ctx.caller.agent, |claim| &claim.agent);
    let key = format!(
        "lease {key} {} {place} {holder} {last_turn:?} {:?}",
        todo.id,
        todo.state.turns.last()
    );
    Some(Idempotency {
        same_call: crate::ops::SameCall::ByKey,
        key,
    })
}

/// In the original it is the spend that ends a turn which leaves its todo open. That takes the same proof as any progress.
fn settle_open_turn(ctx: &Context, todo: Option<Prefix<TodoId>>) -> Result<(), Failure> {
    let snapshot = ctx.read()?;
    let Ok((goal, todo)) = ctx.todo(&snapshot, TodoTarget { todo, turn: None }) else {
        return Ok(());
    };
    if ctx
        .board(&snapshot, goal)
        .callers_claims()
        .any(|own| own.id == todo.id)
    {
        ctx.step("settle").write(&SettleRequest {
            todo: Some(todo.id.into()),
            ..SettleRequest::default()
        })?;
    }
    Ok(())
}

/// Settling has recorded the turn already, so all that `refresh-state` can add is a note.
fn refresh(
    session: &mut Session,
    todo: Option<Prefix<TodoId>>,
    classification: &Option<String>,
    note: &Option<Text>,
) -> Outcome {
    let ctx = session.open()?;
    let snapshot = ctx.read()?;
    let goal = ctx.goal_of(&snapshot, todo)?;
    let own = goal
        .receipts
        .iter()
        .filter(|receipt| receipt.agent == ctx.caller.agent);
    let latest = own
        .max_by_key(|receipt| receipt.at)
        .map(|receipt| receipt.todo);
    let todo = todo
        .map(|prefix| goal.resolve(prefix))
        .transpose()?
        .or(latest);
    let value = |appended: bool| {
        object!({
            "goal_id": goal.goal.id,
            "todo_id": todo,
            "appended": appended,
            "classification": classification.as_deref().map(scrub),
            "generated_at": ctx.now(),
        })
    };
    let Some((id, note)) = todo.zip(note.clone()) else {
        let words = "Nothing was recorded: the state is always current, and a note needs words and a --todo-id.";
        return session.ui.show(
            &object!({ "reason": words }, value(false)),
            words.to_owned(),
        );
    };
    let update = TodoChange {
        notes: vec![note],
        ..TodoChange::default()
    };
    let written = ctx.write(&ChangeTodoRequest {
        target: TodoTarget {
            todo: Some(id.into()),
            turn: None,
        },
        change: update,
    })?;
    session
        .ui
        .wrote(&written, &value(true), format!("Noted on {}", id.short()))
}

/// Gives a todo that was just added its status and its note.
fn amend(
    session: &Session,
    result: &mut Value,
    status: Option<Status>,
    note: Option<Text>,
) -> Result<(), Failure> {
    let added = result["todo_id"].as_str().and_then(|id| id.parse().ok());
    let Some(todo) = added.filter(|_| !session.options.dry_run) else {
        return Ok(());
    };
    let update = TodoChange {
        status,
        reason: status.and(note.clone()),
        notes: Vec::from_iter(note),
        ..TodoChange::default()
    };
    let written = session.open()?.step("amend").write(&ChangeTodoRequest {
        target: TodoTarget {
            todo: Some(todo),
            turn: None,
        },
        change: update,
    })?;
    result["commit"] = serde_json::json!(written.snapshot.version.commit);
    Ok(())
}
