//! Evidence with its grade, and whether it is still about today's code.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::model::{
    Change, Code, CodeRef, Evidence, EvidenceId, Fact, Grade, Link, RepoPath, Time, TodoId,
};
use crate::store::Result;
use crate::view::View;
use crate::workspace::Workspace;

const MAX_PATHS: usize = 20;

#[derive(Serialize)]
pub struct EvidenceView {
    pub evidence_id: EvidenceId,
    pub grade: Grade,
    pub summary: String,
    #[serde(flatten)]
    pub detail: FactView,
    pub todo_id: Option<TodoId>,
    pub code: CodeRef,
    pub stale: bool,
    /// Where today's code differs, as far as this clone can tell.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale_paths: Vec<RepoPath>,
    pub at: Time,
}

/// A fact, with a diff cut down to its first paths.
#[derive(Serialize)]
#[serde(untagged)]
pub enum FactView {
    Diff {
        kind: &'static str,
        paths: Vec<RepoPath>,
        total_paths: usize,
    },
    Whole(Fact),
}

impl EvidenceView {
    /// Of evidence that was gathered just now.
    pub fn fresh(evidence: Evidence) -> Self {
        let summary = evidence.fact.describe();
        let detail = match evidence.fact {
            Fact::Diff { changes } => FactView::Diff {
                kind: "diff",
                total_paths: changes.len(),
                paths: first_paths(changes),
            },
            fact => FactView::Whole(fact),
        };
        let Evidence {
            id,
            grade,
            todo,
            code,
            at,
            ..
        } = evidence;
        Self {
            evidence_id: id,
            grade,
            summary,
            detail,
            todo_id: todo,
            code,
            stale: false,
            stale_paths: vec![],
            at,
        }
    }
}

fn first_paths(changes: Vec<Change>) -> Vec<RepoPath> {
    changes
        .into_iter()
        .take(MAX_PATHS)
        .map(|change| change.path)
        .collect()
}

impl View<'_> {
    /// None in a bare repository, or where the worktree cannot be read: a view still has the rest to show.
    pub fn today(&self) -> Option<(Workspace<'_>, &Code)> {
        let workspace = Workspace::of(&self.store.repo).ok()?;
        Some((
            workspace,
            self.code
                .get_or_init(|| workspace.observe().ok())
                .as_ref()?,
        ))
    }

    pub fn fresh_evidence(&self, goal: &GoalState, links: &[Link]) -> Result<Vec<EvidenceView>> {
        Ok(self
            .records(goal, links)?
            .into_iter()
            .map(EvidenceView::fresh)
            .collect())
    }

    pub fn evidence(&self, goal: &GoalState, evidence: Vec<Evidence>) -> Result<Vec<EvidenceView>> {
        let mut views: Vec<EvidenceView> = vec![];
        for mut view in evidence.into_iter().map(EvidenceView::fresh) {
            if let Some((workspace, today)) = self
                .today()
                .filter(|(_, today)| today.at.tree != view.code.tree)
            {
                view.stale = true;
                view.stale_paths = match views.last().filter(|last| last.code == view.code) {
                    Some(last) => last.stale_paths.clone(),
                    None if workspace.knows(&view.code) => {
                        let then =
                            self.store
                                .code(&self.snapshot.version, &goal.goal.id, &view.code)?;
                        first_paths(workspace.changes(&then, today).unwrap_or_default())
                    }
                    None => vec![],
                };
            }
            views.push(view);
        }
        Ok(views)
    }
}
