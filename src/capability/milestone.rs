//! The probes behind `--resume-when`: passed once it has happened, failed if it may never, and otherwise not yet.

use crate::capability::provider::Fault;
use crate::capability::provider::github::{Github, PullState};
use crate::model::{FaultKind, Milestone, NOT_YET, Probe, Run, RunOutcome, Text};
use crate::ops::{Context, Result};

pub fn probe(ctx: &Context, probe: &Probe) -> Result<Run> {
    let Probe::Milestone(Milestone::PrMerged(number)) = probe else {
        return Err(Fault::new(
            FaultKind::Missing,
            format!("this loopx does not know the probe `{}`", probe.label()),
        )
        .into());
    };
    let (outcome, code, words) = match Github::new(ctx, None).pull(number.get().into())?.state() {
        PullState::Merged => (RunOutcome::Passed, 0, "was merged"),
        PullState::Closed => (RunOutcome::Failed, 1, "was closed without a merge"),
        PullState::Open => (RunOutcome::NotYet, NOT_YET, "is open"),
    };
    let tail = Some(Text::clipped(&format!("#{number} {words}")));
    Ok(Run {
        exit_code: Some(code),
        tail,
        ..Run::not_run(probe.label(), outcome)
    })
}
