//! Running the owner's command on code that stands still.

use std::fs::File;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::capability::benchmark::rule::{self, Runs};
use crate::capability::benchmark::trial::{History, Outcome};
use crate::capability::benchmark::{Finding, Settings, fault, start};
use crate::capability::{Step, provider, quoted};
use crate::model::{
    Change, Code, CodeRef, FaultKind, Oid, PathMatcher, ProviderFault, Receipt, RepoPath, Run,
    Text, excerpt, listed,
};
use crate::ops::code::checks;
use crate::ops::goal::pin;
use crate::ops::{Error, Result};
use crate::store::LocalRecord;
use crate::sys::{self, files};

#[derive(Serialize, Deserialize)]
pub struct Measured {
    /// Of the proposal that it is for.
    key: String,
    pub code: Code,
    pub commit: Oid,
    pub runs: Runs,
}

/// A run that gave no number.
struct Broken {
    fault: ProviderFault,
    stderr: String,
}

/// The sole right to measure in this clone: two measurements at once would slow each other.
pub struct Bench<'a> {
    step: Step<'a>,
    settings: &'a Settings,
    key: &'a str,
    /// The local record of the last measurement, which outlasts a crash before the commit.
    journal: LocalRecord<'static>,
    _lock: File,
}

impl<'a> Bench<'a> {
    /// None while another process measures.
    pub fn take(step: Step<'a>, settings: &'a Settings, key: &'a str) -> Result<Option<Self>> {
        let lock = files::lock(&step.ctx.store.local.benchmark_lock(), Duration::ZERO)?;
        let journal = step
            .goal
            .driver_todo()
            .map(|driver_todo| LocalRecord::BenchmarkRuns(driver_todo.id));
        Ok(lock.zip(journal).map(|(_lock, journal)| Self {
            step,
            settings,
            key,
            journal,
            _lock,
        }))
    }

    pub fn baseline(&self) -> Result<Measured> {
        let Step { ctx, goal, .. } = self.step;
        if let Some(measured) = self.unrecorded() {
            return Ok(measured);
        }
        let code = ctx.workspace()?.observe()?;
        // Code that fails the check could never be put back by a turn.
        let check = goal
            .goal
            .validation_command
            .as_ref()
            .map(|check| checks::run(ctx, goal, check))
            .transpose()?;
        if let Some(run) = check.filter(Run::blocks_completion) {
            return Err(fault(
                FaultKind::Failed,
                format!("no baseline: the goal's check {}", run.describe()),
            ));
        }
        let runs = self.runs()?.map_err(
            |Broken {
                 fault: broken,
                 stderr,
             }| {
                fault(
                    broken.kind,
                    format!("no baseline: {broken}. {}", Text::tail(&stderr, 160)),
                )
            },
        )?;
        match self.moved(&code, &ctx.workspace()?.observe()?)? {
            Some(paths) => Err(fault(
                FaultKind::Changed,
                format!(
                    "no baseline: {paths} changed during the runs; have git ignore what the command and the check write"
                ),
            )),
            None => self.save(code, runs),
        }
    }

    /// The runs of the code that a turn left, or why there are none.
    pub fn candidate(
        &self,
        turn: &Receipt,
        history: &History,
    ) -> Result<std::result::Result<Measured, Finding>> {
        let Step {
            ctx,
            snapshot,
            goal,
            ..
        } = self.step;
        if let Some(measured) = self.unrecorded() {
            return Ok(Ok(measured));
        }
        let (workspace, void) = (ctx.workspace()?, |outcome, words: &str| {
            Ok(Err(Finding::unmeasured(outcome, words)))
        });
        let (now, code) = (workspace.observe()?, |at: &CodeRef| {
            ctx.store.code(&snapshot.version, &goal.goal.id, at)
        });
        let is_here = |left: &&CodeRef| {
            left.tree == now.at.tree || turn.worktree == ctx.caller.place.worktree
        };
        let left = turn.code.as_ref().filter(is_here).ok_or_else(|| {
            fault(
                FaultKind::NotFound,
                "the experiment ended in another worktree: run `loopx monitor poll` there",
            )
        })?;
        let is_best = pin::way_back_to_latest(ctx, snapshot, goal, &now)?.is_none();
        if let Some(baseline) = history.measured().next() {
            let (protected, changes) = (
                PathMatcher::new(&goal.goal.protect)?,
                workspace.changes(&code(baseline)?, &now)?,
            );
            if let Some(paths) = named(
                changes
                    .iter()
                    .filter(|change| protected.is_touched_by(change)),
            ) {
                let advice = "so no figure would compare: undo that, or start a new goal with -g";
                return Err(fault(
                    FaultKind::Changed,
                    format!("the protected {paths} changed since the baseline, {advice}"),
                ));
            }
        }
        if let Some(paths) = self.moved(&code(left)?, &now)? {
            return void(Outcome::Moved, &format!("{paths} changed after its turn"));
        }
        for earlier in history.measured() {
            if is_best || (workspace.knows(earlier) && self.moved(&code(earlier)?, &now)?.is_none())
            {
                return void(Outcome::Repeated, "that code was measured before");
            }
        }
        match (self.runs()?, self.moved(&now, &workspace.observe()?)?) {
            (_, Some(paths)) => void(Outcome::Moved, &format!("{paths} changed during the runs")),
            (Ok(runs), _) => Ok(Ok(self.save(now, runs)?)),
            (Err(Broken { fault, stderr }), _) if stderr.is_empty() => {
                void(Outcome::Failed, &fault.detail)
            }
            (Err(Broken { fault, stderr }), _) => void(
                Outcome::Failed,
                &format!(
                    "{fault}\n{}",
                    quoted("its stderr", &Text::tail(&stderr, 200), 201)
                ),
            ),
        }
    }

    fn unrecorded(&self) -> Option<Measured> {
        self.step
            .ctx
            .store
            .local
            .load(self.journal)
            .filter(|measured: &Measured| measured.key == self.key)
    }

    fn save(&self, code: Code, runs: Runs) -> Result<Measured> {
        let ctx = self.step.ctx;
        let measured = Measured {
            key: self.key.to_owned(),
            commit: ctx.workspace()?.keep(&code)?,
            code,
            runs,
        };
        ctx.store.local.save(self.journal, &measured)?;
        sys::fault::point(ctx.env(), "measured");
        Ok(measured)
    }

    /// The paths that are no longer as in `code`. An untracked file that the goal says nothing of is some command's output.
    fn moved(&self, code: &Code, now: &Code) -> Result<Option<String>> {
        let (workspace, goal) = (self.step.ctx.workspace()?, &self.step.goal.goal);
        let watched = PathMatcher::new(goal.write_scope.iter().chain(&goal.protect))?;
        let is_untracked = |path: &RepoPath| {
            code.changes
                .iter()
                .chain(&now.changes)
                .any(|dirty| dirty.path == *path && dirty.before.is_none())
        };
        let changes = workspace.changes(code, now)?;
        Ok(named(changes.iter().filter(|change| {
            watched.is_touched_by(change) || !is_untracked(&change.path)
        })))
    }

    /// Stops at the first run that gives no number.
    fn runs(&self) -> Result<std::result::Result<Runs, Broken>> {
        let Step {
            ctx,
            goal,
            workflow,
            ..
        } = self.step;
        let (workspace, mut values) = (ctx.workspace()?, vec![]);
        for _ in 0..self.settings.runs {
            let mut shell = workspace.child("sh");
            shell.args(["-c", start::command(workflow)?]);
            let broken = |kind, what: &dyn std::fmt::Display, stderr: &str| {
                let fault = ProviderFault::new(kind, format!("the command {what}"));
                Ok(Err(Broken {
                    fault,
                    stderr: workspace.tidy(stderr).trim().to_owned(),
                }))
            };
            let output = match provider::call(ctx, shell, "", goal.goal.time_limit()) {
                Err(Error::Provider(fault)) => {
                    return broken(fault.kind, &fault.detail.trim_start_matches("sh "), "");
                }
                output => output?,
            };
            if output.code != 0 {
                return broken(
                    FaultKind::Failed,
                    &format!("failed with exit {}", output.code),
                    &output.stderr,
                );
            }
            match rule::read(
                &String::from_utf8_lossy(&output.stdout),
                &self.settings.metric,
            ) {
                Ok(value) => values.push(value),
                Err(unreadable) => {
                    return broken(FaultKind::Malformed, &unreadable, &output.stderr);
                }
            }
        }
        Ok(Ok(Runs(values)))
    }
}

fn named<'c>(changes: impl Iterator<Item = &'c Change>) -> Option<String> {
    Some(listed(changes.map(|change| excerpt(&change.path, 60)), 3))
        .filter(|paths| !paths.is_empty())
}
