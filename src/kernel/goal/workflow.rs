//! Accepting what a workflow proposes.
//!
//! A workflow acts as an agent, so its todos and gates meet the same rules as any agent's. Each
//! proposal that is accepted is recorded as an observation under its key, and a key is accepted
//! only once, whichever clone proposes it.
//!
//! A goal with a workflow has a driver todo: a monitor that stands for the workflow. Polling it
//! runs a step, and the goal cannot be audited while it is open. `pull_request` has a driver too,
//! which holds up only the goal's end.

use std::fmt::Display;

use serde_json::Value;

use crate::kernel::branch::merge;
use crate::kernel::gate::AskersWorktree;
use crate::kernel::gate::{self, Question};
use crate::kernel::goal::pull_request;
use crate::kernel::todo::monitor;
use crate::kernel::todo::plan::{self, NewTodo};
use crate::kernel::turn::Release;
use crate::kernel::turn::WorktreeEvidence;
use crate::kernel::{Board, GoalState, Refusal, Tx, todo};
use crate::model::{
    Code, CommandLine, Digest, GateId, Id, Monitor, NoteKind, Observation, ObservationId, Oid,
    Prefix, Status, Text, Todo, TodoId, WorkflowConfig, excerpt, scrub,
};

/// Extensions write keys that start with this too, so it must not change.
const WITHDRAWAL_PREFIX: &str = "withdraw ";
const MAX_PROPOSALS: usize = 50;
/// The limit on a proposal's todos, and on its notes.
const MAX_ITEMS: usize = 100;
const MAX_DATA_BYTES: usize = 32 << 10;
const MAX_SUMMARY_CHARS: usize = 300;
/// Every command reads all of a goal's observations, so there must not be too many.
const MAX_OBSERVATIONS: usize = 2000;

/// Something that a workflow saw, and the changes that it asks for because of it.
#[derive(Clone, Debug)]
pub struct WorkflowProposal {
    /// Names what was seen. A later proposal with the same key is ignored.
    pub key: Text,
    /// One line, for the log.
    pub summary: Text,
    /// Whatever the workflow wants to read back in later steps.
    pub data: Value,
    /// The code that it is about. A gate with a command needs it.
    pub code: Option<Code>,
    /// A commit that holds `code`. The audit fails unless the worktree holds the latest pinned code.
    pub pin: Option<Oid>,
    pub todos: Vec<NewTodo>,
    /// A commit to merge into the goal's branch. An extension has no way to propose one.
    pub merge: Option<ProposedMerge>,
    /// A question for the owner. It blocks this proposal's todos.
    pub gate: Option<Question>,
    pub notes: Vec<ProposedNote>,
    /// Todos that are no longer needed. One that an agent could not drop stays.
    pub drop: Vec<TodoId>,
    /// The workflow's gates that no longer need an answer. One that blocks work stays.
    pub withdraw: Vec<GateId>,
    /// The workflow has nothing more to add, so the goal can come to its audit.
    pub finish: bool,
}

/// A commit from a source that the owner named in the workflow's settings.
#[derive(Clone, Debug)]
pub struct ProposedMerge {
    pub commit: Oid,
    /// What people call that commit.
    pub name: String,
    /// Must pass on the merged code, beside the goal's own check.
    pub check: Option<CommandLine>,
}

/// A note for later turns. It is kept on the driver todo.
#[derive(Clone, Debug)]
pub struct ProposedNote {
    pub kind: NoteKind,
    pub text: Text,
}

impl WorkflowProposal {
    /// A proposal that only records what was seen.
    pub fn new(key: impl Display, summary: &str) -> Self {
        Self {
            key: Text::clipped(&key.to_string()),
            summary: Text::clipped(&excerpt(summary, MAX_SUMMARY_CHARS)),
            data: Value::Null,
            code: None,
            pin: None,
            todos: vec![],
            merge: None,
            gate: None,
            notes: vec![],
            drop: vec![],
            withdraw: vec![],
            finish: false,
        }
    }

    /// A withdrawal is stored as an observation of its own.
    pub fn withdrawal(gate: GateId) -> Self {
        let summary = format!("{} is withdrawn", gate.short());
        Self::new(withdrawal_key(gate), &summary)
    }
}

fn withdrawal_key(gate: GateId) -> String {
    format!("{WITHDRAWAL_PREFIX}{gate}")
}

pub(super) fn is_withdrawal(observation: &Observation) -> bool {
    observation.key.starts_with(WITHDRAWAL_PREFIX)
}

impl GoalState {
    /// The observation with this key.
    pub fn observed(&self, key: &str) -> Option<&Observation> {
        self.observations
            .iter()
            .find(|observation| *observation.key == *key)
    }

    /// The open monitor through which the goal's workflow acts.
    pub fn driver_todo(&self) -> Option<&Todo> {
        monitor::open(self)
            .find(|(_, monitor)| monitor.drives_workflow())
            .map(|(todo, _)| todo)
    }

    /// Whether the goal's workflow raised this gate.
    pub fn is_workflow_gate(&self, gate: GateId) -> bool {
        let mut observations = self.observations.iter();
        observations.any(|observation| observation.gate == Some(gate))
    }

    /// Whether the goal's workflow raised this gate, and has since asked to withdraw it.
    pub fn workflow_withdrew(&self, gate: GateId) -> bool {
        self.is_workflow_gate(gate) && self.observed(&withdrawal_key(gate)).is_some()
    }
}

/// The driver todo, if the workflow may take a step. It may not while the goal is paused or awaits
/// the owner's grant.
pub fn active_driver(board: &Board) -> Option<TodoId> {
    if board.goal.goal.provisional || board.pause().is_some() {
        return None;
    }
    board.goal.driver_todo().map(|todo| todo.id)
}

/// A count that grows when a todo is closed, a gate is answered, a gate's command moves on, or an
/// audit is held. The workflow may then have something new to say, so it is polled at once.
pub fn progress(goal: &GoalState) -> usize {
    let closed_todos = goal.todos.summaries().filter(|todo| todo.is_closed());
    let answers: usize = goal.answers.values().map(Vec::len).sum();
    closed_todos.count() + answers + goal.effects.len() + goal.audits.len()
}

/// Adds the driver todo to a new goal.
pub fn attach_workflow(tx: &mut Tx, workflow: &WorkflowConfig) -> Result<TodoId, Refusal> {
    let name = &workflow.name;
    let text = Text::clipped(&format!(
        "Let {name} follow the work, and add what comes next"
    ));
    monitor::add(tx, &text, &Monitor::for_workflow(workflow))
}

/// Closes the driver todo, and withdraws the gates that it has left open.
pub(super) fn detach(tx: &mut Tx, reason: &str) -> Result<(), Refusal> {
    let goal = tx.goal();
    let Some(driver_todo) = goal.driver_todo().map(|todo| todo.id) else {
        return Ok(());
    };
    let mut gates: Vec<GateId> = goal.open_gates().map(|gate| gate.id).collect();
    gates.retain(|gate| goal.is_workflow_gate(*gate) && !goal.workflow_withdrew(*gate));
    for gate in gates {
        carry_out(tx, driver_todo, &WorkflowProposal::withdrawal(gate))?;
    }
    close_driver(tx, driver_todo, &Text::clipped(reason))
}

/// Accepts the proposals that are new, and returns their summaries. If one is refused, all are.
pub fn accept(tx: &mut Tx, proposals: &[WorkflowProposal]) -> Result<Vec<Text>, Refusal> {
    if tx.caller.is_owner {
        return Err(Refusal::invalid("a capability never acts as the owner"));
    }
    check_step_size(proposals)?;
    let Some(driver_todo) = active_driver(&tx.board()) else {
        return Ok(vec![]);
    };
    let mut accepted = vec![];
    for proposal in proposals {
        for gate in &proposal.withdraw {
            let summary = accept_if_new(tx, driver_todo, &WorkflowProposal::withdrawal(*gate))?;
            accepted.extend(summary);
        }
        let summary = accept_if_new(tx, driver_todo, proposal)?;
        accepted.extend(summary);
    }
    describe_commit(tx, &accepted);
    Ok(accepted)
}

fn check_step_size(proposals: &[WorkflowProposal]) -> Result<(), Refusal> {
    let is_too_large = |proposal: &WorkflowProposal| {
        proposal.todos.len() > MAX_ITEMS || proposal.notes.len() > MAX_ITEMS
    };
    if proposals.len() > MAX_PROPOSALS || proposals.iter().any(is_too_large) {
        let problem = format!(
            "a step makes at most {MAX_PROPOSALS} proposals, each of {MAX_ITEMS} todos and notes"
        );
        return Err(Refusal::LimitExceeded { problem });
    }
    Ok(())
}

/// The last summary is the commit's subject, and the earlier ones are its body.
fn describe_commit(tx: &mut Tx, summaries: &[Text]) {
    let [earlier @ .., last] = summaries else {
        return;
    };
    let body: Vec<&str> = earlier.iter().map(|summary| &**summary).collect();
    let last_observation = tx.goal().observations.last();
    let gate_id = last_observation.and_then(|observation| observation.gate);
    let message = tx.describe(&**last);
    message.detail = body.join("\n").parse().ok();
    message.gate_id = gate_id;
}

/// Returns the proposal's summary, or None if it was ignored.
fn accept_if_new(
    tx: &mut Tx,
    driver_todo: TodoId,
    proposal: &WorkflowProposal,
) -> Result<Option<Text>, Refusal> {
    let goal = tx.goal();
    if goal.todo(driver_todo)?.is_closed() || goal.observed(&proposal.key).is_some() {
        return Ok(None);
    }
    let is_full = goal.observations.len() >= MAX_OBSERVATIONS;
    if proposal.data.to_string().len() > MAX_DATA_BYTES || is_full {
        let problem = format!(
            "a goal keeps {MAX_OBSERVATIONS} observations, each with {MAX_DATA_BYTES} bytes of data"
        );
        return Err(Refusal::LimitExceeded { problem });
    }
    let is_for_pull_request = pull_request::driver(goal).is_some();
    carry_out(tx, driver_todo, proposal)?;
    if proposal.finish && !is_for_pull_request {
        pull_request::obey_terms(tx)?;
    }
    Ok(Some(proposal.summary.clone()))
}

/// Makes the changes that a proposal asks for, and records it as an observation.
fn carry_out(tx: &mut Tx, driver_todo: TodoId, proposal: &WorkflowProposal) -> Result<(), Refusal> {
    let rank = tx.goal().observations.len();
    drop_todos(tx, proposal);
    let mut todos = plan::insert(tx, &proposal.todos)?.todo_ids;
    if let Some(ProposedMerge {
        commit,
        name,
        check,
    }) = &proposal.merge
    {
        todos.push(merge::add_todo(tx, commit, name, check.as_ref())?);
    }
    let gate = raise_gate(tx, proposal, &todos)?;
    for note in &proposal.notes {
        tx.add_notes(driver_todo, note.kind, std::slice::from_ref(&note.text))?;
    }
    if proposal.finish {
        close_driver(tx, driver_todo, &proposal.summary)?;
    }
    let mut code = None;
    if let Some(proposed) = &proposal.code {
        code = Some(tx.add_code(proposed));
    }
    tx.add(Observation {
        // The id follows from the key, so two clones that propose one key write the same file.
        id: ObservationId::from_bits(Digest::of(proposal.key.as_bytes()).bits()),
        key: proposal.key.clone(),
        summary: proposal.summary.clone(),
        data: without_secrets(&proposal.data),
        todos,
        gate,
        code,
        pin: proposal.pin.clone(),
        rank: rank as u64,
        at: tx.now,
    });
    Ok(())
}

fn drop_todos(tx: &mut Tx, proposal: &WorkflowProposal) {
    let release = Release {
        reason: Some(proposal.summary.clone()),
        tried: vec![],
        worktree: WorktreeEvidence::Unreachable,
    };
    for id in &proposal.drop {
        // A todo that cannot be dropped stays, and the rest of the proposal still counts.
        let _ = tx.attempt(|tx| todo::replace(tx, *id, None, &[], &[], &release));
    }
}

/// Raises the proposal's gate, if it has one, and makes it block the proposal's todos.
fn raise_gate(
    tx: &mut Tx,
    proposal: &WorkflowProposal,
    todos: &[TodoId],
) -> Result<Option<GateId>, Refusal> {
    let Some(mut question) = proposal.gate.clone() else {
        return Ok(None);
    };
    let blocked = todos.iter().map(|id| Prefix::from(*id));
    question.blocks.extend(blocked);
    let worktree = AskersWorktree {
        code: proposal.code.as_ref(),
        refused: &[],
    };
    let asked = gate::insert(tx, &question, worktree)?;
    Ok(Some(asked.gate_id))
}

fn close_driver(tx: &mut Tx, driver_todo: TodoId, reason: &Text) -> Result<(), Refusal> {
    let now = tx.now;
    let state = &mut tx.edit(driver_todo)?.state;
    state.status = Status::Done;
    state.reason = Some(reason.clone());
    state.closed_at = Some(now);
    Ok(())
}

/// Scrubs secrets from every string and key in the data, as from any other text.
fn without_secrets(data: &Value) -> Value {
    match data {
        Value::String(text) => scrub(text).into(),
        Value::Array(items) => items.iter().map(without_secrets).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| (scrub(name), without_secrets(value)))
            .collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::{WorkflowProposal, accept, attach_workflow};
    use crate::kernel::GateStatus;
    use crate::kernel::testing::{World, agent, owner, parsed};
    use crate::model::{GateId, Span, Text, WorkflowConfig};

    fn world_with_workflow() -> World {
        let config = WorkflowConfig {
            name: parsed("survey"),
            settings: [].into(),
            commands: vec![],
            cadence: Span::minutes(5),
        };
        let mut world = World::new();
        let attached = world.run(&owner(), |tx| attach_workflow(tx, &config));
        attached.unwrap();
        world
    }

    /// Returns the summaries of the proposals that were accepted.
    fn propose(world: &mut World, proposals: &[WorkflowProposal]) -> Vec<String> {
        let accepted = world.run(&agent("survey"), |tx| accept(tx, proposals));
        accepted.unwrap().iter().map(ToString::to_string).collect()
    }

    /// Has the workflow raise a gate that blocks these new todos.
    fn ask(world: &mut World, todos: &[&str]) -> GateId {
        let mut proposal = WorkflowProposal::new("ask", "asked");
        proposal.gate = Some(parsed::<Text>("Go on?").into());
        for todo in todos {
            proposal.todos.push(parsed::<Text>(todo).into());
        }
        propose(world, &[proposal]);
        world.goal().observed("ask").unwrap().gate.unwrap()
    }

    fn withdrawing(gate: GateId) -> WorkflowProposal {
        WorkflowProposal {
            withdraw: vec![gate],
            ..WorkflowProposal::new("next", "moved on")
        }
    }

    fn status(world: &World, gate: GateId) -> GateStatus {
        world.goal().status(world.goal().gate(gate).unwrap())
    }

    #[test]
    fn a_key_is_accepted_once() {
        let mut world = world_with_workflow();
        let first = WorkflowProposal::new("alert", "first");
        let repeat = WorkflowProposal::new("alert", "repeat");
        assert_eq!(propose(&mut world, &[first, repeat.clone()]), ["first"]);
        assert!(propose(&mut world, &[repeat]).is_empty());
    }

    #[test]
    fn nothing_is_accepted_after_the_workflow_has_finished() {
        let mut world = world_with_workflow();
        let mut end = WorkflowProposal::new("end", "ended");
        end.finish = true;
        let late = WorkflowProposal::new("late", "too late");
        assert_eq!(propose(&mut world, &[end, late]), ["ended"]);
        assert!(world.goal().driver_todo().is_none());
    }

    #[test]
    fn a_withdrawal_is_stored_as_an_observation_before_its_proposal() {
        let mut world = world_with_workflow();
        let gate = ask(&mut world, &[]);
        propose(&mut world, &[withdrawing(gate)]);

        assert_eq!(status(&world, gate), GateStatus::Withdrawn);
        let observations = world.goal().observations.iter();
        let keys: Vec<&str> = observations.map(|observation| &*observation.key).collect();
        assert_eq!(keys, ["ask", &format!("withdraw {gate}"), "next"]);
    }

    #[test]
    fn an_extension_withdraws_a_gate_by_the_stored_key() {
        let mut world = world_with_workflow();
        let gate = ask(&mut world, &[]);
        let by_key = WorkflowProposal::new(format!("withdraw {gate}"), "never mind");
        propose(&mut world, &[by_key]);
        assert_eq!(status(&world, gate), GateStatus::Withdrawn);
    }

    #[test]
    fn a_gate_that_blocks_work_cannot_be_withdrawn() {
        let mut world = world_with_workflow();
        let gate = ask(&mut world, &["Delete the old data"]);
        propose(&mut world, &[withdrawing(gate)]);
        assert_eq!(status(&world, gate), GateStatus::Open);
    }
}
