//! Turns a line of the original's into one of ours.
//!
//! The command comes first, since in the original a command's options can decide which of ours it
//! is. Then the rows of `table` deal with the options that are left.

mod handoff;
mod host;
mod scope;
mod todo;

use std::path::Path;

use crate::compat::line::ArgumentLine;
use crate::compat::steps::{ExtraStep, RefreshState, Substitute};
use crate::compat::table::{self, Alternative, OptionMapping};
use crate::compat::{OriginalCall, TranslateError};
use crate::model::{GoalId, Invalid, NextStep, Prefix, TodoId, shell_word};
use crate::sys::Env;

const NO_HELP: Alternative = Alternative {
    advice: "it is accepted for old scripts, and new ones do not need it",
    next: NextStep::HelpOf(&[]),
};

pub fn rewrite(
    line: &mut ArgumentLine,
    env: &Env,
    call: &mut OriginalCall,
) -> Result<(), TranslateError> {
    for (name, alternative) in table::MISSING_COMMANDS {
        if line.command == *name {
            return Err(alternative.instead_of(*name).into());
        }
    }
    for (theirs, ours) in table::RENAMED_COMMANDS {
        if line.command == *theirs {
            line.command = (*ours).to_owned();
        }
    }
    line.take("--runtime-root");
    registry_to_project(line, env);
    shorten_todo_ids(line);
    rewrite_command(line, env, call)?;
    apply_table(line, call)?;
    scope::split_lists(line);
    Ok(())
}

/// `--registry PROJECT/.loopx/registry.json` says where the project is, as `-C PROJECT` does.
fn registry_to_project(line: &mut ArgumentLine, env: &Env) {
    let Some(registry) = line.take("--registry") else {
        return;
    };
    if line.project().is_none()
        && let Some(folder) = Path::new(&registry).parent()
        && folder.ends_with(".loopx")
        && let Some(project) = folder.parent().and_then(Path::to_str)
        && !project.is_empty()
        && env.cwd.join(project).join(".git").exists()
    {
        line.put("--project", project);
    }
}

/// The original's ids have 24 digits, of which an imported todo keeps the first 8.
fn shorten_todo_ids(line: &mut ArgumentLine) {
    for name in ["--todo-id", "--unblocks-todo-id"] {
        if let Some(digits) = line.get(name).and_then(|id| id.strip_prefix("todo_"))
            && digits.len() == 24
            && let Some(start) = digits.get(..8)
        {
            let id = format!("todo_{start}");
            line.take(name);
            line.put(name, &id);
        }
    }
}

fn rewrite_command(
    line: &mut ArgumentLine,
    env: &Env,
    call: &mut OriginalCall,
) -> Result<(), TranslateError> {
    let command = line.command.clone();
    match command.as_str() {
        "connect" if line.has("--objective") || line.has("--write-scope") => start_goal(line, env),
        "register-agent" | "refresh-state" | "handoff-mode" | "handoff-mode set"
        | "handoff-mode show" => {
            call.step = ExtraStep::Instead(substitute(line)?);
        }
        "todo add" => call.step = todo::add(line, env)?,
        "todo list" => todo::list(line)?,
        "todo complete" => todo::complete(line)?,
        "todo update" => todo::update(line)?,
        "todo supersede" => todo::refuse_a_gate(line)?,
        "todo claim" => call.step = claim(line)?,
        "quota spend-slot" if line.has("--turn-instance-id") || line.has("--source") => {
            call.step = ExtraStep::SettleFirst(todo_of(line));
        }
        "handoff" | "handoff prepare" | "handoff adopt" => handoff::rewrite(line, env)?,
        "turn plan" | "turn run-once" | "heartbeat" => host::rewrite(line, call)?,
        other if other.starts_with("task-lease ") && line.has("--owner") => {
            // Here the key names the lease. As our key, it would make each renewal replay the first.
            line.take("--idempotency-key");
            act_as(line, "--owner")?;
        }
        _ => {}
    }
    Ok(())
}

fn apply_table(line: &mut ArgumentLine, call: &mut OriginalCall) -> Result<(), TranslateError> {
    let command = line.command.clone();
    let group = command.split(' ').next().unwrap_or_default();
    for rule in table::OPTIONS {
        if !rule.commands.contains(&command.as_str()) && !rule.commands.contains(&group) {
            continue;
        }
        for name in rule.options.split(' ') {
            for value in line.take_all(name) {
                match &rule.mapping {
                    OptionMapping::Needless => {}
                    OptionMapping::Ignored(why) => {
                        call.remarks.push(format!("{name} is ignored: {why}"))
                    }
                    OptionMapping::Refused(alternative) => {
                        return Err(alternative.instead_of(name).into());
                    }
                    OptionMapping::Renamed(ours) => line.put(ours, &value),
                    OptionMapping::Joined(ours) => line.put(ours, &shell_line(name, &value)?),
                }
            }
        }
    }
    Ok(())
}

/// In the original, `connect` with an objective starts a goal that is named after the folder.
fn start_goal(line: &mut ArgumentLine, env: &Env) {
    line.command = "start-goal".to_owned();
    if line.has("--goal-id") || line.has("-g") {
        return;
    }
    let folder = env.cwd.join(line.project().unwrap_or_default());
    let folder = folder.canonicalize().unwrap_or_default();
    let name = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let mut words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    words.retain(|word| !word.is_empty());
    words.push("goal");
    let id = words.join("-");
    if id.parse::<GoalId>().is_ok() {
        line.put("--goal-id", &id);
    }
}

/// Takes the options of a command that is answered with no command of ours.
fn substitute(line: &mut ArgumentLine) -> Result<Substitute, TranslateError> {
    if line.has("--help") || line.command == "handoff-mode" {
        return Err(NO_HELP
            .instead_of(format!("help for {}", line.command))
            .into());
    }
    let substitute = match line.command.as_str() {
        "register-agent" => {
            line.take("--require-new");
            Substitute::RegisterAgents(line.take_all("--agent-id"))
        }
        "refresh-state" => Substitute::RefreshState(refresh_state(line)?),
        _ => {
            line.take("--mode");
            Substitute::HandoffMode
        }
    };
    // The parser must still read the global options, so it is given a command that has no others.
    line.command = "quota status".to_owned();
    Ok(substitute)
}

fn refresh_state(line: &mut ArgumentLine) -> Result<RefreshState, Invalid> {
    let todo = line.take("--todo-id").map(|id| id.parse()).transpose()?;
    let classification = line.get("--classification").map(str::to_owned);
    let mut lines = vec![];
    for (name, lead) in table::REFRESH_NOTES {
        if let Some(value) = line.take(name) {
            lines.push(format!("{lead}{value}"));
        }
    }
    for name in table::REFRESH_NEEDLESS {
        line.take(name);
    }
    let text = lines.join("\n");
    let note = if text.trim().is_empty() {
        None
    } else {
        Some(text.parse()?)
    };
    Ok(RefreshState {
        todo,
        classification,
        note,
    })
}

fn claim(line: &mut ArgumentLine) -> Result<ExtraStep, Invalid> {
    let mut key = line.take("--task-lease-idempotency-key");
    // With `--owner` the line was `task-lease acquire`, whose key is the lease's.
    if line.has("--owner") {
        let lease_key = line.take("--idempotency-key");
        key = key.or(lease_key);
    }
    act_as(line, "--claimed-by")?;
    act_as(line, "--owner")?;
    Ok(match key {
        Some(key) => ExtraStep::KeyTheClaim {
            key,
            todo: todo_of(line),
        },
        None => ExtraStep::None,
    })
}

/// The line's todo. An id that cannot be read stays on the line, for the parser to refuse.
fn todo_of(line: &ArgumentLine) -> Option<Prefix<TodoId>> {
    line.get("--todo-id")?.parse().ok()
}

/// Makes the agent that this option names the caller.
fn act_as(line: &mut ArgumentLine, name: &str) -> Result<(), Invalid> {
    let Some(holder) = line.take(name) else {
        return Ok(());
    };
    match line.get("--agent-id") {
        None => line.put("--agent-id", &holder),
        Some(agent) if agent == holder => {}
        Some(_) => {
            let problem = format!("{name} and --agent-id differ; an agent acts only for itself");
            return Err(Invalid::new(problem));
        }
    }
    Ok(())
}

/// Reads the value of the option `name`, which is a command as a JSON list of words.
fn json_words(name: &str, json: &str) -> Result<Vec<String>, Invalid> {
    match serde_json::from_str::<Vec<String>>(json) {
        Ok(words) if !words.is_empty() => Ok(words),
        _ => {
            let expected = r#"a JSON list of arguments, such as ["sh", "check.sh"]"#;
            Err(Invalid::not(json, expected).at(name))
        }
    }
}

/// As `json_words`, joined into one shell line.
fn shell_line(name: &str, json: &str) -> Result<String, Invalid> {
    let words = json_words(name, json)?;
    let quoted: Vec<String> = words.iter().map(|word| shell_word(word)).collect();
    Ok(quoted.join(" "))
}
