//! What a hosted turn is charged beyond its closing receipt, and what is taken back.

use crate::kernel::goal::charge::TurnCharge;
use crate::kernel::goal::spend;
use crate::kernel::turn::hosted::HostTry;
use crate::kernel::turn::lease::{self, Lease};
use crate::kernel::{Draft, Refusal, Tx};
use crate::model::{Op, Receipt, ReceiptKind, Record, ResultKind, Span, TodoId, TurnId, Usage};

/// Sets an open turn's used time to what its runner measured. The lease's own clock also ran while
/// the machine slept, and while the runner could not write.
pub(super) fn set_time_used(tx: &mut Tx, id: TodoId, used: Span) -> Result<(), Refusal> {
    let now = tx.now;
    let Some(lease) = Lease::of(tx.goal(), tx.goal().todo(id)?, now) else {
        return Ok(());
    };
    let ttl = lease.claim.ttl();
    if let Some(claim) = &mut tx.edit(id)?.state.claim {
        claim.used = used;
        claim.renewed_at = now;
        claim.expires_at = now + ttl;
    }
    Ok(())
}

/// Charges a host's usage and time to a turn that was closed without them, by the host itself or by
/// whoever replaced it. Writes nothing if the turn has been charged as much.
pub fn charge_host(tx: &mut Tx, turn: TurnId, usage: Usage, time: Span) -> Result<(), Refusal> {
    let Some(closing) = closing_receipt(tx, turn) else {
        return Ok(());
    };
    let receipts = tx.goal().receipts.iter();
    let charged = TurnCharge::of(receipts.filter(|receipt| receipt.turn == turn));
    let slots = lease::slots(&tx.goal().goal.quota, time).max(charged.slots);
    let further_cost = usage.cost.minus(charged.usage.cost);
    if slots == charged.slots
        && usage.tokens <= charged.usage.tokens
        && further_cost.amount() == 0.0
    {
        return Ok(());
    }
    let raised = Receipt {
        slots,
        usage,
        ..spend::raised(tx, &closing)
    };
    tx.add(raised);
    if further_cost.amount() > 0.0 {
        let state = &mut tx.edit(closing.todo)?.state;
        state.cost = state.cost.plus(further_cost);
    }
    let message = tx.describe_todo_as(Op::Spend, "charge the host's run for", closing.todo)?;
    message.turn_id = Some(turn);
    Ok(())
}

/// Takes back the strikes and the turns of tries that have turned out to be the host's fault.
pub fn excuse(draft: &mut Draft, tries: &[HostTry]) -> Result<(), Refusal> {
    for failed in tries {
        if let Ok(mut tx) = draft.within(&failed.goal) {
            excuse_turn(&mut tx, failed.turn)?;
        }
    }
    Ok(())
}

fn excuse_turn(tx: &mut Tx, turn: TurnId) -> Result<(), Refusal> {
    let mut receipts = tx.goal().receipts.iter();
    let is_excused = receipts.any(|receipt| receipt.turn == turn && receipt.work.host_at_fault);
    let Some(closing) = closing_receipt(tx, turn) else {
        return Ok(());
    };
    if is_excused || closing.result != Some(ResultKind::HostFailure) {
        return Ok(());
    }
    let mut raised = spend::raised(tx, &closing);
    raised.work.host_at_fault = true;
    tx.add(raised);
    if tx.goal().todo(closing.todo)?.is_closed() {
        return Ok(());
    }
    let state = &mut tx.edit(closing.todo)?.state;
    state.strikes = state.strikes.saturating_sub(1);
    if closing.evidence.is_empty() {
        state.turns.retain(|link| *link != closing.link());
    }
    Ok(())
}

fn closing_receipt(tx: &Tx, turn: TurnId) -> Option<Receipt> {
    let receipts = tx.goal().receipts.iter();
    let closings = receipts.filter(|it| it.turn == turn && it.kind == ReceiptKind::Closed);
    closings.max_by_key(|receipt| receipt.at).cloned()
}
