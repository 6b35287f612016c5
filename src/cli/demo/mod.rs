//! `demo`: three days of one goal, played through the real commands.
//!
//! A scripted owner and two scripted agents act in a scratch repository. The commands run in this
//! process with an environment and a clock of their own, so nothing of the caller's leaks in.

mod stage;
mod story;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;

use self::stage::{OWNER, Stage};
use crate::cli::{Outcome, Session};
use crate::model::{Invalid, Span, Time, shell_word};
use crate::ops::Response;
use crate::sys::{Clock, Env};
use crate::view::render::{Wording, Words};

/// The arguments of git that list the state's commits, without the renewals of leases.
const STORY_LOG: &str = "log --reverse --invert-grep '--grep=^Loopx-Op: renew' \
    --date=format:'%a %H:%M' --format='  %h %ad %<(7)%an %s' loopx/state";

#[derive(Debug, Args)]
pub struct DemoArgs {
    /// Play in this new or empty folder, not in a temporary one
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

#[derive(Serialize)]
struct DemoResponse {
    /// The repository, which is left for the user to look at.
    path: PathBuf,
    /// How many commands ran.
    commands: usize,
    #[serde(skip)]
    log: String,
}

pub fn demo(session: &mut Session, args: DemoArgs) -> Outcome {
    let folder =
        scratch_folder(&session.env, args.dir).map_err(|error| Invalid::new(error.to_string()))?;
    let mut stage = Stage {
        env: demo_env(session, &folder),
        ui: &mut session.ui,
        commands: 0,
    };
    story::play(&mut stage)?;
    let log = stage.git(STORY_LOG)?;
    stage.narrate(
        "The whole story is in git, each line a signed commit (lease renewals left out): \
         git log loopx/state",
    )?;
    let response = DemoResponse {
        path: stage.env.cwd,
        commands: stage.commands,
        log,
    };
    session.ui.respond(&Response::read(response))
}

fn scratch_folder(env: &Env, given: Option<PathBuf>) -> io::Result<PathBuf> {
    let Some(given) = given else {
        let folder = tempfile::Builder::new().prefix("loopx-demo-").tempdir()?;
        return folder.keep().canonicalize();
    };
    let folder = env.cwd.join(given);
    fs_err::create_dir_all(&folder)?;
    if fs_err::read_dir(&folder)?.next().is_some() {
        return Err(io::Error::other(format!(
            "{} is not empty",
            folder.display()
        )));
    }
    folder.canonicalize()
}

/// The surroundings of the demo's commands. Of the caller's own they have only PATH and colours.
fn demo_env(session: &Session, folder: &Path) -> Env {
    // The story ends before today, so that the repository can then be used with the real clock.
    let midnight = session.env.now().seconds() / 86_400 * 86_400;
    let first_morning = Time::from_seconds(midnight as i64) - Span::hours(3 * 24 - 9);
    let mut env = Env {
        vars: BTreeMap::new(),
        cwd: folder.join("site"),
        terminal: false,
        stdout_is_terminal: false,
        clock: Clock::Fixed(first_morning),
    };
    if let Some(path) = session.env.vars.get(OsStr::new("PATH")) {
        env.set("PATH", path);
    }
    env.set("HOME", folder.join("home"));
    env.set("USER", OWNER);
    env.set("GIT_CONFIG_NOSYSTEM", "1");
    let colour = if session.ui.screen.colour { "1" } else { "0" };
    env.set("CLICOLOR_FORCE", colour);
    env
}

impl Wording for DemoResponse {
    fn words(&self) -> Words {
        let place = shell_word(&self.path.to_string_lossy());
        let lines = [
            &self.log,
            "",
            "Look around:",
            &format!("  cd {place}"),
            "  git log --stat loopx/state",
            "  git show loopx/state:goals/dark-mode/goal.yaml",
            "  loopx status; loopx todo list; loopx history",
        ];
        lines.join("\n").into()
    }
}
