//! What the original's commands do that no option of ours can say.
//!
//! Some are answered here with no command of ours. Others take one more write before or after our
//! command. Each such write is an ordinary use case, under an idempotency key of its own.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use crate::compat::OriginalCall;
use crate::compat::keys::HANDOFF_MODE;
use crate::kernel::todo::TodoChange;
use crate::kernel::{Draft, Refusal};
use crate::model::{
    GoalId, Id, Link, Op, Prefix, ReceiptKind, Status, Text, Time, TodoId, TurnId, scrub,
};
use crate::ops::todo::change::ChangeTodoRequest;
use crate::ops::turn::settle::SettleRequest;
use crate::ops::{
    Context, Idempotency, Options, Response, Result, SameCall, TodoTarget, Transition,
};
use crate::store::Snapshot;
use crate::sys::Env;
use crate::view::render::{Wording, Words};

const NOTHING_REFRESHED: &str =
    "Nothing was recorded: the state is always current, and a note needs words and a --todo-id.";

#[derive(Default)]
pub(super) enum ExtraStep {
    #[default]
    None,
    /// There is no command of ours to run.
    Instead(Substitute),
    /// Before a claim: make the lease's key its idempotency key.
    KeyTheClaim {
        key: String,
        todo: Option<Prefix<TodoId>>,
    },
    /// Before a spend: settle the caller's open turn.
    SettleFirst(Option<Prefix<TodoId>>),
    /// After adding a todo: give it a status and a note.
    Amend {
        status: Option<Status>,
        note: Option<Text>,
    },
}

/// A command of the original that loopx has no need of.
pub(super) enum Substitute {
    RegisterAgents(Vec<String>),
    HandoffMode,
    RefreshState(RefreshState),
}

#[derive(Serialize)]
pub(super) struct RefreshState {
    pub todo: Option<Prefix<TodoId>>,
    pub classification: Option<String>,
    pub note: Option<Text>,
}

/// The answer to a [`Substitute`].
#[derive(Serialize)]
#[serde(untagged)]
pub enum SubstituteResponse {
    Registered {
        registered_agents: Vec<String>,
        goal_id: GoalId,
        changed: bool,
    },
    HandoffMode {
        handoff_mode: &'static str,
        goal_id: GoalId,
        changed: bool,
    },
    Refreshed {
        goal_id: GoalId,
        todo_id: Option<TodoId>,
        /// Whether a note was added.
        appended: bool,
        classification: Option<String>,
        generated_at: Time,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'static str>,
    },
}

impl Wording for SubstituteResponse {
    fn words(&self) -> Words {
        let line = match self {
            Self::Registered { .. } => {
                "Agents need no registration: any --agent-id works.".to_owned()
            }
            Self::HandoffMode { .. } => {
                "There is one mode: a claim is a lease, and it needs no key or version.".to_owned()
            }
            Self::Refreshed {
                todo_id: Some(id),
                appended: true,
                ..
            } => format!("Noted on {}", id.short()),
            Self::Refreshed { .. } => NOTHING_REFRESHED.to_owned(),
        };
        line.into()
    }
}

impl OriginalCall {
    /// Answers the call, if it is one that has no command of ours.
    pub fn run_substitute(
        &self,
        env: &Arc<Env>,
        options: &Options,
    ) -> Result<Option<Response<SubstituteResponse>>> {
        let ExtraStep::Instead(substitute) = &self.step else {
            return Ok(None);
        };
        let ctx = Context::open(env.clone(), options.clone())?;
        let response = match substitute {
            Substitute::RegisterAgents(agents) => Response::read(SubstituteResponse::Registered {
                registered_agents: agents.clone(),
                goal_id: goal_id(&ctx)?,
                changed: false,
            }),
            Substitute::HandoffMode => Response::read(SubstituteResponse::HandoffMode {
                handoff_mode: HANDOFF_MODE,
                goal_id: goal_id(&ctx)?,
                changed: false,
            }),
            Substitute::RefreshState(request) => refresh_state(&ctx, request)?,
        };
        Ok(Some(response))
    }

    /// Does what must come before our command. That may give the call an idempotency key.
    pub fn run_before(&self, env: &Arc<Env>, options: &mut Options) -> Result<()> {
        let open = || Context::open(env.clone(), options.clone());
        match &self.step {
            ExtraStep::KeyTheClaim { key, todo } if options.idempotency.is_none() => {
                options.idempotency = claim_key(&open()?, key, *todo);
            }
            ExtraStep::SettleFirst(todo) => settle_open_turn(&open()?, *todo)?,
            _ => {}
        }
        Ok(())
    }

    /// Does what must come after our command, whose JSON is `result`.
    pub fn run_after(&self, env: &Arc<Env>, options: &Options, result: &mut Value) -> Result<()> {
        let ExtraStep::Amend { status, note } = &self.step else {
            return Ok(());
        };
        let Some(Ok(todo)) = result["todo_id"].as_str().map(str::parse) else {
            return Ok(());
        };
        if options.dry_run {
            return Ok(());
        }
        let change = TodoChange {
            status: *status,
            reason: if status.is_some() { note.clone() } else { None },
            notes: Vec::from_iter(note.clone()),
            ..TodoChange::default()
        };
        let ctx = Context::open(env.clone(), options.clone())?.step("amend");
        let written = ctx.write(&change_of(todo, change))?;
        result["commit"] = json!(written.snapshot.version.commit);
        Ok(())
    }
}

fn goal_id(ctx: &Context) -> Result<GoalId> {
    let snapshot = ctx.read()?;
    Ok(ctx.goal(&snapshot)?.goal.id.clone())
}

fn change_of(todo: Prefix<TodoId>, change: TodoChange) -> ChangeTodoRequest {
    let target = TodoTarget {
        todo: Some(todo),
        turn: None,
    };
    ChangeTodoRequest { target, change }
}

/// Settling has recorded the turn already, so all that `refresh-state` can add is a note. It goes
/// on the todo that is named, or else on the one that the caller last worked on.
fn refresh_state(ctx: &Context, request: &RefreshState) -> Result<Response<SubstituteResponse>> {
    let snapshot = ctx.read()?;
    let goal = ctx.goal_of(&snapshot, request.todo)?;
    let todo_id = match request.todo {
        Some(prefix) => Some(goal.resolve(prefix)?),
        None => goal
            .receipts
            .iter()
            .filter(|receipt| receipt.agent == ctx.caller.agent)
            .max_by_key(|receipt| receipt.at)
            .map(|receipt| receipt.todo),
    };
    let body = |appended: bool| SubstituteResponse::Refreshed {
        goal_id: goal.goal.id.clone(),
        todo_id,
        appended,
        classification: request
            .classification
            .as_deref()
            .map(|text| scrub(text).into_owned()),
        generated_at: ctx.now(),
        reason: if appended {
            None
        } else {
            Some(NOTHING_REFRESHED)
        },
    };
    let (Some(todo), Some(note)) = (todo_id, &request.note) else {
        return Ok(Response::read(body(false)));
    };
    let change = TodoChange {
        notes: vec![note.clone()],
        ..TodoChange::default()
    };
    let written = ctx.write(&AddRefreshNote {
        request,
        change: change_of(todo.into(), change),
    })?;
    Ok(Response::wrote(ctx, &written, body(true)))
}

/// The write of `refresh-state`, which an idempotency key knows by the caller's request. The change
/// would not do for that: by the time of a retry, the caller may have worked on another todo.
#[derive(Serialize)]
struct AddRefreshNote<'a> {
    request: &'a RefreshState,
    #[serde(skip)]
    change: ChangeTodoRequest,
}

impl Transition for AddRefreshNote<'_> {
    type Observed = <ChangeTodoRequest as Transition>::Observed;
    type Outcome = TodoId;

    fn op(&self) -> Op {
        self.change.op()
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<Self::Observed> {
        self.change.observe(ctx, snapshot)
    }

    fn decide(&self, draft: &mut Draft, observed: &Self::Observed) -> Result<TodoId, Refusal> {
        self.change.decide(draft, observed)
    }
}

/// The idempotency key of a claim that has a lease's key. Scripts use one lease key for many turns,
/// so the key also names the todo's last turn, and replays a claim only while its turn is open.
fn claim_key(ctx: &Context, key: &str, todo: Option<Prefix<TodoId>>) -> Option<Idempotency> {
    let snapshot = ctx.read().ok()?;
    let (goal, todo) = snapshot
        .state
        .find_todo(ctx.options.goal.as_ref(), todo?)
        .ok()?;
    let last_turn = goal
        .receipts
        .iter()
        .filter(|receipt| receipt.todo == todo.id && receipt.kind == ReceiptKind::Closed)
        .max_by_key(|receipt| receipt.at)
        .map(|receipt| receipt.turn);
    let last_turn = spell_last_turn(last_turn, todo.state.turns.last());
    let worktree = &ctx.caller.place.worktree;
    let holder = match &todo.state.claim {
        Some(claim) => &claim.agent,
        None => &ctx.caller.agent,
    };
    Some(Idempotency {
        key: format!("lease {key} {} {worktree} {holder} {last_turn}", todo.id),
        same_call: SameCall::ByKey,
    })
}

/// Spells both as release 0.1.0's `Debug` did. Stored keys hold this text, so it must never change.
fn spell_last_turn(turn: Option<TurnId>, receipt: Option<&Link>) -> String {
    let turn = match turn {
        Some(turn) => format!("Some(TurnId({}))", turn.bits()),
        None => "None".to_owned(),
    };
    let Some(receipt) = receipt else {
        return format!("{turn} None");
    };
    let day = match receipt.day() {
        Some(day) => format!("Some({day})"),
        None => "None".to_owned(),
    };
    format!(
        "{turn} Some(Link {{ shelf: Receipts, day: {day}, bits: {} }})",
        receipt.bits
    )
}

/// In the original, it is the spend that ends a turn whose todo stays open. Here that takes the
/// same proof as any progress.
fn settle_open_turn(ctx: &Context, todo: Option<Prefix<TodoId>>) -> Result<()> {
    let snapshot = ctx.read()?;
    let Ok((goal, found)) = ctx.todo(&snapshot, TodoTarget { todo, turn: None }) else {
        return Ok(());
    };
    let board = ctx.board(&snapshot, goal);
    if board.callers_claims().any(|held| held.id == found.id) {
        // It names the todo as the caller did, so that a retry is the same request.
        let request = SettleRequest {
            todo,
            ..SettleRequest::default()
        };
        ctx.step("settle").write(&request)?;
    }
    Ok(())
}
