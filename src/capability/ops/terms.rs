//! `start-goal` and `configure-goal`, after making sure that a goal which is to end in a pull request
//! can. The owner then hears of a missing gh or a wrong remote at once, and not when the work is done.

use crate::capability::issue_fix;
use crate::capability::pull_request::PullTarget;
use crate::capability::pull_request::target::BranchTerms;
use crate::capability::view::ReadOnlyContext;
use crate::import;
use crate::model::{FaultKind, Invalid, ProviderFault, Terms, counted};
use crate::ops::goal::configure::{self, ConfigureGoalRequest};
use crate::ops::goal::show::ChangedGoalResponse;
use crate::ops::goal::start::{self, StartGoalRequest, StartGoalResponse};
use crate::ops::{Context, Error, Response, Result, Transition, branch};

pub fn start_goal(
    ctx: &Context,
    request: &StartGoalRequest,
) -> Result<Response<StartGoalResponse>> {
    let warnings = check_new_goal(ctx, &request.goal.terms)?;
    let mut response = start::start_goal(ctx, request, import::offer::commands)?;
    response.body.warnings.extend(warnings);
    Ok(response)
}

pub fn configure_goal(
    ctx: &Context,
    request: &ConfigureGoalRequest,
) -> Result<Response<ChangedGoalResponse>> {
    let warnings = check_changed_goal(ctx, request)?;
    let mut response = configure::configure_goal(ctx, request)?;
    response.body.warnings.extend(warnings);
    Ok(response)
}

/// Returns what the owner should know. A goal with no branch is left for the kernel to refuse.
pub(super) fn check_new_goal(ctx: &Context, given: &Terms) -> Result<Vec<String>> {
    if given
        .workflow
        .as_deref()
        .is_some_and(issue_fix::is_named_in)
    {
        return commit_warnings(ctx);
    }
    let (Some(true), Some(name)) = (given.pull_request, &given.branch) else {
        return Ok(vec![]);
    };
    let terms = branch::start::resolve(ctx, &ctx.read_or_empty()?.state, given)?.terms;
    let terms = BranchTerms {
        objective: terms.objective.as_deref().unwrap_or_default(),
        branch: name,
        base: terms.base.as_deref(),
        push_branch: terms.push_branch.iter().flatten().next(),
    };
    check(ctx, &terms)
}

fn check_changed_goal(ctx: &Context, request: &ConfigureGoalRequest) -> Result<Vec<String>> {
    let given = &request.terms;
    let bears_on_it = given.pull_request.is_some()
        || given.branch.is_some()
        || given.base.is_some()
        || given.push_branch.is_some();
    if !bears_on_it || !ctx.caller.is_owner {
        return Ok(vec![]);
    }
    let snapshot = ctx.read()?;
    let (goal_id, terms) = request.observe(ctx, &snapshot)?;
    let goal = terms.applied_to(&snapshot.state.goal(&goal_id)?.goal);
    if !goal.pull_request {
        return Ok(vec![]);
    }
    if goal.workflow.as_deref().is_some_and(issue_fix::is_named_in) {
        let problem = "issue-fix ends in a pull request already; leave --pull-request out";
        return Err(Invalid::new(problem).into());
    }
    match BranchTerms::of(&goal) {
        Some(terms) => check(ctx, &terms),
        None => Ok(vec![]),
    }
}

fn check(ctx: &Context, terms: &BranchTerms) -> Result<Vec<String>> {
    let mut warnings = commit_warnings(ctx)?;
    match PullTarget::of_branch(ReadOnlyContext::new(ctx), terms) {
        Ok(target) => warnings.extend(unpushed_base(ctx, terms, &target)?),
        Err(Error::Provider(fault)) if will_pass(&fault) => {
            warnings.push(format!(
                "it is not known whether a pull request can be opened: {fault}"
            ));
        }
        Err(Error::Provider(fault)) => {
            let detail = format!("--pull-request needs GitHub: {fault}");
            return Err(ProviderFault::new(fault.kind, detail).into());
        }
        Err(error) => return Err(error),
    }
    Ok(warnings)
}

/// Whether a fault goes away with nobody's help.
fn will_pass(fault: &ProviderFault) -> bool {
    matches!(
        fault.kind,
        FaultKind::Disabled | FaultKind::RateLimited | FaultKind::TimedOut
    )
}

/// A warning if the goal's base has commits that the pull request's base lacks.
fn unpushed_base(
    ctx: &Context,
    terms: &BranchTerms,
    target: &PullTarget,
) -> Result<Option<String>> {
    let repo = &ctx.store.repo;
    let tracking = &target.tracking;
    let Some(base) = terms.base else {
        return Ok(None);
    };
    let (Some(local), Some(remote)) = (repo.resolve(base), repo.resolve(tracking)) else {
        return Ok(None);
    };
    let count = ctx.workspace()?.count_missing(&remote, &local);
    let commits = counted(count, "commit");
    Ok((count > 0).then(|| {
        format!("{base} has {commits} that {tracking} lacks, which the pull request will hold too")
    }))
}

/// What would make the goal's commits unfit for the project. No todo could mend that afterwards,
/// since a push is never forced.
fn commit_warnings(ctx: &Context) -> Result<Vec<String>> {
    let workspace = ctx.workspace()?;
    let settings = workspace.commit_settings();
    let mut warnings = vec![];
    if settings.author.is_none() {
        let warning = "git does not know who you are, so the commits would belong to no GitHub \
                       account; set user.name and user.email with `git config`";
        warnings.push(warning.to_owned());
    }
    if !settings.signs_off && workspace.is_history_signed_off() {
        let warning = "this project's commits are signed off, and loopx signs off in your name only \
                       if you ask: `git config format.signOff true`";
        warnings.push(warning.to_owned());
    }
    Ok(warnings)
}
