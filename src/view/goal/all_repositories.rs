//! `status --all`: one attention queue for several repositories.
//!
//! Every command in it has `-C`, so that it works from any folder.

use std::fmt::Display;
use std::path::Path;

use serde::Serialize;

use crate::kernel::decide::RunState;
use crate::model::{GateId, GoalId, NextStep, Oid, TodoId};
use crate::view::goal::attention::AttentionKind;
use crate::view::next_step::CallFlags;
use crate::view::{Page, View};

/// The goals of several repositories, and what needs a person in them.
#[derive(Serialize)]
pub struct CombinedStatus {
    attention: Vec<AttentionRow>,
    attention_total: usize,
    goals: Vec<GoalRow>,
    #[serde(flatten)]
    page: Page,
    repositories: Vec<RepositoryRow>,
}

#[derive(Serialize)]
struct RepositoryRow {
    repository: String,
    state_commit: Option<Oid>,
    /// Why it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// What to run if it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
}

#[derive(Serialize)]
struct AttentionRow {
    repository: String,
    kind: AttentionKind,
    goal_id: GoalId,
    gate_id: Option<GateId>,
    todo_id: Option<TodoId>,
    text: String,
    command: String,
}

#[derive(Serialize)]
struct GoalRow {
    repository: String,
    goal_id: GoalId,
    should_run: bool,
    state: RunState,
    reason: String,
}

/// Takes in one repository at a time, so that only one state is in memory.
#[derive(Default)]
pub struct CombinedStatusBuilder {
    attention: Vec<AttentionRow>,
    goals: Vec<GoalRow>,
    repositories: Vec<RepositoryRow>,
}

impl CombinedStatusBuilder {
    pub fn add(&mut self, folder: &Path, view: &View) {
        let repository = folder.display().to_string();
        for goal in &view.snapshot.state.goals {
            for item in view.attention(goal) {
                self.attention.push(AttentionRow {
                    repository: repository.clone(),
                    kind: item.kind,
                    goal_id: item.goal_id,
                    gate_id: item.gate_id,
                    todo_id: item.todo_id,
                    text: item.text,
                    command: command_in(&repository, item.step),
                });
            }
            let decision = view.should_run(goal);
            self.goals.push(GoalRow {
                repository: repository.clone(),
                goal_id: goal.goal.id.clone(),
                should_run: decision.should_run,
                state: decision.state,
                reason: decision.reason,
            });
        }
        self.repositories.push(RepositoryRow {
            repository,
            state_commit: Some(view.snapshot.version.commit.clone()),
            error: None,
            command: None,
        });
    }

    pub fn add_unreadable(&mut self, folder: &Path, error: &impl Display) {
        let repository = folder.display().to_string();
        let command = command_in(&repository, NextStep::Diagnose);
        self.repositories.push(RepositoryRow {
            repository,
            state_commit: None,
            error: Some(error.to_string()),
            command: Some(command),
        });
    }

    /// Puts the most urgent items first and finished goals last, and cuts both lists to `limit`.
    pub fn build(self, limit: usize) -> CombinedStatus {
        let Self {
            mut attention,
            mut goals,
            repositories,
        } = self;
        attention.sort_by_key(|item| item.kind);
        let attention_total = Page::cut(&mut attention, limit).total;
        goals.sort_by_key(|goal| goal.state == RunState::Terminal);
        let page = Page::cut(&mut goals, limit);
        CombinedStatus {
            attention,
            attention_total,
            goals,
            page,
            repositories,
        }
    }
}

fn command_in(repository: &str, step: NextStep) -> String {
    let flags = CallFlags {
        folder: Some(repository.to_owned()),
        ..CallFlags::default()
    };
    flags.command_line(&step.into())
}
