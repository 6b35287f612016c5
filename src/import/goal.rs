//! A goal file, in YAML or JSON.
//!
//! Its keys are the names of `start-goal`'s flags. A `goal.yaml` from the state can be read too.

use crate::import::node::{FieldKeys, GivenField, Node, keys};
use crate::import::{document, plan};
use crate::kernel::goal::NewGoal;
use crate::model::Invalid;

#[derive(Clone, Copy, PartialEq)]
enum GoalKey {
    Objective,
    Id,
    NonGoals,
    Scope,
    Protect,
    ProtectExisting,
    Check,
    Accept,
    Criteria,
    Review,
    TestFiles,
    Timeout,
    Allow,
    Guard,
    Notify,
    Relay,
    CommitTurns,
    NoSnapshots,
    Access,
    Branch,
    Base,
    WorktreeSetup,
    PushBranch,
    PullRequest,
    Home,
    Quota,
    Compute,
    Window,
    Slot,
    Turns,
    Tokens,
    Cost,
    Todos,
    CreatedBy,
    CreatedAt,
    StartCommit,
    StartChanges,
}

const FIELDS: &[FieldKeys<GoalKey>] = &[
    keys(
        GoalKey::Objective,
        &["objective", "goal_text", "goal", "text"],
    ),
    keys(GoalKey::Id, &["goal_id", "id"]),
    keys(GoalKey::NonGoals, &["non_goals", "non_goal"]),
    keys(GoalKey::Scope, &["write_scope", "write_scopes"]),
    keys(GoalKey::Protect, &["protect", "protected"]),
    keys(GoalKey::ProtectExisting, &["protect_existing"]),
    keys(GoalKey::Check, &["validation_command", "check"]),
    keys(GoalKey::Accept, &["accept", "acceptance"]),
    keys(GoalKey::Criteria, &["criteria", "criterion"]),
    keys(GoalKey::Review, &["review"]),
    keys(GoalKey::TestFiles, &["test_files"]),
    keys(GoalKey::Timeout, &["check_timeout"]),
    keys(GoalKey::Allow, &["allow_commands", "allow_command"]),
    keys(GoalKey::Guard, &["guard_commands", "guard_command"]),
    keys(GoalKey::Notify, &["notify_command"]),
    keys(GoalKey::Relay, &["allow_relay"]),
    keys(GoalKey::CommitTurns, &["commit_turns"]),
    keys(GoalKey::NoSnapshots, &["no_snapshots"]),
    keys(GoalKey::Access, &["access"]),
    keys(GoalKey::Branch, &["branch"]),
    keys(GoalKey::Base, &["base"]),
    keys(GoalKey::WorktreeSetup, &["worktree_setup"]),
    keys(GoalKey::PushBranch, &["push_branch"]),
    keys(GoalKey::PullRequest, &["pull_request"]),
    keys(GoalKey::Home, &["home"]),
    keys(GoalKey::Todos, &["todos", "plan"]),
    keys(GoalKey::CreatedBy, &["created_by"]),
    keys(GoalKey::CreatedAt, &["created_at"]),
    keys(GoalKey::StartCommit, &["start_commit"]),
    keys(GoalKey::StartChanges, &["start_changes"]),
    keys(GoalKey::Quota, &["quota", "budget"]),
    // Add new fields above. The last six are `QUOTA_FIELDS`.
    keys(GoalKey::Compute, &["quota_compute", "compute"]),
    keys(GoalKey::Window, &["quota_window_hours", "window_hours"]),
    keys(GoalKey::Slot, &["quota_slot_minutes", "slot_minutes"]),
    keys(GoalKey::Turns, &["quota_turns", "turns"]),
    keys(GoalKey::Tokens, &["quota_tokens", "tokens"]),
    keys(GoalKey::Cost, &["quota_cost", "cost"]),
];

/// The fields that may also stand under `quota:`.
const QUOTA_FIELDS: &[FieldKeys<GoalKey>] = FIELDS.split_at(FIELDS.len() - 6).1;

/// The goal that a file describes. What the file does not give is left unset.
pub fn parse(text: &str) -> Result<NewGoal, Invalid> {
    let mut goal = NewGoal::default();
    read_fields(&document::parse(text)?, FIELDS, &mut goal)?;
    Ok(goal)
}

fn read_fields(
    node: &Node,
    known: &[FieldKeys<GoalKey>],
    goal: &mut NewGoal,
) -> Result<(), Invalid> {
    for GivenField { field, value } in node.fields(known)? {
        let terms = &mut goal.terms;
        match field {
            GoalKey::Objective => terms.objective = Some(value.one()?),
            GoalKey::Id => goal.id = Some(value.one()?),
            GoalKey::NonGoals => terms.non_goals = Some(value.many()?),
            GoalKey::Scope => terms.write_scope = Some(value.many()?),
            GoalKey::Protect => terms.protect = Some(value.many()?),
            GoalKey::ProtectExisting => terms.protect_existing = Some(value.many()?),
            GoalKey::Check => terms.validation_command = Some(vec![value.one()?]),
            GoalKey::Accept => terms.accept = Some(value.many()?),
            GoalKey::Criteria => terms.criteria = Some(value.many()?),
            GoalKey::Review => terms.review = Some(value.flag()?),
            GoalKey::TestFiles => terms.test_files = Some(value.many()?),
            GoalKey::Timeout => terms.check_timeout = Some(value.one()?),
            GoalKey::Allow => terms.allow_commands = Some(value.many()?),
            GoalKey::Guard => terms.guard_commands = Some(value.many()?),
            GoalKey::Notify => terms.notify_command = Some(vec![value.one()?]),
            GoalKey::Relay => terms.allow_relay = Some(value.flag()?),
            GoalKey::CommitTurns => terms.commit_turns = Some(value.flag()?),
            GoalKey::NoSnapshots => terms.no_snapshots = Some(value.flag()?),
            GoalKey::Access => terms.access = Some(value.one()?),
            GoalKey::Branch => terms.branch = Some(value.one()?),
            GoalKey::Base => terms.base = Some(value.one()?),
            GoalKey::WorktreeSetup => terms.worktree_setup = Some(vec![value.one()?]),
            GoalKey::PushBranch => terms.push_branch = Some(vec![value.one()?]),
            GoalKey::PullRequest => terms.pull_request = Some(value.flag()?),
            GoalKey::Quota => read_fields(value, QUOTA_FIELDS, goal)?,
            GoalKey::Compute => terms.quota.compute = Some(value.one()?),
            GoalKey::Window => terms.quota.window_hours = Some(value.number()?),
            GoalKey::Slot => terms.quota.slot_minutes = Some(value.number()?),
            GoalKey::Turns => terms.quota.turns = Some(value.number()?),
            GoalKey::Tokens => terms.quota.tokens = Some(value.number()?),
            GoalKey::Cost => terms.quota.cost = Some(value.one()?),
            GoalKey::Todos => goal.todos = plan::todos_in(value)?,
            // A stored `goal.yaml` has these, and a new goal gets its own.
            GoalKey::CreatedBy
            | GoalKey::CreatedAt
            | GoalKey::StartCommit
            | GoalKey::StartChanges
            | GoalKey::Home => {}
        }
    }
    Ok(())
}
