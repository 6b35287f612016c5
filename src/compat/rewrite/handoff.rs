//! The original's `handoff` commands, and the JSON file of context that `prepare` can take.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::compat::line::ArgumentLine;
use crate::import;
use crate::model::Invalid;
use crate::sys::Env;

/// The file of `--from-context`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct HandoffContext {
    work_summary: String,
    approaches_tried: Vec<ContextEntry>,
    key_decisions: Vec<ContextEntry>,
    next_steps: Vec<String>,
    open_questions: Vec<String>,
}

/// An approach that was tried, or a decision.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ContextEntry {
    #[serde(alias = "approach", alias = "decision")]
    what: String,
    outcome: String,
    #[serde(alias = "rationale")]
    reason: String,
}

impl ContextEntry {
    fn text(&self) -> String {
        let mut parts = vec![&*self.what, &self.outcome, &self.reason];
        parts.retain(|part| !part.is_empty());
        parts.join(": ")
    }
}

pub fn rewrite(line: &mut ArgumentLine, env: &Env) -> Result<(), Invalid> {
    if line.get("--format") == Some("digest") {
        line.take("--format");
    }
    if line.command != "handoff prepare" {
        line.take("--todo-id");
    } else if let Some(file) = line.take("--from-context") {
        let context = read_context(line, env, &file)?;
        put_context(line, context);
    }
    Ok(())
}

fn read_context(line: &ArgumentLine, env: &Env, file: &str) -> Result<HandoffContext, Invalid> {
    let path = match line.project() {
        Some(project) if file != "-" => Path::new(project).join(file),
        _ => PathBuf::from(file),
    };
    let text = import::read_file(env, &path)?;
    serde_json::from_str(&text).map_err(|error| Invalid::new(error.to_string()).at(file))
}

fn put_context(line: &mut ArgumentLine, context: HandoffContext) {
    let mut put = |name: &str, text: &str| {
        if !text.trim().is_empty() {
            line.put(name, text);
        }
    };
    put("--summary", &context.work_summary);
    for approach in &context.approaches_tried {
        put("--tried", &approach.text());
    }
    for decision in &context.key_decisions {
        put("--decision", &decision.text());
    }
    for step in &context.next_steps {
        put("--next", step);
    }
    for question in &context.open_questions {
        put("--next", &format!("Open question: {question}"));
    }
}
