//! `setup`: the few things that loopx changes outside its own state, and only on request.

pub mod template;

use clap::{Args, Subcommand};

use crate::capability::provider::webhook::{self, Form, Notice, Topic, Webhook};
use crate::cli::turn::host_flags::HeartbeatFlags;
use crate::cli::ui::object;
use crate::cli::{Outcome, Session, argv};
use crate::host::setup::{self, Edit, Host, Status};
use crate::model::{ErrorCode, Invalid, Text};
use crate::ops;
use crate::ops::store::setup_git::{SetupGitRequest, setup_git};
use crate::runner::schedule::{Entry, Scheduler};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum SetupCommand {
    /// Give Claude Code loopx's skill, instructions, hooks, MCP server and sandbox rules, in this project (owner)
    ClaudeCode(Mode),
    /// The same for Codex (owner)
    Codex(Mode),
    /// The same for Cursor (owner)
    Cursor(Mode),
    /// Have systemd, launchd or cron keep this worktree's heartbeat running, with these options
    Schedule(Box<ScheduleArgs>),
    /// Have `git fetch` bring the shared state to a tracking ref, and `git log --show-signature` know its keys
    Git(Mode),
    /// Have your heartbeats post gates, stalls and finished goals to Lark, Slack or any address, read from stdin (owner)
    Webhook(WebhookArgs),
}

#[derive(Debug, Args)]
pub struct Mode {
    /// Undo it
    #[arg(long)]
    remove: bool,
    /// Only say whether it is set up; exit 1 if not
    #[arg(long, conflicts_with = "remove")]
    check: bool,
}

#[derive(Debug, Args)]
pub struct ScheduleArgs {
    #[command(flatten)]
    mode: Mode,
    /// systemd, launchd or cron; by default whichever this system has
    #[arg(long)]
    scheduler: Option<Scheduler>,
    #[command(flatten)]
    heartbeat: HeartbeatFlags,
}

#[derive(Debug, Args)]
pub struct WebhookArgs {
    #[command(flatten)]
    mode: Mode,
    /// lark (also for Feishu), slack or json; by default it follows from the address
    #[arg(long, conflicts_with_all = ["remove", "check", "test"])]
    form: Option<Form>,
    /// Send a test message to the address that is set
    #[arg(long, conflicts_with_all = ["remove", "check"])]
    test: bool,
}

impl SetupCommand {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        match self {
            Self::ClaudeCode(mode) => host(session, Host::ClaudeCode, &mode),
            Self::Codex(mode) => host(session, Host::Codex, &mode),
            Self::Cursor(mode) => host(session, Host::Cursor, &mode),
            Self::Schedule(args) => schedule(session, &args),
            Self::Git(mode) => git(session, &mode),
            Self::Webhook(args) => webhook(session, &args),
        }
    }
}

/// The answer to `--check`.
fn checked(session: &mut Session, installed: bool, what: &str) -> Outcome {
    let missing = (!installed).then(|| object!({ "error_code": ErrorCode::NotFound, "error": format!("{what} is not set up"), "hint": "loopx setup --help" }));
    session.ui.verdict(
        installed,
        &object!({ "installed": installed }, missing),
        format!("{what} is {}set up.", if installed { "" } else { "not " }),
    )
}

fn edit_lines(edits: &[Edit]) -> String {
    let line = |Edit {
                    action,
                    path,
                    holds,
                    diff,
                    ..
                }: &Edit| {
        format!(
            "  {action} {} ({holds})\n{}",
            path.display(),
            diff.as_deref().unwrap_or("").replace("\r\n", "\n")
        )
    };
    edits.iter().map(line).collect()
}

fn status_lines(status: &Status) -> String {
    let gaps = status
        .pending
        .iter()
        .map(|gap| format!("Not live yet: {}.\n  Next: {}\n", gap.problem, gap.fix));
    gaps.chain(status.notes.iter().map(|note| format!("Note: {note}.\n")))
        .collect()
}

fn host(session: &mut Session, host: Host, mode: &Mode) -> Outcome {
    let ctx = session.open()?;
    if mode.check {
        let status = setup::status(&ctx.store, host)?;
        let live = status.pending.is_empty();
        let code = if status.installed {
            ErrorCode::NotReady
        } else {
            ErrorCode::NotFound
        };
        let first = status.pending.first();
        let hint = format!("loopx setup {host}");
        let refusal =
            first.map(|gap| object!({ "error_code": code, "error": gap.problem, "hint": hint }));
        let words = if live {
            format!("loopx is live in {host}.\n")
        } else {
            String::new()
        } + &status_lines(&status);
        return session.ui.verdict(
            live,
            &object!({ "host": host, "live": live }, status, refusal),
            words,
        );
    }
    let edits = if mode.remove {
        setup::remove(&ctx, host)?
    } else {
        setup::install(&ctx, host)?
    };
    let is_done = !ctx.options.dry_run;
    let mut words = match (edits.is_empty(), mode.remove) {
        (true, true) => format!("There is no setup of {host} to remove.\n"),
        (true, false) => format!("{host} is set up already.\n"),
        _ if !is_done => "Dry run: nothing was written. Otherwise:\n".to_owned(),
        (false, true) => format!("Removed loopx from {host}:\n"),
        (false, false) => format!("Set up {host} for this project, from its next start:\n"),
    } + &edit_lines(&edits);
    let status = setup::status(&ctx.store, host)?;
    let shown = (is_done && !mode.remove).then_some(&status);
    if shown.is_some() && !edits.is_empty() {
        words += &format!(
            "Do not commit {}: it names this machine's folders.\n",
            host.sandbox_file()
        );
    }
    words.extend(shown.map(status_lines));
    let changed = is_done && !edits.is_empty();
    let value = object!({ "host": host, "installed": status.installed, "changed": changed, "files": edits }, shown);
    session.ui.show(&value, words)
}

fn git(session: &mut Session, mode: &Mode) -> Outcome {
    let request = if mode.check {
        SetupGitRequest::Check
    } else if mode.remove {
        SetupGitRequest::Remove
    } else {
        SetupGitRequest::Install
    };
    let response = setup_git(&session.open()?, request)?;
    session.ui.respond(&response)
}

fn schedule(session: &mut Session, args: &ScheduleArgs) -> Outcome {
    let ctx = session.open()?;
    let mut entry = Entry::new(&ctx, args.scheduler.unwrap_or_else(Scheduler::native))?;
    if args.scheduler.is_none() && (args.mode.remove || args.mode.check) {
        for scheduler in [Scheduler::Systemd, Scheduler::Launchd, Scheduler::Cron] {
            let other = Entry::new(&ctx, scheduler)?;
            if other.is_installed()? {
                entry = other;
                break;
            }
        }
    }
    if args.mode.check || (args.mode.remove && !entry.is_installed()?) {
        let installed = entry.is_installed()?;
        return if args.mode.check {
            checked(session, installed, "The schedule")
        } else {
            session.ui.show(
                &object!({ "changed": false }),
                "There was no schedule.".to_owned(),
            )
        };
    }
    let mut text = None;
    if !args.mode.remove {
        args.heartbeat.host.setup()?;
        ctx.read()?.state.goals_within(ctx.options.goal.as_ref())?;
        text = Some(entry.text(&args.heartbeat.words(session))?);
    }
    if !ctx.options.dry_run {
        entry.set(text.as_deref())?;
    }
    let (file, next) = (entry.file()?, entry.activation(text.is_some())?);
    let place = file
        .as_ref()
        .map_or("your crontab".to_owned(), |file| file.display().to_string());
    let now = next
        .as_ref()
        .map(|command| format!("\nTo apply that now: {command}"))
        .unwrap_or_default();
    let words = match &text {
        Some(text) if ctx.options.dry_run => format!("Would write to {place}:\n{text}"),
        Some(_) => format!("Wrote the schedule to {place}{now}"),
        None if ctx.options.dry_run => format!("Would remove the schedule from {place}"),
        None => format!("Removed the schedule from {place}{now}"),
    };
    let value = object!({ "changed": !ctx.options.dry_run, "scheduler": entry.scheduler, "path": file, "content": text, "next_command": next });
    session.ui.show(&value, words)
}

fn webhook(session: &mut Session, args: &WebhookArgs) -> Outcome {
    let ctx = session.open()?;
    let (env, is_done) = (ctx.env(), !ctx.options.dry_run);
    let file = webhook::file(env).ok_or_else(|| Invalid::new("HOME is not set"))?;
    if args.mode.check {
        let ready =
            webhook::readiness(env).map(|form| format!("The webhook is set up, in {form} form."));
        return tried(session, file.exists(), ready.map_err(Into::into));
    }
    ctx.caller.require_owner("change or try the webhook")?;
    if args.test {
        let words =
            Text::clipped("This is a test. Gates, stalls and finished goals will be told here.");
        let notice = Notice {
            topic: Topic::Test,
            id: format!("test_{:016x}", env.random()),
            goal: None,
            gate: None,
            words,
        };
        let sent = Webhook::required(env)
            .map_err(Into::into)
            .and_then(|webhook| match is_done {
                true => webhook
                    .send(&ctx, &notice)
                    .map(|()| "The webhook took a test message.".to_owned()),
                false => Ok("Would send a test message.".to_owned()),
            });
        return tried(session, file.exists(), sent);
    } else if args.mode.remove {
        let (changed, words) = match (file.exists(), is_done) {
            (false, _) => (false, "There was no webhook."),
            (true, false) => (false, "Would remove the webhook."),
            (true, true) => (true, "Removed the webhook."),
        };
        if changed {
            fs_err::remove_file(&file).map_err(ops::Error::from)?;
        }
        return session.ui.show(
            &object!({ "installed": file.exists(), "changed": changed }),
            words.to_owned(),
        );
    }
    let webhook = read_webhook(session, args.form)?;
    if is_done {
        webhook.save(&file).map_err(ops::Error::from)?;
    }
    let (form, next) = (webhook.form, "loopx setup webhook --test");
    let words = match is_done {
        true => format!(
            "Saved the webhook to {}, in {form} form, for all your repositories.\nTry it: {next}",
            file.display()
        ),
        false => format!(
            "Would save the webhook to {}, in {form} form.",
            file.display()
        ),
    };
    let value = object!({ "installed": file.exists(), "changed": is_done, "form": form, "path": file, "next_command": next });
    session.ui.show(&value, words)
}

/// Never from an argument, which other users and the shell's history would see.
fn read_webhook(session: &mut Session, form: Option<Form>) -> Result<Webhook, Invalid> {
    if !session.env.terminal {
        return Webhook::parse(&argv::read_file(&session.env, "-".as_ref())?, form);
    }
    let mut ask = |question: &str| {
        session.ui.aside(&format!("{question}\n> "));
        std::io::stdin()
            .lines()
            .next()
            .and_then(Result::ok)
            .unwrap_or_default()
    };
    let address = ask("The webhook's address");
    let is_lark = Webhook::parse(&address, form)?.form == Form::Lark;
    let secret = if is_lark {
        ask("Its signing secret, or nothing if it checks no signature")
    } else {
        String::new()
    };
    Webhook::parse(&format!("{address}\n{secret}"), form)
}

fn tried(session: &mut Session, installed: bool, result: ops::Result<String>) -> Outcome {
    let result = match result {
        Err(ops::Error::Provider(fault)) => Err(fault),
        other => Ok(other?),
    };
    let code = if installed {
        ErrorCode::ProviderUnavailable
    } else {
        ErrorCode::NotFound
    };
    let refusal = result.as_ref().err().map(|fault| {
        object!({ "error_code": code, "error": fault.detail, "fault": fault.kind, "hint": "loopx setup webhook --help" })
    });
    let words =
        result.unwrap_or_else(|fault| format!("The webhook does not work: {}.", fault.detail));
    session.ui.verdict(
        refusal.is_none(),
        &object!({ "installed": installed }, refusal),
        words,
    )
}
