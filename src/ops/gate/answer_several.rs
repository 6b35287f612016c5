//! `gate approve A B` and its like: one answer to several gates.
//!
//! Each gate gets a commit of its own, so that the log of a gate is complete. All the answers are
//! tried first without writing, so that one which is refused leaves every gate as it was.

use serde::Serialize;

use crate::model::{GateId, Id, Prefix, excerpt};
use crate::ops::gate::answer::{AnswerGateRequest, answer};
use crate::ops::gate::find;
use crate::ops::{Context, Response, Result};
use crate::view::GateView;
use crate::view::render::{Wording, Words};

#[derive(Debug)]
pub struct AnswerGatesRequest {
    pub first: AnswerGateRequest,
    /// The further gates that get the same answer.
    pub others: Vec<Prefix<GateId>>,
}

#[derive(Serialize)]
pub struct AnswerGatesResponse {
    pub gates: Vec<GateView>,
}

/// The response names the commit of the last answer.
pub fn answer_several(
    ctx: &Context,
    request: &AnswerGatesRequest,
) -> Result<Response<AnswerGatesResponse>> {
    let ids = distinct_gates(ctx, request)?;
    let answer_one = |id: GateId, dry_run: bool| {
        let mut step = ctx.step(&id.to_string());
        step.options.dry_run = dry_run;
        let request = AnswerGateRequest {
            gate: id.into(),
            ..request.first.clone()
        };
        answer(&step, &request)
    };
    for id in &ids {
        answer_one(*id, true)?;
    }
    let mut response = Response::read(AnswerGatesResponse { gates: vec![] });
    for id in ids {
        let answered = answer_one(id, ctx.options.dry_run)?;
        response.body.gates.push(answered.body.gate);
        response.write = answered.write;
    }
    Ok(response)
}

fn distinct_gates(ctx: &Context, request: &AnswerGatesRequest) -> Result<Vec<GateId>> {
    let snapshot = ctx.read_fresh()?;
    let mut ids = vec![];
    for prefix in [&request.first.gate].into_iter().chain(&request.others) {
        let (_, gate) = find(ctx, &snapshot, *prefix)?;
        if !ids.contains(&gate.id) {
            ids.push(gate.id);
        }
    }
    Ok(ids)
}

impl Wording for AnswerGatesResponse {
    fn words(&self) -> Words {
        let mut text = String::new();
        for GateView { row, .. } in &self.gates {
            let question = excerpt(&row.question, 60);
            text += &format!("{}  {}  {question}\n", row.gate_id.short(), row.status);
            if let Some(next) = &row.next_command {
                text += &format!("  Next: {next}\n");
            }
        }
        text.into()
    }
}
