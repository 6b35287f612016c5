//! What happens to the arguments before the parser sees them.
//!
//! Every option that takes `TEXT` has a twin that reads a file, such as `--summary-file`. And a
//! value may start with a dash, as `- did this` does. clap can do neither for all options at once.

#[cfg(any(test, fuzzing))]
pub mod fuzz;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::CommandFactory;

use crate::cli::args::Cli;
use crate::import;
use crate::model::Invalid;
use crate::sys::Env;

/// The value name that gives an option its `-file` twin.
pub const TEXT: &str = "TEXT";
const MAX_ARGUMENTS: usize = 2000;

/// Turns each `--summary-file F` into `--summary=TEXT`, and joins a value that starts with a dash
/// to its option. What follows `--` is left alone.
pub fn prepare(args: Vec<OsString>, env: &Env) -> Result<Vec<OsString>, Invalid> {
    if args.len() > MAX_ARGUMENTS {
        return Err(Invalid::new(format!(
            "a command takes at most {MAX_ARGUMENTS} arguments; for many todos, use --from"
        )));
    }
    let mut files = TwinFiles {
        env,
        project: project(&args).unwrap_or_default(),
        has_read_stdin: false,
    };
    let mut prepared: Vec<OsString> = vec![];
    let mut args = args.into_iter().peekable();
    while let Some(arg) = args.next_if(|arg| arg != "--") {
        let Some(option) = arg.to_str().and_then(|arg| arg.strip_prefix("--")) else {
            prepared.push(arg);
            continue;
        };
        let (name, joined_value) = match option.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (option, None),
        };
        if let Some(name) = name.strip_suffix("-file")
            && has_option(name, takes_text)
        {
            let file = match joined_value {
                Some(file) => Some(file.into()),
                None => args.next(),
            };
            let text = files.read(name, file)?;
            prepared.push(format!("--{name}={text}").into());
        } else if joined_value.is_none()
            && let Some(value) = args.next_if(|next| is_dashed_value(name, next))
        {
            prepared.push(format!("--{name}={}", value.display()).into());
        } else {
            prepared.push(arg);
        }
    }
    prepared.extend(args);
    Ok(prepared)
}

/// Reads the files of the `-file` options of one call.
struct TwinFiles<'a> {
    env: &'a Env,
    /// The folder of `-C`. As with git, files are found from there.
    project: PathBuf,
    has_read_stdin: bool,
}

impl TwinFiles<'_> {
    fn read(&mut self, option: &str, file: Option<OsString>) -> Result<String, Invalid> {
        let Some(file) = file else {
            return Err(Invalid::new(format!(
                "--{option}-file needs a file, or - for stdin"
            )));
        };
        if file != "-" {
            return import::read_file(self.env, &self.project.join(file));
        }
        if self.has_read_stdin {
            return Err(Invalid::new(format!(
                "--{option}-file: only one option can read stdin; give the others files"
            )));
        }
        self.has_read_stdin = true;
        import::read_file(self.env, file.as_ref())
    }
}

pub fn takes_text(arg: &clap::Arg) -> bool {
    arg.get_value_names().is_some_and(|names| names == [TEXT])
}

/// Whether a word such as `- did this` or `-1` is this option's value, though it starts with a dash.
fn is_dashed_value(option: &str, word: &OsStr) -> bool {
    let Some(rest) = word.to_str().and_then(|word| word.strip_prefix('-')) else {
        return false;
    };
    let name = rest.split('=').next().unwrap_or(rest);
    let is_no_option =
        name.contains(char::is_whitespace) || rest.starts_with(|c: char| c.is_ascii_digit());
    is_no_option && has_option(option, |arg| arg.get_action().takes_values())
}

/// Whether any command has an option of this name and kind. It builds the whole parser, so it is
/// asked last.
fn has_option(name: &str, is_of_kind: fn(&clap::Arg) -> bool) -> bool {
    let mut parser = Cli::command();
    parser.build();
    let mut commands = vec![&parser];
    while let Some(command) = commands.pop() {
        let mut options = command.get_arguments();
        if options.any(|arg| arg.get_long() == Some(name) && is_of_kind(arg)) {
            return true;
        }
        commands.extend(command.get_subcommands());
    }
    false
}

/// The folder of `-C`, however it is spelt.
fn project(args: &[OsString]) -> Option<PathBuf> {
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        let word = arg.to_str().unwrap_or_default();
        match word {
            "--" => return None,
            "-C" | "--project" => return args.next().map(PathBuf::from),
            _ => {}
        }
        for start in ["--project=", "-C=", "-C"] {
            if let Some(folder) = word.strip_prefix(start) {
                return Some(folder.into());
            }
        }
    }
    None
}
