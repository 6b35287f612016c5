//! Finds the commit of the state that records each turn and gate, for a reviewer to look up.

use std::collections::{HashMap, HashSet};

use crate::model::{GateId, Oid, Op, TurnId};
use crate::view::review::{Result, ReviewInputs};

/// The latest commit about each turn and gate of a packet.
#[derive(Default)]
pub(super) struct StateCommits {
    pub turns: HashMap<TurnId, Oid>,
    pub gates: HashMap<GateId, Oid>,
}

impl ReviewInputs<'_> {
    /// Walks the log from its tip, and stops once all are found.
    pub(super) fn state_commits(&self) -> Result<StateCommits> {
        let mut turns_left: HashSet<TurnId> = self.turns.iter().map(|turn| turn.id).collect();
        let mut gates_left: HashSet<GateId> =
            self.gates().iter().map(|found| found.gate.id).collect();
        let mut found = StateCommits::default();
        let tip = &self.view.snapshot.version.commit;
        let mut log = self.view.store.repo.log(tip);
        while !turns_left.is_empty() || !gates_left.is_empty() {
            let Some(commit) = log.next().transpose()? else {
                break;
            };
            let message = &commit.message;
            // These come after the commit that ended the turn or answered the gate.
            if matches!(message.op, Some(Op::Spend | Op::Intent | Op::Effect)) {
                continue;
            }
            if let Some(turn) = message.turn_id
                && turns_left.remove(&turn)
            {
                found.turns.insert(turn, commit.id.clone());
            }
            if let Some(gate) = message.gate_id
                && gates_left.remove(&gate)
            {
                found.gates.insert(gate, commit.id.clone());
            }
        }
        Ok(found)
    }
}
