//! The rules of a goal as a whole, and the owner's three ways to change one: configure, pause and
//! resume.
//!
//! Only the owner writes a goal's terms. A goal that an agent starts is *provisional*: it runs
//! read-only on a small budget until the owner grants what it asks for.
//!
//! Read `start` and `terms` first, then `quota` for the budget and `audit` for how a goal ends.

pub mod audit;
pub mod charge;
pub mod extension;
pub mod import;
pub mod quota;
pub mod spend;
mod start;
mod terms;
#[cfg(test)]
pub(super) mod tests;
pub mod workflow;

pub use self::start::{NewGoal, StartedGoal, start};
pub use self::terms::{granted, provisional};
use crate::kernel::{GoalState, Refusal, Tx};
use crate::model::{Goal, Span, Terms, Text, Time, listed};

/// How many of the changed terms a commit's subject names.
const MAX_TERMS_IN_SUBJECT: usize = 4;

/// Changes the terms that are given, and leaves the others.
pub fn configure(tx: &mut Tx, terms: &Terms) -> Result<(), Refusal> {
    tx.require_owner("change a goal, its scope or its budget")?;
    if *terms == Terms::default() {
        return Err(Refusal::invalid(
            "nothing to change: give at least one goal flag",
        ));
    }
    let goal = granted(terms, &tx.goal().goal, tx.find_guard)?;
    tx.set_goal(goal);
    let names = listed(names_of_given(terms), MAX_TERMS_IN_SUBJECT);
    tx.describe(format!("configure {names}"));
    Ok(())
}

/// The stored keys of the terms that are given, as words.
fn names_of_given(terms: &Terms) -> Vec<String> {
    let Ok(serde_json::Value::Object(given)) = serde_json::to_value(terms) else {
        return vec![];
    };
    given.keys().map(|key| key.replace('_', " ")).collect()
}

/// Whether no more work will be done in it: it is finished, or the owner has closed it.
pub fn is_over(goal: &GoalState) -> bool {
    goal.goal.closed.is_some() || audit::finished(goal)
}

/// Whether it was closed or finished at least this long ago.
pub fn has_been_over_for(goal: &GoalState, span: Span, now: Time) -> bool {
    let is_long_ago = |at: Time| now.since(at) >= span;
    if let Some(closure) = &goal.goal.closed {
        return is_long_ago(closure.at);
    }
    // The times are looked at first, since `finished` passes over every todo.
    goal.audits.iter().all(|audit| is_long_ago(audit.at)) && audit::finished(goal)
}

/// Stops new turns.
pub fn pause(tx: &mut Tx, reason: Option<&Text>) -> Result<(), Refusal> {
    tx.require_owner("pause or resume a goal")?;
    tx.set_goal(Goal {
        paused: true,
        ..tx.goal().goal.clone()
    });
    tx.describe("pause the goal").detail = reason.cloned();
    Ok(())
}

/// Undoes a pause. Refuses a goal that is stopped for another reason, which it would not help.
pub fn resume(tx: &mut Tx, reason: Option<&Text>) -> Result<(), Refusal> {
    tx.require_owner("pause or resume a goal")?;
    if !tx.goal().goal.paused
        && let Some(why) = tx.board().pause()
    {
        let advice = "It is not paused; to run it, give it terms with configure-goal";
        return Err(Refusal::Paused {
            goal_id: tx.goal_id(),
            reason: format!("{why}. {advice}"),
        });
    }
    tx.set_goal(Goal {
        paused: false,
        ..tx.goal().goal.clone()
    });
    tx.describe("resume the goal").detail = reason.cloned();
    Ok(())
}
