//! The transport: the `git` program, so that whatever works for the user's git works here.

use std::cell::Cell;
use std::io::Write;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Invalid, Oid, Text, excerpt};
use crate::store::{Repo, Result, STATE_REF, StoreError};
use crate::sys::fault;
use crate::sys::process::{Exit, Limits, Supervised, Tail};

const BRANCH_REF: &str = "refs/heads/loopx/state";
/// How long git may be silent, unless `LOOPX_REMOTE_TIMEOUT` gives other seconds. A person may be typing a passphrase.
const SILENCE: Duration = Duration::from_secs(20);
const SILENCE_ON_A_TERMINAL: Duration = Duration::from_secs(120);
const LONGEST: Duration = Duration::from_secs(3600);

/// Where a clone shares its state. It is local, since clones name their remotes differently.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remote {
    /// A remote's name, or a URL.
    pub name: String,
    #[serde(rename = "ref")]
    pub refname: String,
}

/// What git said of a push. Only `Landed` is to be believed without looking.
#[derive(Debug)]
pub enum Push {
    Landed,
    /// The remote's ref had moved, or was locked.
    Raced,
    Refused(Text),
    /// Nothing was sent.
    Unreachable(Text),
    Unknown(Text),
}

struct Said {
    succeeded: bool,
    stdout: String,
    stderr: String,
    timed_out: bool,
}

impl Said {
    /// git's own words, less its progress.
    fn complaint(&self) -> Text {
        let noise = [
            "objects:",
            "deltas:",
            "Delta compression",
            "Total ",
            "--negotiation-tip",
        ];
        let is_progress = |line: &&str| noise.iter().any(|word| line.contains(word));
        let lines: Vec<&str> = self
            .stderr
            .split(['\n', '\r'])
            .map(str::trim)
            .filter(|line| !line.is_empty() && !is_progress(line))
            .take(4)
            .collect();
        Text::clipped(&excerpt(
            &if self.timed_out {
                "it did not answer in time".to_owned()
            } else {
                lines.join(" ")
            },
            400,
        ))
    }
}

impl Remote {
    pub fn new(name: &str, refname: Option<&str>) -> std::result::Result<Self, Invalid> {
        let refname = refname.unwrap_or(STATE_REF);
        if name.is_empty() || name.starts_with('-') || name.contains(char::is_control) {
            return Err(Invalid::not(name, "a remote's name or URL"));
        } else if !refname.starts_with("refs/")
            || gix::validate::reference::name(refname.into()).is_err()
        {
            return Err(Invalid::not(
                refname,
                "a full ref name, such as refs/loopx/team",
            ));
        }
        Ok(Self {
            name: name.to_owned(),
            refname: refname.to_owned(),
        })
    }

    pub fn branch_ref() -> &'static str {
        BRANCH_REF
    }

    /// Whether a clone finds the ref without being told.
    pub fn has_usual_ref(&self) -> bool {
        [STATE_REF, BRANCH_REF].contains(&&*self.refname)
    }

    /// Fit to show: a URL may hold a password.
    pub fn label(&self) -> Text {
        Text::clipped(&self.name)
    }

    /// What `connect` needs in order to find it.
    /// The step that connects to this remote's state, whose first commit is `root`.
    pub fn connect_step(&self, root: &Oid) -> crate::model::NextStep {
        let is_usual = [STATE_REF, BRANCH_REF].contains(&&*self.refname);
        crate::model::NextStep::ConnectToRoot {
            remote: self.label().to_string(),
            refname: if is_usual {
                None
            } else {
                Some(self.refname.clone())
            },
            root: root.clone(),
        }
    }

    /// Where a fetch puts the remote's tip. Never the state ref: nothing gets there unverified.
    pub fn tracking_ref(&self) -> String {
        let is_plain = self
            .name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        let name = if is_plain {
            self.name.clone()
        } else {
            Digest::of(self.name.as_bytes()).hex()[..12].to_owned()
        };
        format!("refs/loopx/remotes/{name}/state")
    }

    pub fn unavailable(&self, problem: Text) -> StoreError {
        StoreError::RemoteUnavailable {
            remote: self.label(),
            problem,
        }
    }
}

impl Repo {
    /// The repository's remotes, `origin` first.
    pub fn remote_names(&self) -> Result<Vec<String>> {
        let mut names: Vec<String> = self
            .git(["remote"])
            .text()?
            .lines()
            .map(str::to_owned)
            .collect();
        names.sort_by_key(|name| name != "origin");
        Ok(names)
    }

    /// Without a terminal nothing may prompt. With one, git may, and a slow transfer shows its progress.
    fn talk(&self, args: &[&str]) -> Result<Said> {
        let (env, mut command) = (&self.env, self.git(args).command);
        let child = if env.terminal {
            command.env(
                "GIT_TERMINAL_PROMPT",
                env.var("GIT_TERMINAL_PROMPT").unwrap_or("1"),
            );
            Supervised::spawn_in_foreground(command)
        } else {
            command
                .env("GCM_INTERACTIVE", "never")
                .env("SSH_ASKPASS_REQUIRE", "force")
                .env("SSH_ASKPASS", "false");
            Supervised::spawn_marked(command, getrandom::u64().unwrap_or(0))
        };
        let patience = env
            .var("LOOPX_REMOTE_TIMEOUT")
            .and_then(|seconds| seconds.parse().ok())
            .map(Duration::from_secs);
        let patience = patience.unwrap_or(if env.terminal {
            SILENCE_ON_A_TERMINAL
        } else {
            SILENCE
        });
        let (started, heard) = (Instant::now(), Cell::new(Instant::now()));
        let mut streams = [Tail::new(64 << 10), Tail::new(16 << 10)];
        let limits = Limits {
            time: LONGEST,
            stop: &|| heard.get().elapsed() > patience,
        };
        let exit =
            child
                .map_err(|error| StoreError::Git(error.into()))?
                .wait(limits, |stream, chunk| {
                    heard.set(Instant::now());
                    streams[stream].push(chunk);
                    if stream == 1 && env.terminal && started.elapsed() > Duration::from_secs(1) {
                        let text = String::from_utf8_lossy(chunk);
                        let _ = std::io::stderr().write_all(
                            text.replace(|c: char| c.is_control() && !"\r\n".contains(c), "")
                                .as_bytes(),
                        );
                    }
                });
        let exit = exit.map_err(StoreError::Io)?;
        tracing::debug!(?args, ?exit, "git");
        let [stdout, stderr] = streams.map(|stream| stream.text());
        Ok(Said {
            succeeded: exit == Exit::Code(0),
            stdout,
            stderr,
            timed_out: matches!(exit, Exit::TimedOut | Exit::Stopped),
        })
    }

    /// The ref under which a remote has a state, if it has one. `first` is looked for before the two usual names.
    pub fn find_state(&self, name: &str, first: Option<&str>) -> Result<Option<Remote>> {
        let wanted: Vec<&str> = first.into_iter().chain([STATE_REF, BRANCH_REF]).collect();
        let remote = |refname: &str| Remote {
            name: name.to_owned(),
            refname: refname.to_owned(),
        };
        let said = self.talk(&[&["ls-remote", "--end-of-options", name], &wanted[..]].concat())?;
        if !said.succeeded {
            return Err(remote(STATE_REF).unavailable(said.complaint()));
        }
        Ok(wanted
            .into_iter()
            .find(|refname| {
                said.stdout
                    .lines()
                    .any(|line| line.split('\t').nth(1) == Some(refname))
            })
            .map(remote))
    }

    /// The remote's tip, with all of its history, unverified. None if the remote has no such ref.
    pub fn fetch(&self, remote: &Remote, repair: bool) -> Result<Option<Oid>> {
        let (tracking, mut args) = (
            remote.tracking_ref(),
            vec![
                "-c",
                "fetch.writeCommitGraph=false",
                "fetch",
                "--progress",
                "--refmap=",
            ],
        );
        args.extend([
            "--no-tags",
            "--no-prune",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--no-auto-gc",
            "--no-filter",
        ]);
        // Only the state is offered as known: that is quicker, and tells the remote nothing of the code.
        args.push("--negotiation-tip=refs/loopx/*");
        if repair {
            args.push("--refetch");
            // The largest depth that is not "unshallow", which would deepen the code's history too.
            args.extend(
                self.gix
                    .is_shallow()
                    .unwrap_or(false)
                    .then_some("--depth=2147483646"),
            );
        }
        let refspec = format!("+{}:{tracking}", remote.refname);
        args.extend(["--end-of-options", &remote.name, &refspec]);
        let mut said = self.talk(&args)?;
        // The fetch of a loopx that was killed may still be running, and move the tracking ref first.
        for pause in [0, 50, 500].map(std::time::Duration::from_millis) {
            if !said.succeeded && said.stderr.contains("cannot lock ref") {
                std::thread::sleep(pause);
                said = self.talk(&args)?;
            }
        }
        match said.succeeded {
            true if !repair && self.lacks_files(remote)? => self.fetch(remote, true),
            true => self.read_ref(&tracking),
            false if said.stderr.contains("couldn't find remote ref") => Ok(None),
            false => Err(remote.unavailable(said.complaint())),
        }
    }

    /// In a partial clone, a plain `git fetch` brings commits without their files, and git then takes them as known.
    fn lacks_files(&self, remote: &Remote) -> Result<bool> {
        if self
            .gix
            .config_snapshot()
            .boolean(&format!("remote.{}.promisor", remote.name))
            != Some(true)
        {
            return Ok(false);
        }
        let (tracking, known) = (
            remote.tracking_ref(),
            self.read_ref(STATE_REF)?.map(|tip| format!("^{tip}")),
        );
        let args = [
            "rev-list",
            "--objects",
            "--quiet",
            "--missing=print",
            &tracking,
        ];
        Ok(!self
            .git(args.into_iter().chain(known.as_deref()))
            .output()?
            .is_empty())
    }

    /// For when what was last fetched is no longer the remote's history.
    pub fn forget_fetched(&self, remote: &Remote) -> Result<()> {
        Ok(self
            .git(["update-ref", "-d", &remote.tracking_ref()])
            .output()
            .map(drop)?)
    }

    /// What another clone would call the remote, unless that is `origin`. Fit to show.
    pub fn address_elsewhere(&self, remote: &Remote) -> Option<Text> {
        let url = || {
            self.git(["config", "--get", &format!("remote.{}.url", remote.name)])
                .text()
        };
        (remote.name != "origin")
            .then(|| url().map_or_else(|_| remote.label(), |url| Text::clipped(&url)))
    }

    /// Sets the remote's ref to `new` if it stands at `expected`. This is the compare-and-swap between machines.
    pub fn push(&self, remote: &Remote, expected: Option<&Oid>, new: &Oid) -> Result<Push> {
        let lease = format!(
            "--force-with-lease={}:{}",
            remote.refname,
            expected.map_or("", |tip| tip)
        );
        let (refspec, unmirrored) = (
            format!("{new}:{}", remote.refname),
            format!("remote.{}.mirror=false", remote.name),
        );
        let mut args = if remote.name.contains(['=', '/', ':']) {
            vec![]
        } else {
            vec!["-c", &*unmirrored]
        };
        args.extend([
            "push",
            "--porcelain",
            "--progress",
            "--no-verify",
            "--no-follow-tags",
            "--recurse-submodules=no",
            "--no-force-if-includes",
        ]);
        let said = self.talk(
            &[
                &args[..],
                &[&lease, "--end-of-options", &remote.name, &refspec],
            ]
            .concat(),
        )?;
        fault::point(&self.env, "after-push");
        let verdict = said
            .stdout
            .lines()
            .find(|line| line.starts_with('!'))
            .unwrap_or("");
        let raced = [
            "stale info",
            "fetch first",
            "non-fast-forward",
            "incorrect old value",
            "already exists",
        ]
        .iter()
        .any(|words| verdict.contains(words))
            || [
                "but expected",
                "File exists",
                "already exists",
                "cannot lock references",
            ]
            .iter()
            .any(|words| said.stderr.contains(words));
        let denied = [
            "denied",
            "403",
            "not allowed",
            "not enabled",
            "read-only",
            "read only",
        ]
        .iter()
        .any(|words| said.stderr.to_lowercase().contains(words));
        let sent = said.stderr.contains("objects:");
        Ok(match () {
            () if said.succeeded => Push::Landed,
            // A hook may say anything, so its words are not read as git's.
            () if raced && !verdict.contains("hook declined") => Push::Raced,
            () if verdict.contains("rejected") => Push::Refused(Text::clipped(&format!(
                "{} {}",
                verdict.rsplit('\t').next().unwrap_or(""),
                said.complaint()
            ))),
            () if !sent && denied => Push::Refused(said.complaint()),
            () if !sent && said.stderr.contains("fatal:") => Push::Unreachable(said.complaint()),
            () => Push::Unknown(said.complaint()),
        })
    }
}
