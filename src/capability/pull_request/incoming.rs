//! Finding the merges that an open pull request needs, and fetching their commits.

use crate::capability::provider::github::Pull;
use crate::capability::pull_request::merge::{self, NeededMerge, Source};
use crate::capability::pull_request::{PullTarget, key, publish};
use crate::capability::view::WorkflowView;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::model::{Code, FaultKind, Oid, ProviderFault};
use crate::ops::Result;

/// What follows from the commits that the work lacks.
pub struct Incoming {
    pub proposals: Vec<WorkflowProposal>,
    /// The pull request has commits that the work lacks. Until they are merged a push would fail,
    /// and a todo about CI or a review would be done on the wrong code.
    pub is_behind: bool,
}

pub fn find(view: WorkflowView, target: &PullTarget, pull: &Pull) -> Result<Incoming> {
    let goal = view.goal;
    let merge_of = |source| NeededMerge {
        goal,
        target,
        pull,
        source,
    };
    let is_behind = is_behind(view, pull)?;
    let mut needed = vec![];
    if is_behind {
        let pushed = merge_of(Source::Pushed);
        if pushed.has_been_given_up() {
            return Err(pushed.fault().into());
        }
        needed.push(pushed);
    } else if pull.has_conflicts() {
        needed.push(merge_of(Source::Base));
    }

    let mut proposals = merge::withdrawals(goal, &needed);
    for merge in needed {
        proposals.extend(match goal.goal.branch {
            Some(_) => on_branch(view, merge)?,
            None => in_place(view, merge)?,
        });
    }
    Ok(Incoming {
        proposals,
        is_behind,
    })
}

fn is_behind(view: WorkflowView, pull: &Pull) -> Result<bool> {
    let goal = view.goal;
    if !merge::has_others_commits(goal, pull) {
        return Ok(false);
    }
    let code = view.code()?;
    let last_offered = key::offers(goal).last().and_then(publish::offered_commit);
    // A worktree that is on some other branch says nothing of the work.
    let is_the_work =
        goal.goal.branch.is_some() || last_offered.is_some_and(|it| has(view, &code, it));
    Ok(is_the_work && !has(view, &code, &pull.head.sha))
}

/// Whether a commit is in the code's history.
fn has(view: WorkflowView, code: &Code, commit: &Oid) -> bool {
    let head = code.at.head.as_ref();
    head.is_some_and(|head| view.context().is_ancestor(commit, head))
}

fn on_branch(view: WorkflowView, merge: NeededMerge) -> Result<Option<WorkflowProposal>> {
    if merge.merge_key().find(view.goal).is_some() {
        return Ok(None);
    }
    let context = view.context();
    let head = &merge.pull.head.sha;
    let tracking = merge.tracking();
    let fetched = view.fetch(&tracking.parse()?)?;
    match merge.source {
        Source::Pushed if context.is_ancestor(head, &fetched) => {
            Ok(Some(merge.on_branch(head.clone())))
        }
        Source::Pushed => {
            let head = head.short();
            let detail = format!("the pull request stands at {head}, which {tracking} lacks");
            Err(ProviderFault::new(FaultKind::NotFound, detail).into())
        }
        Source::Base if context.is_ancestor(&fetched, head) => Ok(Some(merge.unexplained())),
        // It has been merged, and that is yet to be pushed.
        Source::Base if has(view, &view.code()?, &fetched) => Ok(None),
        Source::Base => Ok(Some(merge.on_branch(fetched))),
    }
}

fn in_place(view: WorkflowView, merge: NeededMerge) -> Result<Option<WorkflowProposal>> {
    if !agents_leave_git_to_loopx(view)? {
        return Ok(Some(merge.by_agent()));
    }
    let checked_out = view.context().worktree()?.current_branch();
    Ok(merge.after_asking(checked_out.as_ref()))
}

/// Whether a host has left its work for `--commit-turns` to commit.
fn agents_leave_git_to_loopx(view: WorkflowView) -> Result<bool> {
    for todo in view.goal.work() {
        if let Some(receipt) = view.last_receipt(todo)?
            && (receipt.work.commit.is_some() || receipt.work.not_committed.is_some())
        {
            return Ok(true);
        }
    }
    Ok(false)
}
