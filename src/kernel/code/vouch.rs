//! The owner's word for commits that no turn made.
//!
//! A vouch holds what its commits changed, as a turn does. So it accounts for those changes after a
//! squash or a rebase too. It is stored as a permit for paths, which an older loopx reads as well.

use crate::kernel::{GoalState, Refusal, Tx};
use crate::model::{Change, Oid, Permit, PermitKind, Text, Vouch, counted, listed};

pub const VOUCH: &str = "vouch for commits";
/// The most commits that one vouch holds, and the most changes.
pub const MAX_COMMITS: usize = 500;
const MAX_CHANGES: usize = 10_000;

/// A vouch, with the permit that holds it.
#[derive(Clone, Copy)]
pub struct Vouched<'a> {
    pub goal: &'a GoalState,
    pub permit: &'a Permit,
    pub vouch: &'a Vouch,
    pub changes: &'a [Change],
}

pub fn of_goal(goal: &GoalState) -> impl Iterator<Item = Vouched<'_>> {
    goal.permits
        .iter()
        .filter_map(move |permit| match &permit.allows {
            PermitKind::Paths {
                changes,
                vouch: Some(vouch),
            } => Some(Vouched {
                goal,
                permit,
                vouch,
                changes,
            }),
            _ => None,
        })
}

/// Records a vouch. Vouching again for the same commits changes nothing.
pub fn vouch(
    tx: &mut Tx,
    commits: &[Oid],
    changes: &[Change],
    reason: &Text,
) -> Result<(), Refusal> {
    tx.require_owner(VOUCH)?;
    if commits.len() > MAX_COMMITS || changes.len() > MAX_CHANGES {
        let problem = format!(
            "one vouch holds at most {MAX_COMMITS} commits and {MAX_CHANGES} changed files; name fewer commits"
        );
        return Err(Refusal::LimitExceeded { problem });
    }
    let is_vouched = |commit: &Oid| of_goal(tx.goal()).any(|it| it.vouch.commits.contains(commit));
    if commits.iter().all(is_vouched) {
        return Ok(());
    }
    let vouch = Vouch {
        commits: commits.to_vec(),
        reason: reason.clone(),
    };
    tx.permit(PermitKind::Paths {
        changes: changes.to_vec(),
        vouch: Some(vouch),
    });
    let count = counted(commits.len(), "commit");
    let first = listed(commits.iter().map(Oid::short), 3);
    tx.describe(format!("vouch for {count}: {first}")).detail = Some(reason.clone());
    Ok(())
}
