//! A built-in workflow's goal: a goal file rendered from a template, with the user's flags on top.

use serde::Serialize;

use crate::capability::workflow::WorkflowSettings;
use crate::import;
use crate::kernel::goal::NewGoal;
use crate::model::Terms;
use crate::ops::Result;
use crate::view::render::{Screen, Template, render};

/// Renders the goal. What the user gave overrides the template, except that lists which only
/// restrict the agents, such as protected paths and acceptance checks, are joined.
pub fn render_goal(
    template: Template,
    variables: &impl Serialize,
    settings: &impl WorkflowSettings,
    given: NewGoal,
) -> Result<NewGoal> {
    let config = settings.to_config()?;
    let rendered = import::goal::parse(&render(template, variables, Screen::PLAIN)?)?;
    let defaults = rendered.terms;
    let flags = given.terms;
    let terms = Terms {
        objective: flags.objective.or(defaults.objective),
        write_scope: flags.write_scope.or(defaults.write_scope),
        validation_command: flags.validation_command.or(defaults.validation_command),
        review: flags.review.or(defaults.review),
        test_files: flags.test_files.or(defaults.test_files),
        check_timeout: flags.check_timeout.or(defaults.check_timeout),
        allow_commands: flags.allow_commands.or(defaults.allow_commands),
        notify_command: flags.notify_command.or(defaults.notify_command),
        allow_relay: flags.allow_relay.or(defaults.allow_relay),
        commit_turns: flags.commit_turns.or(defaults.commit_turns),
        no_snapshots: flags.no_snapshots.or(defaults.no_snapshots),
        access: flags.access.or(defaults.access),
        branch: flags.branch.or(defaults.branch),
        base: flags.base.or(defaults.base),
        worktree_setup: flags.worktree_setup.or(defaults.worktree_setup),
        push_branch: flags.push_branch.or(defaults.push_branch),
        pull_request: flags.pull_request.or(defaults.pull_request),
        quota: flags.quota.or(defaults.quota),
        non_goals: joined(defaults.non_goals, flags.non_goals),
        protect: joined(defaults.protect, flags.protect),
        protect_existing: joined(defaults.protect_existing, flags.protect_existing),
        accept: joined(defaults.accept, flags.accept),
        criteria: joined(defaults.criteria, flags.criteria),
        guard_commands: joined(defaults.guard_commands, flags.guard_commands),
        workflow: Some(Box::new(config)),
    };
    Ok(NewGoal {
        id: given.id.or(rendered.id),
        terms,
        todos: rendered.todos.into_iter().chain(given.todos).collect(),
    })
}

/// Both lists, one after the other. None if neither was given.
fn joined<T>(first: Option<Vec<T>>, second: Option<Vec<T>>) -> Option<Vec<T>> {
    match (first, second) {
        (Some(first), Some(second)) => Some(first.into_iter().chain(second).collect()),
        (first, second) => first.or(second),
    }
}
