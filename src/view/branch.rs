//! What is shown of a goal's branch: its tip, the work that waits to land, and what stops that.

use serde::Serialize;

use crate::kernel::branch::{self, queue};
use crate::kernel::goal::is_over;
use crate::kernel::{GoalState, Refusal};
use crate::model::{BranchTrouble, GitName, Id, NextStep, Oid, Text, Time, TodoId};
use crate::store::{LocalRecord, NotedTrouble};
use crate::view::View;
use crate::view::next_step::command_line;
use crate::workspace::Workspace;
use crate::workspace::branch::refs;

/// The most todos that are listed as waiting.
const MAX_WAITING: usize = 20;

#[derive(Serialize)]
pub struct BranchView {
    name: GitName,
    /// As far as this clone knows. Showing it asks no remote.
    tip: Option<Oid>,
    /// The subject of that commit.
    subject: Option<String>,
    push_branch: Option<GitName>,
    base: Option<Text>,
    /// How many commits the base has that the branch lacks.
    behind_base: usize,
    /// The command that brings those in.
    update_command: String,
    waiting: Vec<WaitingRow>,
}

/// A todo whose work waits to land.
#[derive(Serialize)]
pub struct WaitingRow {
    todo_id: TodoId,
    text: Text,
    since: Time,
    /// What it waits for, beside its turn in the queue.
    reason: Option<String>,
}

impl WaitingRow {
    pub fn describe(&self) -> String {
        let reason = self.reason.as_deref().unwrap_or("waits its turn");
        format!("{} has not landed: it {reason}", self.todo_id.short())
    }
}

impl<'a> View<'a> {
    /// None for a goal that has no branch.
    pub fn branch(&self, goal: &'a GoalState) -> Option<BranchView> {
        let terms = &goal.goal;
        let update = crate::kernel::decide::suggest(&self.board(goal), NextStep::UpdateBranch);
        let mut view = BranchView {
            name: terms.branch.clone()?,
            tip: None,
            subject: None,
            push_branch: terms.push_branch.clone(),
            base: terms.base.clone(),
            behind_base: 0,
            update_command: command_line(&update),
            waiting: self.waiting_to_land(goal),
        };
        if let Ok(workspace) = Workspace::of(&self.store.repo)
            && let Some(tip) = workspace.known_tip(terms)
            && !self.is_past
        {
            let message = workspace.commit_parts(&tip).map(|commit| commit.message);
            view.subject = message
                .ok()
                .and_then(|it| it.lines().next().map(str::to_owned));
            if let Some(base) = &terms.base
                && !is_over(goal)
                && let Some(base) = self.store.repo.resolve(base)
            {
                view.behind_base = workspace.count_missing(&tip, &base);
            }
            view.tip = Some(tip);
        }
        Some(view)
    }

    pub fn waiting_to_land(&self, goal: &'a GoalState) -> Vec<WaitingRow> {
        let board = self.board(goal);
        let all = queue::waiting(goal).into_iter();
        all.filter(|waiting| !waiting.todo.is_closed())
            .take(MAX_WAITING)
            .map(|waiting| WaitingRow {
                todo_id: waiting.todo.id,
                text: waiting.todo.spec.text.clone(),
                since: waiting.landing.since,
                reason: queue::delay(&board, waiting),
            })
            .collect()
    }

    /// What a person must put right before the goal's work can land, as the refusal that it causes.
    pub(in crate::view) fn branch_trouble(&self, goal: &'a GoalState) -> Option<Refusal> {
        let terms = &goal.goal;
        let name = terms.branch.as_ref()?;
        if is_over(goal) || branch::lands_elsewhere(&self.board(goal)).is_some() {
            return None;
        }
        let repo = &self.store.repo;
        let local_tip = repo.read_ref(&name.branch_ref()).ok()?;
        let has_landed = || !branch::latest_landed(goal).is_empty();
        let trouble = if local_tip.is_none() && terms.push_branch.is_none() && has_landed() {
            let last = repo.read_ref(&refs::kept_tip(&terms.id)).ok()??;
            BranchTrouble::Gone { last }
        } else {
            let noted: NotedTrouble = self
                .store
                .local
                .load(LocalRecord::BranchTrouble(&terms.id))?;
            if noted.local_tip != local_tip || !self.still_holds(goal, name, &noted.trouble) {
                return None;
            }
            noted.trouble
        };
        Some(Refusal::Branch {
            branch: name.clone(),
            remote: terms.push_branch.clone(),
            trouble: Box::new(trouble),
        })
    }

    /// Whether a trouble that was noted is still there, as far as that can be told without a remote.
    fn still_holds(&self, goal: &GoalState, name: &GitName, trouble: &BranchTrouble) -> bool {
        match trouble {
            BranchTrouble::Gone { .. } | BranchTrouble::PushRefused { .. } => true,
            BranchTrouble::Rewritten { todo_ids, .. } => {
                let mut todos = todo_ids.iter().filter_map(|id| goal.todo(*id).ok());
                todos.any(|todo| todo.is_closed())
            }
            BranchTrouble::CheckedOut { .. } => {
                let checkout = Workspace::of(&self.store.repo).and_then(|it| it.checkout_of(name));
                let is_waiting = !queue::waiting(goal).is_empty();
                goal.goal.push_branch.is_none()
                    && is_waiting
                    && checkout.is_ok_and(|it| it.is_some())
            }
        }
    }
}
