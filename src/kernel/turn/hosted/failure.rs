//! How a host can fail, and at which step of a hosted turn.

use serde::{Deserialize, Serialize};

use crate::model::{Text, Time, excerpt, word_enum};

word_enum! {
    /// The steps of a hosted turn, in order. Those from `DurableWriteback` to `SchedulerAck` are one
    /// commit. `TerminalCloseout` is the audit.
    Phase {
        HostExecute = "host_execute",
        TypedResult = "typed_result",
        Validation = "validation",
        DurableWriteback = "durable_writeback",
        QuotaSpend = "quota_spend",
        SchedulerApply = "scheduler_apply",
        SchedulerAck = "scheduler_ack",
        TerminalCloseout = "terminal_closeout",
    }
}

word_enum! {
    /// How a host failed.
    Fault {
        /// Its program was not found.
        Missing = "missing_binary",
        NotLoggedIn = "not_logged_in",
        /// The host says that its service has refused it or is down.
        RateLimited = "rate_limited",
        Interrupted = "interrupted",
        /// It was stopped at a limit on cost or tokens.
        CostLimit = "cost_limit",
        TimedOut = "timed_out",
        TooMuchOutput = "too_much_output",
        Crashed = "crashed",
        NoResult = "no_result",
        InvalidResult = "invalid_result",
        /// Its result is about another turn.
        WrongTurnKey = "wrong_turn_key",
    }
}

impl Fault {
    /// Whether the host is known not to work at present, whatever the todo.
    pub fn is_outage(self) -> bool {
        matches!(self, Self::Missing | Self::NotLoggedIn | Self::RateLimited)
    }

    /// Whether only a person can mend it.
    pub fn needs_a_person(self) -> bool {
        matches!(self, Self::Missing | Self::NotLoggedIn)
    }

    /// Whether loopx stopped a host that was doing nothing wrong.
    pub fn is_a_stop(self) -> bool {
        matches!(self, Self::Interrupted | Self::CostLimit)
    }

    fn in_words(self) -> String {
        match self {
            Self::RateLimited => "rate limited or down".to_owned(),
            Self::CostLimit => "over budget".to_owned(),
            other => other.to_string().replace('_', " "),
        }
    }

    /// The step at which the turn failed.
    pub fn phase(self) -> Phase {
        match self {
            Self::NoResult | Self::InvalidResult | Self::WrongTurnKey => Phase::TypedResult,
            _ => Phase::HostExecute,
        }
    }
}

/// A host that gave no usable result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{}: {detail}", fault.in_words())]
pub struct HostFailure {
    pub fault: Fault,
    pub detail: Text,
    /// When a usage limit lifts, if the host said so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Time>,
}

impl HostFailure {
    /// The detail is cut short, since it often comes from the host's own output.
    pub fn new(fault: Fault, detail: impl ToString) -> Self {
        Self {
            fault,
            detail: Text::clipped(&excerpt(&detail.to_string(), 400)),
            resets_at: None,
        }
    }

    pub fn until(self, resets_at: Option<Time>) -> Self {
        Self { resets_at, ..self }
    }
}
