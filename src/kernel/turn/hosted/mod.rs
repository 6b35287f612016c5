//! Ending a hosted turn: one in which a runner holds the claim, and starts a host to do the work.
//!
//! The host answers with a [`HostProposal`], or fails with a [`HostFailure`]. A proposal is judged
//! by the same rules as an agent's own commands. But nobody is there to act on a refusal, so
//! [`conclude`] closes and charges the turn whatever comes of it, and leaves the reason for the
//! next turn to read.

mod conclude;
mod failure;

use std::fmt::Display;

pub use self::conclude::{Concluded, conclude};
pub use self::failure::{Fault, HostFailure, Phase};
use crate::kernel::gate::Question;
use crate::kernel::goal::spend;
use crate::kernel::todo::plan::NewTodo;
use crate::kernel::turn::settle::TurnReport;
use crate::kernel::{Refusal, Tx};
use crate::model::{Op, ReceiptKind, ResultKind, Text, TurnId, Usage};

/// How a host says that its turn should end.
#[derive(Clone, Debug)]
pub struct HostProposal {
    pub kind: ResultKind,
    pub report: TurnReport,
    pub new_todos: Vec<NewTodo>,
    /// A question for the owner.
    pub gate: Option<Question>,
}

impl HostProposal {
    /// Whether it asks for the turn to be settled, and so for the guard and the checks.
    pub fn settles(&self) -> bool {
        matches!(
            self.kind,
            ResultKind::ValidatedCompletion | ResultKind::ValidatedProgress
        )
    }

    /// What to ask the owner. A host that needs a person and gives no question asks with its
    /// summary.
    fn question(&self) -> Option<Question> {
        if self.gate.is_some() || self.kind != ResultKind::UserActionRequired {
            return self.gate.clone();
        }
        let text = match &self.report.summary {
            Some(summary) => summary.clone(),
            None => Text::clipped("The host needs you, and did not say why. Let it go on?"),
        };
        Some(Question::from(text))
    }
}

/// The note that tells the next turn why a part of a proposal was dropped.
pub fn refusal_note(why: impl Display) -> Text {
    Text::clipped(&format!("loopx refused a proposal: {why}"))
}

/// Adds the host's usage to a turn that was closed without it, by the host itself or by whoever
/// replaced it. Writes nothing if there is no usage, or the turn has been charged for it.
pub fn charge_usage(tx: &mut Tx, turn: TurnId, usage: Usage) -> Result<(), Refusal> {
    let receipts = tx.goal().receipts.iter();
    let last_charge = receipts
        .filter(|receipt| receipt.turn == turn && receipt.kind != ReceiptKind::Opened)
        .max_by_key(|receipt| receipt.at);
    let Some(last_charge) = last_charge.cloned() else {
        return Ok(());
    };
    if usage == Usage::default() || usage == last_charge.usage {
        return Ok(());
    }
    let mut raised = spend::raised(tx, &last_charge);
    raised.usage = usage;
    tx.add(raised);
    let verb = format!("charge {} tokens for", usage.tokens);
    let message = tx.describe_todo_as(Op::Spend, &verb, last_charge.todo)?;
    message.turn_id = Some(turn);
    Ok(())
}
