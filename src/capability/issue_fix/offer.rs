//! An offer: the gate that asks the owner to push the fix, or what must happen first. No I/O.

use crate::capability::issue_fix::fix::FixState;
use crate::capability::issue_fix::key::{self, FixKey};
use crate::capability::issue_fix::{IssueFixSettings, publish};
use crate::capability::provider::github::Pull;
use crate::kernel::GoalState;
use crate::kernel::gate::Question;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::kernel::todo::plan::NewTodo;
use crate::model::{FaultKind, GoalId, Oid, ProviderFault, Run, Text, counted, listed};
use crate::ops::Result;

const MAX_LISTED_PATHS: usize = 10;

/// How a commit gets to GitHub.
struct Publication {
    /// The end of the gate's first sentence.
    purpose: String,
    command: String,
    readback: String,
}

/// What takes the place of a push whatever the check would say. None if the check should run.
pub fn before_check(
    goal: &GoalState,
    settings: &IssueFixSettings,
    pull: Option<&Pull>,
    fix: &FixState,
) -> Result<Option<WorkflowProposal>> {
    if !fix.is_in_worktree {
        let detail = "the fix is not in this worktree; check out the branch that has it";
        return Err(ProviderFault::new(FaultKind::NotFound, detail).into());
    }
    if !fix.uncommitted.is_empty() {
        let offers = key::offers(goal).count();
        let issue = settings.issue;
        let paths = listed(&fix.uncommitted, MAX_LISTED_PATHS);
        let problem = format!("the fix is not committed: {paths}");
        let text =
            format!("Commit the work on issue #{issue}, since only commits are pushed: {paths}");
        let proposal = repair(
            goal,
            settings,
            FixKey::Uncommitted { offers },
            &problem,
            &text,
        )?;
        return Ok(Some(proposal));
    }
    if pull.is_some_and(|pull| Some(&pull.head.sha) == fix.code.at.head.as_ref()) {
        let summary = "the todos are done, and there is nothing new to push";
        return Ok(Some(offer_without_gate(goal, fix, summary)));
    }
    if fix.commits_ahead == Some(0) {
        let base = &settings.tracking;
        let fix_name = goal.goal.branch.as_deref().unwrap_or("HEAD");
        let detail = format!("{fix_name} adds no commit to {base}, so there is nothing to push");
        return Err(ProviderFault::new(FaultKind::Refused, detail).into());
    }
    Ok(None)
}

/// Offers the push if the check passed, and otherwise adds a todo to make it pass.
///
/// The gate's command names its commit, so an approval pushes that one wherever HEAD is by then.
pub fn after_check(
    goal: &GoalState,
    settings: &IssueFixSettings,
    pull: Option<&Pull>,
    fix: &FixState,
    check: &Run,
) -> Result<WorkflowProposal> {
    let commit = match &fix.code.at.head {
        Some(commit) if check.passed() => commit,
        _ => {
            let offers = key::offers(goal).count();
            let text = format!(
                "Make the check of issue #{} pass again: it does not on the code to be pushed.",
                settings.issue
            );
            let key = FixKey::Unfixed { offers };
            return repair(goal, settings, key, &check.describe(), &text);
        }
    };
    let publication = match pull {
        Some(pull) => update_pull(settings, commit, pull),
        None => open_pull(settings, commit, &goal.goal.id),
    };
    let text = question_text(settings, fix, commit, &publication.purpose);
    let gate = Question {
        command: Some(publication.command.parse()?),
        readback: Some(publication.readback.parse()?),
        ..Text::clipped(&text).into()
    };
    let summary = format!("{} is ready to be pushed", commit.short());
    Ok(WorkflowProposal {
        gate: Some(gate),
        ..offer_without_gate(goal, fix, &summary)
    })
}

/// Adds a todo for a problem with the code. Each offer gets one todo for each kind of problem: if
/// that did not help, the workflow reports a fault, and a person must look.
fn repair(
    goal: &GoalState,
    settings: &IssueFixSettings,
    key: FixKey,
    problem: &str,
    todo_text: &str,
) -> Result<WorkflowProposal> {
    if key.find(goal).is_some() {
        let detail = format!("no push is offered while {problem}");
        return Err(ProviderFault::new(FaultKind::Refused, detail).into());
    }
    let todo = NewTodo {
        validation_command: Some(settings.check.clone()),
        ..Text::clipped(todo_text).into()
    };
    Ok(WorkflowProposal {
        todos: vec![todo],
        ..WorkflowProposal::new(key, problem)
    })
}

/// Records that the work done so far has been dealt with.
fn offer_without_gate(goal: &GoalState, fix: &FixState, summary: &str) -> WorkflowProposal {
    let number = key::offers(goal).count() + 1;
    WorkflowProposal {
        data: publish::work_done(goal),
        code: Some(fix.code.clone()),
        ..WorkflowProposal::new(FixKey::Offer(number), summary)
    }
}

fn push_command(settings: &IssueFixSettings, commit: &Oid) -> String {
    let remote = &settings.remote;
    let branch = &settings.head.branch;
    format!("git push {remote} {commit}:refs/heads/{branch}")
}

fn update_pull(settings: &IssueFixSettings, commit: &Oid, pull: &Pull) -> Publication {
    let remote = &settings.remote;
    let branch = &settings.head.branch;
    Publication {
        purpose: format!("to update pull request #{}", pull.number),
        command: push_command(settings, commit),
        readback: format!(
            "found=$(git ls-remote {remote} refs/heads/{branch}) || exit 75; \
             echo \"$found\" | grep -q ^{commit}"
        ),
    }
}

/// The new pull request's description is the goal's review packet.
fn open_pull(settings: &IssueFixSettings, commit: &Oid, goal_id: &GoalId) -> Publication {
    let IssueFixSettings {
        repo,
        issue,
        head,
        base,
        tracking,
        title,
        ..
    } = settings;
    let print_packet =
        format!("loopx review-packet -g {goal_id} --base {tracking} --head {commit}");
    let print_body = format!("printf 'Fixes #{issue}\\n\\n' && {print_packet}");
    let push = push_command(settings, commit);
    let create = repo.create_pull(head, base, title, &print_body);
    Publication {
        purpose: format!("and open a pull request into {base} of {repo}"),
        command: format!("{push} && {create}"),
        readback: repo.pull_exists(head, commit),
    }
}

fn question_text(
    settings: &IssueFixSettings,
    fix: &FixState,
    commit: &Oid,
    purpose: &str,
) -> String {
    let remote = &settings.remote;
    let branch = &settings.head.branch;
    let commit = commit.short();
    let mut text = format!("Push {commit} to {branch} on {remote}, {purpose}?");
    if let Some(count) = fix.commits_ahead {
        let commits = counted(count, "commit");
        text += &format!("\nIt is {commits} ahead of {}.", settings.tracking);
    }
    if fix.reproduced {
        text += "\nThe check failed before the fix, and passes now.";
    } else {
        text += "\nThe check passes, but was never seen to fail: the issue was not reproduced.";
    }
    if !fix.rewritten.is_empty() {
        let paths = listed(&fix.rewritten, MAX_LISTED_PATHS);
        text += &format!("\nChanged since the reproduction wrote it: {paths}");
    }
    text
}
