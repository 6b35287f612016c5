//! Ending a hosted turn: one in which a runner holds the claim, and starts a host to do the work.
//!
//! The host answers with a [`HostProposal`], or fails with a [`HostFailure`]. A proposal is judged
//! by the same rules as an agent's own commands. But nobody is there to act on a refusal, so
//! [`conclude`] closes and charges the turn whatever comes of it, and leaves the reason for the
//! next turn to read.
//!
//! `health` says whose fault a failure is, `stopping` when a host must be ended, `denials` what
//! comes of a host that was not allowed something, and `charges` what its time and usage cost.

mod charges;
mod conclude;
mod denials;
mod failure;
mod health;
mod stopping;

use std::fmt::Display;

pub use self::charges::{charge_host, excuse};
pub use self::conclude::{Concluded, HostRun, conclude};
pub use self::denials::{HostDenial, MAX_DENIALS, awaits_access};
pub use self::failure::{Fault, HostFailure, Phase};
pub use self::health::{Blame, HostHealth, HostTry};
pub use self::stopping::{Allowance, reason_to_stop, turns_with_hosts};
use crate::kernel::gate::Question;
use crate::kernel::goal::spend;
use crate::kernel::todo::plan::NewTodo;
use crate::kernel::turn::review;
use crate::kernel::turn::settle::TurnReport;
use crate::kernel::{Refusal, Tx};
use crate::model::{Op, Opinion, Proposal, ResultKind, Text, Todo, TurnId};

const REFUSAL_NOTE: &str = "loopx refused a proposal: ";

/// How a host says that its turn should end.
#[derive(Clone, Debug)]
pub struct HostProposal {
    pub kind: ResultKind,
    pub report: TurnReport,
    pub new_todos: Vec<NewTodo>,
    /// A question for the owner.
    pub gate: Option<Question>,
    pub verdict: Option<Opinion>,
}

impl From<&Proposal> for HostProposal {
    /// The notes and the todos that came with it were stored when it was made.
    fn from(proposal: &Proposal) -> Self {
        let Proposal {
            complete,
            summary,
            evidence,
            no_change,
            reverts,
            usage,
            verdict,
        } = proposal.clone();
        let kind = if complete {
            ResultKind::ValidatedCompletion
        } else {
            ResultKind::ValidatedProgress
        };
        let report = TurnReport {
            complete,
            summary,
            evidence,
            no_change,
            reverts,
            usage,
            ..TurnReport::default()
        };
        Self {
            kind,
            report,
            new_todos: vec![],
            gate: None,
            verdict,
        }
    }
}

impl HostProposal {
    /// Its verdict, if a turn on this todo may give one.
    pub fn verdict_on(&self, todo: &Todo) -> Option<Opinion> {
        let takes_one = review::is_awaited(todo) || todo.spec.not_by_author_of.is_some();
        self.verdict.filter(|_| takes_one)
    }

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
    Text::clipped(&format!("{REFUSAL_NOTE}{why}"))
}

pub fn is_refusal_note(text: &str) -> bool {
    text.starts_with(REFUSAL_NOTE)
}

/// Records that the commit which a turn's receipt names could not be put on the branch.
pub fn record_not_committed(tx: &mut Tx, turn: TurnId, why: &Text) -> Result<(), Refusal> {
    let mut receipts = tx.goal().receipts.iter();
    let Some(closing) = receipts
        .find(|it| it.turn == turn && it.work.commit.is_some())
        .cloned()
    else {
        return Ok(());
    };
    let mut raised = spend::raised(tx, &closing);
    raised.work.not_committed = Some(why.clone());
    tx.add(raised);
    let message = tx.describe_todo_as(Op::Note, "could not commit the work of", closing.todo)?;
    message.turn_id = Some(turn);
    message.detail = Some(why.clone());
    Ok(())
}
