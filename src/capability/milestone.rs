//! The built-in probes behind `--resume-when`, which ask a provider whether something has happened.

use crate::capability::provider::github::{Github, PullState};
use crate::model::{FaultKind, Milestone, NOT_YET, Probe, ProviderFault, Run, RunOutcome, Text};
use crate::ops::{Context, Result};

/// The run has passed if the milestone is reached, has failed if it may never be, and otherwise
/// says "not yet".
pub fn probe(ctx: &Context, probe: &Probe) -> Result<Run> {
    let Probe::Milestone(Milestone::PrMerged(number)) = probe else {
        let detail = format!("this loopx does not know the probe `{}`", probe.label());
        return Err(ProviderFault::new(FaultKind::Missing, detail).into());
    };
    let pull = Github::new(ctx, None).pull(number.get().into())?;
    let run = |outcome, exit_code, state: &str| Run {
        exit_code: Some(exit_code),
        tail: Some(Text::clipped(&format!("#{number} {state}"))),
        ..Run::not_run(probe.label(), outcome)
    };
    Ok(match pull.state() {
        PullState::Merged => run(RunOutcome::Passed, 0, "was merged"),
        PullState::Closed => run(RunOutcome::Failed, 1, "was closed without a merge"),
        PullState::Open => run(RunOutcome::NotYet, NOT_YET, "is open"),
    })
}
