//! A second agent's review of finished work.
//!
//! In a goal with `--review` a completion does not close its todo. It is submitted, and the todo
//! stays open until somebody who is not its author approves it. The next claim of that todo opens a
//! review turn, which changes no files and ends with a verdict.
//!
//! - This file says what is submitted, and who may review it.
//! - `verdict` records a verdict, and what follows from it.
//! - `standalone` does the same for a review that is a todo of its own.

mod standalone;
#[cfg(test)]
mod tests;
mod verdict;

pub use self::verdict::{Judgement, Reviewed, answer, give};
use crate::kernel::turn::{self, Release, Strike, wording};
use crate::kernel::{Caller, GoalState, Refusal, Tx, gate};
use crate::model::{
    AgentId, Claim, GateId, GateKind, Goal, Link, Opinion, Receipt, ResultKind, Status, Submission,
    Todo, TodoId, TurnId, excerpt,
};

/// After this many requests for changes in a row, the owner decides.
pub const MAX_ROUNDS: u32 = 3;

/// What is known of a caller as a reviewer, beside its name.
#[derive(Clone, Debug, Default)]
pub struct Reviewer {
    pub role: ReviewerRole,
    /// The host's conversation that it calls from. One conversation is one agent, under any name.
    pub conversation: Option<AgentId>,
    /// The hosted turn that it calls from.
    pub inside_turn: Option<TurnId>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ReviewerRole {
    /// It reviews under its own name.
    #[default]
    Itself,
    /// It is a runner, which starts a separate agent of this name for each review.
    Brings(AgentId),
    /// It is a runner whose reviewing host is at fault.
    Unavailable,
}

/// The todo's finished work, if that waits for a verdict.
pub fn submission(todo: &Todo) -> Option<&Submission> {
    todo.state.review.submitted.as_ref()
}

pub fn is_awaited(todo: &Todo) -> bool {
    submission(todo).is_some()
}

/// Whether a turn on this todo is asked for a verdict.
pub fn asks_for_verdict(todo: &Todo) -> bool {
    is_awaited(todo) || (todo.spec.not_by_author_of.is_some() && todo.spec.read_only)
}

/// Whether the todo's latest completion has been reviewed, and goes back to its author.
pub fn was_turned_down(todo: &Todo) -> bool {
    has_verdict(todo, Opinion::RequestChanges)
}

pub fn was_approved(todo: &Todo) -> bool {
    has_verdict(todo, Opinion::Approve)
}

fn has_verdict(todo: &Todo, verdict: Opinion) -> bool {
    let last = todo.state.review.last.as_ref();
    !is_awaited(todo) && last.is_some_and(|last| last.verdict == verdict)
}

pub fn is_author(todo: &Todo, agent: &AgentId) -> bool {
    todo.state.worked_by.contains(agent)
        || todo.state.review.earlier_authors.contains(agent)
        || todo.spec.not_for.contains(agent)
}

/// The name under which the caller may review this todo. None if it may not.
pub fn name_to_review_under<'c>(caller: &'c Caller, todo: &Todo) -> Option<&'c AgentId> {
    let Reviewer {
        role,
        conversation,
        inside_turn,
    } = &caller.reviewer;
    let name = match role {
        ReviewerRole::Itself => &caller.agent,
        ReviewerRole::Brings(name) => name,
        ReviewerRole::Unavailable => return None,
    };
    let review_turn = todo.state.claim.as_ref().map(|claim| claim.turn);
    let is_in_another_turn = inside_turn.is_some() && *inside_turn != review_turn;
    let mut names = conversation.iter().chain([name]);
    if is_in_another_turn || names.any(|name| is_author(todo, name)) {
        return None;
    }
    Some(name)
}

/// What a todo keeps of a completion that has just been accepted. None if that needs no review.
pub(super) fn submit(
    tx: &mut Tx,
    todo: &Todo,
    claim: &Claim,
    has_changed_code: bool,
) -> Result<Option<Submission>, Refusal> {
    let is_itself_a_review = todo.spec.not_by_author_of.is_some() && !has_changed_code;
    if !tx.goal().goal.review || todo.is_plan() || is_itself_a_review {
        return Ok(None);
    }
    let conversation = tx.caller.reviewer.conversation.clone();
    add_authors(tx.edit(todo.id)?, conversation);
    Ok(Some(Submission {
        turn: claim.turn,
        agent: claim.agent.clone(),
        wording: wording::digest(tx.goal(), todo),
        since: tx.now,
    }))
}

fn add_authors(todo: &mut Todo, names: impl IntoIterator<Item = AgentId>) {
    for name in names {
        if !is_author(todo, &name) {
            todo.state.review.earlier_authors.push(name);
        }
    }
}

/// Takes back work that waits for a verdict, and ends its review turn. Returns whether there was any.
pub(super) fn withdraw(tx: &mut Tx, id: TodoId) -> Result<bool, Refusal> {
    if !is_awaited(tx.goal().todo(id)?) {
        return Ok(false);
    }
    turn::end_open_turn(tx, id, &Release::default(), Strike::Keep)?;
    let review = &mut tx.edit(id)?.state.review;
    review.submitted = None;
    review.last = None;
    Ok(true)
}

/// Whether dropping the todo would leave its changes in the worktree, with nobody to review them.
pub fn would_escape(goal: &Goal, todo: &Todo) -> bool {
    let has_worked = todo.state.sample_change.is_some() || !todo.state.evidence.is_empty();
    goal.review && goal.branch.is_none() && !todo.spec.read_only && has_worked
}

/// Replacing a todo neither lets its authors review the same work, nor starts the rounds again.
pub fn inherit(tx: &mut Tx, old: &Todo, new: TodoId) -> Result<(), Refusal> {
    if !tx.goal().goal.review {
        return Ok(());
    }
    let earlier = &old.state.review;
    let new = tx.edit(new)?;
    add_authors(
        new,
        old.state
            .worked_by
            .iter()
            .chain(&earlier.earlier_authors)
            .cloned(),
    );
    new.state.review.rounds = new.state.review.rounds.max(earlier.rounds);
    if was_turned_down(old) && new.state.review.last.is_none() && new.state.branch.landing.is_none()
    {
        new.state.review.last.clone_from(&earlier.last);
    }
    Ok(())
}

/// The todos that this one replaced, directly or in several steps, the earliest first. In a goal
/// that works in place their changes are still in the worktree, and are reviewed with its own.
pub fn predecessors<'g>(goal: &'g GoalState, todo: &Todo) -> Vec<&'g Todo> {
    let mut ids = vec![todo.id];
    let mut dropped: Vec<&Todo> = goal
        .todos
        .matching(|it| it.status == Status::Superseded)
        .collect();
    let mut found = vec![];
    let is_replaced_by =
        |old: &Todo, ids: &[TodoId]| old.state.replaced_by.iter().any(|id| ids.contains(id));
    while let Some(at) = dropped.iter().position(|old| is_replaced_by(old, &ids)) {
        let old = dropped.swap_remove(at);
        ids.push(old.id);
        found.push(old);
    }
    found.sort_by_key(|old| old.state.closed_at);
    found
}

/// The todo's evidence since its work was last accepted or undone. `turns` are its closing receipts.
/// A completion that was never approved does not count as accepted.
pub fn unaccepted_evidence<'t>(todo: &'t Todo, turns: &[Receipt]) -> &'t [Link] {
    let is_accepted = |turn: &Receipt| {
        let is_approved = !turn.work.needs_review || todo.state.review.approved == Some(turn.turn);
        turn.result == Some(ResultKind::ValidatedCompletion) && is_approved
    };
    let spent: Vec<&Link> = turns
        .iter()
        .filter(|turn| is_accepted(turn) || turn.work.undoes.is_some())
        .flat_map(|turn| &turn.evidence)
        .collect();
    let links = &todo.state.evidence;
    let last_spent = links.iter().rposition(|link| spent.contains(&link));
    &links[last_spent.map_or(0, |at| at + 1)..]
}

/// Leaves the verdict on a todo's submitted work to the owner.
pub(super) fn ask_owner(tx: &mut Tx, id: TodoId, why: &str) -> Result<GateId, Refusal> {
    let todo = tx.goal().todo(id)?;
    let turn = submission(todo).ok_or(Refusal::Outdated {})?.turn;
    let text = excerpt(&todo.spec.text, 120);
    let question = format!("\"{text}\" is finished, but {why}. Accept it as it is?");
    Ok(gate::raise(
        tx,
        &question,
        GateKind::Review { turn },
        vec![id],
    ))
}
