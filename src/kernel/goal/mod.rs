//! Starting, changing and pausing a goal.

pub mod audit;
pub mod extension;
pub mod import;
pub mod quota;
pub mod workflow;

use serde::{Deserialize, Serialize};

use crate::kernel::{Draft, GoalState, Refusal, Tx, authority, gate};
use crate::model::{
    Gate, GateId, GateKind, Goal, GoalId, Invalid, MAX_ITEMS, Op, PathMatcher, Quota, Span, Terms,
    Text, listed,
};

const MAX_GOALS: usize = 1000;

#[derive(Debug, Serialize, Deserialize)]
pub struct Started {
    pub goal_id: GoalId,
    pub created: bool,
    /// The gate at which the goal awaits the owner's grant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate_id: Option<GateId>,
}

/// The goal that runs while an agent's proposal awaits the owner: only those of its terms that restrain.
///
/// It is derived, never stored by the agent, since `goal.yaml` is the owner's.
pub fn provisional(id: GoalId, gates: &[Gate]) -> Option<Goal> {
    let grants = gates.iter().filter_map(|gate| match &gate.kind {
        GateKind::Grant { proposal } => Some((gate, proposal)),
        _ => None,
    });
    let (gate, proposal) = grants.min_by_key(|(gate, _)| (gate.at, gate.id))?;
    Some(restrained(
        proposal,
        &Goal::new(
            id,
            proposal.objective.clone()?,
            gate.asked_by.clone(),
            gate.at,
        ),
    ))
}

fn restrained(proposal: &Terms, blank: &Goal) -> Goal {
    let Goal {
        non_goals,
        protect,
        validation_command,
        criteria,
        guard_commands,
        ..
    } = proposal.applied_to(blank);
    let quota = Quota {
        turns: Some(quota::PROVISIONAL_TURNS),
        ..Quota::default()
    };
    Goal {
        provisional: true,
        non_goals,
        protect,
        validation_command,
        criteria,
        guard_commands,
        quota,
        ..blank.clone()
    }
}

/// The goal with the owner's terms. What an agent proposed and the owner has not seen does not become the owner's.
pub fn granted(
    terms: &Terms,
    goal: &Goal,
    find_guard: authority::FindGuard,
) -> Result<Goal, Refusal> {
    let own = Goal {
        provisional: false,
        validation_command: None,
        quota: Quota::default(),
        ..goal.clone()
    };
    let goal = terms.applied_to(if goal.provisional { &own } else { goal });
    validate(&goal, find_guard)?;
    Ok(goal)
}

fn validate(goal: &Goal, find_guard: authority::FindGuard) -> Result<(), Refusal> {
    let quota = &goal.quota;
    if !(1..=Quota::MAX_WINDOW_HOURS).contains(&quota.window_hours()) {
        return Err(Refusal::invalid(format!(
            "the quota window is from 1 to {} hours",
            Quota::MAX_WINDOW_HOURS
        )));
    }
    if quota
        .slot_minutes
        .is_some_and(|minutes| !(1..=Quota::MAX_SLOT_MINUTES).contains(&minutes))
    {
        return Err(Refusal::invalid(format!(
            "a slot is from 1 to {} minutes",
            Quota::MAX_SLOT_MINUTES
        )));
    }
    if !(Span::seconds(1)..=Span::hours(24)).contains(&goal.time_limit()) {
        return Err(Refusal::invalid(
            "the time limit of a check is from 1s to 24h",
        ));
    }
    let lists = [&goal.accept, &goal.allow_commands, &goal.guard_commands]
        .map(Vec::len)
        .into_iter();
    if lists
        .chain([
            goal.non_goals.len(),
            goal.criteria.len(),
            goal.write_scope.len(),
            goal.protect.len(),
        ])
        .any(|length| length > MAX_ITEMS)
    {
        return Err(Refusal::LimitExceeded {
            problem: format!("a list in a goal holds at most {MAX_ITEMS} items"),
        });
    }
    if let Some(prefix) = goal
        .allow_commands
        .iter()
        .chain(&goal.guard_commands)
        .find(|prefix| shlex::split(prefix).is_none_or(|words| words.is_empty()))
    {
        return Err(Invalid::not(prefix, "the start of a command: check its quotes").into());
    }
    PathMatcher::new(goal.write_scope.iter().chain(&goal.protect))?;
    let chartered = goal.workflow.iter().flat_map(|workflow| &workflow.commands);
    goal.validation_command
        .iter()
        .chain(&goal.accept)
        .chain(chartered)
        .try_for_each(|check| authority::refuse_guarded(find_guard, goal, check))
}

pub fn start(draft: &mut Draft, id: Option<&GoalId>, terms: &Terms) -> Result<Started, Refusal> {
    let objective = terms
        .objective
        .clone()
        .ok_or_else(|| Refusal::invalid("a goal needs an objective: give --goal-text"))?;
    let same_objective = || {
        draft
            .state
            .goals
            .iter()
            .find(|state| state.goal.objective == objective)
            .map(|state| state.goal.id.clone())
    };
    let unused = || {
        (1..)
            .map(|attempt| GoalId::from_objective(&objective, attempt))
            .find(|id| draft.state.goal(id).is_err())
    };
    let id = id
        .cloned()
        .or_else(same_objective)
        .or_else(unused)
        .ok_or(Refusal::NoGoal {})?;
    if draft.state.goal(&id).is_ok() {
        return restart(&mut draft.within(&id)?, terms);
    }
    if draft.state.goals.len() >= MAX_GOALS {
        return Err(Refusal::LimitExceeded {
            problem: format!("a repository holds at most {MAX_GOALS} goals"),
        });
    }
    let blank = Goal::new(
        id.clone(),
        objective.clone(),
        draft.caller.agent.clone(),
        draft.now,
    );
    let wanted = granted(terms, &blank, draft.find_guard)?;
    let by_owner = draft.caller.is_owner;
    draft.state.goals.push(GoalState::new(if by_owner {
        wanted
    } else {
        restrained(terms, &blank)
    }));
    let tx = &mut draft.within(&id)?;
    let gate_id = if by_owner {
        tx.edits.goals.insert(id.clone());
        None
    } else {
        authority::admit(tx, terms.validation_command.iter().flatten())?;
        let question =
            format!("Grant the goal {id} the scope, checks and budget that it asks for?");
        Some(gate::raise(
            tx,
            &question,
            GateKind::Grant {
                proposal: Box::new(terms.clone()),
            },
            vec![],
        ))
    };
    tx.describe_as(
        Op::StartGoal,
        format!("{} {objective}", if by_owner { "start" } else { "propose" }),
    )
    .gate_id = gate_id;
    Ok(Started {
        goal_id: id,
        created: true,
        gate_id,
    })
}

/// Starting a goal again is harmless, and changes nothing: other terms are refused.
fn restart(tx: &mut Tx, terms: &Terms) -> Result<Started, Refusal> {
    let goal = &tx.goal().goal;
    let grant = tx.goal().open_gates().find_map(|gate| match &gate.kind {
        GateKind::Grant { proposal } => Some((gate.id, proposal.applied_to(goal))),
        _ => None,
    });
    let asked = grant.as_ref().map_or(goal, |(_, proposed)| proposed);
    if terms.applied_to(asked) != *asked {
        tx.caller.require_owner("change a goal that exists")?;
        return Err(Refusal::GoalExists {
            goal_id: goal.id.clone(),
        });
    }
    Ok(Started {
        goal_id: goal.id.clone(),
        created: false,
        gate_id: grant.map(|(id, _)| id),
    })
}

pub fn configure(tx: &mut Tx, terms: &Terms) -> Result<(), Refusal> {
    tx.require_owner("change a goal, its scope or its budget")?;
    if *terms == Terms::default() {
        return Err(Refusal::invalid(
            "nothing to change: give at least one goal flag",
        ));
    }
    tx.set_goal(granted(terms, &tx.goal().goal, tx.find_guard)?);
    let fields = serde_json::to_value(terms).ok();
    let names = fields
        .iter()
        .filter_map(|fields| fields.as_object())
        .flat_map(|fields| fields.keys());
    tx.describe_as(
        Op::ConfigureGoal,
        format!(
            "configure {}",
            listed(names.map(|name| name.replace('_', " ")), 4)
        ),
    );
    Ok(())
}

pub fn set_paused(tx: &mut Tx, paused: bool, reason: Option<&Text>) -> Result<(), Refusal> {
    tx.require_owner("pause or resume a goal")?;
    if let Some(why) = tx
        .board()
        .pause()
        .filter(|_| !paused && !tx.goal().goal.paused)
    {
        let reason =
            format!("{why}. It is not paused; to run it, give it terms with configure-goal");
        return Err(Refusal::Paused {
            goal_id: tx.goal_id(),
            reason,
        });
    }
    tx.set_goal(Goal {
        paused,
        ..tx.goal().goal.clone()
    });
    let op = if paused { Op::Pause } else { Op::Resume };
    tx.describe_as(op, format!("{op} the goal")).detail = reason.cloned();
    Ok(())
}
