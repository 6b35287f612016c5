//! The original LoopX's host protocol, so that a host that was written for it runs unchanged.
//!
//! Nothing shows which protocol a host was written for. So every generic host gets the original's
//! keys beside ours, and any host's result may use the original's forms.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::host::run::proposal::{HOST_KINDS, OneOrMoreTexts, clipped_texts};
use crate::host::run::{HostInput, HostSettings, ProtocolExtension, ResultExtras};
use crate::kernel::turn::review;
use crate::model::{Opinion, ResultKind};

pub const EXTENSION: ProtocolExtension = ProtocolExtension {
    input_keys,
    read_result,
};

/// The keys of a result that the original has and loopx does not, with its kind.
#[derive(Deserialize)]
struct OriginalResult {
    result_kind: Option<String>,
    classification: Option<String>,
    work_evidence: Option<OneOrMoreTexts>,
    validation_evidence: Option<OneOrMoreTexts>,
}

fn input_keys(input: &HostInput, settings: &HostSettings) -> Map<String, Value> {
    let todo = input.todo;
    let session = json!({ "action": if settings.resume { "resume" } else { "start_new" } });
    let mut result_contract = json!({
        "schema_version": "loopx_turn_result_v0",
        "result_kinds": HOST_KINDS,
        "completed_phases": ["host_execute", "typed_result"],
    });
    if review::asks_for_verdict(todo) {
        result_contract["verdicts"] = json!([Opinion::Approve, Opinion::RequestChanges]);
    }
    let turn_envelope = json!({
        "goal_id": input.goal.goal.id,
        "action": {
            "selected_todo": {
                "todo_id": todo.id,
                "text": todo.spec.text,
                "priority": todo.spec.priority,
            },
            "recommended_action": todo.spec.text,
        },
        "required_reads": [],
    });
    Map::from_iter([
        ("schema_version".into(), "loopx_turn_host_request_v0".into()),
        ("route".into(), "ready_for_host".into()),
        ("session".into(), session),
        ("result_contract".into(), result_contract),
        ("turn_envelope".into(), turn_envelope),
    ])
}

fn read_result(result: &Value) -> serde_json::Result<ResultExtras> {
    let original = OriginalResult::deserialize(result)?;
    let kind = match original.result_kind.as_deref() {
        Some("iteration_failed") => Some(ResultKind::RepairRequired),
        _ => None,
    };
    // The original's evidence is prose that nothing has checked, so it is kept as notes.
    let mut notes = clipped_texts(original.work_evidence);
    notes.extend(clipped_texts(original.validation_evidence));
    Ok(ResultExtras {
        kind,
        summary: original.classification,
        notes,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::EXTENSION;
    use crate::host::run::proposal;
    use crate::kernel::turn::hosted::{Fault, HostFailure, HostProposal};
    use crate::model::ResultKind;

    fn parse(result: &Value) -> Result<HostProposal, HostFailure> {
        let turn = "turn_a6cc38805d19e4b2".parse().unwrap();
        proposal::parse(result, turn, Some(EXTENSION))
    }

    #[test]
    fn a_result_in_the_originals_form_is_read_as_ours() {
        let proposal = parse(&json!({
            "result_kind": "iteration_failed",
            "summary": " ",
            "classification": "tests_fail",
            "next_action": "Try again",
            "work_evidence": "Edited the styles",
            "validation_evidence": ["Ran the tests"],
        }))
        .unwrap();
        assert_eq!(proposal.kind, ResultKind::RepairRequired);
        assert_eq!(proposal.report.summary.as_deref(), Some("tests_fail"));
        let notes: Vec<&str> = proposal.report.notes.iter().map(|note| &**note).collect();
        assert_eq!(
            notes,
            ["Next: Try again", "Edited the styles", "Ran the tests"]
        );
    }

    #[test]
    fn a_key_of_the_originals_with_the_wrong_type_makes_the_result_invalid() {
        let failure = parse(&json!({ "result_kind": "wait", "work_evidence": 5 })).unwrap_err();
        assert_eq!(failure.fault, Fault::InvalidResult);
    }
}
