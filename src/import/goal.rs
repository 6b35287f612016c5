//! A goal in YAML or JSON. The keys are the goal flags' names, and a stored `goal.yaml` reads too.

use crate::import::document::{self, Names, Node};
use crate::import::plan;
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

/// The budget's keys come last, and may also stand under `quota:`.
const FIELDS: &Names<Field> = &[
    (
        Field::Objective,
        &["objective", "goal_text", "goal", "text"],
    ),
    (Field::Id, &["goal_id", "id"]),
    (Field::NonGoals, &["non_goals", "non_goal"]),
    (Field::Scope, &["write_scope", "write_scopes"]),
    (Field::Protect, &["protect", "protected"]),
    (Field::Check, &["validation_command", "check"]),
    (Field::Accept, &["accept", "acceptance"]),
    (Field::Criteria, &["criteria", "criterion"]),
    (Field::Timeout, &["check_timeout"]),
    (Field::Allow, &["allow_commands", "allow_command"]),
    (Field::Guard, &["guard_commands", "guard_command"]),
    (Field::Notify, &["notify_command"]),
    (Field::Relay, &["allow_relay"]),
    (Field::CommitTurns, &["commit_turns"]),
    (Field::Todos, &["todos", "plan"]),
    (Field::CreatedBy, &["created_by"]),
    (Field::CreatedAt, &["created_at"]),
    (Field::Quota, &["quota", "budget"]),
    (Field::Compute, &["quota_compute", "compute"]),
    (Field::Window, &["quota_window_hours", "window_hours"]),
    (Field::Slot, &["quota_slot_minutes", "slot_minutes"]),
    (Field::Turns, &["quota_turns", "turns"]),
    (Field::Tokens, &["quota_tokens", "tokens"]),
    (Field::Cost, &["quota_cost", "cost"]),
];
const BUDGET_FIELDS: usize = 6;

pub fn parse(text: &str) -> Result<NewGoal, Invalid> {
    let mut goal = NewGoal::default();
    read(&document::parse(text)?, FIELDS, &mut goal)?;
    Ok(goal)
}

fn read(node: &Node, names: &Names<Field>, goal: &mut NewGoal) -> Result<(), Invalid> {
    for (field, value) in node.fields(names)? {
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
            Field::Quota => read(value, &FIELDS[FIELDS.len() - BUDGET_FIELDS..], goal)?,
            Field::Compute => terms.quota.compute = Some(value.one()?),
            Field::Window => terms.quota.window_hours = Some(value.number()?),
            Field::Slot => terms.quota.slot_minutes = Some(value.number()?),
            Field::Turns => terms.quota.turns = Some(value.number()?),
            Field::Tokens => terms.quota.tokens = Some(value.number()?),
            Field::Cost => terms.quota.cost = Some(value.one()?),
            Field::Todos => goal.todos = plan::todos_in(value)?,
            Field::CreatedBy | Field::CreatedAt => {}
        }
    }
    Ok(())
}
