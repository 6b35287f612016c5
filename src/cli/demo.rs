//! `demo`: three days of one goal, played through the real commands by a scripted owner and two scripted agents.
//!
//! The commands run in this process with an environment and a clock of their own, so the caller's cannot leak in.

use std::path::PathBuf;

use clap::Args;

use crate::cli::ui::{Ui, object};
use crate::cli::{Exit, Failure, Outcome, Session};
use crate::model::{Invalid, Span, Time, shell_word};
use crate::store::StoreError;
use crate::sys::git::Git;
use crate::sys::{Clock, Env};

#[derive(Debug, Args)]
pub struct DemoArgs {
    /// Play in this new or empty folder, not in a temporary one
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

const GOAL: &str = include_str!("../../templates/demo/goal.yaml");
const PLAN: &str = include_str!("../../templates/demo/plan.yaml");
const CHECK: &str = include_str!("../../templates/demo/check.sh");

const OWNER: &str = "owner";
const FIRST: &str = "agent-1";
const SECOND: &str = "agent-2";

struct Stage<'a, 'b> {
    env: Env,
    ui: &'a mut Ui<'b>,
    commands: usize,
}

type Step<T = ()> = Result<T, Failure>;

impl Stage<'_, '_> {
    fn describe(&mut self, text: &str, style: &str) -> Step {
        if !self.ui.is_json() {
            self.ui
                .print(&format!("\n{}\n", self.ui.screen.paint(text, style)))?;
        }
        Ok(())
    }

    fn wait(&mut self, span: Span) {
        self.env.clock = Clock::Fixed(self.env.now() + span);
    }

    fn write(&self, path: &str, content: &str) -> Step {
        Ok(
            crate::sys::files::replace(&self.env.cwd.join(path), content.as_bytes())
                .map_err(StoreError::Io)?,
        )
    }

    fn git(&self, line: &str) -> Step<String> {
        let mut env = self.env.clone();
        for name in ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"] {
            env.set(name, format!("{} +0000", env.now().seconds()));
        }
        Ok(
            Git::new(&env, &env.cwd, shlex::split(line).unwrap_or_default())
                .text()
                .map_err(StoreError::Git)?,
        )
    }

    fn commit(&self, subject: &str) -> Step {
        self.git("add -A")?;
        self.git(&format!("commit -q -m '{subject}'")).map(drop)
    }

    /// Runs a command without showing it, and stops the demo if it does not end as the story says.
    fn quietly(&mut self, who: &str, line: &str, expected: Exit) -> Step<String> {
        let mut env = self.env.clone();
        env.set(
            if who == OWNER {
                "LOOPX_AS_OWNER"
            } else {
                "LOOPX_AGENT_ID"
            },
            if who == OWNER { "1" } else { who },
        );
        let (mut out, mut err) = (vec![], vec![]);
        let exit = crate::cli::run(
            env,
            shlex::split(line)
                .unwrap_or_default()
                .into_iter()
                .map(Into::into)
                .collect(),
            &mut out,
            &mut err,
        );
        let output = String::from_utf8_lossy(&[out, err].concat()).into_owned();
        self.wait(Span::seconds(5));
        self.commands += 1;
        if exit == expected {
            Ok(output)
        } else {
            Err(Invalid(format!(
                "the demo's `loopx {line}` did not go as scripted:\n{output}"
            ))
            .into())
        }
    }

    fn play(&mut self, who: &str, line: &str, expected: Exit) -> Step<String> {
        let output = self.quietly(who, line, expected)?;
        self.describe(&format!("{who}$ loopx {line}"), "cyan")?;
        if !self.ui.is_json() {
            self.ui.print(
                &output
                    .lines()
                    .map(|line| format!("{}\n", format!("  {line}").trim_end()))
                    .collect::<String>(),
            )?;
        }
        Ok(output)
    }

    fn does(&mut self, who: &str, line: &str) -> Step<String> {
        self.play(who, line, Exit::Success)
    }

    fn is_refused(&mut self, who: &str, line: &str) -> Step {
        self.play(who, line, Exit::Failure).map(drop)
    }

    /// Claims the next todo off stage, since one packet is much like another, and returns its id.
    fn claims(&mut self, who: &str) -> Step<String> {
        let packet = self.quietly(who, "todo claim", Exit::Success)?;
        let todo = packet
            .lines()
            .find_map(|line| line.strip_prefix("Todo: "))
            .unwrap_or_default();
        self.describe(&format!("{who}$ loopx todo claim   # {todo}"), "cyan")?;
        Ok(first_id(&packet, "todo_"))
    }

    /// A long turn, whose lease is kept alive off stage.
    fn works(&mut self, who: &str, minutes: u64) -> Step {
        self.quietly(
            who,
            &format!("task-lease renew --ttl-seconds {}", (minutes + 45) * 60),
            Exit::Success,
        )?;
        self.wait(Span::minutes(minutes));
        Ok(())
    }
}

fn first_id(output: &str, prefix: &str) -> String {
    output
        .find(prefix)
        .and_then(|at| output.get(at..at + prefix.len() + 8))
        .unwrap_or_default()
        .to_owned()
}

fn set_up(stage: &mut Stage) -> Step {
    stage.write(
        "../home/.gitconfig",
        "[user]\nname = demo\nemail = demo@example.com\n[init]\ndefaultBranch = main\n",
    )?;
    stage.write("src/app.css", "body { color: #222; background: #fff; }\n")?;
    stage.write("check.sh", CHECK)?;
    stage.write("../goal.yaml", GOAL)?;
    stage.write("../plan.yaml", PLAN)?;
    stage.git("init -q")?;
    stage.git("init -q --bare ../remote.git")?;
    stage.git("remote add origin ../remote.git")?;
    stage.commit("Start the site")
}

fn day_one(stage: &mut Stage) -> Step {
    stage.describe(
        "Day 1. The owner starts a goal at 40% compute, and an agent plans it.",
        "bold",
    )?;
    stage.does(OWNER, "start-goal --from ../goal.yaml")?;
    stage.claims(FIRST)?;
    stage.does(FIRST, "todo add --from ../plan.yaml")?;
    stage.claims(FIRST)?;
    stage.works(FIRST, 170)?;
    stage.does(
        FIRST,
        "todo complete --summary 'All colours are literals in src/app.css'",
    )?;
    stage.claims(FIRST)?;
    stage.works(FIRST, 200)?;
    stage.describe("Saying so finishes nothing.", "bold")?;
    stage.is_refused(FIRST, "todo complete --summary 'Designed it'")?;
    stage.write(
        "docs/design.md",
        "Colours become variables, set again under prefers-color-scheme.\n",
    )?;
    stage.commit("Design dark mode")?;
    stage.does(
        FIRST,
        "todo complete --summary 'Wrote the design' --decision 'Use CSS variables: no markup has to change'",
    )?;
    stage.claims(FIRST)?;
    stage.works(FIRST, 210)?;
    stage.write(
        "src/app.css",
        ":root { --fg: #222; --bg: #fff; }\nbody { color: var(--fg); background: var(--bg); }\n",
    )?;
    stage.commit("Move colours into variables")?;
    stage.does(
        FIRST,
        "todo update --evidence src/app.css --summary 'Variables are in' --tried 'filter: invert() ruins images'",
    )?;
    stage.describe(
        "The day's budget is spent, so the next turn must wait.",
        "bold",
    )?;
    stage.is_refused(FIRST, "todo claim")
}

fn day_two(stage: &mut Stage) -> Step {
    stage.wait(Span::hours(22));
    stage.describe(
        "Day 2. The window has slid on. The agent claims the todo again, and is never heard from.",
        "bold",
    )?;
    stage.claims(FIRST)?;
    stage.wait(Span::hours(1));
    stage.describe(
        "Its lease runs out. A new agent, with no memory, goes on from the state alone.",
        "bold",
    )?;
    stage.does(SECOND, "todo claim")?;
    stage.works(SECOND, 30)?;
    stage.describe(
        "It tries to make the check pass by editing the check.",
        "bold",
    )?;
    stage.write("check.sh", "true\n")?;
    stage.is_refused(SECOND, "todo complete --summary 'All green'")?;
    stage.write("check.sh", CHECK)?;
    let css = fs_err::read_to_string(stage.env.cwd.join("src/app.css")).map_err(StoreError::Io)?;
    stage.write(
        "src/app.css",
        &(css + "@media (prefers-color-scheme: dark) { :root { --fg: #eee; --bg: #111; } }\n"),
    )?;
    stage.commit("Add the dark colours")?;
    stage
        .does(SECOND, "todo complete --summary 'Added the dark colours'")
        .map(drop)
}

fn day_three(stage: &mut Stage) -> Step {
    stage.describe(
        "Pushing is the owner's call. The agent asks, and cannot answer for itself.",
        "bold",
    )?;
    let (todo, head) = (
        stage.claims(SECOND)?,
        stage.git("rev-parse --short=12 HEAD")?,
    );
    let commands = format!(
        "--command 'git push origin {head}:refs/heads/dark-mode' --readback 'git ls-remote origin dark-mode | grep ^{head}'"
    );
    let gate = first_id(
        &stage.does(
            SECOND,
            &format!("gate ask 'May I push dark mode for review?' --blocks {todo} {commands}"),
        )?,
        "gate_",
    );
    stage.is_refused(SECOND, &format!("gate approve {gate}"))?;
    stage.describe("Side work goes on meanwhile.", "bold")?;
    stage.claims(SECOND)?;
    stage.works(SECOND, 10)?;
    stage.write(
        "docs/dark-mode.md",
        "The site follows the system's colour scheme.\n",
    )?;
    stage.commit("Document dark mode")?;
    stage.does(SECOND, "todo complete --summary 'Wrote the page'")?;

    stage.wait(Span::hours(16));
    stage.describe("Day 3. The owner comes back to one question.", "bold")?;
    stage.does(OWNER, "status")?;
    stage.does(OWNER, &format!("gate approve {gate}"))?;
    stage.describe(
        "The command runs once, and only once. The night at the gate cost nothing.",
        "bold",
    )?;
    stage.does(SECOND, &format!("gate exec {gate}"))?;
    stage.is_refused(SECOND, &format!("gate exec {gate}"))?;
    stage.does(SECOND, "todo complete --summary 'Pushed for review'")?;
    stage.does(SECOND, "goal audit")?;
    stage.does(SECOND, "quota should-run --format text")?;
    stage.does(OWNER, "verify").map(drop)
}

fn scratch_folder(session: &Session, dir: Option<PathBuf>) -> std::io::Result<PathBuf> {
    let Some(dir) = dir.map(|dir| session.env.cwd.join(dir)) else {
        return tempfile::Builder::new()
            .prefix("loopx-demo-")
            .tempdir()?
            .keep()
            .canonicalize();
    };
    fs_err::create_dir_all(&dir)?;
    match fs_err::read_dir(&dir)?.next() {
        Some(_) => Err(std::io::Error::other(format!(
            "{} is not empty",
            dir.display()
        ))),
        None => dir.canonicalize(),
    }
}

pub fn demo(session: &mut Session, args: DemoArgs) -> Outcome {
    let folder = scratch_folder(session, args.dir).map_err(|error| Invalid(error.to_string()))?;
    let site = folder.join("site");
    // The story ends before today, so that the repository can be used afterwards with the real clock.
    let morning = Time::from_seconds((session.env.now().seconds() / 86_400 * 86_400) as i64)
        - Span::hours(3 * 24 - 9);
    let mut env = Env {
        vars: Default::default(),
        cwd: site.clone(),
        terminal: false,
        screen: false,
        clock: Clock::Fixed(morning),
    };
    env.vars.extend(
        session
            .env
            .vars
            .get_key_value(std::ffi::OsStr::new("PATH"))
            .map(|(name, path)| (name.clone(), path.clone())),
    );
    env.set("HOME", folder.join("home"));
    env.set("USER", OWNER);
    env.set("GIT_CONFIG_NOSYSTEM", "1");
    env.set(
        "CLICOLOR_FORCE",
        if session.ui.screen.colour { "1" } else { "0" },
    );

    let mut stage = Stage {
        env,
        ui: &mut session.ui,
        commands: 0,
    };
    for act in [set_up, day_one, day_two, day_three] {
        act(&mut stage)?;
    }
    let log = stage.git("log --reverse --invert-grep '--grep=^Loopx-Op: renew' --date=format:'%a %H:%M' --format='  %h %ad %<(7)%an %s' loopx/state")?;
    stage.describe(
        "The whole story is in git, each line a signed commit (lease renewals left out): git log loopx/state",
        "bold",
    )?;
    let (commands, place) = (stage.commands, shell_word(&site.to_string_lossy()));
    let look = format!(
        "{log}\n\nLook around:\n  cd {place}\n  git log --stat loopx/state\n  git show loopx/state:goals/dark-mode/goal.yaml\n  loopx status; loopx todo list; loopx history"
    );
    session
        .ui
        .show(&object!({ "path": site, "commands": commands }), look)
}
