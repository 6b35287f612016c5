//! Reading the file that an option names.

use std::path::Path;

use crate::import::document;
use crate::model::Invalid;
use crate::sys::Env;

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
