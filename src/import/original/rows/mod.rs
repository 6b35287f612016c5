//! The original's todos. An agent's become todos, and the user's become gates.

use std::collections::HashMap;

use crate::import::original::{Source, is_inside, usable};
use crate::import::record::{self, Fields, prose};
use crate::kernel::goal::import::{
    ImportedAnswer, ImportedGate, ImportedGoal, ImportedNote, ImportedText, ImportedTodo, Skipped,
    id_of,
};
use crate::model::{
    AgentId, Condition, Invalid, NoteKind, Priority, ResumeWhen, Span, Status, Text, Time, Todo,
    TodoId, Verdict, counted, shell_word,
};

pub fn status(row: &Fields) -> Result<Status, Invalid> {
    match &*row.word("status")? {
        "completed" | "closed" | "archived" => Ok(Status::Done),
        _ => Ok(row.get("status")?.unwrap_or(if row.flag("done")? {
            Status::Done
        } else {
            Status::Open
        })),
    }
}

/// The text, parted from the `[P1]` that it may start with.
pub fn title(row: &Fields) -> Result<(Option<Priority>, String), Invalid> {
    let text = row
        .text("text")?
        .or(row.text("title")?)
        .ok_or_else(|| row.fault("the todo has no text"))?;
    let parted = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    Ok(
        match parted.and_then(|(priority, rest)| Some((priority.parse().ok()?, rest.trim()))) {
            Some((_, "")) => return Err(row.fault("the todo has no text")),
            Some((priority, rest)) => (Some(priority), rest.to_owned()),
            None => (None, text),
        },
    )
}

fn is_gate(row: &Fields) -> Result<bool, Invalid> {
    Ok(row.word("role")? == "user" || row.word("task_class")?.starts_with("user_"))
}

/// What a gate can name, and so block.
#[derive(PartialEq, Eq, Hash)]
enum Handle {
    Gate(String),
    Scope(String),
    Holder(String),
}

struct Reader<'a> {
    source: &'a Source,
    rows: &'a [Fields],
    positions: HashMap<String, usize>,
    blocked: HashMap<Handle, Vec<TodoId>>,
    skipped: &'a mut Vec<Skipped>,
}

pub fn read(
    source: &Source,
    rows: &[Fields],
    agents: usize,
    goal: &mut ImportedGoal,
    skipped: &mut Vec<Skipped>,
) -> Result<(), Invalid> {
    let mut reader = Reader {
        source,
        rows,
        positions: record::index(rows, "todo_id")?,
        blocked: HashMap::new(),
        skipped,
    };
    let mut gates = vec![];
    for row in rows {
        if is_gate(row)? {
            gates.push(row)
        } else {
            goal.todos.push(reader.todo(row)?)
        }
    }
    goal.gates = gates
        .into_iter()
        .map(|row| reader.gate(row, agents))
        .collect::<Result<_, _>>()?;
    Ok(())
}

impl Reader<'_> {
    /// The id here of an agent's todo there.
    fn work(&self, key: &str) -> Option<TodoId> {
        let row = &self.rows[*self.positions.get(key)?];
        is_gate(row)
            .is_ok_and(|is_gate| !is_gate)
            .then(|| id_of(&self.source.id, key))
    }

    fn said(&mut self, row: &Fields, text: &str) -> Result<ImportedText, Invalid> {
        let by = row
            .agent("last_actor_agent_id")?
            .or(row.agent("claimed_by")?)
            .or(row.agent("bound_agent")?);
        Ok(ImportedText {
            text: prose(&row.required("todo_id")?, text, self.skipped),
            by: by.unwrap_or_else(|| AgentId::lossy("imported")),
            at: row
                .get("completed_at")?
                .or(row.get("updated_at")?)
                .unwrap_or(self.source.now),
        })
    }

    fn todo(&mut self, row: &Fields) -> Result<ImportedTodo, Invalid> {
        let (key, (priority, text), class) = (
            row.required("todo_id")?,
            title(row)?,
            row.word("task_class")?,
        );
        let ImportedText { text, by, at } = self.said(row, &text)?;
        let mut todo = Todo::new(
            id_of(&self.source.id, &key),
            text,
            0,
            row.agent("created_by")?.unwrap_or(by),
            at,
        );
        todo.spec.priority = priority.or(row.get("priority")?).unwrap_or_default();
        todo.state.status = match status(row)? {
            Status::Open if class == "blocker" => Status::Blocked,
            status => status,
        };
        if let Some(successor) = row
            .text("superseded_by")?
            .and_then(|key| self.work(&key))
            .filter(|_| todo.is_closed())
        {
            (todo.state.status, todo.state.replaced_by) = (Status::Superseded, vec![successor]);
        }
        let note = row.text("note")?;
        let reason = row
            .text("reason")?
            .or(note.clone().filter(|note| !note.starts_with('{')));
        todo.state.reason = reason
            .filter(|_| !matches!(todo.state.status, Status::Open | Status::Done))
            .map(|text| Text::clipped(&text));
        todo.spec.write_scope = usable(&key, &row.list("required_write_scopes")?, self.skipped);
        todo.spec.capabilities = usable(&key, &row.list("required_capabilities")?, self.skipped);
        todo.spec.validation_command =
            usable(&key, self.check(row, &key)?.as_slice(), self.skipped).pop();
        todo.state.worked_by.extend(row.agent("claimed_by")?);
        if class == "continuous_monitor" && !todo.is_closed() {
            self.watch(row, &key, &mut todo)?;
        }
        let mut awaits = None;
        if let Some(condition) = row.text("resume_when")? {
            match condition.parse() {
                Ok(ResumeWhen::Happened(milestone)) if !todo.is_closed() => {
                    awaits = Some(milestone)
                }
                _ => self.wait(&key, &condition, &mut todo),
            }
        }
        todo.state.closed_at = todo.is_closed().then_some(at);
        if let Some(holder) = row.text("claimed_by")?.filter(|_| !todo.is_closed()) {
            self.skipped.push(Skipped::new(
                &key,
                format!("the claim of {holder}: it is free, to be claimed again"),
            ));
            self.blocked
                .entry(Handle::Holder(holder))
                .or_default()
                .push(todo.id);
        }
        if !row.list("excluded_agents")?.is_empty() && !todo.is_closed() {
            self.skipped.push(Skipped::new(
                &key,
                "its excluded agents: any agent may claim it",
            ));
        }
        for scope in row.list("required_decision_scopes")? {
            self.blocked
                .entry(Handle::Scope(scope))
                .or_default()
                .push(todo.id);
        }
        let handoff = row.map.get("handoff_note").filter(|note| !note.is_null());
        let handoff = handoff.map(|note| {
            note.as_str()
                .map_or_else(|| note.to_string(), str::to_owned)
        });
        let mut notes = vec![];
        for (kind, text) in note.iter().chain(&handoff).flat_map(|note| unpack(note)) {
            let body = self.said(row, &text)?;
            notes.push(ImportedNote { kind, body });
        }
        let evidence = row
            .text("evidence")?
            .map(|text| self.said(row, &text))
            .transpose()?;
        Ok(ImportedTodo {
            key,
            todo,
            awaits,
            notes,
            evidence,
        })
    }

    /// The original runs a check without a shell, so its words are quoted to mean the same in one.
    fn check(&mut self, row: &Fields, key: &str) -> Result<Option<String>, Invalid> {
        let name = format!("todo-validation-declarations/{key}.json");
        let file = self
            .source
            .folder()
            .filter(|_| is_inside(name.as_ref()))
            .map(|folder| folder.join(&name));
        let declared = file
            .map(|file| Fields::file(&file))
            .transpose()?
            .flatten()
            .unwrap_or_default()
            .child("declaration")?;
        for fields in [row, &declared] {
            let words = match (
                fields.text("validation_command")?,
                fields.map.get("validation_command_argv"),
            ) {
                (Some(line), _) => shlex::split(&line).unwrap_or(vec![line]),
                (None, Some(serde_json::Value::String(json))) => {
                    serde_json::from_str(json).unwrap_or_default()
                }
                (None, _) => fields.list("validation_command_argv")?,
            };
            if !words.is_empty() {
                return Ok(Some(
                    words
                        .iter()
                        .map(|word| shell_word(word))
                        .collect::<Vec<_>>()
                        .join(" "),
                ));
            }
        }
        if row.flag("completion_validation_required")? {
            self.skipped
                .push(Skipped::new(key, "its check, whose declaration is missing"));
        }
        Ok(None)
    }

    /// The original's monitors have no probe: an agent looks. That is a recurring todo.
    fn watch(&mut self, row: &Fields, key: &str, todo: &mut Todo) -> Result<(), Invalid> {
        let cadence: Option<Span> =
            usable(key, row.text("cadence")?.as_slice(), self.skipped).pop();
        todo.spec.every = Some(cadence.unwrap_or(Span::minutes(30)).max(Span::seconds(1)));
        (todo.state.not_before, todo.spec.read_only) =
            (row.get("next_due_at")?, todo.spec.write_scope.is_empty());
        match row.get::<Time>("expires_at")? {
            Some(at) if at <= self.source.now => todo.state.status = Status::Done,
            Some(at) => self.skipped.push(Skipped::new(
                key,
                format!("its end at {}: it recurs until superseded", at.brief()),
            )),
            None => {}
        }
        Ok(())
    }

    fn wait(&mut self, key: &str, condition: &str, todo: &mut Todo) {
        match condition.split_once(':').unwrap_or_default() {
            ("todo_done", other) if let Some(other) = self.work(other) => {
                todo.state.resume_when = Some(Condition::TodoDone { todo: other });
            }
            ("resume_at", time) if let Ok(at) = time.parse() => {
                todo.state.resume_when = Some(Condition::ResumeAt { at })
            }
            _ if todo.is_closed() => {}
            (kind, value) => {
                match (kind, value.parse()) {
                    ("todo_done", _) if self.positions.contains_key(value) => {
                        self.blocked
                            .entry(Handle::Gate(value.to_owned()))
                            .or_default()
                            .push(todo.id);
                    }
                    ("capacity_available", Ok(capability)) => {
                        todo.spec.capabilities.push(capability)
                    }
                    _ => {
                        self.skipped.push(Skipped::new(
                            key,
                            format!(
                                "its wait for {condition}: it is deferred until someone opens it"
                            ),
                        ));
                        (todo.state.status, todo.state.reason) = (
                            Status::Deferred,
                            Some(Text::clipped(&format!("it waits for {condition}"))),
                        );
                        return;
                    }
                }
                // The gate or the capability now does the waiting.
                if todo.state.status == Status::Deferred {
                    todo.state.status = Status::Open;
                }
            }
        }
    }

    fn gate(&mut self, row: &Fields, agents: usize) -> Result<ImportedGate, Invalid> {
        let key = row.required("todo_id")?;
        let is_closed = matches!(status(row)?, Status::Done | Status::Superseded);
        let mut handles: Vec<Handle> = row
            .list("decision_scope")?
            .into_iter()
            .map(Handle::Scope)
            .collect();
        handles.push(Handle::Gate(key.clone()));
        let named = |handle: &Handle| self.blocked.get(handle).into_iter().flatten().copied();
        let mut blocks: Vec<TodoId> = handles.iter().flat_map(named).collect();
        blocks.extend(
            row.text("unblocks_todo_id")?
                .and_then(|key| self.work(&key)),
        );
        let mut blocks_all = false;
        if !is_closed && row.word("task_class")? == "user_gate" {
            let agent = row.text("blocks_agent")?;
            blocks_all =
                row.flag("global_gate")? || (blocks.is_empty() && (agent.is_none() || agents <= 1));
            if let Some(agent) = agent.filter(|_| blocks.is_empty() && !blocks_all) {
                blocks.extend(named(&Handle::Holder(agent.clone())));
                let held = counted(blocks.len(), "todo");
                self.skipped.push(Skipped::new(
                    &key,
                    format!(
                        "its hold on the agent {agent}: it blocks the {held} that they had claimed"
                    ),
                ));
            }
        }
        blocks.sort();
        blocks.dedup();
        let (mut question, mut answer) = (title(row)?.1, None);
        let words: Vec<String> = row
            .text("evidence")?
            .into_iter()
            .chain(row.text("note")?)
            .collect();
        if is_closed {
            let (verdict, word) = match &*row.word("decision_outcome")? {
                "approve" => (Verdict::Approved, "approved"),
                "reject" => (Verdict::Rejected, "rejected"),
                "cancel" => (Verdict::Answered, "cancelled"),
                _ => (Verdict::Answered, "closed"),
            };
            let body = self.said(row, &format!("{word}. {}", words.join("\n")))?;
            answer = Some(ImportedAnswer { verdict, body });
        } else {
            question = format!("{question}\n\n{}", words.join("\n"));
        }
        Ok(ImportedGate {
            question: self.said(row, &question)?,
            key,
            blocks,
            blocks_all,
            answer,
        })
    }
}

/// A handoff is JSON inside a note. Its parts become the notes that a turn packet shows.
fn unpack(note: &str) -> Vec<(NoteKind, String)> {
    use serde_json::Value;
    fn words(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Object(fields) => fields.values().map(words).collect::<Vec<_>>().join(": "),
            other => other.to_string(),
        }
    }
    let handoff = serde_json::from_str::<Value>(note).unwrap_or_default();
    if handoff["kind"] != "loopx-explicit-continuation" {
        return vec![(NoteKind::Note, note.to_owned())];
    }
    let items = |key: &str| {
        handoff[key]
            .as_array()
            .into_iter()
            .flatten()
            .map(words)
            .collect::<Vec<_>>()
    };
    let mut summary = format!(
        "Handoff: {}",
        handoff["work_summary"].as_str().unwrap_or("")
    );
    for (key, title) in [
        ("next_steps", "Next"),
        ("open_questions", "Open"),
        ("files_touched", "Files"),
    ] {
        summary.extend(
            Some(items(key).join("; "))
                .filter(|list| !list.is_empty())
                .map(|list| format!("\n{title}: {list}")),
        );
    }
    let of_kind = |kind, key| items(key).into_iter().map(move |text| (kind, text));
    let lessons = of_kind(NoteKind::Decision, "key_decisions")
        .chain(of_kind(NoteKind::Tried, "approaches_tried"));
    lessons.chain([(NoteKind::Note, summary)]).collect()
}
