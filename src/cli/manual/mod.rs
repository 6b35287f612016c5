//! The parser described by itself: `--help`, `commands`, `completions` and `man`.
//!
//! All of these come from the doc comments of the argument structs, so none can go stale.

pub mod help;
pub mod man;
pub mod reference;

use clap::builder::StyledStr;
use clap::{Arg, Command, CommandFactory};

use crate::cli::args::Cli;
use crate::shell::owner::OWNER_USES;

const OWNER_MARK: &str = "(owner)";

/// The whole parser, with the owner's commands and options marked in its help.
fn full_parser() -> Command {
    let mut parser = Cli::command();
    parser.build();
    mark_owner_uses(parser, &[])
}

/// Marks a command, whose words are `path`, and all that lies below it.
fn mark_owner_uses(mut command: Command, path: &[String]) -> Command {
    if !command.has_subcommands() && is_marked(path, None) {
        let about = with_mark(command.get_about());
        command = command.about(about);
    }
    command = command.mut_args(|arg| mark_option(arg, path));
    command.mut_subcommands(|inner| {
        let mut path = path.to_vec();
        // Under `help`, clap repeats the commands beside it.
        if inner.get_name() != "help" {
            path.push(inner.get_name().to_owned());
        } else if !inner.has_subcommands() {
            return inner;
        }
        mark_owner_uses(inner, &path)
    })
}

fn mark_option(arg: Arg, path: &[String]) -> Arg {
    match arg.get_long() {
        Some(long) if is_marked(path, Some(&format!("--{long}"))) => {
            let help = with_mark(arg.get_help());
            arg.help(help)
        }
        _ => arg,
    }
}

fn is_marked(path: &[String], option: Option<&str>) -> bool {
    let path: Vec<&str> = path.iter().map(String::as_str).collect();
    OWNER_USES.iter().any(|owner_use| {
        owner_use.is_marked && owner_use.option == option && path.starts_with(owner_use.command)
    })
}

/// Appends "(owner)" to a help text, unless the text has that already.
fn with_mark(help: Option<&StyledStr>) -> String {
    let help = help.map(ToString::to_string).unwrap_or_default();
    if help.contains(OWNER_MARK) {
        help
    } else {
        format!("{help} {OWNER_MARK}")
    }
}

/// The words of a line that name a command, as far as such a command exists.
pub fn known_path(words: &[String]) -> Vec<String> {
    let parser = full_parser();
    let mut command = &parser;
    let mut path = vec![];
    for word in words {
        if let Some(inner) = command.find_subcommand(word) {
            command = inner;
            path.push(word.clone());
        }
    }
    path
}

/// A command that can be run, as opposed to a group of commands.
struct Runnable<'a> {
    /// Such as `todo claim`.
    name: String,
    command: &'a Command,
}

/// Every command below this one that can be run.
fn runnable_commands(parent: &Command) -> Vec<Runnable<'_>> {
    let mut found = vec![];
    for command in parent.get_subcommands() {
        let name = command.get_name();
        if name == "help" || command.is_hide_set() {
            continue;
        }
        if !command.is_subcommand_required_set() {
            found.push(Runnable {
                name: name.to_owned(),
                command,
            });
        }
        for inner in runnable_commands(command) {
            found.push(Runnable {
                name: format!("{name} {}", inner.name),
                command: inner.command,
            });
        }
    }
    found
}
