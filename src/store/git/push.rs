//! One `git push`, and what its output means. `share::push` decides what to do next.

use crate::model::{Oid, Text};
use crate::store::git::transport::{RemoteOutput, contains_any};
use crate::store::{Remote, Repo, Result};
use crate::sys::fault;

/// A push of one ref alone, whatever the user's config and hooks would add.
const PUSH_ARGS: [&str; 7] = [
    "push",
    "--porcelain",
    "--progress",
    "--no-verify",
    "--no-follow-tags",
    "--recurse-submodules=no",
    "--no-force-if-includes",
];

/// What git's status line for the ref says when another push came first.
const RACE_IN_STATUS: [&str; 5] = [
    "stale info",
    "fetch first",
    "non-fast-forward",
    "incorrect old value",
    "already exists",
];
/// What the remote says when another push came first, or is under way.
const RACE_IN_STDERR: [&str; 4] = [
    "but expected",
    "File exists",
    "already exists",
    "cannot lock references",
];
/// What remotes say, in lower case, to a user who may not push.
const DENIALS: [&str; 6] = [
    "denied",
    "403",
    "not allowed",
    "not enabled",
    "read-only",
    "read only",
];

/// What git reported of a push. Only `Landed` is certain: a push can land and still report failure.
#[derive(Debug)]
pub enum PushReport {
    Landed,
    /// The remote's ref had moved, or was locked.
    Raced,
    /// The remote or one of its hooks said no.
    Refused(Text),
    /// Nothing was sent.
    Unreachable(Text),
    /// It failed in a way that leaves open whether the ref moved.
    Unknown(Text),
}

impl Repo {
    /// Sets the remote's ref to `new` if it stands at `expected`. This is the compare-and-swap
    /// between machines.
    pub fn push(&self, remote: &Remote, expected: Option<&Oid>, new: &Oid) -> Result<PushReport> {
        let expected: &str = expected.map_or("", |tip| tip);
        let lease = format!("--force-with-lease={}:{expected}", remote.refname);
        self.run_push(remote, &lease, new)
    }

    /// Sets the remote's ref to `new`, or deletes it, whatever it holds. This is only for a ref of
    /// loopx's own that has one writer at a time.
    pub fn overwrite(&self, remote: &Remote, new: Option<&Oid>) -> Result<PushReport> {
        self.run_push(remote, "--force", new.map_or("", |commit| commit))
    }

    fn run_push(&self, remote: &Remote, option: &str, source: &str) -> Result<PushReport> {
        let refspec = format!("{source}:{}", remote.refname);
        // git takes no refspec for a remote that is configured as a mirror.
        let no_mirror = format!("remote.{}.mirror=false", remote.name);
        let is_url = remote.name.contains(['=', '/', ':']);

        let mut args = vec![];
        if !is_url {
            args.extend(["-c", &no_mirror]);
        }
        args.extend(PUSH_ARGS);
        args.extend([option, "--end-of-options", &remote.name, &refspec]);
        let output = self.run_remote_command(&args)?;
        fault::point(&self.env, "after-push");
        Ok(PushReport::of(&output))
    }
}

impl PushReport {
    fn of(output: &RemoteOutput) -> Self {
        if output.succeeded {
            return Self::Landed;
        }
        // With `--porcelain`, the line of a ref that was not pushed starts with `!`.
        let status = output.stdout.lines().find(|line| line.starts_with('!'));
        let status = status.unwrap_or("");
        let sounds_like_race =
            contains_any(status, &RACE_IN_STATUS) || contains_any(&output.stderr, &RACE_IN_STDERR);
        // A hook may print anything, so its words are not read as git's.
        if sounds_like_race && !status.contains("hook declined") {
            return Self::Raced;
        }
        if status.contains("rejected") {
            let reason = status.rsplit('\t').next().unwrap_or("");
            return Self::Refused(Text::clipped(&format!("{reason} {}", output.problem())));
        }
        let sent_objects = output.stderr.contains("objects:");
        if !sent_objects && contains_any(&output.stderr.to_lowercase(), &DENIALS) {
            return Self::Refused(output.problem());
        }
        if !sent_objects && output.stderr.contains("fatal:") {
            return Self::Unreachable(output.problem());
        }
        Self::Unknown(output.problem())
    }
}
