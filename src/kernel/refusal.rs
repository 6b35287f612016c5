//! Every way in which the rules say no. A variant's fields join the refusal's JSON.

use serde::Serialize;

use crate::model::*;

#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[serde(untagged)]
pub enum Refusal {
    #[error("there is no {kind} {id}")]
    NotFound {
        #[serde(skip)]
        kind: &'static str,
        id: String,
    },
    #[error(
        "`{revision}` is not a commit of the state, such as 3fa1c2d4 or ~3, nor a time, such as 2027-01-31 or 2h"
    )]
    UnknownRevision { revision: String },
    #[error("{id} could be any of {}; give more of the id", candidates.join(", "))]
    AmbiguousId {
        #[serde(skip)]
        kind: &'static str,
        id: String,
        candidates: Vec<String>,
    },
    #[error("there is no goal yet")]
    NoGoal {},
    #[error(
        "there are several goals ({}); name one with -g",
        listed(candidates, 10)
    )]
    AmbiguousGoal { candidates: Vec<GoalId> },
    #[error("you hold several todos here ({}); name one", listed(candidates.iter().map(|id| id.short()), 10))]
    AmbiguousClaim { candidates: Vec<TodoId> },
    #[error("{problem}")]
    Invalid {
        #[serde(skip)]
        problem: String,
    },
    #[error("{problem}")]
    LimitExceeded {
        #[serde(skip)]
        problem: String,
    },
    #[error("only the owner can {action}. Ask the owner to run this in their own terminal")]
    OwnerRequired {
        #[serde(skip)]
        action: &'static str,
    },

    #[error(
        "the goal {goal_id} exists already, with other settings; change those with configure-goal"
    )]
    GoalExists { goal_id: GoalId },
    #[error("the goal {goal_id} is finished")]
    GoalFinished { goal_id: GoalId },
    #[error("{reason}")]
    Paused { goal_id: GoalId, reason: String },
    #[error("{reason}")]
    Throttled {
        goal_id: GoalId,
        reason: String,
        next_eligible_at: Option<Time>,
    },
    #[error("{reason}")]
    NothingToClaim {
        reason: String,
        next_command: String,
    },

    #[error("{} is {status} already", todo_id.short())]
    TodoClosed { todo_id: TodoId, status: Status },
    #[error("{} {reason}", todo_id.short())]
    NotReady { todo_id: TodoId, reason: String },
    #[error("{} {reason}", todo_id.short())]
    NotAssigned { todo_id: TodoId, reason: String },
    #[error("{} needs the capability `{capability}`; an agent that has it passes --available-capability", todo_id.short())]
    CapabilityMissing {
        todo_id: TodoId,
        capability: Capability,
    },
    #[error("{} waits for {}", todo_id.short(), waits_for.short())]
    DependencyPending { todo_id: TodoId, waits_for: TodoId },
    #[error("these todos would wait for each other: {}", listed(cycle, 10))]
    DependencyCycle { cycle: Vec<String> },
    #[error("{} would write where {} is writing", todo_id.short(), held_todo_id.short())]
    ScopeConflict {
        todo_id: TodoId,
        held_todo_id: TodoId,
    },
    #[error("{reason}")]
    Gated { gate_id: GateId, reason: String },

    #[error("{} is held by {claimed_by}{} until {}", todo_id.short(), if *elsewhere { " in another worktree" } else { "" }, expires_at.brief())]
    AlreadyClaimed {
        todo_id: TodoId,
        claimed_by: AgentId,
        expires_at: Time,
        #[serde(skip)]
        elsewhere: bool,
    },
    #[error("{agent_id} holds no claim {}", todo_id.map_or("in this worktree".to_owned(), |id| format!("on {}", id.short())))]
    NotClaimed {
        agent_id: AgentId,
        todo_id: Option<TodoId>,
    },
    #[error("your turn on {} is over: the lease passed to another", todo_id.short())]
    LeaseLost { todo_id: TodoId },
    #[error("there is no settled turn to charge; a turn is charged when it settles")]
    NoSettledTurn {},
    #[error(
        "nobody has prepared a handoff in {goal_id}, so there is none to adopt. The goal can be read all the same"
    )]
    NoHandoff { goal_id: GoalId },
    #[error("this worktree lacks code of {}:{}", handoff_id.short(), super::handoff::describe(lacking, by))]
    CodeMissing {
        handoff_id: HandoffId,
        by: AgentId,
        #[serde(flatten)]
        lacking: Box<Lacking>,
    },

    #[error("{}", out_of_scope(paths, protected_paths, *more))]
    OutOfScope {
        todo_id: Option<TodoId>,
        paths: Vec<RepoPath>,
        protected_paths: Vec<RepoPath>,
        #[serde(skip)]
        more: usize,
    },
    #[error("{problem}")]
    EvidenceRequired {
        todo_id: TodoId,
        #[serde(skip)]
        problem: String,
    },
    #[error("the check {}. You still hold {}.{}", check.describe(), todo_id.short(), quoted_tail(check))]
    CheckFailed {
        todo_id: TodoId,
        turn_id: TurnId,
        result_kind: ResultKind,
        check: Box<Run>,
    },
    #[error("the todo, its checks or the goal changed while this was being checked")]
    Outdated {},
    #[error(
        "`{command}` is guarded ({rule}), so it cannot run as a check or a probe; ask the owner at a gate"
    )]
    GuardedCommand { command: CommandLine, rule: String },
    #[error("the owner has not authorised `{command}`, and it was not written in this clone")]
    UnauthorisedCommand {
        gate_id: GateId,
        command: CommandLine,
    },

    #[error("{} is {status} already", gate_id.short())]
    AlreadyAnswered {
        gate_id: GateId,
        status: super::GateStatus,
    },
    #[error("the command of {} has run already, and never runs twice", gate_id.short())]
    AlreadyExecuted { gate_id: GateId, stage: EffectStage },
    #[error("the command of {} is running now", gate_id.short())]
    EffectRunning { gate_id: GateId },
    #[error("the command of {} was approved for commit {approved}, and HEAD is now {head}; ask again", gate_id.short())]
    CodeMoved {
        gate_id: GateId,
        approved: String,
        head: String,
    },
    #[error("the command of {} did not take effect: {}.{}", gate_id.short(), run.describe(), quoted_tail(run))]
    EffectFailed { gate_id: GateId, run: Box<Run> },
    #[error(
        "nothing shows whether the command took effect, so the owner must say. It will not run again"
    )]
    OutcomeUnknown { gate_id: GateId },
    #[error("the goal is not ready for its audit: {reason}")]
    AuditNotDue { reason: String },
    #[error("the audit must wait: {}", check.describe())]
    AuditWaits { check: Box<Run> },
    #[error("that is the last owner key; add another first")]
    LastOwner {},
}

fn out_of_scope(paths: &[RepoPath], protected: &[RepoPath], more: usize) -> String {
    let name = |path: &RepoPath| {
        format!(
            "{path}{}",
            if protected.contains(path) {
                " (protected)"
            } else {
                ""
            }
        )
    };
    let rest = (paths.len() + more).saturating_sub(10);
    let rest = if rest > 0 {
        format!(" and {rest} more")
    } else {
        String::new()
    };
    format!(
        "changed outside the write scope: {}{rest}. Undo that, or ask the owner",
        listed(paths.iter().take(10).map(name), 10)
    )
}

fn quoted_tail(run: &Run) -> String {
    run.tail
        .iter()
        .flat_map(|tail| tail.lines())
        .map(|line| format!("\n  | {line}"))
        .collect()
}

impl From<Invalid> for Refusal {
    fn from(invalid: Invalid) -> Self {
        Self::Invalid { problem: invalid.0 }
    }
}

impl Refusal {
    pub fn invalid(problem: impl Into<String>) -> Self {
        Self::Invalid {
            problem: problem.into(),
        }
    }
}

impl Explain for Refusal {
    fn explain(&self) -> (ErrorCode, Hint) {
        use ErrorCode as Code;
        let show = |id: &TodoId| Hint::Run(format!("loopx todo show {}", id.short()));
        let gate = |id: &GateId| Hint::Run(format!("loopx gate show {}", id.short()));
        let list = |kind: &str| Hint::Run(format!("loopx {kind} list"));
        let ready = || Hint::run("loopx todo list --ready");
        match self {
            Self::NotFound { kind, .. } => (
                Code::NotFound,
                list(if *kind == "key" { "trust" } else { kind }),
            ),
            Self::UnknownRevision { .. } => (Code::NotFound, Hint::run("loopx history")),
            Self::AmbiguousId { kind, .. } => (Code::Ambiguous, list(kind)),
            Self::NoGoal {} => (
                Code::NotFound,
                Hint::run("loopx start-goal --guided --goal-text 'What you want done'"),
            ),
            Self::AmbiguousGoal { .. } => (Code::Ambiguous, list("goal")),
            Self::AmbiguousClaim { .. } => (Code::Ambiguous, Hint::run("loopx status")),
            Self::Invalid { .. } => (Code::InvalidInput, Hint::Help),
            Self::LimitExceeded { .. } => (Code::LimitExceeded, Hint::Help),
            Self::OwnerRequired { .. } => (Code::OwnerRequired, Hint::AskOwner),
            Self::GoalExists { goal_id } => (
                Code::GoalExists,
                Hint::Run(format!("loopx goal show -g {goal_id}")),
            ),
            Self::GoalFinished { goal_id } => (
                Code::GoalFinished,
                Hint::Run(format!("loopx status -g {goal_id}")),
            ),
            Self::Paused { goal_id, .. } => (
                Code::Paused,
                Hint::Run(format!("loopx status -g {goal_id}")),
            ),
            Self::Throttled { goal_id, .. } => (
                Code::Throttled,
                Hint::Run(format!("loopx quota status -g {goal_id}")),
            ),
            Self::NothingToClaim { next_command, .. } => {
                (Code::NothingToClaim, Hint::run(next_command))
            }
            Self::TodoClosed { todo_id, .. } => (Code::TodoClosed, show(todo_id)),
            Self::NotReady { todo_id, .. } => (Code::NotReady, show(todo_id)),
            Self::NotAssigned { .. } => (Code::NotAssigned, ready()),
            Self::CapabilityMissing { .. } => (Code::CapabilityMissing, ready()),
            Self::DependencyPending { waits_for, .. } => (Code::DependencyPending, show(waits_for)),
            Self::DependencyCycle { .. } => (Code::DependencyCycle, list("todo")),
            Self::ScopeConflict { .. } => (Code::ScopeConflict, ready()),
            Self::Gated { gate_id, .. } => (Code::Gated, gate(gate_id)),
            Self::AlreadyClaimed { .. } => (Code::AlreadyClaimed, ready()),
            Self::NotClaimed {
                todo_id: Some(id), ..
            } => (
                Code::NotClaimed,
                Hint::Run(format!("loopx todo claim {}", id.short())),
            ),
            Self::NotClaimed { todo_id: None, .. } => {
                (Code::NotClaimed, Hint::run("loopx todo claim"))
            }
            Self::LeaseLost { todo_id } => (Code::LeaseLost, show(todo_id)),
            Self::NoSettledTurn {} => (Code::NoSettledTurn, Hint::run("loopx quota status")),
            Self::NoHandoff { goal_id } => (
                Code::NotFound,
                Hint::Run(format!("loopx handoff -g {goal_id}")),
            ),
            Self::CodeMissing { lacking, .. } => {
                (Code::CodeMissing, super::handoff::remedy(lacking))
            }
            Self::OutOfScope {
                todo_id,
                paths,
                protected_paths,
                ..
            } => {
                let blocks = todo_id
                    .map(|id| format!(" --blocks {}", id.short()))
                    .unwrap_or_default();
                let asked = match (&protected_paths[..], todo_id) {
                    ([], _) => {
                        let scopes: String = paths
                            .iter()
                            .take(5)
                            .map(|path| format!(" --write-scope {}", shell_word(&globset::escape(path))))
                            .collect();
                        format!("'May I change these paths?'{scopes}")
                    }
                    (_, Some(id)) => format!(
                        "'I changed a protected path. To accept it, run: loopx todo update {} --accept-paths'",
                        id.short()
                    ),
                    (_, None) => {
                        "'A protected path changed. To accept it, run: loopx goal audit --accept-paths'".to_owned()
                    }
                };
                (
                    Code::OutOfScope,
                    Hint::Run(format!("loopx gate ask {asked}{blocks}")),
                )
            }
            Self::EvidenceRequired { todo_id, .. } => (Code::EvidenceRequired, show(todo_id)),
            Self::CheckFailed {
                result_kind: ResultKind::Wait,
                ..
            } => (Code::NotYet, Hint::Retry),
            Self::CheckFailed { .. } => (Code::ValidationFailed, Hint::Retry),
            Self::Outdated {} => (Code::Busy, Hint::Retry),
            Self::GuardedCommand { command, .. } => (
                Code::GuardedCommand,
                Hint::Run(format!(
                    "loopx gate ask 'May I run this?' --command {}",
                    shell_word(command)
                )),
            ),
            Self::UnauthorisedCommand { gate_id, .. } => (Code::UnauthorisedCommand, gate(gate_id)),
            Self::AlreadyAnswered { gate_id, .. } => (Code::AlreadyAnswered, gate(gate_id)),
            Self::AlreadyExecuted { gate_id, .. } => (Code::AlreadyExecuted, gate(gate_id)),
            Self::EffectRunning { gate_id } => (Code::Busy, gate(gate_id)),
            Self::CodeMoved { gate_id, .. } => (Code::CodeMoved, gate(gate_id)),
            Self::EffectFailed { gate_id, .. } => (Code::EffectFailed, gate(gate_id)),
            Self::OutcomeUnknown { gate_id } => (Code::OutcomeUnknown, gate(gate_id)),
            Self::AuditNotDue { .. } => (Code::AuditNotDue, Hint::run("loopx status")),
            Self::AuditWaits { .. } => (Code::NotYet, Hint::Retry),
            Self::LastOwner {} => (Code::LastOwner, list("trust")),
        }
    }
}
