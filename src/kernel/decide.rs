//! May a turn run, and on what? The first row that matches wins.

use crate::kernel::goal::audit;
use crate::kernel::goal::quota::{self, Budget};
use crate::kernel::todo::collection::TodoSummary;
use crate::kernel::todo::monitor;
use crate::kernel::{Board, Hold, Refusal, turn};
use crate::model::{
    Gate, GateKind, Goal, Id, NextStep, Noun, RunOutcome, Suggestion, Time, Todo, excerpt,
    word_enum,
};

word_enum! {
    RunState {
        BlockedHealth = "blocked_health",
        Paused = "paused",
        Terminal = "terminal_no_followup",
        Eligible = "eligible",
        OperatorGate = "operator_gate",
        Waiting = "waiting",
        Throttled = "throttled",
    }
}

word_enum! {
    Action {
        Run = "run",
        Plan = "plan",
        Repair = "repair",
        Replan = "replan",
        Audit = "audit",
        Ask = "ask",
        Wait = "wait",
        Stop = "stop",
    }
}

#[derive(Debug)]
pub struct Decision<'a> {
    pub state: RunState,
    pub action: Action,
    pub reason: String,
    pub next: Suggestion,
    /// The todo that is next, also when the budget keeps it waiting.
    pub todo: Option<&'a Todo>,
    /// The gate that stops the goal, or a part of it.
    pub gate: Option<&'a Gate>,
    pub budget: Budget,
    /// When the answer changes with no write.
    pub wake_at: Option<Time>,
}

impl Action {
    pub fn runs(self) -> bool {
        !matches!(self, Self::Ask | Self::Wait | Self::Stop)
    }

    /// The kind of turn that a todo calls for.
    pub fn on(todo: &Todo) -> Self {
        match todo.state.last_check {
            _ if todo.is_plan() => Self::Plan,
            _ if todo.state.strikes >= turn::REPLAN_AFTER => Self::Replan,
            Some(RunOutcome::Failed | RunOutcome::TimedOut) => Self::Repair,
            _ => Self::Run,
        }
    }
}

/// A step in the board's goal. It names the goal only if there are several.
pub fn suggest(board: &Board, step: NextStep) -> Suggestion {
    if board.state.goals.len() == 1 {
        step.into()
    } else {
        step.in_goal(&board.goal.goal.id)
    }
}

/// The decision for a caller, who is sent back to its own open turn before any other.
pub fn decide<'a>(board: &Board<'a>) -> Decision<'a> {
    let can_go_on = |todo: &&Todo| {
        board.gate_on(todo).is_none() && matches!(board.hold(todo), Some(Hold::Held(_)))
    };
    let own = board.callers_claims().find(can_go_on);
    let mut decision = decide_on(board, own.or_else(|| board.frontier().next()));
    if let Some(todo) =
        own.filter(|_| decision.action.runs() || decision.state == RunState::Throttled)
    {
        decision.next = NextStep::Complete(todo.id).into();
        decision.reason = match decision.state {
            RunState::Throttled => format!(
                "{}. You may still settle {}",
                decision.reason,
                todo.id.short()
            ),
            _ => format!("you hold {}; settle it or release it", todo.id.short()),
        };
    }
    decision
}

/// The decision, given the todo that would be started.
pub(super) fn decide_on<'a>(board: &Board<'a>, todo: Option<&'a Todo>) -> Decision<'a> {
    let budget = quota::budget(board.state, board.goal, board.now);
    let throttle = budget.throttle();
    let base = |state, action, reason: String, step: NextStep| Decision {
        state,
        action,
        reason,
        next: suggest(board, step),
        todo: None,
        gate: None,
        budget: budget.clone(),
        wake_at: None,
    };
    if let Some(reason) = board.pause() {
        return base(RunState::Paused, Action::Stop, reason, NextStep::Status);
    }
    if todo.is_none() {
        if audit::finished(board.goal) {
            return base(
                RunState::Terminal,
                Action::Stop,
                "the audit passed, and the goal is finished".into(),
                NextStep::History,
            );
        }
        if audit::is_due(board) {
            return base(
                RunState::Eligible,
                Action::Audit,
                "every todo is done, and the audit is due".into(),
                NextStep::Audit,
            );
        }
        if !board.needs_plan() {
            let holds: Vec<(&Todo, Hold)> = board
                .queue()
                .into_iter()
                .filter_map(|todo| Some((todo, board.hold(todo)?)))
                .collect();
            let wake_at = holds
                .iter()
                .filter_map(|(_, hold)| hold.ends_at(board.caller))
                .min();
            if let Some(gate) = blocking_gate(board).or(board.open_gates.first().copied()) {
                let reason = format!(
                    "the owner must answer {}: {}",
                    gate.id.short(),
                    excerpt(&gate.question, 120)
                );
                let step = NextStep::ShowGate(gate.id);
                return Decision {
                    gate: Some(gate),
                    wake_at,
                    next: step.clone().into(),
                    ..base(RunState::OperatorGate, Action::Ask, reason, step)
                };
            }
            let next = if monitor::open(board.goal).next().is_some() {
                NextStep::PollDueMonitors
            } else {
                NextStep::List(Noun::Todo)
            };
            // A dependency only points at another todo, whose hold is the cause. A monitor says less than its waiter.
            let cause = holds.iter().min_by_key(|(_, hold)| {
                (
                    matches!(hold, Hold::Dependency(_)),
                    matches!(hold, Hold::Watching),
                )
            });
            let cause = cause
                .map(|(todo, hold)| {
                    format!(": {} {}", todo.id.short(), excerpt(&hold.to_string(), 120))
                })
                .unwrap_or_default();
            return Decision {
                wake_at,
                ..base(
                    RunState::Waiting,
                    Action::Wait,
                    format!("nothing can start{cause}"),
                    next,
                )
            };
        }
    }
    if let Some(reason) = throttle {
        return Decision {
            todo,
            wake_at: budget.next_eligible_at,
            ..base(
                RunState::Throttled,
                Action::Wait,
                reason,
                NextStep::QuotaStatus,
            )
        };
    }
    let action = todo.map_or(Action::Plan, Action::on);
    let reason = match action {
        Action::Plan => "the goal needs a plan",
        Action::Replan => "two turns in a row made no progress, so the todo needs another approach",
        Action::Repair => "the last check failed, so the todo needs a repair",
        _ => "work is ready",
    };
    let gate = blocking_gate(board);
    let (state, reason) = match gate {
        Some(gate) => (
            RunState::OperatorGate,
            format!("{} blocks some work; otherwise {reason}", gate.id.short()),
        ),
        None => (RunState::Eligible, reason.to_owned()),
    };
    Decision {
        todo,
        gate,
        ..base(state, action, reason, NextStep::Claim(None))
    }
}

/// An open gate that holds some unfinished todo.
fn blocking_gate<'a>(board: &Board<'a>) -> Option<&'a Gate> {
    if board.open_gates.is_empty() {
        return None;
    }
    // Only these two kinds of gate hold a todo that they do not name.
    let is_wide = board
        .open_gates
        .iter()
        .any(|gate| gate.blocks_all || matches!(gate.kind, GateKind::Grant { .. }));
    let may_be_held = |head: TodoSummary| {
        is_wide
            || board
                .open_gates
                .iter()
                .any(|gate| gate.blocks.binary_search(&head.id).is_ok())
    };
    let suspects = board
        .goal
        .todos
        .matching(|todo| !todo.is_closed() && may_be_held(todo));
    suspects
        .into_iter()
        .find_map(|todo| match board.gate_on(todo) {
            Some(Hold::Gated(gate)) => Some(gate),
            _ => None,
        })
}

impl Decision<'_> {
    /// Why no turn may be opened, if none may.
    pub(super) fn refusal(&self, goal: &Goal) -> Option<Refusal> {
        let (goal_id, reason) = (goal.id.clone(), self.reason.clone());
        Some(match (self.state, self.gate) {
            _ if self.action.runs() && self.action != Action::Audit => return None,
            (RunState::Paused, _) => Refusal::Paused { goal_id, reason },
            (RunState::Terminal, _) => Refusal::GoalFinished { goal_id },
            (RunState::Throttled, _) => Refusal::Throttled {
                goal_id,
                reason,
                next_eligible_at: self.budget.next_eligible_at,
            },
            (_, Some(gate)) => Refusal::Gated {
                gate_id: gate.id,
                reason,
            },
            _ => Refusal::NothingToClaim {
                reason,
                next: self.next.clone(),
            },
        })
    }
}
