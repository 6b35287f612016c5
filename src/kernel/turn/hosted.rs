//! Ending a hosted turn. The host proposes and the kernel decides; whatever happens, the turn is closed and charged.

use serde::{Deserialize, Serialize};

use crate::kernel::gate::{self, Question};
use crate::kernel::todo::plan::{self, NewTodo};
use crate::kernel::turn::settle::{self, ObservedWork, TurnReport};
use crate::kernel::turn::{self, Closed, Ending, Release, Strike};
use crate::kernel::{Refusal, Tx, todo};
use crate::model::{
    NoteKind, Op, Prefix, Receipt, ReceiptKind, ResultKind, Text, TodoId, TodoKind, TurnId, Usage,
    excerpt, word_enum,
};

word_enum! {
    /// The steps of a hosted turn, in order. The last four are one commit.
    Phase {
        HostExecute = "host_execute",
        TypedResult = "typed_result",
        Validation = "validation",
        DurableWriteback = "durable_writeback",
        QuotaSpend = "quota_spend",
        SchedulerApply = "scheduler_apply",
        SchedulerAck = "scheduler_ack",
        TerminalCloseout = "terminal_closeout",
    }
}

word_enum! {
    /// How a host failed.
    Fault {
        Missing = "missing_binary",
        NotLoggedIn = "not_logged_in",
        RateLimited = "rate_limited",
        Interrupted = "interrupted",
        CostLimit = "cost_limit",
        TimedOut = "timed_out",
        TooMuchOutput = "too_much_output",
        Crashed = "crashed",
        NoResult = "no_result",
        InvalidResult = "invalid_result",
        WrongTurnKey = "wrong_turn_key",
    }
}

impl Fault {
    /// Whether the host was denied its chance, so that the todo is not to blame.
    pub fn is_external(self) -> bool {
        matches!(
            self,
            Self::Missing
                | Self::NotLoggedIn
                | Self::RateLimited
                | Self::Interrupted
                | Self::CostLimit
        )
    }

    pub fn phase(self) -> Phase {
        match self {
            Self::NoResult | Self::InvalidResult | Self::WrongTurnKey => Phase::TypedResult,
            _ => Phase::HostExecute,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{}: {detail}", fault.to_string().replace('_', " "))]
pub struct HostFailure {
    pub fault: Fault,
    pub detail: Text,
}

impl HostFailure {
    pub fn new(fault: Fault, detail: impl ToString) -> Self {
        Self {
            fault,
            detail: Text::clipped(&excerpt(&detail.to_string(), 400)),
        }
    }
}

/// A host's result.
#[derive(Clone, Debug)]
pub struct HostProposal {
    pub kind: ResultKind,
    pub report: TurnReport,
    pub new_todos: Vec<NewTodo>,
    pub gate: Option<Question>,
}

impl HostProposal {
    /// Whether it asks for the turn to be settled, and so for the guard and the checks.
    pub fn settles(&self) -> bool {
        matches!(
            self.kind,
            ResultKind::ValidatedCompletion | ResultKind::ValidatedProgress
        )
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Concluded {
    #[serde(flatten)]
    pub closed: Closed,
    pub failed_phase: Option<Phase>,
    /// Why it ended as it did, where that is not what the host proposed.
    pub reason: Option<Text>,
    pub new_todo_ids: Vec<TodoId>,
}

/// `objection` is a refusal that came before the checks could run.
pub fn conclude(
    tx: &mut Tx,
    id: TodoId,
    answer: Result<&HostProposal, &HostFailure>,
    usage: Usage,
    observed: &ObservedWork,
    objection: Option<&Refusal>,
) -> Result<Concluded, Refusal> {
    let report = TurnReport {
        usage,
        turn: Some(observed.turn_diff.turn.into()),
        ..answer
            .map(|proposal| proposal.report.clone())
            .unwrap_or_default()
    };
    match turn::held_claim(&tx.board(), tx.goal().todo(id)?, report.turn) {
        Err(Refusal::LeaseLost { .. }) => return Err(settle::refuse_late(tx, id, &report)),
        held => held?,
    };
    let unsettled = |tx: &mut Tx, result: ResultKind, strike, summary: Option<Text>| {
        tx.add_notes(id, NoteKind::Decision, &report.decisions)?;
        tx.add_notes(id, NoteKind::Tried, &report.tried)?;
        tx.add_notes(id, NoteKind::Note, &report.notes)?;
        tx.describe_todo_as(
            Op::Release,
            &format!("{} on", result.to_string().replace('_', " ")),
            id,
        )?
        .detail = summary.clone();
        turn::abandon(
            tx,
            id,
            Ending {
                summary,
                usage,
                ..Ending::new(result, strike)
            },
            Some(&observed.turn_diff),
        )
    };
    let proposal = match answer {
        Ok(proposal) => proposal,
        Err(failure) => {
            let (strike, reason) = (
                if failure.fault.is_external() {
                    Strike::Keep
                } else {
                    Strike::Add
                },
                Text::clipped(&failure.to_string()),
            );
            let closed = unsettled(tx, ResultKind::HostFailure, strike, Some(reason.clone()))?;
            return Ok(Concluded {
                closed,
                failed_phase: Some(failure.fault.phase()),
                reason: Some(reason),
                new_todo_ids: vec![],
            });
        }
    };

    let todo = tx.goal().todo(id)?.clone();
    let is_replan = proposal.kind == ResultKind::ReplanRequired
        && todo.kind == TodoKind::Work
        && !proposal.new_todos.is_empty();
    let add = |tx: &mut Tx| Ok(plan::add(tx, &proposal.new_todos)?.todo_ids);
    let new_todo_ids = if proposal.new_todos.is_empty() {
        vec![]
    } else {
        optional(tx, id, add)?.unwrap_or_default()
    };
    let question = question_in(proposal);
    // A question blocks its todo, unless that todo is ending: then it is about what comes next.
    let is_last_word = todo.is_plan() || proposal.kind == ResultKind::ValidatedCompletion;
    let ask = |tx: &mut Tx, blocks: &[TodoId]| {
        let question = question.clone().map(|question| Question {
            blocks: blocks.iter().copied().map(Into::into).collect(),
            ..question
        });
        let asked = question
            .map(|question| {
                optional(tx, id, |tx| {
                    gate::ask(tx, &question, Some(&observed.turn_diff.code))
                })
            })
            .transpose()?;
        Ok::<_, Refusal>(asked.flatten().map(|asked| asked.gate_id))
    };
    let mut gate_id = if is_last_word { ask(tx, &[])? } else { None };

    let (mut failed_phase, mut reason) = (None, None);
    let mut closed = if proposal.settles() {
        match objection.cloned().map_or_else(
            || tx.attempt(|tx| settle::settle(tx, id, &report, observed)),
            Err,
        ) {
            Ok(settled) => settled.closed,
            Err(refusal) => {
                let (result, strike) = match refusal {
                    Refusal::CheckFailed {
                        result_kind: ResultKind::Wait,
                        ..
                    } => (ResultKind::Wait, Strike::Keep),
                    Refusal::Gated { .. } => (ResultKind::UserActionRequired, Strike::Keep),
                    _ => (ResultKind::ValidationFailed, Strike::Add),
                };
                failed_phase =
                    (result == ResultKind::ValidationFailed).then_some(Phase::Validation);
                reason = Some(Text::clipped(&match &refusal {
                    Refusal::CheckFailed { check, .. } => format!("the check {}", check.describe()),
                    other => other.to_string(),
                }));
                let said = report
                    .summary
                    .iter()
                    .map(|summary| format!("\nThe host said: {summary}"));
                unsettled(
                    tx,
                    result,
                    strike,
                    Some(Text::clipped(
                        &reason
                            .iter()
                            .map(Text::to_string)
                            .chain(said)
                            .collect::<String>(),
                    )),
                )?
            }
        }
    } else {
        if !is_last_word {
            gate_id = ask(tx, &[id])?;
        }
        let excused =
            tx.board().gate_on(&todo).is_some() || (is_replan && !todo.state.turns.is_empty());
        unsettled(
            tx,
            proposal.kind,
            if excused { Strike::Keep } else { Strike::Add },
            report.summary.clone(),
        )?
    };

    let message = tx.edits.message.clone();
    if gate_id.is_none() && proposal.kind == ResultKind::ValidatedProgress {
        gate_id = ask(tx, &[id])?;
    }
    if is_replan && !new_todo_ids.is_empty() {
        let by: Vec<Prefix<TodoId>> = new_todo_ids.iter().copied().map(Into::into).collect();
        optional(tx, id, |tx| {
            todo::supersede(
                tx,
                id,
                None,
                &by,
                &[],
                &Release {
                    reason: report.summary.clone(),
                    tried: vec![],
                    turn_diff: None,
                },
            )
        })?;
    }
    tx.edits.message = message;
    closed.gate_id = closed.gate_id.or(gate_id);
    Ok(Concluded {
        closed,
        failed_phase,
        reason,
        new_todo_ids,
    })
}

/// A host that needs a person and names no question asks with its summary.
fn question_in(proposal: &HostProposal) -> Option<Question> {
    let text = || {
        proposal.report.summary.clone().unwrap_or_else(|| {
            Text::clipped("The host needs you, and did not say why. Let it go on?")
        })
    };
    let implied = (proposal.kind == ResultKind::UserActionRequired).then(|| Question::from(text()));
    proposal.gate.clone().or(implied)
}

/// The note that tells the next turn of a proposal that came to nothing.
pub fn refusal_note(why: impl std::fmt::Display) -> Text {
    Text::clipped(&format!("loopx refused a proposal: {why}"))
}

/// A proposal that the rules refuse does not cost the turn's work. The next turn is told why.
fn optional<T>(
    tx: &mut Tx,
    id: TodoId,
    part: impl FnOnce(&mut Tx) -> Result<T, Refusal>,
) -> Result<Option<T>, Refusal> {
    match tx.attempt(part) {
        Ok(value) => Ok(Some(value)),
        Err(refusal) => tx
            .add_notes(id, NoteKind::Tried, &[refusal_note(refusal)])
            .map(|()| None),
    }
}

/// Adds the host's usage to a turn that was closed without it: by the host itself, or by whoever replaced it.
pub fn charge_usage(tx: &mut Tx, turn: TurnId, usage: Usage) -> Result<(), Refusal> {
    let closing = tx
        .goal()
        .receipts
        .iter()
        .filter(|receipt| receipt.turn == turn && receipt.kind != ReceiptKind::Opened)
        .max_by_key(|receipt| receipt.at);
    let Some(closing) = closing
        .filter(|closing| usage != Usage::default() && closing.usage != usage)
        .cloned()
    else {
        return Ok(());
    };
    let raised = Receipt {
        usage,
        ..crate::kernel::goal::spend::raised(tx, &closing)
    };
    tx.add(raised);
    tx.describe_todo_as(
        Op::Spend,
        &format!("charge {} tokens for", usage.tokens),
        closing.todo,
    )?
    .turn_id = Some(turn);
    Ok(())
}
