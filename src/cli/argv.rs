//! What happens to the arguments before the parser sees them, and the files that they name.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::CommandFactory;

use crate::cli::args::Cli;
use crate::import::document;
use crate::model::Invalid;
use crate::sys::Env;

/// The value name that gives an option its `-file` twin.
pub const TEXT: &str = "TEXT";
const MAX_ARGUMENTS: usize = 2000;

/// The text of a file that an argument names, or of stdin for `-`.
pub fn read_file(env: &Env, name: &Path) -> Result<String, Invalid> {
    if name == Path::new("-") {
        return document::read_text(std::io::stdin()).map_err(|invalid| invalid.at("stdin"));
    }
    let file = std::fs::File::open(env.cwd.join(name)).map_err(|error| Invalid(error.to_string()));
    file.and_then(document::read_text)
        .map_err(|invalid| invalid.at(name.display()))
}

pub fn takes_text(arg: &clap::Arg) -> bool {
    arg.get_value_names().is_some_and(|names| names == [TEXT])
}

/// Whether any command has such an option. This builds the whole parser, so it is asked only when it matters.
fn has_option(name: &str, such: fn(&clap::Arg) -> bool) -> bool {
    fn within(command: &clap::Command, name: &str, such: fn(&clap::Arg) -> bool) -> bool {
        command
            .get_arguments()
            .any(|arg| arg.get_long() == Some(name) && such(arg))
            || command
                .get_subcommands()
                .any(|inner| within(inner, name, such))
    }
    let mut parser = Cli::command();
    parser.build();
    within(&parser, name, such)
}

/// The folder of `-C`, however it is spelt.
fn project(args: &[OsString]) -> Option<PathBuf> {
    args.iter()
        .take_while(|arg| *arg != "--")
        .enumerate()
        .find_map(|(at, arg)| match arg.to_str()? {
            "-C" | "--project" => args.get(at + 1).map(PathBuf::from),
            word => ["--project=", "-C=", "-C"]
                .iter()
                .find_map(|start| word.strip_prefix(start))
                .map(PathBuf::from),
        })
}

/// Turns each `--summary-file F` into `--summary=TEXT`, and joins a value that starts with a dash to its option.
pub fn prepare(args: Vec<OsString>, env: &Env) -> Result<Vec<OsString>, Invalid> {
    if args.len() > MAX_ARGUMENTS {
        return Err(Invalid(format!(
            "a command takes at most {MAX_ARGUMENTS} arguments; for many todos, use --from"
        )));
    }
    // As with git, files are found from the folder of `-C`.
    let project = project(&args).unwrap_or_default();
    let mut stdin_is_read = false;
    let mut prepared: Vec<OsString> = vec![];
    let mut args = args.into_iter().peekable();
    while let Some(arg) = args.next_if(|arg| arg != "--") {
        let Some(option) = arg.to_str().and_then(|arg| arg.strip_prefix("--")) else {
            prepared.push(arg);
            continue;
        };
        let (name, inline) = option
            .split_once('=')
            .map_or((option, None), |(name, value)| {
                (name, Some(OsString::from(value)))
            });
        let twin_of = name
            .strip_suffix("-file")
            .filter(|name| has_option(name, takes_text));
        let is_value = |next: &OsString| {
            next.to_str().is_some_and(reads_as_a_value)
                && has_option(name, |arg| arg.get_action().takes_values())
        };
        if let Some(name) = twin_of {
            let file = inline
                .or_else(|| args.next())
                .ok_or_else(|| Invalid(format!("--{name}-file needs a file, or - for stdin")))?;
            if file == "-" && std::mem::replace(&mut stdin_is_read, true) {
                return Err(Invalid(format!(
                    "--{name}-file: only one option can read stdin; give the others files"
                )));
            }
            let file = if file == "-" {
                file.into()
            } else {
                project.join(file)
            };
            prepared.push(format!("--{name}={}", read_file(env, &file)?).into());
        } else if let Some(value) = args.next_if(|next| inline.is_none() && is_value(next)) {
            prepared.push(format!("--{name}={}", value.display()).into());
        } else {
            prepared.push(arg);
        }
    }
    prepared.extend(args);
    Ok(prepared)
}

/// `- did this` and `-1` are values, though they start as options do.
fn reads_as_a_value(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    word.strip_prefix('-').is_some_and(|rest| {
        name.contains(char::is_whitespace) || rest.starts_with(|c: char| c.is_ascii_digit())
    })
}
