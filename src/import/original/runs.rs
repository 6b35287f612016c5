//! The original's runs: work becomes a note on its todo, and a spend a receipt.

use std::collections::HashMap;
use std::path::Path;

use crate::import::original::Source;
use crate::import::record::{self, Fields};
use crate::kernel::goal::import::{
    ImportedGoal, ImportedNote, ImportedSpend, ImportedText, Skipped,
};
use crate::model::{AgentId, Invalid, NoteKind, Text, Time, counted};

pub fn read(
    source: &Source,
    goal: &mut ImportedGoal,
    skipped: &mut Vec<Skipped>,
) -> Result<(), Invalid> {
    let Some(index) = source
        .folder()
        .map(|folder| folder.join("runs/index.jsonl"))
    else {
        return Ok(());
    };
    let positions: HashMap<String, usize> = goal
        .todos
        .iter()
        .map(|item| item.key.clone())
        .zip(0..)
        .collect();
    // A hosted turn's spend names no todo, and follows the run that it pays for.
    let mut last_work: HashMap<AgentId, Option<usize>> = HashMap::new();
    let mut voids: HashMap<Time, u64> = HashMap::new();
    let (mut expired, mut unplaced) = (0, 0);
    for run in Fields::lines(&record::read(&index)?.unwrap_or_default(), &index) {
        let run = run?;
        let at: Time = run
            .get("generated_at")?
            .ok_or_else(|| run.fault("`generated_at` is missing"))?;
        let agent = run
            .agent("agent_id")?
            .unwrap_or_else(|| AgentId::lossy("imported"));
        let todo = run
            .text("todo_id")?
            .and_then(|key| positions.get(&key).copied());
        let class = run.text("classification")?.unwrap_or_default();
        if !matches!(&*class, "quota_slot_spent" | "quota_slot_voided") {
            let next = run
                .text("recommended_action")?
                .map(|next| format!(". Next: {next}"))
                .unwrap_or_default();
            let text = Text::clipped(&format!(
                "Imported run of {} (asserted): {class}{next}",
                at.brief()
            ));
            match todo {
                Some(todo) => goal.todos[todo].notes.push(ImportedNote {
                    kind: NoteKind::Note,
                    body: ImportedText {
                        text,
                        by: agent.clone(),
                        at,
                    },
                }),
                None => unplaced += 1,
            }
            last_work.insert(agent, todo);
        } else if at + goal.terms.quota.window() <= source.now {
            expired += 1;
        } else {
            let path = run
                .text("json_path")?
                .unwrap_or_default()
                .replace('\\', "/");
            let name = Path::new(&path).file_name();
            let file = name
                .map(|name| Fields::file(&index.with_file_name(name)))
                .transpose()?
                .flatten();
            let event = file.as_ref().unwrap_or(&run).child("quota_event")?;
            let slots: Option<u64> = event.get("slots")?;
            if class == "quota_slot_voided" || event.word("event_type")? == "quota_slot_voided" {
                match event.get("voided_run_generated_at")? {
                    Some(voided) => _ = voids.insert(voided, slots.unwrap_or(u64::MAX)),
                    None => skipped.push(Skipped::new(&run.place, "a void that names no spend")),
                }
                continue;
            } else if slots.is_none() {
                skipped.push(Skipped::new(
                    &run.place,
                    "the size of this spend, whose record is missing: it counts as 1",
                ));
            }
            let todo = todo
                .or_else(|| *last_work.get(&agent)?)
                .map(|todo| goal.todos[todo].todo.id);
            let key = format!("spend {at} {agent} {}", name.unwrap_or_default().display());
            goal.spends.push(ImportedSpend {
                key,
                todo,
                agent,
                slots: slots.unwrap_or(1),
                at,
            });
        }
    }
    goal.spends.retain_mut(|spend| {
        spend.slots = spend
            .slots
            .saturating_sub(voids.remove(&spend.at).unwrap_or(0));
        spend.slots > 0
    });
    goal.todos
        .iter_mut()
        .for_each(|item| item.notes.sort_by_key(|note| note.body.at));
    for (count, noun, why) in [
        (expired, "spend", "from before the quota window"),
        (unplaced, "run", "about no todo"),
    ] {
        skipped.extend(
            (count > 0)
                .then(|| Skipped::new(&source.name, format!("{} {why}", counted(count, noun)))),
        );
    }
    Ok(())
}
