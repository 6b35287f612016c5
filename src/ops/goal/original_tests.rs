//! Running a goal's checks on its final code, with the tests that it began with.
//!
//! `kernel::code::test_files` says what to put back. This finds the code at the start, and runs the
//! checks in a copy of the worktree, so that the worktree itself is never changed.

use std::sync::Arc;

use crate::kernel::code::scope::compose;
use crate::kernel::code::test_files::plan::{self, ChangedFile, Original, PutBack};
use crate::kernel::code::test_files::{FileRole, TestFiles};
use crate::kernel::code::work::{RecordedDiff, change_at};
use crate::kernel::goal::audit;
use crate::kernel::{GoalState, branch};
use crate::model::{
    Change, Code, CommandLine, Content, Oid, OriginalOutcome, OriginalTests, PermitKind, RepoPath,
    Run, RunOutcome, Text, listed,
};
use crate::ops::code::{checks, recorded, snapshots};
use crate::ops::{Context, Result};
use crate::store::{Snapshot, Store};
use crate::workspace::Workspace;

const MAX_PATHS_KEPT: usize = 50;

/// Where a project's own tests may have moved on, through no work of the goal's.
const UPSTREAMS: [&str; 4] = ["refs/remotes/origin/HEAD", "@{upstream}", "main", "master"];

/// What must be put back, and the worktree that holds the final code.
pub(super) struct OriginalTestsRun<'a> {
    ctx: &'a Context,
    goal: &'a GoalState,
    head: Option<Oid>,
    plan: Vec<PutBack>,
}

impl<'a> OriginalTestsRun<'a> {
    /// None if nothing would be different. `code` is what the caller's worktree holds, and
    /// `accepted` has the changes that the owner accepts with this very audit.
    pub fn prepare(
        ctx: &'a Context,
        snapshot: &Snapshot,
        goal: &'a GoalState,
        code: &Code,
        accepted: &[Change],
    ) -> Result<Option<Self>> {
        if ctx.options.dry_run || audit::checks_of_original_tests(goal).is_empty() {
            return Ok(None);
        }
        let workspace = ctx.workspace()?;
        let files = TestFiles::of(&goal.goal);
        let mut changes = changes_since_start(ctx, snapshot, goal, code)?;
        changes.retain(|change| !accepted.iter().any(|it| it.path == change.path));
        let mut start_paths = workspace.paths_in(code)?;
        start_paths.retain(|path| change_at(&changes, path).is_none());
        start_paths.extend(
            changes
                .iter()
                .filter(|it| it.before.is_some())
                .map(|it| it.path.clone()),
        );
        changes.extend(workspace.ignored_files(|path| files.hides_tests_if_ignored(path))?);

        let changed: Vec<ChangedFile> = changes
            .into_iter()
            .map(|it| read(&workspace, &files, it))
            .collect();
        let plan = plan::put_back(&files, &changed, &start_paths);
        let has_something_to_keep = files.has_tests_among(&start_paths);
        if plan.is_empty() || (!has_something_to_keep && plan.iter().all(|it| it.only_adds_tests)) {
            return Ok(None);
        }
        // The owner may be shown these changes, and they may become the start of a later audit.
        snapshots::keep(ctx, goal, code);
        let head = code.at.head.clone();
        Ok(Some(Self {
            ctx,
            goal,
            head,
            plan,
        }))
    }

    /// The changes that the owner would be asked about. New tests are among them only if there is
    /// nothing else.
    pub fn changes(&self) -> Vec<Change> {
        let only_adds_tests = self.only_adds_tests();
        let suspects = self
            .plan
            .iter()
            .filter(|it| only_adds_tests || !it.only_adds_tests);
        suspects.map(|it| it.change.clone()).collect()
    }

    fn only_adds_tests(&self) -> bool {
        self.plan.iter().all(|it| it.only_adds_tests)
    }

    /// None if the checks cannot tell, and the work has only added tests.
    pub fn judge(&self) -> Result<Option<OriginalTests>> {
        let paths = self.changes().into_iter().map(|change| change.path);
        let mut result = OriginalTests {
            outcome: OriginalOutcome::Unknown,
            paths: paths.take(MAX_PATHS_KEPT).collect(),
            run: None,
            why: None,
        };
        let lacking = self.lacking()?;
        if lacking.is_empty() {
            self.run_checks(&mut result)?;
        } else {
            let why = format!(
                "this clone lacks what {} held at the start",
                listed(lacking, 3)
            );
            result.why = Some(Text::clipped(&why));
        }
        if result.outcome == OriginalOutcome::Unknown && self.only_adds_tests() {
            return Ok(None);
        }
        Ok(Some(result))
    }

    /// The paths whose original content is not at hand.
    fn lacking(&self) -> Result<Vec<&RepoPath>> {
        let workspace = self.ctx.workspace()?;
        let mut lacking = vec![];
        for item in &self.plan {
            if let Original::Whole(content) = &item.original
                && !workspace.has_content(content.as_ref())
            {
                lacking.push(&item.change.path);
            }
        }
        Ok(lacking)
    }

    fn run_checks(&self, result: &mut OriginalTests) -> Result<()> {
        let everything: Vec<&PutBack> = self.plan.iter().collect();
        let mut keeping_new_tests = everything.clone();
        keeping_new_tests.retain(|it| !it.only_adds_tests);

        let commands = audit::checks_of_original_tests(self.goal);
        let mut failed = self.first_failure(&everything, &commands)?;
        if failed
            .as_ref()
            .is_some_and(|run| plan::wants_new_tests(run, &self.plan))
        {
            failed = self.first_failure(&keeping_new_tests, &commands)?;
        }
        let Some(failed) = failed else {
            result.outcome = OriginalOutcome::Passed;
            return Ok(());
        };
        // A failure shows nothing unless today's tests pass in the same kind of copy.
        if let Some(control) = self.first_failure(&[], &[&failed.command])? {
            result.why = Some(Text::clipped(
                "the check does not pass in a copy of the worktree, even with today's tests",
            ));
            result.run = Some(control);
        } else if failed.outcome == RunOutcome::NotYet {
            result.why = Some(Text::clipped("the check says not yet"));
            result.run = Some(failed);
        } else {
            result.outcome = OriginalOutcome::Failed;
            result.run = Some(failed);
        }
        Ok(())
    }

    /// Runs the checks in a fresh copy with these files put back, up to the first that does not pass.
    fn first_failure(
        &self,
        put_back: &[&PutBack],
        commands: &[&CommandLine],
    ) -> Result<Option<Run>> {
        let copy = self.ctx.workspace()?.copy(self.head.as_ref())?;
        let files = put_back.iter().map(|it| (&it.change.path, &it.original));
        copy.put_back(files)?;

        let mut repo = self.ctx.store.repo.clone();
        repo.top = Some(copy.top());
        let env = Arc::make_mut(&mut repo.env);
        env.set("PWD", copy.top());
        // Cargo tells fresh builds by their times, and would take the copy's for the worktree's.
        env.set("CARGO_TARGET_DIR", copy.top().join("target"));
        let in_copy = Context {
            store: Store::new(repo),
            caller: self.ctx.caller.clone(),
            options: self.ctx.options.clone(),
        };
        for command in commands {
            let run = checks::run(&in_copy, self.goal, command)?;
            if !run.passed() {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }
}

fn read(workspace: &Workspace, files: &TestFiles, change: Change) -> ChangedFile {
    let is_mixed = matches!(files.role_of(&change.path), Some(FileRole::Mixed(_)));
    let text = |side: &Option<Content>| {
        let content = side.as_ref().filter(|_| is_mixed)?;
        String::from_utf8(workspace.text_at(&change.path, content)?).ok()
    };
    ChangedFile {
        text_before: text(&change.before),
        text_after: text(&change.after),
        change,
    }
}

/// How `code` differs from the goal's start, apart from what came from upstream and what the owner
/// has accepted.
fn changes_since_start(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    code: &Code,
) -> Result<Vec<Change>> {
    let workspace = ctx.workspace()?;
    let by_turns = recorded::of_goal(ctx, snapshot, goal)?;
    let Some(start) = starting_code(ctx, snapshot, goal)? else {
        // All that is known of the start is what the turns found there.
        let net = by_turns
            .iter()
            .fold(vec![], |all, diff| compose(&all, &diff.changes));
        let mut changes = vec![];
        for change in net {
            let after = workspace.content(code, &change.path)?;
            changes.push(Change { after, ..change });
        }
        changes.retain(|change| change.before != change.after);
        return Ok(changes);
    };
    let mut changes = workspace.changes(&start, code)?;
    let mut start_from = |version: &Change, is_vouched: bool| {
        let Ok(at) = changes.binary_search_by(|change| change.path.cmp(&version.path)) else {
            return;
        };
        // A vouch is for the owner's own edit, and not for what a turn did to the file before it.
        if !is_vouched || changes[at].before == version.before {
            changes[at].before = version.after.clone();
        }
    };
    for version in from_upstream(ctx, goal, &start, code, &by_turns)? {
        start_from(&version, false);
    }
    let mut permits: Vec<_> = goal.permits.iter().collect();
    permits.sort_by_key(|permit| permit.at);
    for permit in permits {
        if let PermitKind::Paths { changes, vouch } = &permit.allows {
            for version in changes {
                start_from(version, vouch.is_some());
            }
        }
    }
    changes.retain(|change| change.before != change.after);
    Ok(changes)
}

/// The code whose tests count. None if this clone does not have it.
fn starting_code(ctx: &Context, snapshot: &Snapshot, goal: &GoalState) -> Result<Option<Code>> {
    let workspace = ctx.workspace()?;
    if let Some(accepted) = audit::code_with_accepted_tests(goal).filter(|it| workspace.knows(it)) {
        return Ok(Some(ctx.store.code(
            &snapshot.version,
            &goal.goal.id,
            accepted,
        )?));
    }
    let terms = &goal.goal;
    let Some(commit) = terms
        .start_commit
        .as_ref()
        .filter(|it| ctx.store.repo.has(it))
    else {
        return Ok(None);
    };
    let committed = workspace.committed(Some(commit))?;
    Ok(Some(
        workspace.after_changes(&committed, &terms.start_changes)?,
    ))
}

/// The changes that a rebase, a pull or a merge has brought in since the start.
/// What a turn wrote is never among them, even once it has been pushed.
fn from_upstream(
    ctx: &Context,
    goal: &GoalState,
    start: &Code,
    code: &Code,
    by_turns: &[RecordedDiff],
) -> Result<Vec<Change>> {
    let (Some(started_on), Some(head)) = (&start.at.head, &code.at.head) else {
        return Ok(vec![]);
    };
    let repo = &ctx.store.repo;
    let workspace = ctx.workspace()?;
    let own_branch = match &goal.goal.branch {
        Some(name) => Some(name.to_string()),
        None => workspace.current_branch().map(|name| name.to_string()),
    };
    let names = goal.goal.base.as_deref().into_iter().chain(UPSTREAMS);
    let others = names.filter(|name| Some(*name) != own_branch.as_deref());
    let mut tips: Vec<Oid> = others.filter_map(|name| repo.resolve(name)).collect();
    tips.extend(branch::merged_commits(goal).into_iter().cloned());

    let mut newest: Option<(Oid, Oid)> = None;
    for tip in tips {
        if let Some(then) = workspace.merge_base(&tip, started_on)
            && let Some(now) = workspace.merge_base(&tip, head)
            && then != now
            && newest
                .as_ref()
                .is_none_or(|(_, other)| repo.is_ancestor(other, &now))
        {
            newest = Some((then, now));
        }
    }
    let Some((then, now)) = newest else {
        return Ok(vec![]);
    };
    let mut changes = workspace.changes(
        &workspace.committed(Some(&then))?,
        &workspace.committed(Some(&now))?,
    )?;
    changes.retain(|change| {
        let mut recorded = by_turns
            .iter()
            .filter_map(|diff| diff.change_at(&change.path));
        !recorded.any(|it| it.after == change.after)
    });
    Ok(changes)
}
