//! One JSON object in and one out. An answer can say only what an agent could, and any other key refuses it whole.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::capability::Step;
use crate::capability::extension::PROTOCOL;
use crate::import;
use crate::kernel::GateStatus;
use crate::kernel::gate::{Question, effect};
use crate::kernel::goal::workflow::Proposal;
use crate::model::{
    EffectStage, FaultKind, Gate, GateId, GoalId, Invalid, NoteKind, Observation, ProviderFault,
    Status, Text, Todo, TodoId, last,
};

/// Of each list, the latest.
const MAX_SENT: usize = 500;

#[derive(Serialize)]
pub struct Request<'a> {
    protocol: u32,
    goal_id: &'a GoalId,
    objective: &'a Text,
    settings: &'a BTreeMap<String, Text>,
    unfinished_todos: usize,
    todos: Vec<SentTodo<'a>>,
    gates: Vec<SentGate<'a>>,
    observations: &'a [Observation],
}

#[derive(Serialize)]
struct SentTodo<'a> {
    todo_id: TodoId,
    text: &'a Text,
    status: Status,
}

#[derive(Serialize)]
struct SentGate<'a> {
    gate_id: GateId,
    status: GateStatus,
    option: Option<&'a Text>,
    text: Option<&'a Text>,
    effect: Option<EffectStage>,
}

impl<'a> Request<'a> {
    pub fn of(Step { goal, workflow, .. }: Step<'a>) -> Self {
        let mut todos: Vec<&Todo> = goal
            .work()
            .filter(|todo| todo.monitor().is_none())
            .collect();
        todos.sort_by_key(|todo| todo.rank);
        let gate = |gate: &'a Gate| SentGate {
            gate_id: gate.id,
            status: goal.status(gate),
            option: goal.answer(gate).and_then(|answer| answer.option.as_ref()),
            text: goal.answer(gate).and_then(|answer| answer.text.as_ref()),
            effect: effect::latest(goal, gate.id).map(|effect| effect.stage),
        };
        Self {
            protocol: PROTOCOL,
            goal_id: &goal.goal.id,
            objective: &goal.goal.objective,
            settings: &workflow.settings,
            unfinished_todos: todos.iter().filter(|todo| !todo.is_closed()).count(),
            todos: last(&todos, MAX_SENT)
                .iter()
                .map(|it| SentTodo {
                    todo_id: it.id,
                    text: &it.spec.text,
                    status: it.state.status,
                })
                .collect(),
            gates: last(&goal.gates, MAX_SENT).iter().map(gate).collect(),
            observations: last(&goal.observations, MAX_SENT),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    protocol: u32,
    #[serde(default)]
    proposals: Vec<Proposed>,
    fault: Option<ProviderFault>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Proposed {
    key: String,
    summary: String,
    data: Value,
    todos: Vec<Value>,
    gate: Option<Asked>,
    decisions: Vec<String>,
    tried: Vec<String>,
    drop: Vec<TodoId>,
    finish: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Asked {
    question: String,
    options: Vec<String>,
    command: Option<String>,
    readback: Option<String>,
}

fn texts(all: &[String]) -> Result<Vec<Text>, Invalid> {
    all.iter().map(|text| text.parse()).collect()
}

impl Asked {
    fn checked(self) -> Result<Question, Invalid> {
        let command = |line: Option<String>| line.map(|line| line.parse()).transpose();
        let question = Question::from(self.question.parse::<Text>()?);
        Ok(Question {
            options: texts(&self.options)?,
            command: command(self.command)?,
            readback: command(self.readback)?,
            ..question
        })
    }
}

impl Proposed {
    fn checked(self) -> Result<Proposal, Invalid> {
        let [key, summary] = [("key", self.key), ("summary", self.summary)]
            .map(|(name, text)| text.parse::<Text>().map_err(|invalid| invalid.at(name)));
        let plan = (!self.todos.is_empty())
            .then(|| import::plan::parse(&Value::from(self.todos).to_string(), ".json"));
        let notes = |kind, all| texts(all).map(|all| all.into_iter().map(move |text| (kind, text)));
        Ok(Proposal {
            data: self.data,
            todos: plan
                .transpose()
                .map_err(|invalid| invalid.at("todos"))?
                .unwrap_or_default()
                .todos,
            gate: self
                .gate
                .map(Asked::checked)
                .transpose()
                .map_err(|invalid| invalid.at("gate"))?,
            notes: notes(NoteKind::Decision, &self.decisions)?
                .chain(notes(NoteKind::Tried, &self.tried)?)
                .collect(),
            drop: self.drop,
            finish: self.finish,
            ..Proposal::new(&key?, &summary?)
        })
    }
}

pub fn read_answer(bytes: &[u8]) -> Result<Vec<Proposal>, ProviderFault> {
    let malformed = |problem: Invalid| {
        ProviderFault::new(FaultKind::Malformed, problem.at("the extension's answer"))
    };
    let answer: Answer =
        serde_json::from_slice(bytes).map_err(|error| malformed(Invalid(error.to_string())))?;
    match answer.fault {
        _ if answer.protocol != PROTOCOL => Err(malformed(Invalid(format!(
            "its protocol is not {PROTOCOL}"
        )))),
        Some(ProviderFault { kind, detail }) => Err(ProviderFault::new(kind, detail)),
        None => answer
            .proposals
            .into_iter()
            .map(|proposed| proposed.checked().map_err(malformed))
            .collect(),
    }
}

#[cfg(test)]
mod fuzz {
    use proptest::prelude::*;

    use super::*;
    use crate::fuzz::{config, mutant};

    const ANSWERS: &[&str] = &[
        r#"{"protocol": 1, "proposals": [{"key": "k", "summary": "s", "data": {"n": 1}, "tried": ["That"], "finish": false,
        "todos": ["Do it", {"text": "More", "every": "24h", "write_scope": "src/**"}], "drop": ["todo_8d28de93a1b04c57"],
        "gate": {"question": "Ship?", "options": ["a"], "command": "git push", "readback": "true"}}]}"#,
        r#"{"protocol": 1, "fault": {"kind": "malformed", "detail": "No"}}"#,
    ];

    #[test]
    fn the_samples_are_valid() {
        assert_eq!(
            read_answer(ANSWERS[0].as_bytes()).unwrap()[0].todos.len(),
            2
        );
        assert_eq!(
            &*read_answer(ANSWERS[1].as_bytes()).unwrap_err().detail,
            "No"
        );
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn any_answer_is_read_whole_or_is_a_short_fault(text in mutant(ANSWERS)) {
            match read_answer(text.as_bytes()) {
                Ok(proposals) => {
                    let answer: Value = serde_json::from_str(&text).unwrap();
                    prop_assert_eq!(proposals.len(), answer["proposals"].as_array().map_or(0, Vec::len));
                }
                Err(fault) => prop_assert!(fault.detail.chars().count() <= 2000),
            }
        }
    }
}
