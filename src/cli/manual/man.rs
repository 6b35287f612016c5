//! `man`: one manual page for every command.

use std::io::{self, Write};

use clap::Arg;
use clap_mangen::Man;
use serde::Serialize;

use crate::cli::manual::{Runnable, full_parser, runnable_commands};
use crate::cli::{Failure, Outcome, Session};
use crate::ops::Response;
use crate::view::render::{Wording, Words};

type RenderSection = fn(&Man, &mut dyn Write) -> io::Result<()>;

#[derive(Serialize)]
struct ManPage {
    /// In roff.
    page: String,
}

impl Wording for ManPage {
    fn words(&self) -> Words {
        self.page.clone().into()
    }
}

pub fn man(session: &mut Session) -> Outcome {
    let page = page().map_err(Failure::Output)?;
    session.ui.respond(&Response::read(ManPage { page }))
}

fn page() -> io::Result<String> {
    let parser = full_parser();
    let top = Man::new(parser.clone()).title("LOOPX");
    let mut title = vec![];
    top.render_title(&mut title)?;
    let mut page = format!(
        include_str!("../../../templates/manual/man.roff"),
        title = String::from_utf8_lossy(&title).trim_end(),
        name = section_body(&top, Man::render_name_section)?,
        options = section_body(&top, Man::render_options_section)?,
    );
    for Runnable { name, command } in runnable_commands(&parser) {
        let man = Man::new(command.clone().mut_args(hide_if_common));
        page += &format!(".SS \"loopx {}\"\n", name.replace('-', "\\-"));
        page += &section_body(&man, Man::render_description_section)?;
        page += &section_body(&man, Man::render_options_section)?;
    }
    Ok(page)
}

/// The options that every command has are listed once, at the top.
fn hide_if_common(arg: Arg) -> Arg {
    if arg.is_global_set() || arg.get_id() == "help" {
        arg.hide(true)
    } else {
        arg
    }
}

/// What a section holds, without its heading and the preamble before that.
fn section_body(man: &Man, render: RenderSection) -> io::Result<String> {
    let mut roff = vec![];
    render(man, &mut roff)?;
    let is_heading = |line: &&str| line.starts_with(".SH ");
    let body = String::from_utf8_lossy(&roff)
        .lines()
        .skip_while(|line| !is_heading(line))
        .filter(|line| !is_heading(line))
        .map(|line| format!("{line}\n"))
        .collect();
    Ok(body)
}
