//! `start-goal`, and the questions that `--guided` asks on a terminal.

use std::str::FromStr;

use clap::Args;

use crate::capability::ops::start_goal;
use crate::cli::goal::flags::GoalFlags;
use crate::cli::output::ui::Ui;
use crate::cli::{Outcome, Session, released_keys};
use crate::model::{CommandLine, Glob, Invalid, Terms, printable};
use crate::ops::Response;
use crate::ops::goal::start::{StartGoalRequest, StartGoalResponse};
use crate::ops::store::connect::import_offer;

#[derive(Debug, Args)]
pub struct StartArgs {
    /// On a terminal, ask for what the flags leave out
    #[arg(long)]
    guided: bool,
    #[command(flatten)]
    flags: GoalFlags,
}

pub fn start(session: &mut Session, args: StartArgs) -> Outcome {
    let mut goal = args.flags.read(&session.env)?;
    released_keys::include_goal(&mut session.options, &goal);
    let ctx = session.open()?;
    if args.guided && session.env.terminal && ctx.caller.is_owner {
        ask_for_missing_terms(&mut session.ui, &mut goal.terms)?;
    }
    let response = start_goal(&ctx, &StartGoalRequest { goal })?;
    show_started(session, &response)
}

/// Prints the response. In text, what connecting found goes to stderr first.
pub fn show_started(session: &mut Session, response: &Response<StartGoalResponse>) -> Outcome {
    if !session.ui.is_json() {
        if let Some(news) = &response.body.shared_state {
            session.ui.aside(&format!("{}\n", news.notice()));
        }
        if let Some(offer) = import_offer(&response.body.import_commands) {
            session.ui.aside(&format!("{}\n", printable(&offer)));
        }
    }
    session.ui.respond(response)
}

/// Asks for those of the few terms that every goal should have which were not given.
fn ask_for_missing_terms(ui: &mut Ui, terms: &mut Terms) -> Result<(), Invalid> {
    if terms.objective.is_none() {
        terms.objective = Some(ask(ui, "What do you want done?", str::parse)?);
    }
    if terms.write_scope.is_none() {
        let question = "Where may agents write? Such as: src/** docs/** (empty: read-only)";
        terms.write_scope = Some(ask(ui, question, parse_globs)?);
    }
    if terms.validation_command.is_none() {
        let question =
            "Which command must pass after every todo? Such as: cargo test (empty: none)";
        let check: Option<CommandLine> = ask(ui, question, parse_optional)?;
        terms.validation_command = check.map(|check| vec![check]);
    }
    if terms.accept.is_none() && terms.criteria.is_none() {
        let question = "Which command shows that the goal is done? (empty: you will judge)";
        let check: Option<CommandLine> = ask(ui, question, parse_optional)?;
        terms.accept = check.map(|check| vec![check]);
    }
    let may_write = terms
        .write_scope
        .as_ref()
        .is_some_and(|scope| !scope.is_empty());
    if terms.access.is_none() && may_write {
        let question = "What may an unattended agent run? edits: only your checks. sandbox: any command, \
                        inside its host's sandbox if that has one. full: anything, for a throw-away container (empty: edits)";
        terms.access = ask(ui, question, parse_optional)?;
    }
    if terms.quota.compute.is_none() {
        let question = "How much of each day may agents work? Such as: 40% (empty: all of it)";
        terms.quota.compute = ask(ui, question, parse_optional)?;
    }
    Ok(())
}

/// Asks until the answer is valid. Fails if stdin ends first.
fn ask<T>(
    ui: &mut Ui,
    question: &str,
    parse: impl Fn(&str) -> Result<T, Invalid>,
) -> Result<T, Invalid> {
    let prompt = format!("{}\n> ", ui.screen.paint(question, "bold"));
    loop {
        ui.aside(&prompt);
        let mut line = String::new();
        let bytes_read = std::io::stdin().read_line(&mut line).unwrap_or(0);
        if bytes_read == 0 {
            return Err(Invalid::new(
                "the questions were cut short, and no goal was started",
            ));
        }
        match parse(line.trim()) {
            Ok(answer) => return Ok(answer),
            Err(invalid) => ui.aside(&format!("{invalid}\n")),
        }
    }
}

fn parse_optional<T: FromStr<Err = Invalid>>(line: &str) -> Result<Option<T>, Invalid> {
    if line.is_empty() {
        return Ok(None);
    }
    line.parse().map(Some)
}

/// Globs are separated by spaces, with or without commas.
fn parse_globs(line: &str) -> Result<Vec<Glob>, Invalid> {
    line.split_whitespace()
        .map(|glob| glob.trim_end_matches(',').parse())
        .collect()
}
