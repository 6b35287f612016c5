//! What a runner has done of its turn, so that after a crash the next does only what is missing.

use serde::{Deserialize, Serialize};

use crate::host::run::Reply;
use crate::model::{TodoId, TurnId};
use crate::ops::turn::hosted::Validated;
use crate::ops::{Context, Result};
use crate::store::LocalRecord;

/// A journal that is missing or torn means only that the host runs again: the claim is in the state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Journal {
    pub todo: TodoId,
    pub turn: TurnId,
    /// Marks the host's processes, which outlive a runner that is killed.
    pub marker: u64,
    pub reply: Option<Reply>,
    pub validated: Option<Validated>,
}

fn record(ctx: &Context) -> LocalRecord<'_> {
    LocalRecord::Journal(&ctx.caller.place.worktree)
}

impl Journal {
    pub fn new(todo: TodoId, turn: TurnId) -> Self {
        Self {
            todo,
            turn,
            marker: crate::sys::process::new_marker(),
            reply: None,
            validated: None,
        }
    }

    pub fn load(ctx: &Context) -> Option<Self> {
        ctx.store.local.load(record(ctx))
    }

    pub fn save(&self, ctx: &Context) -> Result<()> {
        Ok(ctx.store.local.save(record(ctx), self)?)
    }

    pub fn clear(ctx: &Context) -> Result<()> {
        Ok(ctx.store.local.remove(record(ctx))?)
    }
}
