//! A host's result, read into a proposal. It is a model's output: nothing in it is believed, and all of it is bounded.

use serde::Deserialize;
use serde_json::Value;

use crate::import;
use crate::kernel::gate::Question;
use crate::kernel::turn::hosted::{Fault, HostFailure, HostProposal, refusal_note};
use crate::kernel::turn::settle::TurnReport;
use crate::model::{Digest, Invalid, MAX_ITEMS, ResultKind, Text, TurnId, listed};

/// What hosts that take a schema are given. It is strict, as Codex requires: every key, and no others.
pub const SCHEMA: &str = include_str!("../../../templates/turn/result.schema.json");

pub const HOST_KINDS: [ResultKind; 6] = [
    ResultKind::ValidatedCompletion,
    ResultKind::ValidatedProgress,
    ResultKind::RepairRequired,
    ResultKind::ReplanRequired,
    ResultKind::UserActionRequired,
    ResultKind::Wait,
];

#[derive(Deserialize)]
struct Written {
    result_kind: String,
    turn_key: Option<String>,
    summary: Option<String>,
    next_action: Option<String>,
    evidence: Option<Texts>,
    decisions: Option<Texts>,
    tried: Option<Texts>,
    new_todos: Option<Value>,
    gate: Option<WrittenGate>,
    // The original LoopX's keys. Its evidence is prose that nothing checked, so it is kept as notes.
    classification: Option<String>,
    work_evidence: Option<Texts>,
    validation_evidence: Option<Texts>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a text or a list of texts")]
enum Texts {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
struct WrittenGate {
    question: Option<String>,
    options: Option<Texts>,
    command: Option<String>,
    readback: Option<String>,
    write_scope: Option<Texts>,
}

fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

fn strings(texts: Option<Texts>) -> impl Iterator<Item = String> {
    let all = match texts {
        Some(Texts::One(text)) => vec![text],
        Some(Texts::Many(texts)) => texts,
        None => vec![],
    };
    all.into_iter()
        .filter_map(|text| given(Some(text)))
        .take(MAX_ITEMS)
}

/// Prose that is too long is cut, since refusing it would waste the turn.
fn prose(texts: Option<Texts>) -> Vec<Text> {
    strings(texts).map(|text| Text::clipped(&text)).collect()
}

/// What a result may repeat to show which turn it answers.
pub fn turn_key(turn: TurnId) -> Digest {
    Digest::of(turn.to_string().as_bytes())
}

/// The result in what a host printed: all of it, its last line, or its last fenced block.
pub fn find(text: &str) -> Result<Value, HostFailure> {
    let text = text.trim().trim_start_matches('\u{feff}');
    let fenced = text
        .rsplit("```")
        .nth(1)
        .map(|block| block.trim_start_matches("json"));
    let braced = text
        .find('{')
        .zip(text.rfind('}'))
        .and_then(|(start, end)| text.get(start..=end));
    let mut candidates = [Some(text), text.lines().last(), fenced, braced]
        .into_iter()
        .flatten();
    candidates
        .find_map(|candidate| {
            serde_json::from_str(candidate)
                .ok()
                .filter(Value::is_object)
        })
        .ok_or_else(|| match text {
            "" => HostFailure::new(Fault::NoResult, "the host ended well, and printed nothing"),
            _ => HostFailure::new(
                Fault::InvalidResult,
                format!("the host printed no JSON object, but: {text}"),
            ),
        })
}

pub fn parse(result: &Value, turn: TurnId) -> Result<HostProposal, HostFailure> {
    let written = Written::deserialize(result)
        .map_err(|error| HostFailure::new(Fault::InvalidResult, error))?;
    if written
        .turn_key
        .as_deref()
        .is_some_and(|key| key != &*turn_key(turn))
    {
        return Err(HostFailure::new(
            Fault::WrongTurnKey,
            "the result is for another turn",
        ));
    }
    read(written, turn).map_err(|invalid| HostFailure::new(Fault::InvalidResult, invalid))
}

fn read(written: Written, turn: TurnId) -> Result<HostProposal, Invalid> {
    let kind = match &*written.result_kind {
        "iteration_failed" => Some(ResultKind::RepairRequired),
        kind => kind.parse().ok().filter(|kind| HOST_KINDS.contains(kind)),
    };
    let kind = kind.ok_or_else(|| {
        Invalid::not(
            &written.result_kind,
            &format!("one of {}", listed(HOST_KINDS, 6)),
        )
        .at("result_kind")
    })?;
    let new_todos = written
        .new_todos
        .filter(|todos| todos.as_array().is_none_or(|todos| !todos.is_empty()));
    let new_todos = new_todos.map(|todos| {
        import::plan::parse(&format!("{todos:#}"), ".json")
            .map_err(|invalid| invalid.at("new_todos"))
    });
    let mut report = TurnReport {
        complete: kind == ResultKind::ValidatedCompletion,
        turn: Some(turn.into()),
        summary: given(written.summary)
            .or(given(written.classification))
            .map(|text| Text::clipped(&text)),
        evidence: prose(written.evidence),
        notes: given(written.next_action)
            .map(|text| Text::clipped(&format!("Next: {text}")))
            .into_iter()
            .collect(),
        decisions: prose(written.decisions),
        tried: prose(written.tried),
        ..TurnReport::default()
    };
    report.notes.extend(
        prose(written.work_evidence)
            .into_iter()
            .chain(prose(written.validation_evidence)),
    );
    report.notes.truncate(MAX_ITEMS);
    // A todo or a question that cannot be read is dropped, like one that the rules refuse, and the work still counts.
    let mut refuse = |invalid: Invalid| report.tried.insert(0, refusal_note(invalid));
    let gate = written.gate.and_then(|gate| {
        question(gate)
            .map_err(|invalid| refuse(invalid.at("gate")))
            .ok()?
    });
    let new_todos = new_todos
        .and_then(|plan| plan.map_err(&mut refuse).ok())
        .unwrap_or_default()
        .todos;
    report.tried.truncate(MAX_ITEMS);
    Ok(HostProposal {
        kind,
        report,
        new_todos,
        gate,
    })
}

fn question(gate: WrittenGate) -> Result<Option<Question>, Invalid> {
    let Some(text) = given(gate.question) else {
        return Ok(None);
    };
    Ok(Some(Question {
        options: prose(gate.options),
        command: given(gate.command)
            .map(|command| command.parse())
            .transpose()?,
        readback: given(gate.readback)
            .map(|command| command.parse())
            .transpose()?,
        write_scope: strings(gate.write_scope)
            .map(|glob| glob.parse())
            .collect::<Result<_, _>>()?,
        ..Text::clipped(&text).into()
    }))
}
