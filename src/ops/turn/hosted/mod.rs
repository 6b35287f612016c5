//! What a runner writes for a hosted turn, once the host has finished.
//!
//! [`ConcludeTurn`] checks the host's work and closes the turn. [`ChargeHost`] is for a turn that
//! was closed some other way. `commit` commits the code, if the user asked for that.
//! `baseline` tries the goal's check before the first turn.
//! No command calls these directly: `runner::turn` does, and never under an idempotency key.

pub mod baseline;
mod charge;
pub mod commit;
mod conclude;

use serde::Serialize;

pub use self::charge::ChargeHost;
pub use self::conclude::{CheckResults, ConcludeTurn};
use crate::model::{TodoId, TurnId};

/// The turn that a runner has opened for its host.
#[derive(Clone, Copy, Serialize)]
pub struct HostedTurn {
    pub todo_id: TodoId,
    pub turn_id: TurnId,
}
