//! A worktree set-up that fails. Every todo would meet the same, so all work waits at one gate.

use crate::kernel::{Tx, gate};
use crate::model::{GateId, GateKind, Op, RepoPath, Run, Text, excerpt};

/// How much of its output the gate quotes.
const OUTPUT_CHARS: usize = 600;

/// The files that say which dependencies a project has. When one changes, the set-up runs again.
/// Manifests are among them, since many projects commit no lock file.
pub const DEPENDENCY_FILES: [&str; 19] = [
    "*.lock",
    "*.lockb",
    "*.lockfile",
    "*-lock.json",
    "*-lock.yaml",
    "*.lock.json",
    "npm-shrinkwrap.json",
    "package.json",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements*.txt",
    "environment.yml",
    "Gemfile",
    "composer.json",
    "go.mod",
    "go.sum",
    "Package.resolved",
    "pom.xml",
];

pub fn is_dependency_file(path: &RepoPath) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    DEPENDENCY_FILES
        .iter()
        .any(|pattern| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == *pattern,
        })
}

/// Returns the open gate about this set-up, which it raises if there is none.
pub fn ask_about_failure(tx: &mut Tx, run: &Run) -> GateId {
    let kind = GateKind::Setup {
        command: run.command.clone(),
    };
    if let Some(open) = tx.goal().open_gates().find(|gate| gate.kind == kind) {
        return open.id;
    }
    let mut question = format!(
        "The worktree set-up `{}` fails, and all work waits. Approve to have it tried again. \
         To correct it: loopx configure-goal --worktree-setup '…'",
        excerpt(&run.command, 100),
    );
    if let Some(output) = &run.tail {
        question += &format!("\nIt printed:\n{}", Text::tail(output, OUTPUT_CHARS));
    }
    let gate_id = gate::raise_for_goal(tx, &question, kind, vec![]);
    let message = tx.describe_as(Op::Ask, "ask about a worktree set-up that fails");
    message.gate_id = Some(gate_id);
    gate_id
}
