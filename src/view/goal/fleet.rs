//! `status --all`: one attention queue for several repositories.

use std::path::Path;

use serde::Serialize;

use crate::kernel::decide::RunState;
use crate::model::{Explain, GateId, GoalId, Oid, TodoId, shell_word};
use crate::view::goal::status::Concern;
use crate::view::{Page, View};

#[derive(Default, Serialize)]
pub struct Fleet {
    attention: Vec<Item>,
    attention_total: usize,
    goals: Vec<GoalRow>,
    #[serde(flatten)]
    page: Option<Page>,
    repositories: Vec<Repository>,
}

#[derive(Serialize)]
struct Repository {
    repository: String,
    state_commit: Option<Oid>,
    /// Why it cannot be read, and what to run.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
}

#[derive(Serialize)]
struct Item {
    repository: String,
    kind: Concern,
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

/// A loopx command line that works from any folder.
fn within(repository: &str, command: &str) -> String {
    command.replacen("loopx", &format!("loopx -C {}", shell_word(repository)), 1)
}

impl Fleet {
    pub fn add(&mut self, home: &Path, view: &View) {
        let repository = home.display().to_string();
        for goal in &view.snapshot.state.goals {
            self.attention
                .extend(view.attention(goal).into_iter().map(|item| Item {
                    repository: repository.clone(),
                    kind: item.kind,
                    goal_id: item.goal_id.clone(),
                    gate_id: item.gate_id,
                    todo_id: item.todo_id,
                    command: within(&repository, &item.command),
                    text: item.text,
                }));
            let decision = view.should_run(goal);
            self.goals.push(GoalRow {
                repository: repository.clone(),
                goal_id: goal.goal.id.clone(),
                should_run: decision.should_run,
                state: decision.state,
                reason: decision.reason,
            });
        }
        let state_commit = Some(view.snapshot.version.commit.clone());
        self.repositories.push(Repository {
            repository,
            state_commit,
            error: None,
            command: None,
        });
    }

    pub fn add_unreadable(&mut self, home: &Path, error: &impl Explain) {
        let repository = home.display().to_string();
        let command = Some(within(&repository, "loopx diagnose"));
        self.repositories.push(Repository {
            repository,
            state_commit: None,
            error: Some(error.to_string()),
            command,
        });
    }

    /// The most urgent first, and finished goals last.
    pub fn cut(mut self, limit: usize) -> Self {
        self.attention.sort_by_key(|item| item.kind);
        self.goals
            .sort_by_key(|goal| goal.state == RunState::Terminal);
        self.attention_total = Page::cut(&mut self.attention, limit).total;
        Self {
            page: Some(Page::cut(&mut self.goals, limit)),
            ..self
        }
    }
}
