//! What a host was not allowed to do, and the one gate that offers it more.
//!
//! The gate names no todo. It holds a todo that fell short after a denial, and the others go on. If a
//! second falls short too, it holds all that are yet to start.
//! The owner is asked once for each level of access, so after a no a denial is an ordinary setback.

use serde::{Deserialize, Serialize};

use crate::kernel::turn::hosted::HostRun;
use crate::kernel::{GoalState, Tx, gate};
use crate::model::{Access, Gate, GateId, GateKind, Text, Todo, excerpt, listed};

/// The most denials that are kept of one turn.
pub const MAX_DENIALS: usize = 5;
const MAX_QUOTED: usize = 2;

/// One thing that a host wanted to do and could not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostDenial {
    /// A command line, or a tool and what it was given.
    pub what: Text,
    /// The least access that would have allowed it. None if none would.
    pub needs: Option<Access>,
}

/// The open gate that offers what this turn's host lacked. It is raised if the owner has not been
/// asked before.
pub(super) fn offer_access(tx: &mut Tx, todo: &Todo, run: &HostRun) -> Option<GateId> {
    let lacking = lacking(tx.goal(), todo, &run.denials);
    let access = lacking.iter().filter_map(|denial| denial.needs).min()?;
    let goal = tx.goal();
    let asks_for_it = |gate: &&Gate| gate.asks_for_access() == Some(access);
    if let Some(open) = goal.open_gates().find(asks_for_it) {
        return Some(open.id);
    }
    if goal.gates.iter().any(|gate| asks_for_it(&gate)) {
        return None;
    }
    let quoted = lacking
        .iter()
        .map(|denial| format!("`{}`", excerpt(&denial.what, 60)));
    let granted = if run.lacks_a_sandbox {
        Access::Full
    } else {
        access
    };
    let question = format!(
        "The host was denied {}. May it {}? To allow less, use `configure-goal --allow-command`, and reject this.",
        listed(quoted, MAX_QUOTED),
        granted.describe()
    );
    let kind = GateKind::Question {
        options: vec![],
        missing_work: vec![],
        protected: false,
        access: Some(access),
        broken_check: None,
    };
    Some(gate::raise(tx, &question, kind, vec![]))
}

/// Whether a todo waits for the answer to this open gate, which asks for access.
pub fn awaits_access(goal: &GoalState, todo: &Todo, gate: &Gate) -> bool {
    if todo.state.lacks_access {
        return true;
    }
    let denied = goal
        .receipts
        .iter()
        .filter(|it| it.at >= gate.at && !it.work.denied.is_empty());
    let mut fell_short = denied
        .map(|receipt| receipt.todo)
        .filter(|id| goal.todo(*id).is_ok_and(|other| other.state.lacks_access));
    let first = fell_short.next();
    todo.state.claim.is_none() && fell_short.any(|other| Some(other) != first)
}

/// A turn that may write nothing is denied things by design, whatever the access.
fn lacking<'d>(goal: &GoalState, todo: &Todo, denials: &'d [HostDenial]) -> Vec<&'d HostDenial> {
    if goal.scope_of(todo).is_empty() {
        return vec![];
    }
    let granted = Some(goal.goal.access());
    denials
        .iter()
        .filter(|denial| denial.needs > granted)
        .collect()
}
