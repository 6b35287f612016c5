//! `commands` and `completions`: the parser, described by itself.

use clap::{ArgAction, CommandFactory};
use serde::Serialize;

use crate::cli::args::{Cli, Format};
use crate::cli::ui::object;
use crate::cli::{Outcome, Session, argv};

#[derive(Serialize)]
struct Command {
    name: String,
    about: String,
    flags: Vec<Flag>,
}

#[derive(Serialize)]
struct Flag {
    /// `--summary`, or `ID` for a positional argument.
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    short: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    help: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    repeats: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    file_twin: Option<String>,
}

pub fn parser() -> clap::Command {
    let mut parser = Cli::command();
    parser.build();
    parser
}

/// The subcommands that a line names, as far as they exist.
pub fn known_path(words: &[String]) -> Vec<String> {
    let parser = parser();
    let mut command = &parser;
    words
        .iter()
        .filter(|word| {
            command
                .find_subcommand(word)
                .map(|inner| command = inner)
                .is_some()
        })
        .cloned()
        .collect()
}

fn flags(command: &clap::Command, global: bool) -> Vec<Flag> {
    let shown = |arg: &&clap::Arg| {
        arg.is_global_set() == global
            && !arg.is_hide_set()
            && !matches!(arg.get_id().as_str(), "help" | "version")
    };
    let flag = |arg: &clap::Arg| {
        let choices: Vec<String> = arg
            .get_possible_values()
            .iter()
            .map(|choice| choice.get_name().to_owned())
            .collect();
        let named = arg
            .get_value_names()
            .and_then(|names| names.first())
            .map_or_else(|| arg.get_id().as_str().to_uppercase(), ToString::to_string);
        let value = if choices.len() > 2 {
            choices.join("|")
        } else {
            named
        };
        let takes_value = arg
            .get_num_args()
            .is_some_and(|range| range.min_values() > 0);
        let default = arg
            .get_default_values()
            .first()
            .filter(|_| takes_value)
            .map(|default| format!(" [default: {}]", default.display()));
        Flag {
            name: arg
                .get_long()
                .map_or(value.clone(), |long| format!("--{long}")),
            short: arg.get_short().map(|short| format!("-{short}")),
            value: Some(value).filter(|_| takes_value && !arg.is_positional()),
            help: format!(
                "{}{}",
                arg.get_help().unwrap_or_default(),
                default.unwrap_or_default()
            ),
            repeats: matches!(arg.get_action(), ArgAction::Append),
            file_twin: arg
                .get_long()
                .filter(|_| argv::takes_text(arg))
                .map(|long| format!("--{long}-file")),
        }
    };
    command.get_arguments().filter(shown).map(flag).collect()
}

/// Every command that can be run, by its full name.
pub fn leaves(command: &clap::Command) -> Vec<(String, &clap::Command)> {
    let mut found = vec![];
    for inner in command
        .get_subcommands()
        .filter(|inner| inner.get_name() != "help" && !inner.is_hide_set())
    {
        let name = inner.get_name();
        if !inner.is_subcommand_required_set() {
            found.push((name.to_owned(), inner));
        }
        found.extend(
            leaves(inner)
                .into_iter()
                .map(|(rest, leaf)| (format!("{name} {rest}"), leaf)),
        );
    }
    found
}

fn table(flags: &[Flag]) -> String {
    let row = |flag: &Flag| {
        let words: Vec<&str> = flag
            .short
            .iter()
            .chain([&flag.name])
            .chain(&flag.value)
            .map(String::as_str)
            .collect();
        let row = format!(
            "`{}`{} \0 {}",
            words.join(" "),
            if flag.repeats { " (repeats)" } else { "" },
            flag.help
        );
        format!("| {} |\n", row.replace('|', "\\|").replace('\0', "|"))
    };
    if flags.is_empty() {
        String::new()
    } else {
        format!(
            "\n| Argument | Meaning |\n|---|---|\n{}",
            flags.iter().map(row).collect::<String>()
        )
    }
}

pub fn commands(session: &mut Session) -> Outcome {
    let parser = parser();
    let describe = |(name, leaf): (String, &clap::Command)| Command {
        name,
        about: leaf.get_about().unwrap_or_default().to_string(),
        flags: flags(leaf, false),
    };
    let commands: Vec<Command> = leaves(&parser).into_iter().map(describe).collect();
    let global = flags(&parser, true);
    let text = if session.ui.format == Some(Format::Markdown) {
        let sections = commands.iter().map(|command| {
            format!(
                "\n## loopx {}\n\n{}.\n{}",
                command.name,
                command.about,
                table(&command.flags)
            )
        });
        format!(
            "{}{}{}",
            include_str!("../../../templates/manual/reference.md"),
            table(&global),
            sections.collect::<String>()
        )
    } else {
        commands
            .iter()
            .map(|command| format!("{:<20} {}\n", command.name, command.about))
            .collect()
    };
    session.ui.show(
        &object!({ "commands": commands, "global_flags": global }),
        text,
    )
}

pub fn completions(session: &mut Session, shell: clap_complete::Shell) -> Outcome {
    let mut script = vec![];
    clap_complete::generate(shell, &mut parser(), "loopx", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    session.ui.show(&object!({ "script": script }), script)
}
