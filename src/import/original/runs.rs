//! The original's log of runs, `runs/index.jsonl`.
//!
//! A run is a piece of work, a spend of quota, or a void that takes a spend back. Work becomes a
//! note on its todo. A spend that is still inside the quota's window becomes a receipt.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::import::json::{self, JsonObject};
use crate::import::original::goal::GoalSource;
use crate::kernel::goal::import::{
    ImportedGoal, ImportedNote, ImportedSpend, ImportedText, Skipped,
};
use crate::model::{AgentId, Invalid, NoteKind, Text, Time, counted};

const SPENT: &str = "quota_slot_spent";
const VOIDED: &str = "quota_slot_voided";

/// Adds the goal's runs to it. Its todos must be there already.
pub fn add_to_goal(
    source: &GoalSource,
    goal: &mut ImportedGoal,
    skipped: &mut Vec<Skipped>,
) -> Result<(), Invalid> {
    let Some(folder) = source.runtime_folder() else {
        return Ok(());
    };
    let index = folder.join("runs/index.jsonl");
    let text = json::read_if_present(&index)?.unwrap_or_default();
    let keys = goal.todos.iter().map(|item| item.key.clone());
    let mut reader = RunReader {
        source,
        folder: folder.join("runs"),
        todo_positions: keys.zip(0..).collect(),
        goal,
        skipped,
        last_todo_of: HashMap::new(),
        voided_slots: HashMap::new(),
        expired_spends: 0,
        runs_without_todo: 0,
    };
    for line in JsonObject::parse_lines(&text, &index) {
        reader.take(&line?)?;
    }
    reader.finish();
    Ok(())
}

/// What every kind of run has.
struct LoggedRun<'a> {
    line: &'a JsonObject,
    at: Time,
    agent: AgentId,
    /// The position of its todo in the goal.
    todo: Option<usize>,
    classification: String,
}

struct RunReader<'a> {
    source: &'a GoalSource,
    /// The folder of the index, which also holds a file for each run.
    folder: PathBuf,
    /// The position of each todo in the goal, by its id in the original.
    todo_positions: HashMap<String, usize>,
    goal: &'a mut ImportedGoal,
    skipped: &'a mut Vec<Skipped>,
    /// The todo of each agent's latest work. A hosted turn's spend names no todo, and follows the
    /// work that it pays for.
    last_todo_of: HashMap<AgentId, Option<usize>>,
    /// How many slots were taken back, by the time of the spend.
    voided_slots: HashMap<Time, u64>,
    expired_spends: usize,
    runs_without_todo: usize,
}

impl RunReader<'_> {
    fn take(&mut self, line: &JsonObject) -> Result<(), Invalid> {
        let Some(at) = line.parsed("generated_at")? else {
            return Err(line.error("`generated_at` is missing"));
        };
        let agent = line.agent("agent_id")?;
        let todo_key = line.text("todo_id")?;
        let run = LoggedRun {
            line,
            at,
            agent: agent.unwrap_or_else(|| AgentId::lossy("imported")),
            todo: todo_key.and_then(|key| self.todo_positions.get(&key).copied()),
            classification: line.text("classification")?.unwrap_or_default(),
        };
        if run.classification != SPENT && run.classification != VOIDED {
            return self.take_work(run);
        }
        if run.at + self.goal.terms.quota.window() <= self.source.now {
            self.expired_spends += 1;
            return Ok(());
        }
        self.take_spend_or_void(run)
    }

    fn take_work(&mut self, run: LoggedRun) -> Result<(), Invalid> {
        let when = run.at.brief();
        let mut text = format!("Imported run of {when} (asserted): {}", run.classification);
        if let Some(next) = run.line.text("recommended_action")? {
            text += &format!(". Next: {next}");
        }
        self.last_todo_of.insert(run.agent.clone(), run.todo);
        let Some(todo) = run.todo else {
            self.runs_without_todo += 1;
            return Ok(());
        };
        self.goal.todos[todo].notes.push(ImportedNote {
            kind: NoteKind::Note,
            body: ImportedText {
                text: Text::clipped(&text),
                by: run.agent,
                at: run.at,
            },
        });
        Ok(())
    }

    fn take_spend_or_void(&mut self, run: LoggedRun) -> Result<(), Invalid> {
        // The path may be another machine's, so only its last part is used.
        let path = run.line.text("json_path")?.unwrap_or_default();
        let path = path.replace('\\', "/");
        let file_name = Path::new(&path).file_name();
        let run_file = match file_name {
            Some(name) => JsonObject::read_file(&self.folder.join(name))?,
            None => None,
        };
        let event = run_file.as_ref().unwrap_or(run.line).child("quota_event")?;
        let slots: Option<u64> = event.parsed("slots")?;

        if run.classification == VOIDED || event.word("event_type")? == VOIDED {
            let Some(spent_at) = event.parsed("voided_run_generated_at")? else {
                self.skip(&run, "a void that names no spend");
                return Ok(());
            };
            // A void with no size takes back the whole spend.
            self.voided_slots
                .insert(spent_at, slots.unwrap_or(u64::MAX));
            return Ok(());
        }

        if slots.is_none() {
            self.skip(
                &run,
                "the size of this spend, whose record is missing: it counts as 1",
            );
        }
        let last_todo = self.last_todo_of.get(&run.agent).copied().flatten();
        let todo = run.todo.or(last_todo);
        let file_name = file_name.unwrap_or_default().display();
        self.goal.spends.push(ImportedSpend {
            key: format!("spend {} {} {file_name}", run.at, run.agent),
            todo: todo.map(|position| self.goal.todos[position].todo.id),
            agent: run.agent,
            slots: slots.unwrap_or(1),
            at: run.at,
        });
        Ok(())
    }

    fn skip(&mut self, run: &LoggedRun, what: &str) {
        self.skipped.push(Skipped::new(&run.line.place, what));
    }

    /// Applies the voids, puts each todo's notes in order of time, and reports what was left out.
    fn finish(mut self) {
        for spend in &mut self.goal.spends {
            let voided = self.voided_slots.remove(&spend.at).unwrap_or(0);
            spend.slots = spend.slots.saturating_sub(voided);
        }
        self.goal.spends.retain(|spend| spend.slots > 0);

        for item in &mut self.goal.todos {
            item.notes.sort_by_key(|note| note.body.at);
        }

        if self.expired_spends > 0 {
            let spends = counted(self.expired_spends, "spend");
            let what = format!("{spends} from before the quota window");
            self.skipped.push(Skipped::new(&self.source.name, what));
        }
        if self.runs_without_todo > 0 {
            let what = format!("{} about no todo", counted(self.runs_without_todo, "run"));
            self.skipped.push(Skipped::new(&self.source.name, what));
        }
    }
}
