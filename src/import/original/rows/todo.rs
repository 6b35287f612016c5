//! Turns an agent's row into a todo.

use serde_json::Value;

use crate::import::json::JsonObject;
use crate::import::original::rows::{self, RowConverter, TodoLabel, notes};
use crate::import::original::{parse_or_skip, stays_inside};
use crate::kernel::goal::import::{ImportedNote, ImportedTodo, id_of};
use crate::model::{
    Condition, Invalid, Milestone, ResumeWhen, Span, Status, Text, Time, Todo, TodoId, shell_word,
};

/// How often a monitor recurs if its row does not say.
const DEFAULT_CADENCE: Span = Span::minutes(30);

impl RowConverter<'_> {
    pub(super) fn convert_todo(&mut self, row: &JsonObject) -> Result<ImportedTodo, Invalid> {
        let key = row.required("todo_id")?;
        let title = rows::title(row)?;
        let class = row.word("task_class")?;
        let last_edit = self.attribute(row, &title.text)?;
        let author = row.agent("created_by")?.unwrap_or(last_edit.by);

        let id = id_of(&self.source.id, &key);
        let mut todo = Todo::new(id, last_edit.text, 0, author, last_edit.at);
        todo.spec.priority = title
            .priority
            .or(row.parsed("priority")?)
            .unwrap_or_default();
        self.set_status(&mut todo, row)?;
        self.set_requirements(&mut todo, &key, row)?;
        todo.state.worked_by.extend(row.agent("claimed_by")?);
        if class == "continuous_monitor" && !todo.is_closed() {
            self.make_recurring(&mut todo, &key, row)?;
        }
        let awaits = match row.text("resume_when")? {
            Some(condition) => self.apply_condition(&mut todo, &key, &condition),
            None => None,
        };
        if todo.is_closed() {
            todo.state.closed_at = Some(last_edit.at);
        }
        self.drop_assignment(&todo, &key, row)?;
        for scope in row.list("required_decision_scopes")? {
            self.label(id, TodoLabel::NeedsDecision(scope));
        }

        let mut notes = vec![];
        for note in notes::of_row(row)? {
            notes.push(ImportedNote {
                kind: note.kind,
                body: self.attribute(row, &note.text)?,
            });
        }
        let evidence = match row.text("evidence")? {
            Some(text) => Some(self.attribute(row, &text)?),
            None => None,
        };
        Ok(ImportedTodo {
            key,
            todo,
            awaits,
            notes,
            evidence,
        })
    }

    fn label(&mut self, todo: TodoId, label: TodoLabel) {
        self.todos_by_label.entry(label).or_default().push(todo);
    }

    /// Sets the status, the reason for it, and the todo that replaced this one.
    fn set_status(&self, todo: &mut Todo, row: &JsonObject) -> Result<(), Invalid> {
        todo.state.status = rows::status(row)?;
        if todo.state.status == Status::Open && row.word("task_class")? == "blocker" {
            todo.state.status = Status::Blocked;
        }
        if let Some(successor) = row.text("superseded_by")?
            && let Some(successor) = self.todo_id_of(&successor)
            && todo.is_closed()
        {
            todo.state.status = Status::Superseded;
            todo.state.replaced_by = vec![successor];
        }
        // A note that is JSON is a handoff, and no reason.
        let plain_note = row.text("note")?.filter(|note| !note.starts_with('{'));
        if let Some(reason) = row.text("reason")?.or(plain_note)
            && !matches!(todo.state.status, Status::Open | Status::Done)
        {
            todo.state.reason = Some(Text::clipped(&reason));
        }
        Ok(())
    }

    /// Sets the write scope, the capabilities and the check.
    fn set_requirements(
        &mut self,
        todo: &mut Todo,
        key: &str,
        row: &JsonObject,
    ) -> Result<(), Invalid> {
        let write_scope = row.list("required_write_scopes")?;
        todo.spec.write_scope = parse_or_skip(key, write_scope, self.skipped);
        let capabilities = row.list("required_capabilities")?;
        todo.spec.capabilities = parse_or_skip(key, capabilities, self.skipped);

        let check = self.find_check(key, row)?;
        if check.is_none() && row.flag("completion_validation_required")? {
            self.skip(key, "its check, whose declaration is missing");
        }
        todo.spec.validation_command = parse_or_skip(key, check, self.skipped).pop();
        Ok(())
    }

    /// The row's check as a shell line. It is in the row, or else in a file of its own.
    fn find_check(&self, key: &str, row: &JsonObject) -> Result<Option<String>, Invalid> {
        let declaration = self.read_check_declaration(key)?;
        for holder in [row, &declaration] {
            let words = check_arguments(holder)?;
            if !words.is_empty() {
                // The original runs a check without a shell, so each word must stay one word.
                let quoted: Vec<String> = words.iter().map(|word| shell_word(word)).collect();
                return Ok(Some(quoted.join(" ")));
            }
        }
        Ok(None)
    }

    /// It is empty if the row has none.
    fn read_check_declaration(&self, key: &str) -> Result<JsonObject, Invalid> {
        let name = format!("todo-validation-declarations/{key}.json");
        if stays_inside(name.as_ref())
            && let Some(folder) = self.source.runtime_folder()
            && let Some(file) = JsonObject::read_file(&folder.join(name))?
        {
            return file.child("declaration");
        }
        Ok(JsonObject::default())
    }

    /// The original's monitors have no probe: an agent looks. In loopx that is a recurring todo.
    fn make_recurring(
        &mut self,
        todo: &mut Todo,
        key: &str,
        row: &JsonObject,
    ) -> Result<(), Invalid> {
        let cadence = parse_or_skip(key, row.text("cadence")?, self.skipped).pop();
        todo.spec.every = Some(cadence.unwrap_or(DEFAULT_CADENCE).max(Span::seconds(1)));
        todo.spec.read_only = todo.spec.write_scope.is_empty();
        todo.state.not_before = row.parsed("next_due_at")?;

        let Some(end) = row.parsed::<Time>("expires_at")? else {
            return Ok(());
        };
        if end <= self.source.now {
            todo.state.status = Status::Done;
        } else {
            let end = end.brief();
            self.skip(key, format!("its end at {end}: it recurs until superseded"));
        }
        Ok(())
    }

    /// Makes the todo wait as its row's `resume_when` says. If that takes a monitor, it returns
    /// what the monitor is to watch for.
    fn apply_condition(
        &mut self,
        todo: &mut Todo,
        key: &str,
        condition: &str,
    ) -> Option<Milestone> {
        let (kind, value) = condition.split_once(':').unwrap_or_default();
        if kind == "todo_done"
            && let Some(other) = self.todo_id_of(value)
        {
            todo.state.resume_when = Some(Condition::TodoDone { todo: other });
            return None;
        }
        if kind == "resume_at"
            && let Ok(at) = value.parse()
        {
            todo.state.resume_when = Some(Condition::ResumeAt { at });
            return None;
        }
        if todo.is_closed() {
            return None;
        }
        if let Ok(ResumeWhen::Happened(milestone)) = condition.parse() {
            return Some(milestone);
        }

        if kind == "todo_done" && self.positions.contains_key(value) {
            self.label(todo.id, TodoLabel::WaitsForGate(value.to_owned()));
        } else if kind == "capacity_available"
            && let Ok(capability) = value.parse()
        {
            todo.spec.capabilities.push(capability);
        } else {
            let what = format!("its wait for {condition}: it is deferred until someone opens it");
            self.skip(key, what);
            todo.state.status = Status::Deferred;
            todo.state.reason = Some(Text::clipped(&format!("it waits for {condition}")));
            return None;
        }
        // The gate or the capability holds the todo back, so its status need not.
        if todo.state.status == Status::Deferred {
            todo.state.status = Status::Open;
        }
        None
    }

    /// Reports that an unfinished todo loses its claim and its excluded agents.
    fn drop_assignment(&mut self, todo: &Todo, key: &str, row: &JsonObject) -> Result<(), Invalid> {
        let holder = row.text("claimed_by")?;
        let excluded_agents = row.list("excluded_agents")?;
        if todo.is_closed() {
            return Ok(());
        }
        if let Some(holder) = holder {
            let what = format!("the claim of {holder}: it is free, to be claimed again");
            self.skip(key, what);
            self.label(todo.id, TodoLabel::ClaimedBy(holder));
        }
        if !excluded_agents.is_empty() {
            self.skip(key, "its excluded agents: any agent may claim it");
        }
        Ok(())
    }
}

/// The words of a check, which is written as one line, as a list, or as a list in a JSON string.
fn check_arguments(holder: &JsonObject) -> Result<Vec<String>, Invalid> {
    if let Some(line) = holder.text("validation_command")? {
        return Ok(shlex::split(&line).unwrap_or(vec![line]));
    }
    if let Some(Value::String(json)) = holder.value("validation_command_argv") {
        return Ok(serde_json::from_str(json).unwrap_or_default());
    }
    holder.list("validation_command_argv")
}
