//! `gate approve`, `gate reject` and `gate answer`, which differ only in their verdict.

use serde::Serialize;

use crate::kernel::gate::{self, GateReply};
use crate::kernel::{Draft, Refusal};
use crate::model::{GateId, GoalId, Invalid, Oid, Op, Prefix, Text, Verdict, Via};
use crate::ops::gate::find;
use crate::ops::{Context, Response, Result, Transition};
use crate::store::Snapshot;
use crate::view::GateView;
use crate::view::render::{Template, Wording, Words};

#[derive(Clone, Debug, Serialize)]
pub struct AnswerGateRequest {
    pub gate: Prefix<GateId>,
    pub verdict: Verdict,
    /// One of the gate's options, or its number counted from 1.
    pub option: Option<Text>,
    /// The answer in words.
    pub text: Option<Text>,
    /// Why. It is stored as a further line of the text.
    pub reason: Option<Text>,
    /// The caller passes on what the owner said.
    pub relayed: bool,
    pub via: Option<Via>,
    /// The git revision to approve a command for, in place of the commit at which it was asked.
    pub commit: Option<String>,
}

#[derive(Serialize)]
pub struct AnswerGateResponse {
    pub gate_id: GateId,
    pub gate: GateView,
}

pub fn answer(ctx: &Context, request: &AnswerGateRequest) -> Result<Response<AnswerGateResponse>> {
    let written = ctx.write(request)?;
    let snapshot = &written.snapshot;
    let (goal, gate) = snapshot.state.find_gate(None, written.value.into())?;
    let body = AnswerGateResponse {
        gate_id: gate.id,
        gate: ctx.view(snapshot).gate(goal, gate)?,
    };
    Ok(Response::wrote(ctx, &written, body))
}

impl AnswerGateRequest {
    fn resolve_commit(&self, ctx: &Context) -> Result<Option<Oid>> {
        let Some(revision) = &self.commit else {
            return Ok(None);
        };
        match ctx.store.repo.resolve(revision) {
            Some(commit) => Ok(Some(commit)),
            None => Err(Invalid::not(revision, "a commit in this repository").into()),
        }
    }

    fn text_with_reason(&self) -> Option<Text> {
        match (&self.text, &self.reason) {
            (Some(text), Some(reason)) => Some(Text::clipped(&format!("{text}\n{reason}"))),
            (Some(only), None) | (None, Some(only)) => Some(only.clone()),
            (None, None) => None,
        }
    }
}

/// A request with its gate and its revision looked up.
pub struct ResolvedAnswer {
    goal_id: GoalId,
    gate_id: GateId,
    reply: GateReply,
}

impl Transition for AnswerGateRequest {
    type Observed = ResolvedAnswer;
    type Outcome = GateId;

    fn op(&self) -> Op {
        gate::op_of(self.verdict)
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<ResolvedAnswer> {
        let reply = GateReply {
            verdict: self.verdict,
            option: self.option.clone(),
            text: self.text_with_reason(),
            relayed: self.relayed,
            via: self.via,
            commit: self.resolve_commit(ctx)?,
        };
        let (goal, gate) = find(ctx, snapshot, self.gate)?;
        Ok(ResolvedAnswer {
            goal_id: goal.goal.id.clone(),
            gate_id: gate.id,
            reply,
        })
    }

    fn decide(
        &self,
        draft: &mut Draft,
        resolved: &ResolvedAnswer,
    ) -> std::result::Result<GateId, Refusal> {
        let mut tx = draft.within(&resolved.goal_id)?;
        gate::answer(&mut tx, resolved.gate_id, &resolved.reply)?;
        Ok(resolved.gate_id)
    }
}

impl Wording for AnswerGateResponse {
    fn words(&self) -> Words {
        Template::Gate.into()
    }
}
