//! Starting a goal.
//!
//! The owner's goal starts with the terms as given. An agent's starts provisional, with a gate that
//! asks the owner to grant them. Starting the same goal again changes nothing.

use serde::{Deserialize, Serialize};

use crate::kernel::code::test_files::TestFiles;
use crate::kernel::goal::terms::{granted, restrained};
use crate::kernel::goal::{pull_request, workflow};
use crate::kernel::todo::plan::{self, NewTodo};
use crate::kernel::{Draft, GoalState, Refusal, State, Tx, authority, branch, gate};
use crate::model::{Change, GateId, GateKind, Goal, GoalId, MAX_ITEMS, Oid, Terms, Text, TodoId};

const MAX_GOALS: usize = 1000;

/// A goal as flags or a file give it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct NewGoal {
    /// With none, an id is made from the objective.
    pub id: Option<GoalId>,
    pub terms: Terms,
    pub todos: Vec<NewTodo>,
}

/// What came of starting a goal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StartedGoal {
    pub goal_id: GoalId,
    /// False if the goal was there already.
    pub created: bool,
    /// The gate at which the goal awaits the owner's grant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate_id: Option<GateId>,
    /// The todos that it started with.
    pub todo_ids: Vec<TodoId>,
}

/// Starts a goal with its first todos, and with its workflow if it has one. `head` is the commit
/// that the caller's worktree is on.
pub fn start(draft: &mut Draft, new: &NewGoal, head: Option<&Oid>) -> Result<StartedGoal, Refusal> {
    let mut started = create(draft, new.id.as_ref(), &new.terms, head)?;
    if !started.created {
        return Ok(started);
    }
    let tx = &mut draft.within(&started.goal_id)?;
    started.todo_ids = plan::insert(tx, &new.todos)?.todo_ids;
    if let Some(workflow) = &new.terms.workflow {
        workflow::attach_workflow(tx, workflow)?;
    }
    pull_request::obey_terms(tx)?;
    let verb = if tx.caller.is_owner {
        "start"
    } else {
        "propose"
    };
    let subject = format!("{verb} {}", tx.goal().goal.objective);
    tx.describe(subject).gate_id = started.gate_id;
    Ok(started)
}

/// Notes which tests were uncommitted when the owner started a goal in place. An agent's goal starts
/// from what is committed, since the agent may have made those changes itself.
pub fn note_uncommitted_tests(tx: &mut Tx, uncommitted: &[Change]) {
    let mut goal = tx.goal().goal.clone();
    if !tx.caller.is_owner || goal.branch.is_some() {
        return;
    }
    let files = TestFiles::of(&tx.goal().goal);
    let of_tests = uncommitted
        .iter()
        .filter(|change| files.role_of(&change.path).is_some());
    goal.start_changes = of_tests.take(MAX_ITEMS).cloned().collect();
    tx.set_goal(goal);
}

/// Adds a goal with no todos, unless it is there. It does not describe the commit.
pub(super) fn create(
    draft: &mut Draft,
    id: Option<&GoalId>,
    terms: &Terms,
    head: Option<&Oid>,
) -> Result<StartedGoal, Refusal> {
    let Some(objective) = &terms.objective else {
        return Err(Refusal::invalid(
            "a goal needs an objective: give --goal-text",
        ));
    };
    let id = match id {
        Some(id) => id.clone(),
        None => id_for(&draft.state, objective),
    };
    if draft.state.goal(&id).is_ok() {
        return start_again(&draft.within(&id)?, terms);
    }
    if draft.state.goals.len() >= MAX_GOALS {
        return Err(Refusal::LimitExceeded {
            problem: format!("a repository holds at most {MAX_GOALS} goals"),
        });
    }
    let created_by = draft.caller.agent.clone();
    let mut blank = Goal::new(id.clone(), objective.clone(), created_by, draft.now);
    blank.start_commit = head.cloned();
    // An agent's terms are checked as well, so that the owner is never asked to grant bad ones.
    let mut wanted = granted(terms, &blank, draft.find_guard)?;
    branch::assign(draft, &mut wanted)?;
    let gate_id = if draft.caller.is_owner {
        draft.raise_format_for(&wanted);
        draft.state.goals.push(GoalState::new(wanted));
        draft.edits.goals.insert(id.clone());
        None
    } else {
        let provisional = restrained(terms, &blank);
        draft.state.goals.push(GoalState::new(provisional));
        Some(ask_for_grant(&mut draft.within(&id)?, terms)?)
    };
    Ok(StartedGoal {
        goal_id: id,
        created: true,
        gate_id,
        todo_ids: vec![],
    })
}

/// The id of the goal that has this objective, unless that is closed, or else an unused one that
/// is made from it.
fn id_for(state: &State, objective: &Text) -> GoalId {
    let mut goals = state.goals.iter().map(|state| &state.goal);
    if let Some(same) = goals.find(|goal| goal.objective == *objective && goal.closed.is_none()) {
        return same.id.clone();
    }
    let mut attempt = 1;
    loop {
        let id = GoalId::from_objective(objective, attempt);
        if state.goal(&id).is_err() {
            return id;
        }
        attempt += 1;
    }
}

/// Raises the gate that holds an agent's proposal. That gate is all that is stored of the goal.
fn ask_for_grant(tx: &mut Tx, terms: &Terms) -> Result<GateId, Refusal> {
    authority::register_commands(tx, terms.validation_command.iter().flatten())?;
    let id = tx.goal_id();
    let question = format!("Grant the goal {id} the scope, checks and budget that it asks for?");
    let kind = GateKind::Grant {
        proposal: Box::new(terms.clone()),
        start_commit: tx.goal().goal.start_commit.clone(),
    };
    Ok(gate::raise(tx, &question, kind, vec![]))
}

/// Accepts the terms that the goal has or has asked for, and refuses others. It edits nothing.
fn start_again(tx: &Tx, terms: &Terms) -> Result<StartedGoal, Refusal> {
    let goal = &tx.goal().goal;
    let mut gate_id = None;
    let mut asked_for = goal.clone();
    for gate in tx.goal().open_gates() {
        if let GateKind::Grant { proposal, .. } = &gate.kind {
            gate_id = Some(gate.id);
            asked_for = proposal.applied_to(goal);
            break;
        }
    }
    if terms.would_change(&asked_for) {
        tx.caller.require_owner("change a goal that exists")?;
        return Err(Refusal::GoalExists {
            goal_id: goal.id.clone(),
        });
    }
    Ok(StartedGoal {
        goal_id: goal.id.clone(),
        created: false,
        gate_id,
        todo_ids: vec![],
    })
}
