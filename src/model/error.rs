//! What every failure has beside its message: a stable code, and what to do next.
//!
//! Each room has an error type of its own, and implements [`Explain`] for it. [`Invalid`] is the
//! error for a value that cannot be used.

use crate::model::{Hint, excerpt, word_enum};

word_enum! {
    /// The `error_code` of a refusal. Scripts match on these, so none is ever renamed.
    ErrorCode {
        AlreadyAnswered = "already_answered",
        AlreadyClaimed = "already_claimed",
        AlreadyExecuted = "already_executed",
        Ambiguous = "ambiguous",
        AuditNotDue = "audit_not_due",
        Busy = "busy",
        CapabilityMissing = "capability_missing",
        CodeMissing = "code_missing",
        CodeMoved = "code_moved",
        DependencyCycle = "dependency_cycle",
        DependencyPending = "dependency_pending",
        DifferentRoot = "different_root",
        EffectFailed = "effect_failed",
        EvidenceRequired = "evidence_required",
        Gated = "gated",
        GitFailed = "git_failed",
        GoalExists = "goal_exists",
        GoalFinished = "goal_finished",
        GuardedCommand = "guarded_command",
        HostFailure = "host_failure",
        IdempotencyConflict = "idempotency_conflict",
        Interrupted = "interrupted",
        InvalidInput = "invalid_input",
        Io = "io_error",
        LastOwner = "last_owner",
        LeaseLost = "lease_lost",
        LimitExceeded = "limit_exceeded",
        NewerFormat = "newer_format",
        NoSettledTurn = "no_settled_turn",
        NotARepository = "not_a_repository",
        NotAssigned = "not_assigned",
        NotClaimed = "not_claimed",
        NotConnected = "not_connected",
        NotFound = "not_found",
        NotOffered = "not_offered",
        NotReady = "not_ready",
        NotVerified = "not_verified",
        NotYet = "not_yet",
        NothingToClaim = "nothing_to_claim",
        OutOfScope = "out_of_scope",
        OutcomeUnknown = "outcome_unknown",
        OwnerRequired = "owner_required",
        Paused = "paused",
        ProviderUnavailable = "provider_unavailable",
        ReadOnlyGitDir = "read_only_git_dir",
        RemoteDeleted = "remote_deleted",
        RemoteMoved = "remote_moved",
        RemoteRefused = "remote_refused",
        RemoteRewound = "remote_rewound",
        RemoteUnavailable = "remote_unavailable",
        ScopeConflict = "write_scope_conflict",
        SigningFailed = "signing_failed",
        StateDamaged = "state_damaged",
        TemplateFailed = "template_failed",
        Throttled = "throttled",
        TodoChanged = "todo_changed",
        TodoClosed = "todo_closed",
        UnauthorisedCommand = "unauthorised_command",
        UncoveredChanges = "uncovered_changes",
        Unhealthy = "unhealthy",
        UntrustedKey = "untrusted_key",
        Usage = "usage",
        ValidationFailed = "validation_failed",
        WorkUndone = "work_undone",
        WouldLose = "would_lose",
        WritebackFailed = "writeback_failed",
        WrongBranch = "wrong_branch",
    }
}

/// A failure that can be shown to an agent or a person.
pub trait Explain: std::error::Error {
    fn explain(&self) -> Explanation;
}

/// What a failure tells its reader, beside its message.
#[derive(Debug, PartialEq)]
pub struct Explanation {
    pub code: ErrorCode,
    pub hint: Hint,
}

impl ErrorCode {
    /// This code, with what to do next.
    pub fn next(self, hint: impl Into<Hint>) -> Explanation {
        Explanation {
            code: self,
            hint: hint.into(),
        }
    }
}

/// A value that cannot be used. The message says what to give instead.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

impl Invalid {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// Quotes the start of the value, and says what was expected instead.
    pub fn not(value: &str, expected: &str) -> Self {
        Self(format!("`{}` is not {expected}", excerpt(value, 60)))
    }

    /// Puts where the value stood before the message: a file, a line or a key.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        Self(format!("{place}: {}", self.0))
    }
}
