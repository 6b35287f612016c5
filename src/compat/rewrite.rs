//! The original's line made into ours: first the command, where its options decide which that is, then the table.

use std::path::Path;

use serde::Deserialize;

use crate::cli::{Failure, argv};
use crate::compat::line::{Line, globs};
use crate::compat::table::{self, OptionMapping, Pointer};
use crate::compat::{CompatStep, Original};
use crate::model::{
    GoalId, Invalid, NextStep, Noun, Prefix, Span, Status, TodoId, shell_word, word_enum,
};
use crate::sys::Env;

pub fn rewrite(line: &mut Line, env: &Env, original: &mut Original) -> Result<(), Failure> {
    if let Some((name, pointer)) = table::LACKING
        .iter()
        .find(|(name, _)| *name == line.command)
    {
        return Err(Failure::NotOffered((*name).to_owned(), pointer.clone()));
    }
    if let Some((_, ours)) = table::COMMANDS
        .iter()
        .find(|(name, _)| *name == line.command)
    {
        line.command = (*ours).to_owned();
    }
    line.take("--runtime-root");
    if let Some(registry) = line.take("--registry") {
        let home = Path::new(&registry)
            .parent()
            .filter(|folder| folder.ends_with(".loopx"))
            .and_then(Path::parent);
        let home =
            home.filter(|home| project(line).is_none() && env.cwd.join(home).join(".git").exists());
        if let Some(home) = home.and_then(Path::to_str).filter(|home| !home.is_empty()) {
            line.put("--project", home);
        }
    }
    // The original's ids have 24 digits, of which an imported todo keeps the first 8.
    for name in ["--todo-id", "--unblocks-todo-id"] {
        let digits = line
            .get(name)
            .and_then(|id| id.strip_prefix("todo_"))
            .filter(|digits| digits.len() == 24);
        if let Some(start) = digits
            .and_then(|digits| digits.get(..8))
            .map(|digits| format!("todo_{digits}"))
        {
            line.take(name);
            line.put(name, &start);
        }
    }
    reshape(line, env, original)?;
    let group = line.command.split(' ').next().unwrap_or("").to_owned();
    for (commands, names, fate) in table::OPTIONS {
        if commands.contains(&&*line.command) || commands.contains(&&*group) {
            names
                .split(' ')
                .try_for_each(|name| apply(line, name, fate.clone(), original))?;
        }
    }
    for name in ["--write-scope", "--required-write-scope"] {
        let mut split = line.clone();
        let lists = split.take_all(name);
        if lists
            .iter()
            .any(|list| list.contains(',') && globs(list) != [list])
        {
            lists
                .iter()
                .flat_map(|list| globs(list))
                .for_each(|glob| split.put(name, glob));
            *line = split;
        }
    }
    Ok(())
}

fn apply(
    line: &mut Line,
    name: &str,
    fate: OptionMapping,
    original: &mut Original,
) -> Result<(), Failure> {
    for value in line.take_all(name) {
        match fate {
            OptionMapping::Needless => {}
            OptionMapping::Ignored(why) => {
                original.remarks.push(format!("{name} is ignored: {why}"))
            }
            OptionMapping::Lacking(pointer) => {
                return Err(Failure::NotOffered(name.to_owned(), pointer));
            }
            OptionMapping::Renamed(to) => line.put(to, &value),
            OptionMapping::Joined(to) => line.put(to, &shell_line(&arguments(name, &value)?)),
        }
    }
    Ok(())
}

fn arguments(name: &str, json: &str) -> Result<Vec<String>, Invalid> {
    let words = serde_json::from_str::<Vec<String>>(json)
        .ok()
        .filter(|words| !words.is_empty());
    words.ok_or_else(|| {
        Invalid::not(
            json,
            r#"a JSON list of arguments, such as ["sh", "check.sh"]"#,
        )
        .at(name)
    })
}

fn shell_line(words: &[String]) -> String {
    words
        .iter()
        .map(|word| shell_word(word))
        .collect::<Vec<_>>()
        .join(" ")
}

fn project(line: &Line) -> Option<&str> {
    line.get("--project").or(line.get("-C"))
}

fn reshape(line: &mut Line, env: &Env, original: &mut Original) -> Result<(), Failure> {
    let names_a_gate = line
        .get("--todo-id")
        .is_some_and(|id| id.starts_with("gate_"));
    match line.command.clone().as_str() {
        "connect" if line.has("--objective") || line.has("--write-scope") => start(line, env),
        name @ ("register-agent" | "refresh-state" | "handoff-mode" | "handoff-mode set"
        | "handoff-mode show")
            if line.has("--help") || name == "handoff-mode" =>
        {
            let pointer = Pointer(
                "it is accepted for old scripts, and new ones do not need it",
                NextStep::HelpOf(&[]),
            );
            return Err(Failure::NotOffered(format!("help for {name}"), pointer));
        }
        "register-agent" => {
            line.take("--require-new");
            original.step = CompatStep::Register(line.take_all("--agent-id"));
            answer_here(line);
        }
        "handoff-mode set" | "handoff-mode show" => {
            line.take("--mode");
            original.step = CompatStep::HandoffMode;
            answer_here(line);
        }
        "refresh-state" => refresh(line, original)?,
        "todo add" => add(line, env, original)?,
        "todo list" => list(line, names_a_gate)?,
        "todo complete" if names_a_gate || line.has("--decision-outcome") => decide(line)?,
        "todo complete" if !line.has("--summary") => line.rename("--note", "--summary"),
        "todo complete" => line.rename("--note", "--evidence"),
        "todo update" if line.take("--clear-claim").is_some() => {
            line.command = "todo release".to_owned()
        }
        "todo update" | "todo supersede" if names_a_gate => {
            let pointer = Pointer(
                "a user todo is a gate, which ends with the owner's answer",
                NextStep::List(Noun::Gate),
            );
            return Err(Failure::NotOffered(
                "changing a user todo".to_owned(),
                pointer,
            ));
        }
        "todo claim" => {
            let own_key = if line.has("--owner") {
                line.take("--idempotency-key")
            } else {
                None
            };
            if let Some(key) = line.take("--task-lease-idempotency-key").or(own_key) {
                original.step = CompatStep::Claim {
                    key,
                    todo: todo_of(line),
                };
            }
            act_as(line, "--claimed-by")?;
            act_as(line, "--owner")?;
        }
        command if command.starts_with("task-lease ") && line.has("--owner") => {
            // Here the key names the lease. As ours, it would make every renewal a replay of the first.
            line.take("--idempotency-key");
            act_as(line, "--owner")?;
        }
        "quota spend-slot" if line.has("--turn-instance-id") || line.has("--source") => {
            original.step = CompatStep::Spend(todo_of(line));
        }
        "handoff" | "handoff prepare" | "handoff adopt" => hand_over(line, env)?,
        "turn plan" | "turn run-once" | "heartbeat" => host(line, original)?,
        _ => {}
    }
    Ok(())
}

/// An id that cannot be read stays on the line, for the parser to refuse.
fn todo_of(line: &Line) -> Option<Prefix<TodoId>> {
    line.get("--todo-id")?.parse().ok()
}

/// For a command that its `CompatStep` answers. The parser still reads the global options, on a command that has no others.
fn answer_here(line: &mut Line) {
    line.command = "quota status".to_owned();
}

fn act_as(line: &mut Line, name: &str) -> Result<(), Invalid> {
    match (line.take(name), line.get("--agent-id")) {
        (Some(holder), None) => line.put("--agent-id", &holder),
        (Some(holder), Some(agent)) if holder != agent => {
            return Err(Invalid(format!(
                "{name} and --agent-id differ; an agent acts only for itself"
            )));
        }
        _ => {}
    }
    Ok(())
}

fn start(line: &mut Line, env: &Env) {
    line.command = "start-goal".to_owned();
    let folder = env
        .cwd
        .join(project(line).unwrap_or(""))
        .canonicalize()
        .unwrap_or_default();
    let name = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let id = words.chain(["goal"]).collect::<Vec<_>>().join("-");
    if !line.has("--goal-id") && !line.has("-g") && id.parse::<GoalId>().is_ok() {
        line.put("--goal-id", &id);
    }
}

fn refresh(line: &mut Line, original: &mut Original) -> Result<(), Invalid> {
    let todo = line.take("--todo-id").map(|id| id.parse()).transpose()?;
    let classification = line.get("--classification").map(str::to_owned);
    let said = table::REFRESH_NOTES
        .iter()
        .filter_map(|(name, lead)| Some(format!("{lead}{}", line.take(name)?)));
    let note = said.collect::<Vec<_>>().join("\n");
    let note = (!note.trim().is_empty())
        .then(|| note.parse())
        .transpose()?;
    table::REFRESH_NEEDLESS
        .iter()
        .for_each(|name| drop(line.take(name)));
    original.step = CompatStep::Refresh {
        todo,
        classification,
        note,
    };
    answer_here(line);
    Ok(())
}

word_enum! { Assignee { Agent = "agent", User = "user" } }

word_enum! {
    Class {
        Work = "advancement_task",
        Monitor = "continuous_monitor",
        Blocker = "blocker",
        Gate = "user_gate",
        Action = "user_action",
    }
}

word_enum! { Decision { Approve = "approve", Reject = "reject", Cancel = "cancel" } }

fn choice<T: std::str::FromStr<Err = Invalid>>(
    line: &mut Line,
    name: &str,
) -> Result<Option<T>, Invalid> {
    line.take(name)
        .map(|word| word.parse().map_err(|invalid: Invalid| invalid.at(name)))
        .transpose()
}

fn add(line: &mut Line, env: &Env, original: &mut Original) -> Result<(), Invalid> {
    let (role, class) = (choice(line, "--role")?, choice(line, "--task-class")?);
    if role == Some(Assignee::User) || matches!(class, Some(Class::Gate | Class::Action)) {
        line.command = "gate ask".to_owned();
        let blocks =
            matches!(class, Some(Class::Gate | Class::Blocker)) || line.has("--blocks-agent");
        if line.take("--global-gate").is_some() || (blocks && !line.has("--unblocks-todo-id")) {
            line.switch_on("--blocks-all");
        }
        append(line, "--note", |text, note| format!("{text}\n{note}"));
        return Ok(());
    }
    if class == Some(Class::Monitor) {
        append(line, "--target-key", |text, key| format!("{text} ({key})"));
        let due = line.take("--next-due-at");
        if line.has("--probe") {
            line.command = "monitor add".to_owned();
            return Ok(());
        }
        // With no probe it is an agent that looks, which is what a recurring todo is for.
        let cadence: Span = choice(line, "--cadence")?.unwrap_or(Span::minutes(30));
        line.put("--every", &cadence.to_string());
        line.switch_on("--read-only");
        if !line.has("--resume-when") {
            let due = due.unwrap_or_else(|| (env.now() + cadence).to_string());
            line.put("--resume-when", &format!("resume_at:{due}"));
        }
    }
    let status =
        choice(line, "--status")?.or((class == Some(Class::Blocker)).then_some(Status::Blocked));
    if matches!(status, Some(Status::Done | Status::Superseded)) {
        return Err(Invalid::new(
            "--status: a todo is done only by a turn that shows it; add it, and complete it",
        ));
    }
    let (status, note) = (
        status.filter(|status| *status != Status::Open),
        choice(line, "--note")?,
    );
    if status.is_some() || note.is_some() {
        original.step = CompatStep::Amend { status, note };
    }
    Ok(())
}

/// Moves an option's value into the text.
fn append(line: &mut Line, name: &str, join: fn(&str, &str) -> String) {
    if line.has("--text")
        && let Some(value) = line.take(name)
        && let Some(text) = line.take("--text")
    {
        line.put("--text", &join(&text, &value));
    }
}

fn list(line: &mut Line, names_a_gate: bool) -> Result<(), Invalid> {
    let role = choice(line, "--role")?;
    if line.has("--todo-id") {
        line.command = if names_a_gate {
            "gate show"
        } else {
            "todo show"
        }
        .to_owned();
        line.take("--status");
        line.take("--limit");
    } else if role == Some(Assignee::User) {
        line.command = "gate list".to_owned();
    }
    Ok(())
}

/// Whoever calls, it is the kernel that says who may answer.
fn decide(line: &mut Line) -> Result<(), Invalid> {
    let outcome = choice(line, "--decision-outcome")?;
    let verb = match outcome {
        Some(Decision::Approve) => "approve",
        Some(Decision::Reject | Decision::Cancel) => "reject",
        None => "answer",
    };
    line.command = format!("gate {verb}");
    let words = [line.take_all("--note"), line.take_all("--evidence")]
        .concat()
        .join("\n");
    if !words.is_empty() || outcome.is_none() {
        line.put("--text", if words.is_empty() { "Done" } else { &words });
    }
    Ok(())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HandoffContext {
    work_summary: String,
    approaches_tried: Vec<HandoffEntry>,
    key_decisions: Vec<HandoffEntry>,
    next_steps: Vec<String>,
    open_questions: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HandoffEntry {
    #[serde(alias = "approach", alias = "decision")]
    what: String,
    outcome: String,
    #[serde(alias = "rationale")]
    reason: String,
}

impl HandoffEntry {
    fn words(&self) -> String {
        [&*self.what, &self.outcome, &self.reason]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(": ")
    }
}

fn hand_over(line: &mut Line, env: &Env) -> Result<(), Invalid> {
    if line.get("--format") == Some("digest") {
        line.take("--format");
    }
    if line.command != "handoff prepare" {
        line.take("--todo-id");
    } else if let Some(file) = line.take("--from-context") {
        let text = argv::read_file(
            env,
            &Path::new(project(line).filter(|_| file != "-").unwrap_or("")).join(&file),
        )?;
        let context: HandoffContext =
            serde_json::from_str(&text).map_err(|error| Invalid(format!("{file}: {error}")))?;
        let parts = [
            ("--summary", vec![context.work_summary]),
            (
                "--tried",
                context
                    .approaches_tried
                    .iter()
                    .map(HandoffEntry::words)
                    .collect(),
            ),
            (
                "--decision",
                context
                    .key_decisions
                    .iter()
                    .map(HandoffEntry::words)
                    .collect(),
            ),
            ("--next", context.next_steps),
            (
                "--next",
                context
                    .open_questions
                    .iter()
                    .map(|question| format!("Open question: {question}"))
                    .collect(),
            ),
        ];
        for (name, texts) in parts {
            texts
                .iter()
                .filter(|text| !text.trim().is_empty())
                .for_each(|text| line.put(name, text));
        }
    }
    Ok(())
}

fn host(line: &mut Line, original: &mut Original) -> Result<(), Failure> {
    match line.get("--host") {
        Some("codex-cli") => {
            line.take("--host");
            line.put("--host", "codex");
        }
        Some("dsh") => {
            let pointer = Pointer(
                "any program can be a generic-cli or shell host",
                NextStep::HelpOf(&["turn", "run-once"]),
            );
            return Err(Failure::NotOffered("--host dsh".to_owned(), pointer));
        }
        _ => {}
    }
    if let Some(json) = line.take("--host-command-json") {
        if !line.tail.is_empty() {
            return Err(Invalid::new(
                "give the host's command once: in --host-command-json, or after `--`",
            )
            .into());
        }
        line.tail = [
            vec!["--".to_owned()],
            arguments("--host-command-json", &json)?,
        ]
        .concat();
    }
    if let Some(json) = line.take("--validation-command-json") {
        original.validator =
            Some(shell_line(&arguments("--validation-command-json", &json)?).parse()?);
    }
    Ok(())
}
