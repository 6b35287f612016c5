//! What a workflow can see without a goal: the repository, the providers and the extensions.

use crate::capability::extension::{Package, installed};
use crate::capability::provider::github::{Github, GithubRepo};
use crate::capability::provider::{self, ChildOutput};
use crate::kernel::State;
use crate::model::{Extension, LocationHash, Oid};
use crate::ops::{Context, Result};
use crate::sys;

/// A `Context` that cannot write the state.
#[derive(Clone, Copy)]
pub struct ReadOnlyContext<'a> {
    pub(super) ctx: &'a Context,
}

/// A remote as the repository's configuration has it.
pub struct GitRemote {
    pub name: String,
    pub address: String,
}

impl<'a> ReadOnlyContext<'a> {
    pub fn new(ctx: &'a Context) -> Self {
        Self { ctx }
    }

    /// A copy of the newest state.
    pub fn read_state(self) -> Result<State> {
        Ok(self.ctx.read()?.state)
    }

    /// Reads from a repository on GitHub. With none, gh works it out from this clone's remotes.
    pub fn github(self, repo: Option<&'a GithubRepo>) -> Github<'a> {
        Github::new(self.ctx, repo)
    }

    /// Whether claims and receipts that name this location mean the caller's worktree.
    pub fn is_current_worktree(self, worktree: &LocationHash) -> bool {
        *worktree == self.ctx.caller.place.worktree
    }

    /// The commit that a ref or another revision names, if this clone has it.
    pub fn resolve(self, revision: &str) -> Option<Oid> {
        self.ctx.store.repo.resolve(revision)
    }

    /// Whether `commit` is `head`, or is in its history. False if this clone lacks either.
    pub fn is_ancestor(self, commit: &Oid, head: &Oid) -> bool {
        self.ctx.store.repo.is_ancestor(commit, head)
    }

    /// A value in git's configuration.
    pub fn git_setting(self, key: &str) -> Option<String> {
        let value = self.ctx.store.repo.git(["config", "--get", key]).text();
        Some(value.ok()?.trim().to_owned())
    }

    pub fn remotes(self) -> Vec<GitRemote> {
        let arguments = ["config", "--get-regexp", r"^remote\..*\.url$"];
        // git fails if no key matches.
        let listing = self.ctx.store.repo.git(arguments).text();
        let parse_line = |line: &str| {
            let (name, address) = line.strip_prefix("remote.")?.split_once(".url ")?;
            Some(GitRemote {
                name: name.to_owned(),
                address: address.to_owned(),
            })
        };
        let listing = listing.unwrap_or_default();
        listing.lines().filter_map(parse_line).collect()
    }

    /// An installed extension's files, if it is enabled and is as the owner pinned it.
    pub fn open_extension(self, extension: &Extension) -> Result<Package> {
        installed::open(self.ctx, extension)
    }

    /// Runs an extension's executable at the top of the worktree, from a private copy of its files.
    pub fn run_extension(self, package: &Package, stdin: &str) -> Result<ChildOutput> {
        let workspace = self.ctx.workspace()?;
        let copy = package.unpack(&self.ctx.store.local.extensions_folder())?;
        let mut command = workspace.child(copy.path().join(&package.manifest.executable));
        command.env("LOOPX_EXTENSION_DIR", copy.path());
        let mut output = provider::call(self.ctx, command, stdin, package.manifest.timeout)?;
        output.stderr = workspace.tidy(&output.stderr);
        Ok(output)
    }

    /// Marks a place at which the tests can kill or pause the process.
    pub fn fault_point(self, name: &str) {
        sys::fault::point(self.ctx.env(), name);
    }
}
