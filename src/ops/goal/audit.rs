//! `goal audit`: run the owner's acceptance checks on today's code, and finish the goal if they
//! pass. The rules are in `kernel::goal::audit`.

use serde::Serialize;

use crate::kernel::code::scope;
use crate::kernel::goal::audit::{self, AuditFindings, Audited};
use crate::kernel::{Draft, GoalState, Refusal};
use crate::model::{ErrorCode, GoalId, NextStep, Op};
use crate::ops::code::checks;
use crate::ops::goal::pin;
use crate::ops::{BadNews, Context, Response, Result, Transition};
use crate::store::Snapshot;
use crate::view::next_step::command_line;
use crate::view::render::{Template, Wording, Words};

#[derive(Debug, Default, Serialize)]
pub struct AuditRequest {
    /// The owner accepts what unsettled turns left outside the write scope.
    pub accept_paths: bool,
}

#[derive(Serialize)]
pub struct AuditResponse {
    #[serde(flatten)]
    pub audited: Audited,
    /// None if the audit passed, or waits for the owner's judgement.
    #[serde(flatten)]
    pub failure: Option<BadNews>,
}

pub fn audit(ctx: &Context, request: &AuditRequest) -> Result<Response<AuditResponse>> {
    let written = ctx.write(request)?;
    let audited = written.value.clone();
    let is_ok = audited.passed || audited.gate_id.is_some();
    let mut failure = None;
    if !is_ok {
        failure = Some(BadNews {
            error_code: ErrorCode::ValidationFailed,
            error: "the audit failed".to_owned(),
            hint: command_line(&NextStep::ShouldRun.into()),
        });
    }
    let body = AuditResponse { audited, failure };
    Ok(Response::wrote(ctx, &written, body).with_verdict(is_ok))
}

/// The goal to audit, and what its checks found.
pub struct ExaminedGoal {
    goal: GoalId,
    /// None if the goal is finished, and so no check was run.
    findings: Option<AuditFindings>,
}

impl Transition for AuditRequest {
    type Observed = ExaminedGoal;
    type Outcome = Audited;

    fn op(&self) -> Op {
        Op::Audit
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<ExaminedGoal> {
        let goal = ctx.goal(snapshot)?;
        let findings = if audit::finished(goal) {
            None
        } else {
            Some(self.examine(ctx, snapshot, goal)?)
        };
        Ok(ExaminedGoal {
            goal: goal.goal.id.clone(),
            findings,
        })
    }

    fn decide(&self, draft: &mut Draft, examined: &ExaminedGoal) -> Result<Audited, Refusal> {
        let tx = &mut draft.within(&examined.goal)?;
        audit::record(tx, examined.findings.as_ref(), self.accept_paths)
    }
}

impl AuditRequest {
    /// Looks at the worktree and runs the checks, unless the audit is not due.
    fn examine(
        &self,
        ctx: &Context,
        snapshot: &Snapshot,
        goal: &GoalState,
    ) -> Result<AuditFindings> {
        let basis = audit::basis_if_due(&ctx.board(snapshot, goal))?;
        let workspace = ctx.workspace()?;
        let code = workspace.observe()?;
        let outstanding = scope::outstanding(&snapshot.state, goal);
        let out_of_scope = workspace.still_in(&code, outstanding)?;
        // The pinned code is compared first, since a check may change the worktree.
        let failed_pin = if self.accept_paths || ctx.options.dry_run {
            None
        } else {
            pin::failed_check(ctx, snapshot, goal, &code)?
        };
        let mut runs = vec![];
        for command in &goal.goal.accept {
            runs.push(checks::run(ctx, goal, command)?);
        }
        runs.extend(failed_pin);
        Ok(AuditFindings {
            basis,
            code,
            checks: runs,
            out_of_scope,
        })
    }
}

impl Wording for AuditResponse {
    fn words(&self) -> Words {
        Template::Audit.into()
    }
}
