//! `monitor poll`: run the probes of a goal's monitors, and let its workflow take its steps.
//!
//! The ordinary monitors are polled first, in one write. Each step of the workflow is a further
//! one.

use serde::Serialize;

use crate::capability::pull_request::audited;
use crate::capability::view::WorkflowView;
use crate::capability::{is_built_in, milestone, workflow};
use crate::kernel::GoalState;
use crate::kernel::branch::queue;
use crate::kernel::goal::pull_request;
use crate::kernel::goal::workflow::{WorkflowProposal, active_driver};
use crate::kernel::todo::monitor::{PollOutcome, Polled, Unanswered};
use crate::model::{
    FaultKind, GoalId, Id, Oid, ProviderFault, Text, WorkflowName, is_default, listed,
};
use crate::ops::branch::{land, look, update};
use crate::ops::goal::workflow::propose;
use crate::ops::todo::monitor::{self, MonitorSelection};
use crate::ops::{Context, Error, Response, Result, WriteStatus, Written};
use crate::store::{Snapshot, StoreError};
use crate::view::render::{Wording, Words};

/// How many ids a line of the text names.
const MAX_LISTED: usize = 20;

/// How many steps a workflow may take in one poll, each on what the last one proposed. The limit
/// keeps a workflow that always has more to say from running without a pause.
const MAX_STEPS: usize = 3;

#[derive(Debug)]
pub struct PollRequest {
    pub which: MonitorSelection,
}

#[derive(Serialize)]
pub struct PollResponse {
    #[serde(flatten)]
    pub polled: Polled,
    #[serde(skip_serializing_if = "is_default")]
    pub replayed: bool,
    pub commit: Option<Oid>,
    /// It is not in the JSON as other writes have it, since its `changed` would hide the list of
    /// changed monitors.
    #[serde(skip)]
    write: WriteStatus,
}

pub fn poll(ctx: &Context, request: &PollRequest) -> Result<Response<PollResponse>> {
    let written = poll_monitors(ctx, request.which)?;
    let write = WriteStatus::of(&written, ctx.options.dry_run);
    Ok(Response::read(PollResponse {
        polled: written.value,
        replayed: write.replayed,
        commit: write.commit.clone(),
        write,
    }))
}

impl Wording for PollResponse {
    fn words(&self) -> Words {
        let polled = &self.polled;
        let groups = [
            ("Changed", &polled.changed),
            ("Ended", &polled.ended),
            (
                "Skipped, since the owner has not authorised the probe",
                &polled.skipped,
            ),
        ];
        let mut text = String::new();
        for (label, ids) in groups {
            if !ids.is_empty() {
                let ids = listed(ids.iter().map(|id| id.short()), MAX_LISTED);
                text += &format!("{label}: {ids}\n");
            }
        }
        for summary in &polled.observed {
            text += &format!("  {summary}\n");
        }
        for unanswered in &polled.faults {
            let id = unanswered.todo_id.short();
            let fault = &unanswered.fault;
            text += &format!("No answer for {id} ({}): {fault}\n", fault.kind);
        }
        if text.is_empty() {
            text += "Nothing has changed.\n";
        }
        self.write.annotate(&text).into()
    }
}

/// The poll without its response, for the heartbeat. The commit is that of its last write.
pub fn poll_monitors(ctx: &Context, which: MonitorSelection) -> Result<Written<Polled>> {
    let mut written = monitor::poll(ctx, which, milestone::probe)?;
    let goal = which.goal(ctx, &written.snapshot)?;
    let Some(driver_todo) = goal.driver_todo() else {
        return Ok(written);
    };
    if ctx.options.dry_run || written.replayed || !which.includes(ctx, goal, driver_todo) {
        return Ok(written);
    }
    let goal_id = goal.goal.id.clone();
    let todo_id = driver_todo.id;

    let fault = match take_steps(ctx, &goal_id, &mut written) {
        Ok(()) => None,
        Err(Error::Provider(fault)) => Some(fault),
        Err(Error::Refused { refusal, .. }) => {
            Some(ProviderFault::new(FaultKind::Refused, refusal))
        }
        // What one workflow proposed must not end the heartbeat of every goal.
        Err(Error::Store(error @ StoreError::WouldNotReadBack { .. })) => {
            Some(ProviderFault::new(FaultKind::Refused, error))
        }
        Err(error) => return Err(error),
    };

    let goal = written.snapshot.state.goal(&goal_id)?;
    let polled = &mut written.value;
    let has_changed = !polled.observed.is_empty();
    let outcome = match &fault {
        Some(fault) => PollOutcome::Fault(fault.clone()),
        None if has_changed => PollOutcome::Changed,
        None => PollOutcome::Unchanged,
    };
    monitor::note_poll(ctx, goal, todo_id, outcome)?;
    if has_changed {
        polled.changed.push(todo_id);
    }
    if goal.todo(todo_id)?.is_closed() {
        polled.ended.push(todo_id);
    }
    if let Some(fault) = fault {
        polled.faults.push(Unanswered { todo_id, fault });
    }
    Ok(written)
}

/// Takes steps until one changes nothing, and adds each that did to `so_far`.
fn take_steps(ctx: &Context, goal_id: &GoalId, so_far: &mut Written<Polled>) -> Result<()> {
    for _ in 0..MAX_STEPS {
        let step = take_step(ctx, goal_id, &so_far.snapshot)?;
        let Some(step) = step.filter(|step| step.commit.is_some()) else {
            break;
        };
        so_far.value.observed.extend(step.value);
        so_far.commit = step.commit;
        so_far.snapshot = step.snapshot;
        take_up_merges(ctx, goal_id, so_far).map_err(look::as_fault)?;
    }
    Ok(())
}

/// Keeps the commits of the merges that wait to land. A runner leaves the landing to its workers.
/// Anybody else does it now, as `branch update` would.
fn take_up_merges(ctx: &Context, goal_id: &GoalId, so_far: &mut Written<Polled>) -> Result<()> {
    let goal = so_far.snapshot.state.goal(goal_id)?;
    let mut merges = queue::waiting(goal);
    merges.retain(|waiting| waiting.todo.state.branch.merges.is_some());
    for waiting in &merges {
        update::shelve_merged_commit(ctx, goal, waiting.todo.id)?;
    }
    if merges.is_empty() || ctx.caller.is_runner {
        return Ok(());
    }
    for event in land::land_and_wait(ctx, goal_id)? {
        so_far.value.observed.push(Text::clipped(&event.describe()));
    }
    so_far.snapshot = ctx.read()?;
    Ok(())
}

/// Runs one step, and writes what it proposed. None if that was nothing new.
fn take_step(
    ctx: &Context,
    goal_id: &GoalId,
    snapshot: &Snapshot,
) -> Result<Option<Written<Vec<Text>>>> {
    let goal = snapshot.state.goal(goal_id)?;
    if active_driver(&ctx.board(snapshot, goal)).is_none() {
        return Ok(None);
    }
    if let Some(driver_todo) = pull_request::driver(goal) {
        let view = WorkflowView::new(ctx, snapshot, goal);
        let proposals = audited::step(view, driver_todo.id)?;
        return propose_if_new(ctx, goal, &pull_request::NAME.parse()?, proposals);
    }
    let Some(config) = goal.goal.workflow.as_deref() else {
        let detail = "the owner granted the goal without its capability";
        return Err(ProviderFault::new(FaultKind::Disabled, detail).into());
    };
    // loopx cannot tell when an extension will look at the code. A built-in workflow asks for it.
    let mut worktree = None;
    if !is_built_in(&config.name) {
        worktree = look::worktree_on_branch(ctx, snapshot, goal).map_err(look::as_fault)?;
    }
    let at_tip = worktree.as_ref().map(|worktree| &worktree.ctx);
    let view = WorkflowView::new(ctx, snapshot, goal).with_worktree_at_tip(at_tip);
    let proposals = workflow::step(view, config)?;
    // A gate's command runs in the worktree that asked for it.
    propose_if_new(at_tip.unwrap_or(ctx), goal, &config.name, proposals)
}

fn propose_if_new(
    ctx: &Context,
    goal: &GoalState,
    name: &WorkflowName,
    mut proposals: Vec<WorkflowProposal>,
) -> Result<Option<Written<Vec<Text>>>> {
    // The kernel would ignore these too, but a write would need the lock and the remote.
    proposals.retain(|proposal| goal.observed(&proposal.key).is_none());
    if proposals.is_empty() {
        return Ok(None);
    }
    propose(ctx, &goal.goal.id, name, &proposals).map(Some)
}
