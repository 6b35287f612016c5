//! `commands` and `completions`. `commands --format markdown` is the source of `docs/cli.md`.

use clap::{Arg, ArgAction, Command};
use serde::Serialize;

use crate::cli::args::Format;
use crate::cli::manual::{Runnable, full_parser, runnable_commands};
use crate::cli::{Outcome, Session, argv};
use crate::model::is_default;
use crate::ops::Response;
use crate::view::render::{Wording, Words};

const INTRODUCTION: &str = include_str!("../../../templates/manual/reference.md");

#[derive(Serialize)]
struct CommandReference {
    commands: Vec<CommandEntry>,
    global_flags: Vec<FlagEntry>,
    /// Whether the text is the whole reference, and not one line a command.
    #[serde(skip)]
    as_markdown: bool,
}

#[derive(Serialize)]
struct CommandEntry {
    name: String,
    about: String,
    flags: Vec<FlagEntry>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct FlagEntry {
    /// `--summary`, or `ID` for a positional argument.
    name: String,
    short: Option<String>,
    /// What an option's value is called.
    value: Option<String>,
    help: String,
    #[serde(skip_serializing_if = "is_default")]
    repeats: bool,
    file_twin: Option<String>,
}

#[derive(Serialize)]
struct CompletionScript {
    script: String,
}

pub fn commands(session: &mut Session) -> Outcome {
    let parser = full_parser();
    let mut commands = vec![];
    for Runnable { name, command } in runnable_commands(&parser) {
        let own_flags = listed_flags(command).filter(|arg| !arg.is_global_set());
        commands.push(CommandEntry {
            name,
            about: command.get_about().unwrap_or_default().to_string(),
            flags: own_flags.map(FlagEntry::of).collect(),
        });
    }
    let global_flags = listed_flags(&parser).filter(|arg| arg.is_global_set());
    let reference = CommandReference {
        commands,
        global_flags: global_flags.map(FlagEntry::of).collect(),
        as_markdown: session.ui.format == Some(Format::Markdown),
    };
    session.ui.respond(&Response::read(reference))
}

pub fn completions(session: &mut Session, shell: clap_complete::Shell) -> Outcome {
    let mut script = vec![];
    clap_complete::generate(shell, &mut full_parser(), "loopx", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    session
        .ui
        .respond(&Response::read(CompletionScript { script }))
}

fn listed_flags(command: &Command) -> impl Iterator<Item = &Arg> {
    command
        .get_arguments()
        .filter(|arg| !arg.is_hide_set() && !matches!(arg.get_id().as_str(), "help" | "version"))
}

impl FlagEntry {
    fn of(arg: &Arg) -> Self {
        let mut entry = Self {
            name: value_name(arg),
            short: arg.get_short().map(|short| format!("-{short}")),
            value: None,
            help: arg.get_help().unwrap_or_default().to_string(),
            repeats: matches!(arg.get_action(), ArgAction::Append),
            file_twin: None,
        };
        let takes_value = arg
            .get_num_args()
            .is_some_and(|range| range.min_values() > 0);
        if takes_value && let Some(default) = arg.get_default_values().first() {
            entry.help += &format!(" [default: {}]", default.display());
        }
        if takes_value && !arg.is_positional() {
            entry.value = Some(value_name(arg));
        }
        if let Some(long) = arg.get_long() {
            entry.name = format!("--{long}");
            if argv::takes_text(arg) {
                entry.file_twin = Some(format!("--{long}-file"));
            }
        }
        entry
    }

    fn table_row(&self) -> String {
        let mut words: Vec<&str> = vec![];
        words.extend(self.short.as_deref());
        words.push(&self.name);
        words.extend(self.value.as_deref());
        let mut usage = format!("`{}`", words.join(" "));
        if self.repeats {
            usage += " (repeats)";
        }
        let cell = |text: &str| text.replace('|', "\\|");
        format!("| {} | {} |\n", cell(&usage), cell(&self.help))
    }
}

/// What an argument's value is called, or its choices if it has a fixed set of them.
fn value_name(arg: &Arg) -> String {
    let choices = arg.get_possible_values();
    // A switch has the two choices true and false, which say nothing.
    if choices.len() > 2 {
        let names: Vec<&str> = choices.iter().map(|choice| choice.get_name()).collect();
        return names.join("|");
    }
    match arg.get_value_names() {
        Some([name, ..]) => name.to_string(),
        _ => arg.get_id().as_str().to_uppercase(),
    }
}

fn table(flags: &[FlagEntry]) -> String {
    if flags.is_empty() {
        return String::new();
    }
    let rows: String = flags.iter().map(FlagEntry::table_row).collect();
    format!("\n| Argument | Meaning |\n|---|---|\n{rows}")
}

impl CommandReference {
    fn markdown(&self) -> String {
        let mut text = format!("{INTRODUCTION}{}", table(&self.global_flags));
        for CommandEntry { name, about, flags } in &self.commands {
            text += &format!("\n## loopx {name}\n\n{about}.\n{}", table(flags));
        }
        text
    }

    fn list(&self) -> String {
        let line = |command: &CommandEntry| format!("{:<20} {}\n", command.name, command.about);
        self.commands.iter().map(line).collect()
    }
}

impl Wording for CommandReference {
    fn words(&self) -> Words {
        if self.as_markdown {
            self.markdown().into()
        } else {
            self.list().into()
        }
    }
}

impl Wording for CompletionScript {
    fn words(&self) -> Words {
        self.script.clone().into()
    }
}
