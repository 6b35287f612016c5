//! A goal file, in YAML or JSON.
//!
//! Its keys are the names of `start-goal`'s flags. A `goal.yaml` from the state can be read too.

use crate::import::node::{FieldKeys, GivenField, Node, keys};
use crate::import::{document, plan};
use crate::kernel::goal::NewGoal;
use crate::model::Invalid;

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Objective,
    Id,
    NonGoals,
    Scope,
    Protect,
    Check,
    Accept,
    Criteria,
    Timeout,
    Allow,
    Guard,
    Notify,
    Relay,
    CommitTurns,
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
}

/// The quota's fields come last, as [`QUOTA_FIELDS`] needs.
const FIELDS: &[FieldKeys<Field>] = &[
    keys(
        Field::Objective,
        &["objective", "goal_text", "goal", "text"],
    ),
    keys(Field::Id, &["goal_id", "id"]),
    keys(Field::NonGoals, &["non_goals", "non_goal"]),
    keys(Field::Scope, &["write_scope", "write_scopes"]),
    keys(Field::Protect, &["protect", "protected"]),
    keys(Field::Check, &["validation_command", "check"]),
    keys(Field::Accept, &["accept", "acceptance"]),
    keys(Field::Criteria, &["criteria", "criterion"]),
    keys(Field::Timeout, &["check_timeout"]),
    keys(Field::Allow, &["allow_commands", "allow_command"]),
    keys(Field::Guard, &["guard_commands", "guard_command"]),
    keys(Field::Notify, &["notify_command"]),
    keys(Field::Relay, &["allow_relay"]),
    keys(Field::CommitTurns, &["commit_turns"]),
    keys(Field::Todos, &["todos", "plan"]),
    keys(Field::CreatedBy, &["created_by"]),
    keys(Field::CreatedAt, &["created_at"]),
    keys(Field::Quota, &["quota", "budget"]),
    keys(Field::Compute, &["quota_compute", "compute"]),
    keys(Field::Window, &["quota_window_hours", "window_hours"]),
    keys(Field::Slot, &["quota_slot_minutes", "slot_minutes"]),
    keys(Field::Turns, &["quota_turns", "turns"]),
    keys(Field::Tokens, &["quota_tokens", "tokens"]),
    keys(Field::Cost, &["quota_cost", "cost"]),
];

/// The fields that may also stand under `quota:`.
const QUOTA_FIELDS: &[FieldKeys<Field>] = FIELDS.split_at(FIELDS.len() - 6).1;

/// The goal that a file describes. What the file does not give is left unset.
pub fn parse(text: &str) -> Result<NewGoal, Invalid> {
    let mut goal = NewGoal::default();
    read_fields(&document::parse(text)?, FIELDS, &mut goal)?;
    Ok(goal)
}

fn read_fields(node: &Node, known: &[FieldKeys<Field>], goal: &mut NewGoal) -> Result<(), Invalid> {
    for GivenField { field, value } in node.fields(known)? {
        let terms = &mut goal.terms;
        match field {
            Field::Objective => terms.objective = Some(value.one()?),
            Field::Id => goal.id = Some(value.one()?),
            Field::NonGoals => terms.non_goals = Some(value.many()?),
            Field::Scope => terms.write_scope = Some(value.many()?),
            Field::Protect => terms.protect = Some(value.many()?),
            Field::Check => terms.validation_command = Some(vec![value.one()?]),
            Field::Accept => terms.accept = Some(value.many()?),
            Field::Criteria => terms.criteria = Some(value.many()?),
            Field::Timeout => terms.check_timeout = Some(value.one()?),
            Field::Allow => terms.allow_commands = Some(value.many()?),
            Field::Guard => terms.guard_commands = Some(value.many()?),
            Field::Notify => terms.notify_command = Some(vec![value.one()?]),
            Field::Relay => terms.allow_relay = Some(value.flag()?),
            Field::CommitTurns => terms.commit_turns = Some(value.flag()?),
            Field::Quota => read_fields(value, QUOTA_FIELDS, goal)?,
            Field::Compute => terms.quota.compute = Some(value.one()?),
            Field::Window => terms.quota.window_hours = Some(value.number()?),
            Field::Slot => terms.quota.slot_minutes = Some(value.number()?),
            Field::Turns => terms.quota.turns = Some(value.number()?),
            Field::Tokens => terms.quota.tokens = Some(value.number()?),
            Field::Cost => terms.quota.cost = Some(value.one()?),
            Field::Todos => goal.todos = plan::todos_in(value)?,
            // A stored `goal.yaml` has these, and a new goal gets its own.
            Field::CreatedBy | Field::CreatedAt => {}
        }
    }
    Ok(())
}
