//! The original's options for the host of a turn.

use crate::compat::line::ArgumentLine;
use crate::compat::rewrite::{json_words, shell_line};
use crate::compat::table::Alternative;
use crate::compat::{OriginalCall, TranslateError};
use crate::model::{Invalid, NextStep};

const ANY_PROGRAM: Alternative = Alternative {
    advice: "any program can be a generic-cli or shell host",
    next: NextStep::HelpOf(&["turn", "run-once"]),
};

pub fn rewrite(line: &mut ArgumentLine, call: &mut OriginalCall) -> Result<(), TranslateError> {
    match line.get("--host") {
        Some("codex-cli") => {
            line.take("--host");
            line.put("--host", "codex");
        }
        Some("dsh") => return Err(ANY_PROGRAM.instead_of("--host dsh").into()),
        _ => {}
    }
    if let Some(json) = line.take("--host-command-json") {
        if !line.tail.is_empty() {
            let problem = "give the host's command once: in --host-command-json, or after `--`";
            return Err(Invalid::new(problem).into());
        }
        line.tail.push("--".to_owned());
        line.tail.extend(json_words("--host-command-json", &json)?);
    }
    if let Some(json) = line.take("--validation-command-json") {
        let command = shell_line("--validation-command-json", &json)?;
        call.validator = Some(command.parse()?);
    }
    Ok(())
}
