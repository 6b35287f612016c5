//! Closing a hosted turn: look at what the host changed, run the checks, and write one commit.
//!
//! Unlike `todo complete`, a failed check does not refuse this write. It goes to the kernel as an
//! objection, and the turn is closed and charged all the same. See `kernel::turn::hosted`.

use serde::{Deserialize, Serialize};

use crate::kernel::turn::OpenTurn;
use crate::kernel::turn::hosted::{self, Concluded, HostFailure, HostProposal};
use crate::kernel::turn::settle::{self, ObservedWork, TurnReport};
use crate::kernel::{Draft, Refusal};
use crate::model::{Change, Code, GoalId, Op, ResultKind, Run, Usage};
use crate::ops::code::{snapshots, turn_diff};
use crate::ops::turn::hosted::HostedTurn;
use crate::ops::turn::work;
use crate::ops::{Context, Error, Result, Transition};
use crate::store::Snapshot;
use crate::workspace::Workspace;

/// The request to close a hosted turn. It is never made under an idempotency key, so its serialised
/// form need only name the turn.
#[derive(Serialize)]
pub struct ConcludeTurn<'a> {
    pub turn: HostedTurn,
    /// What the host proposed, or how it failed.
    #[serde(skip)]
    pub answer: Result<&'a HostProposal, &'a HostFailure>,
    pub usage: Usage,
    /// A reason not to settle that is known already. With one, no check runs.
    #[serde(skip)]
    pub objection: Option<Refusal>,
    /// What the checks found for a runner that was cut off before it could write.
    #[serde(skip)]
    pub earlier_checks: Option<&'a CheckResults>,
    /// Called after the checks and before the write, so that a crash does not lose their results.
    #[serde(skip)]
    pub save_checks: &'a dyn Fn(CheckResults) -> Result<()>,
}

/// What a turn's checks found. The runner's journal stores it, so its keys are a format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckResults {
    /// The code that they ran on.
    code: Code,
    runs: Vec<Run>,
    /// What they changed in the worktree.
    side_effects: Vec<Change>,
}

impl CheckResults {
    /// Whether they can stand in for a new run, because the code is exactly as they left it.
    fn hold_for(&self, workspace: &Workspace, code: &Code) -> bool {
        // If nothing ran there is nothing to reuse, and what held the checks back may be gone.
        if self.runs.is_empty() {
            return false;
        }
        let changes = workspace.changes(&self.code, code);
        changes.is_ok_and(|changes| changes == self.side_effects)
    }
}

/// What was found of the turn, outside the lock.
pub struct BeforeConcluding {
    goal_id: GoalId,
    /// None if the turn is no longer open.
    examined: Option<ExaminedWork>,
}

struct ExaminedWork {
    work: ObservedWork,
    /// Why the turn cannot be settled, if that showed before the kernel judges the checks.
    objection: Option<Refusal>,
}

impl Transition for ConcludeTurn<'_> {
    type Observed = BeforeConcluding;
    type Outcome = Concluded;

    fn op(&self) -> Op {
        match self.answer {
            Ok(proposal) if proposal.kind == ResultKind::ValidatedProgress => Op::Progress,
            _ => Op::Complete,
        }
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<BeforeConcluding> {
        let (goal, todo) = snapshot.state.find_todo(None, self.turn.todo_id.into())?;
        let mut examined = None;
        if let Some(claim) = todo.state.claim.as_deref()
            && claim.turn == self.turn.turn_id
        {
            examined = Some(self.examine(ctx, snapshot, OpenTurn { goal, todo, claim })?);
        }
        Ok(BeforeConcluding {
            goal_id: goal.goal.id.clone(),
            examined,
        })
    }

    fn decide(&self, draft: &mut Draft, before: &BeforeConcluding) -> Result<Concluded, Refusal> {
        let mut tx = draft.within(&before.goal_id)?;
        let todo_id = self.turn.todo_id;
        let Some(ExaminedWork { work, objection }) = &before.examined else {
            return Err(match self.answer {
                Ok(proposal) => settle::refuse_late(&mut tx, todo_id, &proposal.report),
                Err(_) => Refusal::LeaseLost { todo_id },
            });
        };
        let objection = objection.as_ref();
        hosted::conclude(&mut tx, todo_id, self.answer, self.usage, work, objection)
    }
}

impl ConcludeTurn<'_> {
    fn examine(&self, ctx: &Context, snapshot: &Snapshot, open: OpenTurn) -> Result<ExaminedWork> {
        let workspace = ctx.workspace()?;
        let current_code = snapshots::observe_and_keep(ctx, open.goal)?;
        let reusable = self
            .earlier_checks
            .filter(|earlier| earlier.hold_for(&workspace, &current_code));
        // What the earlier checks changed is not the host's work.
        let hosts_code = match reusable {
            Some(earlier) => earlier.code.clone(),
            None => current_code,
        };
        let mut work = ObservedWork::of(turn_diff::of_turn(ctx, snapshot, open, hosts_code)?);

        let mut objection = self.objection.clone();
        if let Ok(proposal) = self.answer
            && proposal.settles()
            && objection.is_none()
        {
            match validate(ctx, snapshot, open, &proposal.report, reusable, &mut work) {
                Ok(()) => {}
                Err(Error::Refused { refusal, .. }) => objection = Some(*refusal),
                Err(error) => return Err(error),
            }
        }
        (self.save_checks)(CheckResults {
            code: work.turn_diff.code.clone(),
            runs: work.runs.clone(),
            side_effects: work.side_effects.clone(),
        })?;
        Ok(ExaminedWork { work, objection })
    }
}

/// Takes the steps that `todo complete` takes before it settles, and adds their findings to `work`.
fn validate(
    ctx: &Context,
    snapshot: &Snapshot,
    OpenTurn { goal, todo, .. }: OpenTurn,
    report: &TurnReport,
    reusable: Option<&CheckResults>,
    work: &mut ObservedWork,
) -> Result<()> {
    settle::claim_to_settle(&ctx.board(snapshot, goal), todo, report)?;
    work::examine(ctx, snapshot, goal, todo, report, work)?;
    let Some(earlier) = reusable else {
        return work::run_checks(ctx, goal, todo, report, work);
    };
    work.runs = earlier.runs.clone();
    work.side_effects = earlier.side_effects.clone();
    Ok(())
}
