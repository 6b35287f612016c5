//! An answer from the page. The rules are those of `gate approve`, `reject` and `answer`.

use serde::Deserialize;

use crate::model::{GateId, GateKind, Id, Invalid, Oid, Verdict, Via};
use crate::ops::gate::answer::AnswerGateRequest;
use crate::ops::{self, Context, Result};

#[derive(Deserialize)]
struct Form {
    gate: GateId,
    verdict: Verdict,
    /// Counted from 1. The option's text might not come back from a browser as it went.
    option: Option<usize>,
    #[serde(default)]
    text: String,
    /// The HEAD that the page showed, if the owner chose it over the commit at which the gate was asked.
    commit: Option<Oid>,
}

/// Records the answer, and says what was done.
pub fn answer(ctx: &Context, body: &[u8]) -> Result<String> {
    let form: Form = serde_urlencoded::from_bytes(body)
        .map_err(|error| Invalid(error.to_string()).at("the form"))?;
    let snapshot = ctx.read()?;
    let (_, gate) = ops::gate::find(ctx, &snapshot, form.gate.into())?;
    let options = if let GateKind::Question { options } = &gate.kind {
        &options[..]
    } else {
        &[]
    };
    let option = |number: usize| {
        options
            .get(number.wrapping_sub(1))
            .cloned()
            .ok_or_else(|| Invalid::not(&number.to_string(), "an option"))
    };

    let is_yes = form.verdict != Verdict::Rejected;
    let reply = AnswerGateRequest {
        gate: form.gate.into(),
        reason: None,
        verdict: form.verdict,
        option: form.option.filter(|_| is_yes).map(option).transpose()?,
        text: (!form.text.trim().is_empty())
            .then(|| form.text.parse())
            .transpose()?,
        relayed: false,
        via: Some(Via::Dashboard),
        commit: form.commit.filter(|_| is_yes).map(|id| id.to_string()),
    };
    if reply.option.is_none() && reply.text.is_none() && reply.verdict == Verdict::Answered {
        let missing = if options.is_empty() {
            "write the answer first"
        } else {
            "choose an option, or write an answer"
        };
        return Err(Invalid::new(missing).into());
    }
    let write = ops::gate::answer::answer(ctx, &reply)?.write;
    let local = write
        .as_ref()
        .and_then(|write| write.sync_error.as_ref())
        .map(|why| format!(" Only on this machine until `loopx sync`: {why}"));
    let commit = write.and_then(|write| write.commit);
    let commit = commit.as_ref().unwrap_or(&snapshot.version.commit).short();
    Ok(format!(
        "You {} {}, in state commit {commit}.{}",
        form.verdict,
        form.gate.short(),
        local.unwrap_or_default()
    ))
}
