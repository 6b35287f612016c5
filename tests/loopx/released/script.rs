//! The format of the scripts in `scripts/`, and of the recordings that are made from them.
//!
//! | Line | Meaning |
//! |---|---|
//! | `ann: todo claim` | Runs loopx as an agent, as `owner`, or as `nobody`, who has no name. |
//! | `ann: hook codex stop < ../event` | The same, with a file on standard input. |
//! | `ann calls todo_claim {}` | Calls an MCP tool with these arguments. |
//! | `$ git commit -qam Dark` | Runs a shell script. Lines that start with `>` continue it. |
//! | `let STYLE = /todo_id` | Names a value of the last answer. Later lines say `$STYLE`. |
//! | `let STYLE = todo_12ab` | Names any other value. `$STYLE.short` is an id's short form. |
//! | `env NAME=VALUE` | Sets an environment variable from here on. |
//! | `cd far`, `home far-home` | Moves to another scratch folder, or to another user's home. |
//! | `wait 30` | Moves the clock by that many minutes. |
//!
//! A command gets `--json` unless it has a `--format`. `../bin` comes first on the `PATH`. Blank
//! lines and those that start with `#` do nothing.
//!
//! A recording is a script in which each command is followed by the facts of its answer, indented.
//! So it can be played whatever becomes of the script. [`super::facts`] explains the facts.

use std::fs;
use std::path::Path;

pub const INDENT: &str = "    ";

/// One line of a script, with the lines that belong to it.
#[derive(Clone)]
pub struct ScriptStep {
    /// The file and line number, for messages.
    pub place: String,
    /// The step as it is written, without its facts.
    pub text: String,
    pub action: Action,
    /// The lines of facts, without their indentation. Empty in a script.
    pub recorded: Vec<String>,
}

#[derive(Clone)]
pub enum Action {
    Comment,
    Run {
        who: String,
        line: String,
    },
    CallTool {
        who: String,
        tool: String,
        arguments: String,
    },
    Shell(String),
    Let {
        name: String,
        value: String,
    },
    SetEnv {
        name: String,
        value: String,
    },
    ChangeFolder(String),
    ChangeHome(String),
    WaitMinutes(u64),
}

impl ScriptStep {
    /// A step that stands in no file.
    pub fn new(line: &str) -> Self {
        Self {
            place: "a generated step".to_owned(),
            text: line.to_owned(),
            action: parse_action(line).unwrap_or_else(|| panic!("not a step: {line}")),
            recorded: vec![],
        }
    }

    /// The arguments, if this step runs loopx.
    pub fn command_line(&self) -> Option<&str> {
        match &self.action {
            Action::Run { line, .. } => Some(line),
            _ => None,
        }
    }
}

/// Reads `scripts/NAME.txt`.
pub fn read_script(name: &str) -> Vec<ScriptStep> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/loopx/released/scripts");
    read_steps(&folder.join(format!("{name}.txt")))
}

/// Reads a script or a recording.
pub fn read_steps(file: &Path) -> Vec<ScriptStep> {
    let name = file
        .strip_prefix(env!("CARGO_MANIFEST_DIR"))
        .unwrap_or(file);
    let mut steps: Vec<ScriptStep> = vec![];
    for (index, line) in fs::read_to_string(file).unwrap().lines().enumerate() {
        let place = format!("{}:{}", name.display(), index + 1);
        if let Some(facts) = line.strip_prefix(INDENT) {
            steps.last_mut().unwrap().recorded.push(facts.to_owned());
        } else if let Some(more) = line.strip_prefix('>') {
            let step = steps.last_mut().unwrap();
            let Action::Shell(script) = &mut step.action else {
                panic!("{place}: only a shell script can be continued");
            };
            *script += &format!("\n{}", more.strip_prefix(' ').unwrap_or(more));
            step.text += &format!("\n{line}");
        } else {
            steps.push(ScriptStep {
                place,
                ..ScriptStep::new(line)
            });
        }
    }
    steps
}

fn parse_action(line: &str) -> Option<Action> {
    if line.is_empty() || line.starts_with('#') {
        return Some(Action::Comment);
    }
    let (first, rest) = line.split_once(' ')?;
    let action = match first {
        "$" => Action::Shell(rest.to_owned()),
        "cd" => Action::ChangeFolder(rest.to_owned()),
        "home" => Action::ChangeHome(rest.to_owned()),
        "wait" => Action::WaitMinutes(rest.parse().ok()?),
        "let" => {
            let (name, value) = rest.split_once(" = ")?;
            Action::Let {
                name: name.to_owned(),
                value: value.to_owned(),
            }
        }
        "env" => {
            let (name, value) = rest.split_once('=')?;
            Action::SetEnv {
                name: name.to_owned(),
                value: value.to_owned(),
            }
        }
        _ => return parse_call(first, rest),
    };
    Some(action)
}

/// A line that starts with the caller's name: a command or a call of a tool.
fn parse_call(first: &str, rest: &str) -> Option<Action> {
    if let Some(who) = first.strip_suffix(':') {
        return Some(Action::Run {
            who: who.to_owned(),
            line: rest.to_owned(),
        });
    }
    let (tool, arguments) = rest.strip_prefix("calls ")?.split_once(' ')?;
    Some(Action::CallTool {
        who: first.to_owned(),
        tool: tool.to_owned(),
        arguments: arguments.to_owned(),
    })
}
