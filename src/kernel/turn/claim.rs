//! Opening a turn.
//!
//! A claim chooses a todo, closes the turn that last held it if that is still open, and opens its
//! own. The goal's quota and pause are checked here, under the store's lock, whatever `should-run`
//! told the caller before. A goal with no work gets a planning turn (see `planning`).

use serde::{Deserialize, Serialize};

use crate::kernel::code::scope::TurnDiff;
use crate::kernel::decide::{self, Action};
use crate::kernel::todo::plan;
use crate::kernel::turn::ending::{self, Ending};
use crate::kernel::turn::{OpenTurn, Strike, holder, lease, planning, review, stall, wording};
use crate::kernel::{Board, Hold, Refusal, Tx, branch};
use crate::model::{
    AgentId, Claim, Code, GateId, Op, ReceiptKind, ResultKind, Span, Status, Text, Todo, TodoId,
    TurnId,
};

/// What the caller asks for.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClaimOptions {
    /// None takes the first todo that is ready.
    pub todo: Option<TodoId>,
    /// The length of the lease.
    pub ttl: Option<Span>,
    /// Replace a holder whose lease is still live.
    pub take_over: bool,
}

/// What was seen of the caller's worktree just before the claim.
pub struct WorktreeAtClaim<'a> {
    pub code: &'a Code,
    /// The length of HEAD's reflog.
    pub reflog: usize,
    /// The branch that is checked out, if any.
    pub branch: Option<&'a Text>,
    /// What the turns that [`replaceable`] lists have changed.
    pub turn_diffs: &'a [TurnDiff],
}

impl WorktreeAtClaim<'_> {
    /// What the todo's open turn has changed, if that was observed.
    fn turn_diff_of(&self, todo: &Todo) -> Option<&TurnDiff> {
        let turn = todo.state.claim.as_ref()?.turn;
        self.turn_diffs.iter().find(|diff| diff.turn == turn)
    }
}

/// The turn that a claim opened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claimed {
    pub todo_id: TodoId,
    pub turn_id: TurnId,
    pub claimed_by: AgentId,
    /// What the turn is to do.
    pub decision: Action,
}

/// The turns in the caller's worktree that the claim might close. What they have changed must be
/// observed beforehand, since the kernel cannot look for itself.
pub fn replaceable<'a>(board: &Board<'a>, options: &ClaimOptions) -> Vec<OpenTurn<'a>> {
    let goal = board.goal;
    let mut turns = vec![];
    for (todo, claim) in goal.claims() {
        if !is_in_callers_worktree(board, claim) {
            continue;
        }
        let may_be_chosen = options.todo.is_none_or(|id| id == todo.id);
        let lease = board.lease(todo);
        let has_lapsed = lease.is_some_and(|lease| !lease.keeps_out(board.caller));
        if todo.is_plan() || (may_be_chosen && (has_lapsed || options.take_over)) {
            turns.push(OpenTurn { goal, todo, claim });
        }
    }
    turns
}

/// Opens a turn for the caller. If the todo chosen turns out to need the owner, it is put behind a
/// gate and the choice is made again. Such a gate is kept even if the claim is then refused.
pub fn claim(
    tx: &mut Tx,
    options: &ClaimOptions,
    worktree: &WorktreeAtClaim,
) -> Result<Claimed, Refusal> {
    let ttl = lease::checked_ttl(options.ttl.unwrap_or(lease::DEFAULT_TTL))?;
    close_finished_planning(tx, worktree)?;
    loop {
        let id = match select(tx, options)? {
            Some(id) => id,
            None => planning::add_todo(tx),
        };
        branch::require_to_claim(&tx.board(), tx.goal().todo(id)?, worktree.branch)?;
        let mut gate_id = close_previous_turn(tx, id, worktree)?;
        if gate_id.is_none() {
            gate_id = plan::ask_for_scope(tx, &[id])?;
        }
        if gate_id.is_some() {
            let message = tx.describe_todo_as(Op::Ask, "ask the owner about", id)?;
            message.gate_id = gate_id;
            tx.edits.on_record = true;
            continue;
        }
        if tx.goal().todo(id)?.is_closed() {
            // The previous turn was a planning turn that had done its job, so take what it planned.
            let next = ClaimOptions {
                ttl: Some(ttl),
                ..ClaimOptions::default()
            };
            return claim(tx, &next, worktree);
        }
        return open(tx, id, ttl, worktree);
    }
}

/// Closes the caller's planning turn if that has done its job. So an agent can add todos and claim
/// the first of them, without settling in between.
fn close_finished_planning(tx: &mut Tx, worktree: &WorktreeAtClaim) -> Result<(), Refusal> {
    let board = tx.board();
    let finished = board
        .callers_claims()
        .find(|todo| planning::has_planned(board.goal, todo));
    let Some(todo) = finished else {
        return Ok(());
    };
    let id = todo.id;
    let turn_diff = worktree.turn_diff_of(todo);
    let ending = Ending::new(ResultKind::ValidatedCompletion, Strike::Clear);
    ending::close(tx, id, ending, turn_diff.into())?;
    Ok(())
}

/// The todo to start, or None for a planning turn. Refuses if no turn may start.
fn select(tx: &mut Tx, options: &ClaimOptions) -> Result<Option<TodoId>, Refusal> {
    let board = tx.board();
    let todo = candidate(&board, options)?;
    let mut needs_owner = false;
    // In a stopped goal the refusal is about the goal, whatever holds the todo.
    if let Some(todo) = todo
        && board.pause().is_none()
    {
        refuse_if_held_back(&board, todo, options)?;
        needs_owner = options.take_over && is_held_elsewhere(&board, todo);
    }
    refuse_if_no_turn_may_run(&board, todo)?;
    let id = todo.map(|todo| todo.id);
    if needs_owner {
        tx.require_owner("take over a turn from another worktree")?;
    }
    Ok(id)
}

/// The todo named; else, to take over, one that is held in this worktree; else the first ready.
fn candidate<'a>(board: &Board<'a>, options: &ClaimOptions) -> Result<Option<&'a Todo>, Refusal> {
    if let Some(id) = options.todo {
        return Ok(Some(board.goal.todo(id)?));
    }
    if options.take_over {
        for (todo, claim) in board.goal.claims() {
            if is_in_callers_worktree(board, claim) && board.gate_on(todo).is_none() {
                return Ok(Some(todo));
            }
        }
    }
    Ok(board.frontier().next())
}

fn refuse_if_held_back(board: &Board, todo: &Todo, options: &ClaimOptions) -> Result<(), Refusal> {
    let hold = match board.hold(todo) {
        Some(Hold::Held(_)) if options.take_over => board.hold_if_unclaimed(todo),
        // A back-off guides the choice of a todo. It does not forbid one that is asked for by name.
        Some(Hold::NotBefore(_)) => None,
        hold => hold,
    };
    match hold {
        Some(hold) => Err(hold.refusal(todo, board.caller)),
        None => Ok(()),
    }
}

/// Whether the todo has a live turn in another worktree, which was not passed to the caller.
fn is_held_elsewhere(board: &Board, todo: &Todo) -> bool {
    let Some(Hold::Held(lease)) = board.hold(todo) else {
        return false;
    };
    let passed_to_caller = lease.claim.handed_over && lease.claim.agent == board.caller.agent;
    !is_in_callers_worktree(board, lease.claim) && !passed_to_caller
}

fn is_in_callers_worktree(board: &Board, claim: &Claim) -> bool {
    claim.place.worktree == board.caller.place.worktree
}

/// Makes the decision of `should-run` for this todo, and refuses unless a turn may run.
fn refuse_if_no_turn_may_run(board: &Board, todo: Option<&Todo>) -> Result<(), Refusal> {
    let Some(refusal) = decide::decide_on(board, todo).refusal(&board.goal.goal) else {
        return Ok(());
    };
    // If the work is taken, saying who has it helps more than saying that there is none.
    if matches!(refusal, Refusal::NothingToClaim { .. }) {
        for todo in board.queue() {
            if let Some(held @ Hold::Held(_)) = board.hold(todo) {
                return Err(held.refusal(todo, board.caller));
            }
        }
    }
    Err(refusal)
}

/// Closes and charges the todo's open turn, if it has one. Returns the gate if the todo has
/// stalled, which one that inherited its strikes can do before its first turn.
fn close_previous_turn(
    tx: &mut Tx,
    id: TodoId,
    worktree: &WorktreeAtClaim,
) -> Result<Option<GateId>, Refusal> {
    let todo = tx.goal().todo(id)?;
    if todo.state.claim.is_none() {
        return stall::gate_if_stalled(tx, id, stall::OnStall::Ask);
    }
    let turn_diff = worktree.turn_diff_of(todo);
    let ending = Ending::new(ResultKind::LeaseLost, Strike::Add);
    Ok(ending::close(tx, id, ending, turn_diff.into())?.gate_id)
}

fn open(
    tx: &mut Tx,
    id: TodoId,
    ttl: Span,
    worktree: &WorktreeAtClaim,
) -> Result<Claimed, Refusal> {
    let decision = Action::on(tx.goal().todo(id)?);
    let is_review = decision == Action::Review;
    let mut agent = &tx.caller.agent;
    if is_review && let Some(name) = review::name_to_review_under(&tx.caller, tx.goal().todo(id)?) {
        agent = name;
    }
    let claim = Claim {
        agent: agent.clone(),
        turn: tx.id(),
        opened_at: tx.now,
        renewed_at: tx.now,
        expires_at: tx.now + ttl,
        used: Span::default(),
        place: tx.caller.place.clone(),
        code: tx.add_code(worktree.code),
        reflog: worktree.reflog,
        branch: worktree.branch.cloned(),
        hosted: tx.caller.is_runner,
        is_review,
        orphaned: false,
        handed_over: false,
        byproducts: vec![],
        wording: Some(wording::digest(tx.goal(), tx.goal().todo(id)?)),
        proposal: None,
    };
    let claimed = Claimed {
        todo_id: id,
        turn_id: claim.turn,
        claimed_by: claim.agent.clone(),
        decision,
    };
    // The opening receipt holds what the turn costs if it is never closed: its whole lease.
    let slots = lease::slots(&tx.goal().goal.quota, ttl);
    let mut receipt = ending::new_receipt(tx, id, &claim, ReceiptKind::Opened, slots);
    receipt.code = Some(claim.code.clone());
    receipt.work.is_review = is_review;
    tx.add(receipt);

    let has_branch = tx.goal().goal.branch.is_some();
    let todo = tx.edit(id)?;
    holder::record_worker(todo, &claim.agent);
    if has_branch && !is_review {
        todo.state.branch.clone = Some(claim.place.clone.clone());
    }
    todo.state.claim = Some(Box::new(claim));
    todo.state.not_before = None;
    todo.state.lacks_access = false;
    // The todo may have been deferred until a condition that has come true.
    todo.state.status = Status::Open;
    todo.state.reason = None;
    tx.describe_todo(
        if is_review {
            "start to review"
        } else {
            "claim"
        },
        id,
    )?;
    Ok(claimed)
}
