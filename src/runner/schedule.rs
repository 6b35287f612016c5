//! `setup schedule`: an entry with the user's scheduler that starts the heartbeat again after a reboot.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Serialize;

use crate::model::{Digest, Invalid, excerpt, shell_word, word_enum};
use crate::ops::{Context, Result};
use crate::sys::{Env, files, machine};
use crate::view::render::{Screen, Template, render};

word_enum! {
    Scheduler { Systemd = "systemd", Launchd = "launchd", Cron = "cron" }
}

impl Scheduler {
    pub fn native() -> Self {
        match machine::has_systemd() {
            _ if machine::is_mac() => Self::Launchd,
            true => Self::Systemd,
            false => Self::Cron,
        }
    }
}

/// One worktree's entry with one scheduler.
pub struct Entry<'a> {
    ctx: &'a Context,
    pub scheduler: Scheduler,
    name: String,
}

#[derive(Serialize)]
struct Job<'a> {
    name: &'a str,
    folder: String,
    log: String,
    /// Each quoted for the scheduler.
    variables: Vec<(&'static str, String)>,
    argv: Vec<String>,
}

fn problem(error: impl ToString) -> crate::ops::Error {
    Invalid(error.to_string()).into()
}

impl<'a> Entry<'a> {
    pub fn new(ctx: &'a Context, scheduler: Scheduler) -> Result<Self> {
        let top = ctx.workspace()?.top;
        let folder = crate::model::slug(&top.file_name().unwrap_or_default().to_string_lossy());
        Ok(Self {
            ctx,
            scheduler,
            name: format!(
                "loopx-{folder}-{}",
                &Digest::of(files::path_bytes(top)).hex()[..8]
            ),
        })
    }

    /// None for cron, whose table is reached through `crontab`.
    pub fn file(&self) -> Result<Option<PathBuf>> {
        let (env, name) = (self.ctx.env(), &self.name);
        let file = match self.scheduler {
            Scheduler::Systemd => env
                .config_dir()
                .map(|folder| folder.with_file_name(format!("systemd/user/{name}.service"))),
            Scheduler::Launchd => env
                .home()
                .map(|home| home.join(format!("Library/LaunchAgents/{name}.plist"))),
            Scheduler::Cron => return Ok(None),
        };
        file.map(Some).ok_or_else(|| problem("HOME is not set"))
    }

    /// The unit, the property list or the cron line that runs `loopx heartbeat ARGUMENTS`.
    pub fn text(&self, arguments: &[String]) -> Result<String> {
        let env = self.ctx.env();
        let lossy = |path: &Path| path.to_string_lossy().into_owned();
        let (top, program) = (
            lossy(self.ctx.workspace()?.top),
            lossy(&std::env::current_exe().map_err(problem)?),
        );
        let argv: Vec<String> = [
            program,
            "-C".to_owned(),
            top.clone(),
            "heartbeat".to_owned(),
        ]
        .into_iter()
        .chain(arguments.iter().cloned())
        .collect();
        let variables: Vec<_> = ["PATH", "XDG_CONFIG_HOME"]
            .into_iter()
            .filter_map(|name| Some((name, env.var(name)?)))
            .collect();
        if let Some(word) = argv
            .iter()
            .map(String::as_str)
            .chain(variables.iter().map(|(_, value)| *value))
            .find(|word| word.contains(char::is_control))
        {
            return Err(Invalid::not(
                word,
                "fit for a scheduler's file: it has a line break or a control character",
            )
            .into());
        }
        let escape = |word: &str| {
            word.replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('%', "%%")
        };
        let (template, quote): (Template, &dyn Fn(&str) -> String) = match self.scheduler {
            Scheduler::Systemd => (Template::Systemd, &escape),
            Scheduler::Launchd => (Template::Launchd, &|word| {
                word.replace('&', "&amp;")
                    .replace('<', "&lt;")
                    .replace('>', "&gt;")
            }),
            // cron takes a bare % for a line break, and leaves no backslash before one.
            Scheduler::Cron => (Template::Cron, &|word| shell_word(word).replace('%', r"\%")),
        };
        let job = Job {
            name: &self.name,
            folder: quote(&top),
            log: quote(&lossy(&self.ctx.store.local.heartbeat_log())),
            variables: variables
                .into_iter()
                .map(|(name, value)| (name, quote(value)))
                .collect(),
            argv: argv.iter().map(|word| quote(word)).collect(),
        };
        Ok(render(template, &job, Screen::PLAIN)?)
    }

    /// What `systemctl --user enable` would make. Making it here needs no running user session.
    fn wants_link(&self, unit: &Path) -> Option<PathBuf> {
        (self.scheduler == Scheduler::Systemd)
            .then(|| unit.with_file_name(format!("default.target.wants/{}.service", self.name)))
    }

    pub fn is_installed(&self) -> Result<bool> {
        Ok(match self.file()? {
            Some(file) => file.exists(),
            None => {
                self.ctx.env().locate("crontab").is_some()
                    && read_crontab(self.ctx.env())?
                        .lines()
                        .any(|line| line.ends_with(&self.name))
            }
        })
    }

    /// Writes the entry, or with none removes it. The user's other cron lines stay as they are.
    pub fn set(&self, text: Option<&str>) -> Result<()> {
        let Some(file) = self.file()? else {
            let table = read_crontab(self.ctx.env())?;
            let others = table
                .lines()
                .filter(|line| !line.ends_with(&self.name))
                .flat_map(|line| [line, "\n"]);
            return write_crontab(self.ctx.env(), &others.chain(text).collect::<String>());
        };
        let link = self.wants_link(&file);
        for old in link
            .iter()
            .chain([&file])
            .filter(|old| old.symlink_metadata().is_ok())
        {
            fs_err::remove_file(old).map_err(problem)?;
        }
        if let Some(text) = text {
            files::replace(&file, text.as_bytes())
                .and_then(|()| link.map_or(Ok(()), |link| files::link(&file, &link)))
                .map_err(problem)?;
        }
        Ok(())
    }

    /// The command that makes the change count now, and not only from the next login.
    pub fn activation(&self, installed: bool) -> Result<Option<String>> {
        let (name, file) = (
            &self.name,
            self.file()?
                .map(|file| shell_word(&file.to_string_lossy()))
                .unwrap_or_default(),
        );
        Ok(match (self.scheduler, installed) {
            (Scheduler::Systemd, true) => Some(format!(
                "systemctl --user daemon-reload && systemctl --user restart {name} && loginctl enable-linger"
            )),
            (Scheduler::Systemd, false) => Some(format!("systemctl --user stop {name}")),
            (Scheduler::Launchd, true) => Some(format!("launchctl bootstrap gui/$(id -u) {file}")),
            (Scheduler::Launchd, false) => Some(format!("launchctl bootout gui/$(id -u)/{name}")),
            (Scheduler::Cron, _) => None,
        })
    }
}

/// Any failure but "no crontab" is an error: taking it for an empty table would erase the user's.
fn read_crontab(env: &Env) -> Result<String> {
    let output = env
        .command("crontab", Path::new("/"))
        .arg("-l")
        .env("LC_ALL", "C")
        .stdin(Stdio::null())
        .output();
    let output = output.map_err(|error| {
        problem(format!(
            "cannot run crontab: {error}; install cron, or choose another --scheduler"
        ))
    })?;
    let complaint = String::from_utf8_lossy(&output.stderr).to_lowercase();
    if !output.status.success()
        && !complaint.contains("no crontab")
        && !complaint.contains("no such file")
    {
        return Err(problem(format!(
            "crontab -l failed: {}",
            excerpt(&complaint, 200)
        )));
    }
    String::from_utf8(output.stdout)
        .map_err(|_| problem("the crontab is not UTF-8; add the line from --dry-run by hand"))
}

fn write_crontab(env: &Env, table: &str) -> Result<()> {
    let mut child = env
        .command("crontab", Path::new("/"))
        .arg("-")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(problem)?;
    child
        .stdin
        .take()
        .map(|mut stdin| stdin.write_all(table.as_bytes()))
        .transpose()
        .map_err(problem)?;
    let output = child.wait_with_output().map_err(problem)?;
    if output.status.success() {
        Ok(())
    } else {
        Err(problem(format!(
            "crontab refused the table: {}",
            excerpt(&String::from_utf8_lossy(&output.stderr), 200)
        )))
    }
}
