//! The doubts about one todo's finished work, for the agent who is to review it.

use crate::kernel::GoalState;
use crate::kernel::code::recorded;
use crate::kernel::code::review::passes;
use crate::kernel::code::test_files::TestFiles;
use crate::model::{Change, Evidence, Fact, Receipt, RepoPath, Todo};
use crate::store;
use crate::view::View;
use crate::view::review::verdict::{checks, code_list, quoted, test_changes, work};
use crate::workspace::Workspace;

impl View<'_> {
    /// `closing` is the completion's receipt, and `changes` is all that an approval would accept.
    pub(in crate::view) fn doubts_about_submitted_work(
        &self,
        goal: &GoalState,
        todo: &Todo,
        closing: &Receipt,
        changes: &[Change],
    ) -> store::Result<Vec<String>> {
        let mut doubts = vec![];
        if let Ok(workspace) = Workspace::of(&self.store.repo) {
            doubts.extend(about_tests(&workspace, goal, closing, changes));
        }
        let receipts: Vec<Receipt> = self.records(goal, &todo.state.turns)?;
        doubts.extend(about_what_it_declared(goal, closing, &receipts));

        let evidence: Vec<Evidence> = self.records(goal, &todo.state.evidence)?;
        let mut passes = vec![];
        for item in evidence.iter().filter(|it| it.turn == Some(closing.turn)) {
            if let Fact::Check(run) = &item.fact
                && run.passed()
            {
                passes.push(run);
            }
        }
        doubts.extend(checks::in_an_agents_environment(&passes).map(|doubt| doubt.text));
        let turns = recorded::turns_of_goal(goal, receipts, evidence);
        doubts.extend(checks::retried(&passes::runs(&turns, [])).map(|doubt| doubt.text));
        Ok(doubts)
    }
}

fn about_tests(
    workspace: &Workspace,
    goal: &GoalState,
    closing: &Receipt,
    changes: &[Change],
) -> Vec<String> {
    let files = TestFiles::of(&goal.goal);
    let mut changed = vec![];
    for change in changes {
        let role = files.role_of(&change.path);
        changed.push(test_changes::changed_file(workspace, change, role));
    }
    let weakenings = test_changes::weakenings_among(&changed, |path| files.role_of(path));
    let mut doubts = vec![];
    doubts.extend(test_changes::describe(&weakenings));

    let head = closing.code.as_ref().and_then(|code| code.head.as_ref());
    let committed = head.and_then(|head| workspace.paths_of_commit(head).ok());
    let mut start_paths: Vec<RepoPath> = committed.unwrap_or_default();
    start_paths.retain(|path| {
        !changes
            .iter()
            .any(|it| it.path == *path && it.before.is_none())
    });
    let redefined = test_changes::redefined_checks(&files, &changed, &start_paths);
    if !redefined.is_empty() {
        let paths = code_list(redefined.iter().map(|path| &**path));
        doubts.push(format!("It changed what defines a check, in {paths}."));
    }
    doubts
}

/// What the author said with `--no-change` and `--reverts`, which loopx took on trust.
fn about_what_it_declared(goal: &GoalState, closing: &Receipt, turns: &[Receipt]) -> Vec<String> {
    let mut doubts = vec![];
    if let Some(why) = &closing.work.no_change {
        doubts.push(format!("It changed nothing, and says: {}.", quoted(why)));
    }
    let mut dropped: Vec<&str> = vec![];
    for record in turns.iter().map(|turn| &turn.work) {
        for id in &record.reverted_todos {
            let name = work::todo_name(goal, *id);
            doubts.push(format!("It reverted the work on {name}."));
        }
        let paths = record.reverted_paths.iter().chain(&record.one_sided);
        dropped.extend(paths.map(|path| &**path));
    }
    if !dropped.is_empty() {
        let paths = code_list(dropped);
        doubts.push(format!("It dropped somebody else's edits, in {paths}."));
    }
    doubts
}
