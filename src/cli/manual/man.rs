//! `man`: one manual page for every command, from the parser.

use std::io::Write;

use clap_mangen::Man;

use crate::cli::failure::Failure;
use crate::cli::manual::reference;
use crate::cli::ui::object;
use crate::cli::{Outcome, Session};

type Section = fn(&Man, &mut dyn Write) -> std::io::Result<()>;

/// What a section holds, without the heading and the preamble that each one is given.
fn body(man: &Man, section: Section) -> std::io::Result<String> {
    let mut roff = vec![];
    section(man, &mut roff)?;
    let roff = String::from_utf8_lossy(&roff);
    let lines = roff
        .lines()
        .skip_while(|line| !line.starts_with(".SH "))
        .filter(|line| !line.starts_with(".SH "));
    Ok(lines.flat_map(|line| [line, "\n"]).collect())
}

fn page() -> std::io::Result<String> {
    let parser = reference::parser();
    let top = Man::new(parser.clone()).title("LOOPX");
    let mut title = vec![];
    top.render_title(&mut title)?;
    let mut page = format!(
        include_str!("../../../templates/manual/man.roff"),
        title = String::from_utf8_lossy(&title).trim_end(),
        name = body(&top, Man::render_name_section)?,
        options = body(&top, Man::render_options_section)?,
    );
    for (name, command) in reference::leaves(&parser) {
        let is_common = |arg: &clap::Arg| arg.is_global_set() || arg.get_id() == "help";
        let man = Man::new(
            command
                .clone()
                .mut_args(|arg| if is_common(&arg) { arg.hide(true) } else { arg }),
        );
        page += &format!(".SS \"loopx {}\"\n", name.replace('-', "\\-"));
        page += &body(&man, Man::render_description_section)?;
        page += &body(&man, Man::render_options_section)?;
    }
    Ok(page)
}

pub fn man(session: &mut Session) -> Outcome {
    let page = page().map_err(Failure::Output)?;
    session.ui.show(&object!({ "page": page }), page)
}
