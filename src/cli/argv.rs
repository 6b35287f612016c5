//! What happens to the arguments before the parser sees them, and the files that they name.

use std::ffi::OsString;
use std::path::Path;

use clap::CommandFactory;

use super::args::Cli;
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
    file.and_then(document::read_text).map_err(|invalid| invalid.at(name.display()))
}

pub fn takes_text(arg: &clap::Arg) -> bool {
    arg.get_value_names().is_some_and(|names| names == [TEXT])
}

fn has_text_option(command: &clap::Command, name: &str) -> bool {
    command.get_arguments().any(|arg| arg.get_long() == Some(name) && takes_text(arg))
        || command.get_subcommands().any(|inner| has_text_option(inner, name))
}

/// Turns each `--summary-file F` into `--summary=TEXT`, and joins a value that starts with a dash to its option.
pub fn prepare(args: Vec<OsString>, env: &Env) -> Result<Vec<OsString>, Invalid> {
    if args.len() > MAX_ARGUMENTS {
        return Err(Invalid(format!("a command takes at most {MAX_ARGUMENTS} arguments; for many todos, use --from")));
    }
    // As with git, files are found from the folder of `-C`.
    let project = args
        .iter()
        .zip(args.iter().skip(1))
        .find(|(option, _)| *option == "-C" || *option == "--project")
        .map(|(_, folder)| Path::new(folder));
    let project = project.map(Path::to_owned).unwrap_or_default();
    let mut prepared: Vec<OsString> = vec![];
    let mut args = args.into_iter().peekable();
    while let Some(arg) = args.next_if(|arg| arg != "--") {
        let Some(option) = arg.to_str().and_then(|arg| arg.strip_prefix("--")) else {
            prepared.push(arg);
            continue;
        };
        let (name, inline) =
            option.split_once('=').map_or((option, None), |(name, value)| (name, Some(OsString::from(value))));
        let twin_of = name.strip_suffix("-file").filter(|name| {
            let mut parser = Cli::command();
            parser.build();
            has_text_option(&parser, name)
        });
        let is_value = |next: &OsString| next.to_str().is_some_and(reads_as_a_value);
        if let Some(name) = twin_of {
            let file = inline
                .or_else(|| args.next())
                .ok_or_else(|| Invalid(format!("--{name}-file needs a file, or - for stdin")))?;
            let file = if file == "-" { file.into() } else { project.join(file) };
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
    word.strip_prefix('-')
        .is_some_and(|rest| name.contains(char::is_whitespace) || rest.starts_with(|c: char| c.is_ascii_digit()))
}
