//! The attention queue: everything in a goal that needs a person, each with a command to run.

use serde::Serialize;

use crate::kernel::code::work::change_at;
use crate::kernel::gate::effect;
use crate::kernel::share::conflict;
use crate::kernel::todo::monitor;
use crate::kernel::{Board, GoalState, Hold};
use crate::model::{
    Conflict, ConflictKind, Effect, Explain, Gate, GateId, GateKind, GoalId, Hint, Id, NextStep,
    Noun, Status, Todo, TodoId, excerpt, listed, word_enum,
};
use crate::view::View;
use crate::view::next_step::command_line;

word_enum! {
    /// Why something needs a person. The most urgent kind is first.
    AttentionKind {
        /// A gate is open.
        Gate = "gate",
        /// The goal's branch cannot take work.
        Branch = "branch",
        /// An approved command has not been run.
        Exec = "exec",
        /// An approved command has failed.
        Failed = "failed",
        /// `--commit-turns` could not commit a turn.
        NotCommitted = "not_committed",
        /// A merge dropped one side's value.
        Conflict = "conflict",
        /// The owner rejected a todo's gate.
        Rejected = "rejected",
        /// An agent left a turn open.
        Expired = "expired",
        Blocked = "blocked",
        /// A monitor's last poll got no answer.
        Provider = "provider",
    }
}

/// One thing that needs a person.
#[derive(Serialize)]
pub struct AttentionItem {
    pub kind: AttentionKind,
    pub goal_id: GoalId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate_id: Option<GateId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub todo_id: Option<TodoId>,
    pub text: String,
    /// `step`, as a command line.
    pub command: String,
    #[serde(skip)]
    pub step: NextStep,
}

impl AttentionItem {
    fn new(kind: AttentionKind, goal: &GoalState, text: String, step: NextStep) -> Self {
        Self {
            kind,
            goal_id: goal.goal.id.clone(),
            gate_id: None,
            todo_id: None,
            text,
            command: command_line(&step.clone().into()),
            step,
        }
    }

    fn about_gate(mut self, gate: &Gate) -> Self {
        self.gate_id = Some(gate.id);
        self
    }

    fn about_todo(mut self, todo: &Todo) -> Self {
        self.todo_id = Some(todo.id);
        self
    }
}

impl<'a> View<'a> {
    /// What needs a person in one goal. Callers sort it by kind.
    pub fn attention(&self, goal: &'a GoalState) -> Vec<AttentionItem> {
        if goal.goal.closed.is_some() {
            return vec![];
        }
        let board = self.board(goal);
        let mut items = vec![];
        for gate in &board.open_gates {
            items.push(open_gate(goal, gate));
        }
        for gate in effect::pending(goal) {
            items.push(self.approved_command(goal, gate));
        }
        for gate in &goal.gates {
            if effect::failure_needs_owner(goal, gate) {
                items.push(failed_command(goal, gate));
            }
        }
        for conflict in conflict::open_conflicts(goal) {
            items.extend(merge_conflict(goal, conflict));
        }
        let may_be_stuck = goal.todos.matching(|todo| {
            !todo.is_closed() && (todo.status == Status::Blocked || todo.flags.claimed)
        });
        for todo in may_be_stuck {
            items.extend(stuck_todo(&board, todo));
        }
        if !self.is_past {
            items.extend(self.uncommitted_turn(goal));
            if let Some(trouble) = self.branch_trouble(goal)
                && let Hint::Run(next) = trouble.explain().hint
            {
                let text = trouble.to_string();
                items.push(AttentionItem::new(
                    AttentionKind::Branch,
                    goal,
                    text,
                    next.step,
                ));
            }
            for (todo, _) in monitor::open(goal) {
                items.extend(self.failed_poll(goal, todo));
            }
        }
        items
    }

    fn approved_command(&self, goal: &GoalState, gate: &Gate) -> AttentionItem {
        let kind = AttentionKind::Exec;
        if self.moved_head(goal, gate).is_some() {
            let question = excerpt(&gate.question, 60);
            let text = format!("{question} HEAD has moved since, so it cannot run.");
            let step = NextStep::ShowGate(gate.id);
            return AttentionItem::new(kind, goal, text, step).about_gate(gate);
        }
        let text = excerpt(&gate.question, 300);
        AttentionItem::new(kind, goal, text, NextStep::ExecGate(gate.id)).about_gate(gate)
    }

    /// The latest turn that could not be committed, for as long as its work is uncommitted here.
    fn uncommitted_turn(&self, goal: &GoalState) -> Option<AttentionItem> {
        let failures = goal
            .receipts
            .iter()
            .filter(|it| it.work.not_committed.is_some());
        let receipt = failures.max_by_key(|receipt| receipt.at)?;
        let todo = goal.todo(receipt.todo).ok()?;
        let sample = todo.state.sample_change.as_ref();
        let code = self.worktree_code()?;
        let is_uncommitted = match sample {
            Some(sample) => change_at(&code.changes, &sample.path).is_some(),
            None => code.at.dirty,
        };
        if receipt.worktree != self.caller.place.worktree || !is_uncommitted {
            return None;
        }
        let why = excerpt(receipt.work.not_committed.as_ref()?, 200);
        let text = format!("Not committed: {why} ({})", excerpt(&todo.spec.text, 50));
        let step = NextStep::ShowTurnDiff(receipt.turn);
        Some(AttentionItem::new(AttentionKind::NotCommitted, goal, text, step).about_todo(todo))
    }

    fn failed_poll(&self, goal: &GoalState, monitor: &Todo) -> Option<AttentionItem> {
        let fault = self.store.local.schedule(monitor).fault?;
        let step = NextStep::PollMonitor(monitor.id);
        let item = AttentionItem::new(AttentionKind::Provider, goal, fault.detail, step);
        Some(item.about_todo(monitor))
    }
}

fn open_gate(goal: &GoalState, gate: &Gate) -> AttentionItem {
    let mut text = excerpt(&gate.question, 300);
    if let GateKind::Scope {
        write_scope,
        after_the_fact: false,
    } = &gate.kind
        && !write_scope.iter().all(|glob| text.contains(&**glob))
    {
        text += &format!(" ({})", listed(write_scope, 3));
    }
    if gate.accepts_protected_changes() {
        let paths = listed(gate.changes.iter().map(|change| &change.path), 3);
        text += &format!(" (accepts changes to the protected {paths})");
    }
    if let Some(access) = gate.asks_for_access() {
        text += &format!(" (grants --access {access})");
    }
    let step = NextStep::ShowGate(gate.id);
    AttentionItem::new(AttentionKind::Gate, goal, text, step).about_gate(gate)
}

fn failed_command(goal: &GoalState, gate: &Gate) -> AttentionItem {
    let mut text = excerpt(&gate.question, 300);
    if let Some(run) = effect::latest(goal, gate.id).and_then(Effect::cause) {
        text = run.describe();
        if let Some(output) = &run.tail {
            text += &format!(": {}", excerpt(output, 200));
        }
    }
    let step = NextStep::ShowGate(gate.id);
    AttentionItem::new(AttentionKind::Failed, goal, text, step).about_gate(gate)
}

fn merge_conflict(goal: &GoalState, conflict: &Conflict) -> Option<AttentionItem> {
    let ConflictKind::Clash {
        todo,
        field,
        kept,
        lost,
    } = &conflict.about
    else {
        return None;
    };
    let kept = excerpt(kept, 40);
    let lost = excerpt(lost, 40);
    let subject = todo.map_or("the goal".to_owned(), |id| id.short());
    let text = format!("A merge kept \"{kept}\" over \"{lost}\" as the {field} of {subject}");
    let step = NextStep::List(Noun::Conflict);
    Some(AttentionItem {
        todo_id: *todo,
        ..AttentionItem::new(AttentionKind::Conflict, goal, text, step)
    })
}

/// An item for a todo that was rejected, is blocked, or was left by its agent.
fn stuck_todo<'a>(board: &Board<'a>, todo: &'a Todo) -> Option<AttentionItem> {
    let item = |kind, why: String, step| {
        let text = sentence_about(todo, why);
        Some(AttentionItem::new(kind, board.goal, text, step).about_todo(todo))
    };
    let show = NextStep::ShowTodo(todo.id);
    match board.gate_on(todo) {
        Some(hold @ Hold::Rejected(..)) => {
            return item(AttentionKind::Rejected, hold.to_string(), show);
        }
        // An open gate is an item of its own.
        Some(_) => return None,
        None => {}
    }
    if todo.state.status == Status::Blocked {
        let hold = board.hold(todo)?;
        return item(AttentionKind::Blocked, hold.to_string(), show);
    }
    let lease = board.lease(todo)?;
    let how = if !lease.is_live() {
        "whose lease ran out"
    } else if !lease.keeps_out(board.caller) {
        "who is no longer running"
    } else {
        return None;
    };
    let why = format!("was left by {}, {how}", lease.claim.agent);
    // Only a runner can take up what a pooled worktree holds.
    let is_pooled = lease.claim.hosted && board.goal.goal.branch.is_some();
    let step = if is_pooled {
        NextStep::StartWorkers
    } else {
        NextStep::Claim(todo.id)
    };
    item(AttentionKind::Expired, why, step)
}

/// The start of a todo's text in quotes, followed by the rest of a sentence about it.
pub(super) fn sentence_about(todo: &Todo, rest: impl std::fmt::Display) -> String {
    format!("\"{}\" {rest}", excerpt(&todo.spec.text, 50))
}
