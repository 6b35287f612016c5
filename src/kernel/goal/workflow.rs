//! Accepting what a capability proposes. It acts as an agent, through the same guards, and each thing happens once.

use serde_json::Value;

use crate::kernel::gate::{self, Question};
use crate::kernel::todo::monitor;
use crate::kernel::todo::plan::{self, NewTodo};
use crate::kernel::turn::Release;
use crate::kernel::{GoalState, Refusal, Tx, todo};
use crate::model::{
    Code, Digest, Id, Monitor, NoteKind, Observation, ObservationId, Oid, Op, Prefix, Status, Text,
    Todo, TodoId, WorkflowConfig, excerpt, scrub,
};

const MAX_PROPOSALS: usize = 50;
const MAX_TODOS: usize = 100;
const MAX_DATA_BYTES: usize = 32 << 10;
/// Every command reads a goal's observations.
const MAX_OBSERVATIONS: usize = 2000;

#[derive(Clone, Debug)]
pub struct Proposal {
    /// Names what was seen. A later proposal with the same key is passed over.
    pub key: Text,
    /// One line, for the log.
    pub summary: Text,
    pub data: Value,
    /// The code that it is about. A gate with a command needs it.
    pub code: Option<Code>,
    /// A commit that holds `code`, if the goal is to end on that code.
    pub pin: Option<Oid>,
    pub todos: Vec<NewTodo>,
    /// It also blocks this proposal's todos.
    pub gate: Option<Question>,
    pub notes: Vec<(NoteKind, Text)>,
    /// Todos that are no longer needed. One that an agent could not drop stays.
    pub drop: Vec<TodoId>,
    /// The capability has nothing more to add, so the goal can come to its audit.
    pub finish: bool,
}

impl Proposal {
    pub fn new(key: &str, summary: &str) -> Self {
        Self {
            key: Text::clipped(key),
            summary: Text::clipped(&excerpt(summary, 300)),
            data: Value::Null,
            code: None,
            pin: None,
            todos: vec![],
            gate: None,
            notes: vec![],
            drop: vec![],
            finish: false,
        }
    }
}

impl GoalState {
    pub fn observed(&self, key: &str) -> Option<&Observation> {
        self.observations
            .iter()
            .find(|observation| *observation.key == *key)
    }

    /// The open monitor through which the goal's capability acts.
    pub fn driver_todo(&self) -> Option<&Todo> {
        monitor::open(self)
            .find(|(_, monitor)| monitor.drives_workflow())
            .map(|(todo, _)| todo)
    }
}

/// Changes whenever a capability may have something new to say of the goal's own work.
pub fn progress(goal: &GoalState) -> usize {
    let closed = goal
        .todos
        .summaries()
        .filter(|head| head.is_closed())
        .count();
    closed + goal.answers.values().map(Vec::len).sum::<usize>() + goal.effects.len()
}

/// Adds the monitor that keeps a goal from its audit until the capability has finished.
pub fn attach_workflow(tx: &mut Tx, workflow: &WorkflowConfig) -> Result<TodoId, Refusal> {
    let text = Text::clipped(&format!(
        "Let {} follow the work, and add what comes next",
        workflow.name
    ));
    monitor::add(tx, &text, &Monitor::for_workflow(workflow))
}

/// Secrets are scrubbed from data as from any other text.
fn scrubbed(data: &Value) -> Value {
    match data {
        Value::String(text) => scrub(text).into(),
        Value::Array(items) => items.iter().map(scrubbed).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| (scrub(name), scrubbed(value)))
            .collect(),
        other => other.clone(),
    }
}

/// All or none. Returns the summaries of those that were new.
pub fn accept(tx: &mut Tx, proposals: &[Proposal]) -> Result<Vec<Text>, Refusal> {
    if tx.caller.is_owner {
        return Err(Refusal::invalid("a capability never acts as the owner"));
    } else if proposals.len() > MAX_PROPOSALS
        || proposals
            .iter()
            .any(|it| it.todos.len().max(it.notes.len()) > MAX_TODOS)
    {
        let problem = format!(
            "a step makes at most {MAX_PROPOSALS} proposals, each of {MAX_TODOS} todos and notes"
        );
        return Err(Refusal::LimitExceeded { problem });
    }
    let mut accepted: Vec<Text> = vec![];
    for proposal in proposals {
        let is_steered = !tx.goal().goal.provisional && tx.board().pause().is_none();
        if let Some(driver_todo) = tx.goal().driver_todo().map(|todo| todo.id)
            && is_steered
            && tx.goal().observed(&proposal.key).is_none()
        {
            accept_one(tx, driver_todo, proposal)?;
            accepted.push(proposal.summary.clone());
        }
    }
    if let [earlier @ .., last] = &accepted[..] {
        let lines: Vec<&str> = earlier.iter().map(|text| &**text).collect();
        let gate_id = tx
            .goal()
            .observations
            .last()
            .and_then(|observation| observation.gate);
        let message = tx.describe_as(Op::Observe, &**last);
        (message.detail, message.gate_id) = (lines.join("\n").parse().ok(), gate_id);
    }
    Ok(accepted)
}

fn accept_one(tx: &mut Tx, driver_todo: TodoId, proposal: &Proposal) -> Result<(), Refusal> {
    let rank = tx.goal().observations.len();
    if proposal.data.to_string().len() > MAX_DATA_BYTES || rank >= MAX_OBSERVATIONS {
        let problem = format!(
            "a goal keeps {MAX_OBSERVATIONS} observations, each with {MAX_DATA_BYTES} bytes of data"
        );
        return Err(Refusal::LimitExceeded { problem });
    }
    for id in &proposal.drop {
        let release = Release {
            reason: Some(proposal.summary.clone()),
            tried: vec![],
            turn_diff: None,
        };
        let _ = tx.attempt(|tx| todo::supersede(tx, *id, None, &[], &[], &release));
    }
    let todos = plan::add(tx, &proposal.todos)?.todo_ids;
    let gate = proposal.gate.clone().map(|mut question| {
        question
            .blocks
            .extend(todos.iter().map(|id| Prefix::from(*id)));
        gate::ask(tx, &question, proposal.code.as_ref()).map(|asked| asked.gate_id)
    });
    let gate = gate.transpose()?;
    for (kind, text) in &proposal.notes {
        tx.add_notes(driver_todo, *kind, std::slice::from_ref(text))?;
    }
    if proposal.finish {
        let now = tx.now;
        let todo = tx.edit(driver_todo)?;
        (todo.state.status, todo.state.reason, todo.state.closed_at) =
            (Status::Done, Some(proposal.summary.clone()), Some(now));
    }
    let observation = Observation {
        id: ObservationId::from_bits(Digest::of(proposal.key.as_bytes()).bits()),
        key: proposal.key.clone(),
        summary: proposal.summary.clone(),
        data: scrubbed(&proposal.data),
        todos,
        gate,
        code: proposal.code.as_ref().map(|code| tx.add_code(code)),
        pin: proposal.pin.clone(),
        rank: rank as u64,
        at: tx.now,
    };
    tx.add(observation);
    Ok(())
}
