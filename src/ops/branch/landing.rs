//! Landing one todo's work.
//!
//! ```text
//! read the branch ─▶ join ─▶ check ─▶ record the intent ─▶ swap ─▶ record the landing
//! ```
//!
//! It can be cut off anywhere and begun again. The first step looks for the work on the branch, by
//! its turn's trailer, and the swap succeeds only from the tip that was looked at. So nothing lands
//! twice, even if two machines try. Each `fault::point` is a place at which the tests kill it.

use serde::Serialize;

use crate::kernel::branch::landing::{self, LandingId, Trial};
use crate::kernel::branch::queue::Waiting;
use crate::kernel::branch::setup::is_dependency_file;
use crate::kernel::turn::{review, settle};
use crate::kernel::{Draft, GoalState, Refusal};
use crate::model::{Change, Code, GateId, GoalId, MAX_ITEMS, Oid, Op, Returned, Run};
use crate::ops::branch::tip::{self, Tip};
use crate::ops::branch::worktree::PooledWorktree;
use crate::ops::branch::{BranchEvent, OnBranchEvent, advance, shelf};
use crate::ops::code::checks;
use crate::ops::code::commit_message::{self, Trailers};
use crate::ops::turn::hosted::commit;
use crate::ops::{Context, PushRequirement, Result, Transition};
use crate::store::Snapshot;
use crate::sys::fault;
use crate::workspace::Workspace;

/// One try at landing one todo.
pub(super) struct Lander<'a> {
    pub ctx: &'a Context,
    pub snapshot: &'a Snapshot,
    pub goal: &'a GoalState,
    pub waiting: Waiting<'a>,
}

/// What joining work to the tip gives.
enum Join {
    /// The commit that the branch is to be moved to.
    Commit(Oid),
    /// The tip has all of that work already.
    Nothing,
    Fails(Returned),
}

impl Lander<'_> {
    /// `worktree` is where the checks run. One is borrowed if there is none yet. The try is refused
    /// as outdated if the branch or the todo changes meanwhile.
    pub fn land(&self, worktree: &mut Option<PooledWorktree>, report: OnBranchEvent) -> Result<()> {
        let Self {
            ctx, goal, waiting, ..
        } = *self;
        if !waiting.todo.is_closed() && review::was_turned_down(waiting.todo) {
            // The verdict has been reported, and this is no further news.
            return self.send_back(Returned::NotApproved, None, &mut |_| {});
        }
        let tip = tip::find(ctx, self.snapshot, goal)?;
        if let Some(commit) = self.find_on_branch(&tip.commit)? {
            self.advance(&tip, &tip.commit)?;
            return self.finish(&commit, self.changes_of(&commit)?, report);
        }
        if waiting.todo.is_closed() {
            self.record(Step::ClearAway)?;
            return Ok(());
        }
        let commit = match self.join(&tip.commit)? {
            Join::Commit(commit) => commit,
            Join::Nothing => return self.finish(&tip.commit, vec![], report),
            Join::Fails(why) => return self.send_back(why, None, report),
        };
        advance::require_movable(ctx, &goal.goal, Some(waiting.landing))?;
        fault::point(ctx.env(), "landing-joined");

        let code = ctx.workspace()?.committed(Some(&commit))?;
        let Some(runs) = self.check(&code, &commit, &tip.commit, worktree, report)? else {
            return Ok(());
        };
        let trial = Trial {
            code: &code,
            runs: &runs,
        };
        if landing::says_not_yet(&runs) {
            self.record(Step::Postpone(&trial))?;
            let todo_id = waiting.todo.id;
            report(&BranchEvent::Postponed { todo_id });
            return Ok(());
        }
        if runs.iter().any(Run::blocks_completion) {
            return self.send_back(Returned::Red, Some(&trial), report);
        }
        fault::point(ctx.env(), "landing-checked");

        self.record(Step::Begin(&trial))?;
        fault::point(ctx.env(), "landing-intent");
        self.advance(&tip, &commit)?;
        fault::point(ctx.env(), "landing-swapped");
        self.finish(&commit, self.changes_of(&commit)?, report)
    }

    /// The commit with which the branch has this work already, if it has.
    fn find_on_branch(&self, tip: &Oid) -> Result<Option<Oid>> {
        let landing = self.waiting.landing;
        let repo = &self.ctx.store.repo;
        let workspace = self.ctx.workspace()?;
        if landing.base.as_ref() == Some(tip) && landing.commit != *tip {
            return Ok(None);
        }
        let since = landing.base.iter().chain(&self.goal.goal.start_commit);
        if let Some(since) = since.into_iter().find(|commit| repo.has(commit))
            && let Some(commit) = workspace.commit_of_turn(since, tip, Some(landing.turn))?
        {
            return Ok(Some(commit));
        }
        // No trailer names a commit that an agent made by hand, or one that was fast-forwarded to.
        let has_no_trailer = landing.by_hand
            || landing.base.is_none()
            || landing.base.as_ref() == Some(&landing.commit);
        let is_there = has_no_trailer && repo.is_ancestor(&landing.commit, tip);
        Ok(is_there.then(|| landing.commit.clone()))
    }

    fn join(&self, tip: &Oid) -> Result<Join> {
        let Self {
            ctx, goal, waiting, ..
        } = *self;
        let Waiting { todo, landing } = waiting;
        if waiting.is_reworded(goal) {
            return Ok(Join::Fails(Returned::Reworded));
        }
        if !ctx.store.repo.has(&landing.commit) {
            shelf::find(ctx, &goal.goal, todo)?;
        }
        if !ctx.store.repo.has(&landing.commit) {
            return Ok(Join::Fails(Returned::Lost));
        }
        let workspace = ctx.workspace()?;
        let work = workspace.commit_parts(&landing.commit)?;
        let is_fast_forward = match &landing.base {
            Some(_) => work.parents.first() == Some(tip),
            None => ctx.store.repo.is_ancestor(tip, &landing.commit),
        };
        if is_fast_forward {
            return Ok(Join::Commit(landing.commit.clone()));
        }

        let joined = match &landing.base {
            Some(base) => workspace.rebase_onto(tip, base, &landing.commit)?,
            None => workspace.merge(tip, &landing.commit)?,
        };
        if !joined.is_clean {
            let paths = joined.conflicts.into_iter().take(MAX_ITEMS).collect();
            return Ok(Join::Fails(Returned::Conflict { paths }));
        }
        let merges = todo.state.branch.merges.as_ref();
        if merges.is_none() && joined.tree == workspace.commit_parts(tip)?.tree {
            return Ok(Join::Nothing);
        }
        let parents: Vec<&Oid> = [tip].into_iter().chain(merges).collect();
        let message = self.message(work.message);
        let limit = commit::time_limit(&goal.goal);
        let commit = workspace.commit_tree(&joined.tree, &parents, &message, limit)?;
        Ok(Join::Commit(commit))
    }

    /// That of the work's own commit, unless loopx did not make that.
    fn message(&self, of_work: String) -> String {
        let Waiting { todo, landing } = self.waiting;
        if of_work.contains(&format!("\nLoopx-Turn: {}", landing.turn)) {
            return of_work;
        }
        let trailers = Trailers {
            todo: todo.id,
            turn: landing.turn,
            agent: &landing.agent,
        };
        commit_message::of(&todo.spec.text, None, &trailers)
    }

    /// Runs the todo's checks on a commit, unless its turn ran them on that very tree. None if they
    /// cannot run, and the owner has been asked.
    fn check(
        &self,
        code: &Code,
        commit: &Oid,
        tip: &Oid,
        worktree: &mut Option<PooledWorktree>,
        report: OnBranchEvent,
    ) -> Result<Option<Vec<Run>>> {
        let Self {
            ctx, goal, waiting, ..
        } = *self;
        let commands = settle::checks(&goal.goal, waiting.todo);
        if commands.is_empty() || waiting.was_checked_on(&goal.goal, &code.at.tree) {
            return Ok(Some(vec![]));
        }
        let worktree = match worktree {
            Some(worktree) => worktree,
            None => worktree.insert(PooledWorktree::take(ctx, goal, 1, commit)?),
        };
        let workspace = ctx.workspace()?;
        let changes = workspace.changes(&workspace.committed(Some(tip))?, code)?;
        if changes.iter().any(|it| is_dependency_file(&it.path)) {
            // If the set-up fails now, that may well be this work's doing.
            worktree.reset_to(goal, commit)?;
            if let Some(failed) = worktree.set_up(goal, report)? {
                return Ok(Some(vec![failed]));
            }
        } else if worktree.make_ready(goal, commit, report)?.is_err() {
            return Ok(None);
        }

        let todo_id = waiting.todo.id;
        report(&BranchEvent::Checking { todo_id });
        let mut runs: Vec<Run> = vec![];
        for command in &commands {
            if !runs.iter().any(Run::blocks_completion) {
                runs.push(checks::run(&worktree.ctx, goal, command)?);
            }
        }
        Ok(Some(runs))
    }

    fn advance(&self, tip: &Tip, commit: &Oid) -> Result<()> {
        let landing = Some(self.waiting.landing);
        if advance::advance(self.ctx, &self.goal.goal, tip, commit, landing)? {
            return Ok(());
        }
        Err(Refusal::Outdated {}.into())
    }

    /// The todo's work, as this commit of the branch has it. Empty if its turns recorded just that.
    fn changes_of(&self, commit: &Oid) -> Result<Vec<Change>> {
        let Waiting { todo, landing } = self.waiting;
        let merges = todo.state.branch.merges.as_ref();
        let is_not_loopxs = landing.base.as_ref() == Some(commit) || merges == Some(commit);
        if is_not_loopxs || (landing.by_hand && landing.commit == *commit) {
            return Ok(vec![]);
        }
        let workspace = self.ctx.workspace()?;
        let parents = workspace.commit_parts(commit)?.parents;
        let code = workspace.committed(Some(commit))?;
        let mut changes = workspace.changes(&workspace.committed(parents.first())?, &code)?;
        if merges.is_some() {
            // A file that is just as the merged commit has it is nobody's work on this goal.
            let from_merged = workspace.changes(&workspace.committed(merges)?, &code)?;
            changes.retain(|change| from_merged.iter().any(|it| it.path == change.path));
        }
        Ok(changes)
    }

    fn finish(&self, commit: &Oid, changes: Vec<Change>, report: OnBranchEvent) -> Result<()> {
        let todo = self.waiting.todo;
        let code = self.ctx.workspace()?.committed(Some(commit))?;
        self.record(Step::Finish(&code, &changes))?;
        fault::point(self.ctx.env(), "landing-recorded");
        report(&BranchEvent::Landed {
            todo_id: todo.id,
            code_commit: commit.clone(),
        });
        shelf::put(self.ctx, &self.goal.goal, &shelf::ref_of(todo), None)
    }

    fn send_back(&self, why: Returned, trial: Option<&Trial>, report: OnBranchEvent) -> Result<()> {
        let Waiting { todo, landing } = self.waiting;
        // The work is on the shelf. Left in the checkout, it would keep the branch from moving.
        if why != Returned::Lost
            && let Some(checkout) = advance::checkout(self.ctx, &self.goal.goal)?
            && advance::was_done_in(self.ctx, &checkout, landing)
        {
            Workspace::of(&checkout)?.take_out(&landing.commit)?;
        }
        let gate_id = self.record(Step::SendBack(&why, trial))?;
        report(&BranchEvent::SentBack {
            todo_id: todo.id,
            why,
            gate_id,
        });
        Ok(())
    }

    fn record(&self, step: Step) -> Result<Option<GateId>> {
        let request = RecordStep {
            goal_id: &self.goal.goal.id,
            id: self.waiting.id(),
            is_pushed: self.goal.goal.push_branch.is_some(),
            step,
        };
        Ok(self.ctx.write(&request)?.value)
    }
}

/// What a landing writes to the state.
enum Step<'a> {
    Begin(&'a Trial<'a>),
    Finish(&'a Code, &'a [Change]),
    SendBack(&'a Returned, Option<&'a Trial<'a>>),
    Postpone(&'a Trial<'a>),
    ClearAway,
}

/// It is never made under an idempotency key, so its serialised form need only name the work.
#[derive(Serialize)]
struct RecordStep<'a> {
    goal_id: &'a GoalId,
    id: LandingId,
    is_pushed: bool,
    #[serde(skip)]
    step: Step<'a>,
}

impl Transition for RecordStep<'_> {
    type Observed = ();
    /// The gate at which a todo that was sent back now waits.
    type Outcome = Option<GateId>;

    fn op(&self) -> Op {
        Op::Land
    }

    fn push_requirement(&self) -> PushRequirement {
        match self.step {
            // Another machine may have dropped the todo, or taken it over.
            Step::Begin(_) if self.is_pushed => PushRequirement::Always,
            Step::Finish(..) => PushRequirement::Never,
            _ => PushRequirement::IfAsked,
        }
    }

    fn observe(&self, _: &Context, _: &Snapshot) -> Result<()> {
        Ok(())
    }

    fn decide(&self, draft: &mut Draft, (): &()) -> Result<Option<GateId>, Refusal> {
        let tx = &mut draft.within(self.goal_id)?;
        match self.step {
            Step::Begin(trial) => landing::begin(tx, self.id, trial)?,
            Step::Finish(code, changes) => landing::finish(tx, self.id, code, changes)?,
            Step::SendBack(why, trial) => return landing::send_back(tx, self.id, why, trial),
            Step::Postpone(trial) => landing::postpone(tx, self.id, trial)?,
            Step::ClearAway => landing::clear_away(tx, self.id)?,
        }
        Ok(None)
    }
}
