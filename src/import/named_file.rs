//! Reading the file that an option names.

use std::path::Path;

use crate::import::document;
use crate::model::Invalid;
use crate::sys::Env;

const UNSEEN: [(&str, &str); 2] = [
    ("\x1b[", "a terminal's colour or escape code"),
    ("\x1a", "a Ctrl-Z character"),
];

/// The text of a file, from the working folder, or of standard input for `-`.
pub fn read_file(env: &Env, name: &Path) -> Result<String, Invalid> {
    if name == Path::new("-") {
        return document::read_text(std::io::stdin()).map_err(|invalid| invalid.at("stdin"));
    }
    let text = match std::fs::File::open(env.cwd.join(name)) {
        Ok(file) => document::read_text(file),
        Err(error) => Err(Invalid::new(error.to_string())),
    };
    text.map_err(|invalid| invalid.at(name.display()))
}

/// As `read_file`, for a goal or a plan. It refuses colour codes and Ctrl-Z, which an editor does
/// not show, and which would hide a list's marker or end up in a todo.
pub fn read_document(env: &Env, name: &Path) -> Result<String, Invalid> {
    let text = read_file(env, name)?;
    for (number, line) in (1..).zip(text.lines()) {
        for (unseen, what) in UNSEEN {
            if line.contains(unseen) {
                let problem =
                    format!("line {number} has {what}; save the file as UTF-8 without it");
                return Err(Invalid::new(problem).at(name.display()));
            }
        }
    }
    Ok(text)
}
