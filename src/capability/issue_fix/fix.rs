//! Comparing what the goal's turns changed with its code as it stands, before a push is offered.

use crate::capability::issue_fix::IssueFixSettings;
use crate::capability::view::WorkflowView;
use crate::model::{Code, CommandLine, Evidence, Fact, RepoPath};
use crate::ops::Result;

/// The goal's work, as it stands on its branch, or else in this worktree.
pub struct FixState {
    pub code: Code,
    /// For a goal that works in place, it is false on another branch or in another clone.
    pub is_in_worktree: bool,
    /// The paths that the goal's turns changed, and that are not committed.
    pub uncommitted: Vec<RepoPath>,
    /// Whether loopx saw the check fail.
    pub reproduced: bool,
    /// The paths that the reproduction wrote, and that have changed since.
    pub rewritten: Vec<RepoPath>,
}

impl FixState {
    pub fn observe(view: WorkflowView, settings: &IssueFixSettings) -> Result<Self> {
        let worktree = view.context().worktree()?;
        let code = view.code()?;

        let mut all_changes = vec![];
        let mut rewritten = vec![];
        let mut reproduced = false;
        for todo in view.goal.work() {
            let changes = view.changes_of(todo)?;
            if todo.spec.validation_command.as_ref() == Some(&settings.reproduction) {
                let evidence = view.evidence(&todo.state.evidence)?;
                reproduced |= has_passed(&evidence, &settings.reproduction);
                let intact = worktree.still_in(&code, &changes)?;
                let lost = changes.iter().filter(|change| !intact.contains(change));
                rewritten.extend(lost.map(|change| change.path.clone()));
            }
            all_changes.extend(changes);
        }

        let is_in_worktree = view.goal.goal.branch.is_some()
            || all_changes.is_empty()
            || !worktree.still_in(&code, &all_changes)?.is_empty();
        let dirty_paths = code.changes.iter().map(|change| &change.path);
        let uncommitted = dirty_paths
            .filter(|path| all_changes.iter().any(|change| change.path == **path))
            .cloned()
            .collect();
        Ok(Self {
            code,
            is_in_worktree,
            uncommitted,
            reproduced,
            rewritten,
        })
    }
}

/// Whether the evidence has a run of this command that passed.
fn has_passed(evidence: &[Evidence], command: &CommandLine) -> bool {
    evidence.iter().any(|evidence| match &evidence.fact {
        Fact::Check(run) => run.passed() && run.command == *command,
        _ => false,
    })
}
