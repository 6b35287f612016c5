//! The original's `todo` commands.
//!
//! In the original a todo has a role and a class. A todo for the user is a gate here, and one that
//! watches something is a monitor or a recurring todo.

use crate::compat::NotOffered;
use crate::compat::line::ArgumentLine;
use crate::compat::steps::ExtraStep;
use crate::compat::table::Alternative;
use crate::model::{Invalid, NextStep, Noun, Span, Status, word_enum};
use crate::sys::Env;

const DEFAULT_CADENCE: Span = Span::minutes(30);
const ANSWER_THE_GATE: Alternative = Alternative {
    advice: "a user todo is a gate, which ends with the owner's answer",
    next: NextStep::List(Noun::Gate),
};

word_enum! {
    /// `--role`.
    Assignee { Agent = "agent", User = "user" }
}

word_enum! {
    /// `--task-class`.
    TaskClass {
        Work = "advancement_task",
        Monitor = "continuous_monitor",
        Blocker = "blocker",
        Gate = "user_gate",
        Action = "user_action",
    }
}

word_enum! {
    /// `--decision-outcome`.
    DecisionOutcome { Approve = "approve", Reject = "reject", Cancel = "cancel" }
}

pub fn add(line: &mut ArgumentLine, env: &Env) -> Result<ExtraStep, Invalid> {
    let role = line.take_parsed("--role")?;
    let class = line.take_parsed("--task-class")?;
    if role == Some(Assignee::User) || matches!(class, Some(TaskClass::Gate | TaskClass::Action)) {
        ask_a_gate(line, class);
        return Ok(ExtraStep::None);
    }
    if class == Some(TaskClass::Monitor) {
        move_into_text(line, "--target-key", |text, key| format!("{text} ({key})"));
        let first_due = line.take("--next-due-at");
        if line.has("--probe") {
            line.command = "monitor add".to_owned();
            return Ok(ExtraStep::None);
        }
        make_recurring(line, first_due, env)?;
    }
    take_status_and_note(line, class)
}

fn ask_a_gate(line: &mut ArgumentLine, class: Option<TaskClass>) {
    line.command = "gate ask".to_owned();
    let is_global = line.take("--global-gate").is_some();
    let blocks =
        matches!(class, Some(TaskClass::Gate | TaskClass::Blocker)) || line.has("--blocks-agent");
    if is_global || (blocks && !line.has("--unblocks-todo-id")) {
        line.switch_on("--blocks-all");
    }
    move_into_text(line, "--note", |text, note| format!("{text}\n{note}"));
}

/// With no probe it is an agent that looks, which is what a recurring todo is for.
fn make_recurring(
    line: &mut ArgumentLine,
    first_due: Option<String>,
    env: &Env,
) -> Result<(), Invalid> {
    let cadence = line.take_parsed("--cadence")?.unwrap_or(DEFAULT_CADENCE);
    line.put("--every", &cadence.to_string());
    line.switch_on("--read-only");
    if !line.has("--resume-when") {
        let due = first_due.unwrap_or_else(|| (env.now() + cadence).to_string());
        line.put("--resume-when", &format!("resume_at:{due}"));
    }
    Ok(())
}

/// Our `todo add` takes neither, so they are set in a second write.
fn take_status_and_note(
    line: &mut ArgumentLine,
    class: Option<TaskClass>,
) -> Result<ExtraStep, Invalid> {
    let status = match line.take_parsed("--status")? {
        Some(Status::Done | Status::Superseded) => {
            return Err(Invalid::new(
                "--status: a todo is done only by a turn that shows it; add it, and complete it",
            ));
        }
        Some(Status::Open) => None,
        None if class == Some(TaskClass::Blocker) => Some(Status::Blocked),
        status => status,
    };
    let note = line.take_parsed("--note")?;
    if status.is_none() && note.is_none() {
        return Ok(ExtraStep::None);
    }
    Ok(ExtraStep::Amend { status, note })
}

/// Joins an option's value to `--text`, if the line has both.
fn move_into_text(line: &mut ArgumentLine, name: &str, join: fn(&str, &str) -> String) {
    if line.has("--text")
        && let Some(value) = line.take(name)
        && let Some(text) = line.take("--text")
    {
        line.put("--text", &join(&text, &value));
    }
}

pub fn list(line: &mut ArgumentLine) -> Result<(), Invalid> {
    let role = line.take_parsed("--role")?;
    if line.has("--todo-id") {
        let command = if names_a_gate(line) {
            "gate show"
        } else {
            "todo show"
        };
        line.command = command.to_owned();
        line.take("--status");
        line.take("--limit");
    } else if role == Some(Assignee::User) {
        line.command = "gate list".to_owned();
    }
    Ok(())
}

pub fn complete(line: &mut ArgumentLine) -> Result<(), Invalid> {
    if names_a_gate(line) || line.has("--decision-outcome") {
        return answer_a_gate(line);
    }
    if line.has("--summary") {
        line.rename("--note", "--evidence");
    } else {
        line.rename("--note", "--summary");
    }
    Ok(())
}

/// Anyone's line is rewritten. It is the kernel that says who may answer.
fn answer_a_gate(line: &mut ArgumentLine) -> Result<(), Invalid> {
    let outcome = line.take_parsed("--decision-outcome")?;
    let verb = match outcome {
        Some(DecisionOutcome::Approve) => "approve",
        Some(DecisionOutcome::Reject | DecisionOutcome::Cancel) => "reject",
        None => "answer",
    };
    line.command = format!("gate {verb}");
    let mut texts = line.take_all("--note");
    texts.extend(line.take_all("--evidence"));
    let text = texts.join("\n");
    if !text.is_empty() {
        line.put("--text", &text);
    } else if outcome.is_none() {
        line.put("--text", "Done");
    }
    Ok(())
}

pub fn update(line: &mut ArgumentLine) -> Result<(), NotOffered> {
    let clears_the_claim = line.take("--clear-claim").is_some();
    if clears_the_claim {
        line.command = "todo release".to_owned();
        return Ok(());
    }
    refuse_a_gate(line)
}

pub fn refuse_a_gate(line: &ArgumentLine) -> Result<(), NotOffered> {
    if names_a_gate(line) {
        return Err(ANSWER_THE_GATE.instead_of("changing a user todo"));
    }
    Ok(())
}

fn names_a_gate(line: &ArgumentLine) -> bool {
    line.get("--todo-id")
        .is_some_and(|id| id.starts_with("gate_"))
}
