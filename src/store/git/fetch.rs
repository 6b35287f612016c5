//! Finding a state on a remote, and fetching its commits.
//!
//! A fetch writes only objects and the remote's tracking ref. What it brings is not yet verified:
//! `share::pull` does that.

use std::path::Path;

use crate::model::Oid;
use crate::store::git::remote::USUAL_REFS;
use crate::store::git::transport::RemoteOutput;
use crate::store::{Remote, Repo, Result, STATE_REF};
use crate::sys::git::Git;

/// A fetch of one ref alone, which leaves the rest of the user's repository as it is.
const FETCH_ARGS: [&str; 12] = [
    // The ref that is then moved is synced, so what it names must be too. By default git leaves
    // the objects of a small fetch to the system.
    "-c",
    "core.fsync=objects,pack-metadata",
    "-c",
    "fetch.writeCommitGraph=false",
    "fetch",
    "--progress",
    "--refmap=",
    "--no-tags",
    "--no-prune",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
];

/// What a fetch of the state adds to those.
const STATE_OPTIONS: [&str; 2] = [
    "--no-filter",
    // Only the state is offered as known. That is quicker, and tells the remote nothing of the
    // code.
    "--negotiation-tip=refs/loopx/*state",
];

/// The largest depth that git does not read as "unshallow", which would deepen the code too.
const FULL_DEPTH: &str = "--depth=2147483646";

impl Repo {
    /// Asks a remote whether it has a state. The ref `first` is tried before the two usual ones.
    pub fn find_state(&self, name: &str, first: Option<&str>) -> Result<Option<Remote>> {
        let wanted: Vec<&str> = first.into_iter().chain(USUAL_REFS).collect();
        let listed = self.list_refs(name, &wanted)?;
        let found = wanted
            .into_iter()
            .find(|it| listed.iter().any(|refname| refname == it));
        Ok(found.map(|refname| Remote {
            name: name.to_owned(),
            refname: refname.to_owned(),
        }))
    }

    /// The names of a remote's refs that match these patterns.
    pub(in crate::store) fn list_refs(&self, name: &str, patterns: &[&str]) -> Result<Vec<String>> {
        let args = [&["ls-remote", "--end-of-options", name], patterns].concat();
        let output = self.run_remote_command(&args)?;
        if !output.succeeded {
            let remote = Remote {
                name: name.to_owned(),
                refname: STATE_REF.to_owned(),
            };
            return Err(remote.unavailable(output.problem()));
        }
        let names = output
            .stdout
            .lines()
            .filter_map(|line| line.split('\t').nth(1));
        Ok(names.map(str::to_owned).collect())
    }

    /// Fetches the remote's state, and returns its tip. None if the remote has no such ref.
    pub(in crate::store) fn fetch(&self, remote: &Remote) -> Result<Option<Oid>> {
        let has_state = self.run_fetch(remote, &[])?;
        if !has_state {
            return Ok(None);
        }
        if self.lacks_fetched_files(remote)? {
            return self.refetch(remote);
        }
        self.read_ref(&remote.tracking_ref())
    }

    /// As `fetch`, but it asks for every object again. That completes a state of which a shallow or
    /// partial clone has only a part.
    pub(in crate::store) fn refetch(&self, remote: &Remote) -> Result<Option<Oid>> {
        let mut options = vec!["--refetch"];
        if self.is_shallow() {
            options.push(FULL_DEPTH);
        }
        let has_state = self.run_fetch(remote, &options)?;
        if !has_state {
            return Ok(None);
        }
        self.read_ref(&remote.tracking_ref())
    }

    /// Fetches a ref that holds code into a local one, and returns its commit. None if the remote
    /// has no such ref.
    pub fn fetch_code(&self, remote: &Remote, into: &str) -> Result<Option<Oid>> {
        if !self.fetch_into(remote, into, &[])? {
            return Ok(None);
        }
        self.read_ref(into)
    }

    /// Returns whether the remote has a state.
    fn run_fetch(&self, remote: &Remote, options: &[&str]) -> Result<bool> {
        let options = [&STATE_OPTIONS, options].concat();
        self.fetch_into(remote, &remote.tracking_ref(), &options)
    }

    /// Returns whether the remote has the ref.
    fn fetch_into(&self, remote: &Remote, into: &str, options: &[&str]) -> Result<bool> {
        let refspec = format!("+{}:{into}", remote.refname);
        let mut args = FETCH_ARGS.to_vec();
        args.extend(options);
        args.extend(["--end-of-options", &remote.name, &refspec]);
        let mut output = self.run_remote_command(&args)?;
        let is_about_our_ref = output.stderr.contains("refs/loopx/") && !lacks_ref(&output);
        if !output.succeeded && is_about_our_ref {
            // The ref only says what was fetched last, so nothing is lost with it.
            self.clear_lock(into)?;
            if self.is_broken(into) {
                self.remove_broken_ref(into)?;
            }
            output = self.run_remote_command(&args)?;
        }
        has_ref(remote, &output)
    }

    /// In a partial clone, the user's own `git fetch` can bring the state's commits without their
    /// files. git then takes those commits as known, and does not send the files.
    fn lacks_fetched_files(&self, remote: &Remote) -> Result<bool> {
        if self.flag(&format!("remote.{}.promisor", remote.name)) != Some(true) {
            return Ok(false);
        }
        let tracking = remote.tracking_ref();
        let excluded = self.read_ref(STATE_REF)?.map(|tip| format!("^{tip}"));
        let mut args = vec![
            "rev-list",
            "--objects",
            "--quiet",
            "--missing=print",
            &tracking,
        ];
        args.extend(excluded.as_deref());
        let missing = self.git(args).output()?;
        Ok(!missing.is_empty())
    }

    /// Fetches a state into an empty repository in `folder`, and opens that. None if the remote has
    /// no state. A fetch into this clone would leave out all that git believes it to have.
    pub(in crate::store) fn fetch_afresh(
        &self,
        remote: &Remote,
        folder: &Path,
    ) -> Result<Option<Repo>> {
        let hash = format!("--object-format={}", self.gix.object_hash());
        let init = ["init", "--quiet", "--bare", "--template=", &hash];
        Git::new(&self.env, folder, init).output()?;

        let git_dir = format!("--git-dir={}", folder.display());
        // The remote's address and credentials are in this repository's config.
        let config = format!("include.path={}", self.common_dir.join("config").display());
        let refspec = format!("+{}:{STATE_REF}", remote.refname);
        let mut args = vec![&*git_dir, "-c", &config];
        args.extend(FETCH_ARGS);
        args.extend(["--no-filter", "--end-of-options", &remote.name, &refspec]);
        if !has_ref(remote, &self.run_remote_command(&args)?)? {
            return Ok(None);
        }
        Self::discover(self.env.clone(), folder).map(Some)
    }

    /// Deletes the tracking ref, for when what was fetched is no longer the remote's history.
    pub fn forget_fetched(&self, remote: &Remote) -> Result<()> {
        let tracking = remote.tracking_ref();
        self.git(["update-ref", "-d", &tracking]).output()?;
        Ok(())
    }
}

/// Whether a fetch found its ref. It is an error if the fetch failed for another reason.
fn has_ref(remote: &Remote, fetch: &RemoteOutput) -> Result<bool> {
    if fetch.succeeded || lacks_ref(fetch) {
        return Ok(fetch.succeeded);
    }
    Err(remote.unavailable(fetch.problem()))
}

fn lacks_ref(fetch: &RemoteOutput) -> bool {
    fetch.stderr.contains("couldn't find remote ref")
}
