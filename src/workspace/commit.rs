//! Making commits of a turn's work, and putting one on the branch that is checked out.
//!
//! A commit is first made as an object, from contents that were judged, and is put on the branch
//! afterwards. So one that cannot be made leaves the index and the branch as they were. No hook
//! runs: an agent may have written it, and the runner is outside that agent's sandbox.

use std::time::Duration;

use crate::model::{Change, Code, Content, Oid, RepoPath, Text, listed};
use crate::store::StoreError;
use crate::store::git::repo::{Object, to_oid};
use crate::sys::git::{Git, GitError};
use crate::sys::process::{self, Exit, Stream, Supervised};
use crate::workspace::{Workspace, WorkspaceError, nul_separated};

const SIGN_OFF: &str = "\nSigned-off-by: ";

/// What the user's git settings say of a new commit.
pub struct CommitSettings {
    /// `NAME <EMAIL>`. None if git does not know who the user is.
    pub author: Option<String>,
    /// A sign-off is a person's own statement, so it is added only if `format.signOff` asks for it.
    pub signs_off: bool,
    signs: bool,
}

/// Why no commit was made, or put on the branch.
#[derive(Debug, thiserror::Error)]
pub enum CommitError {
    #[error("the change to {} cannot be told apart from other uncommitted edits", listed(.0, 5))]
    Entangled(Vec<RepoPath>),
    #[error("{} changed after the checks", listed(.0, 5))]
    ChangedSince(Vec<RepoPath>),
    #[error(
        "git did not finish the commit within {0} seconds; its signer may be waiting for a passphrase"
    )]
    TimedOut(u64),
    #[error("git could not make the commit: {0}")]
    Refused(Text),
    #[error("HEAD has moved since the turn's code was judged")]
    HeadMoved,
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Git(#[from] GitError),
}

impl Workspace<'_> {
    /// Makes a commit on `code`'s HEAD that applies these changes and no others. The worktree must
    /// hold each change's result. Returns None if HEAD has them all.
    ///
    /// The user is its author, as with any commit made here, so that a sign-off matches it.
    pub fn make_commit(
        &self,
        code: &Code,
        changes: &[Change],
        message: &str,
        limit: Duration,
    ) -> Result<Option<Oid>, CommitError> {
        let head = self.committed(code.at.head.as_ref())?;
        let changes: Vec<Change> = changes
            .iter()
            .filter(|change| !self.is_in_a_submodule(change))
            .cloned()
            .collect();
        let mut objects = vec![];
        let gone = self.read_blobs(&changes, u64::MAX, &mut objects)?;
        if !gone.is_empty() {
            return Err(CommitError::ChangedSince(
                gone.into_iter().cloned().collect(),
            ));
        }
        self.repo.store(&std::mem::take(&mut objects))?;

        let mut contents = vec![];
        let mut entangled = vec![];
        for change in &changes {
            match self.applied_to_head(&head, change, &mut objects)? {
                Some(content) => contents.push((&change.path, content)),
                None => entangled.push(change.path.clone()),
            }
        }
        if !entangled.is_empty() {
            return Err(CommitError::Entangled(entangled));
        }
        let edits = contents
            .iter()
            .map(|(path, content)| (*path, content.as_ref()));
        let tree = self
            .repo
            .edit_tree(self.repo.tree_of(head.at.head.as_ref())?, edits)?;
        let tree_id = to_oid(&tree.id);
        if tree_id == head.at.tree {
            return Ok(None);
        }
        objects.extend(tree.objects);
        self.repo.store(&objects)?;
        let parents: Vec<&Oid> = head.at.head.iter().collect();
        self.commit_tree(&tree_id, &parents, message, limit)
            .map(Some)
    }

    /// What a path holds once a change is made to HEAD's version of it. None if the change was made
    /// on top of other uncommitted edits, and overlaps them.
    fn applied_to_head(
        &self,
        head: &Code,
        change: &Change,
        new_blobs: &mut Vec<Object>,
    ) -> Result<Option<Option<Content>>, CommitError> {
        let committed = self.content(head, &change.path)?;
        if committed == change.before || committed == change.after || change.after.is_none() {
            return Ok(Some(change.after.clone()));
        }
        if let (Some(after), Some(before), Some(onto)) = (&change.after, &change.before, &committed)
            && let Some((content, blob)) = self.transplanted(after, before, onto)
        {
            new_blobs.push(blob);
            return Ok(Some(Some(content)));
        }
        Ok(None)
    }

    /// A commit for the project's history, signed and signed off as the user's settings ask.
    pub fn commit_tree(
        &self,
        tree: &Oid,
        parents: &[&Oid],
        message: &str,
        limit: Duration,
    ) -> Result<Oid, CommitError> {
        let mut message = message.to_owned();
        let settings = self.commit_settings();
        if let Some(author) = &settings.author
            && settings.signs_off
            && !message.contains(SIGN_OFF)
        {
            message += &format!("Signed-off-by: {author}\n");
        }
        let mut arguments = vec![];
        if settings.author.is_none() {
            arguments.extend(["-c", "user.name=loopx", "-c", "user.email=loopx@localhost"]);
        }
        arguments.extend([
            "-c",
            "core.fsync=loose-object",
            "commit-tree",
            "-m",
            &message,
            tree,
        ]);
        for parent in parents {
            arguments.extend(["-p", parent]);
        }
        if settings.signs {
            arguments.push("-S");
        }
        run_within(self.repo.git(arguments), limit)
    }

    pub fn commit_settings(&self) -> CommitSettings {
        let keys = r"^(commit\.gpgsign|format\.signoff)$";
        let config = self
            .repo
            .git(["config", "--type=bool", "--get-regexp", keys]);
        let switches = config.text().unwrap_or_default();
        let is_on = |key: &str| {
            let mut values = switches.lines().filter_map(|line| line.strip_prefix(key));
            values.next_back() == Some(" true")
        };
        let identity = self.repo.git(["var", "GIT_AUTHOR_IDENT"]).text();
        let identity = identity.unwrap_or_default();
        CommitSettings {
            author: identity
                .split_once("> ")
                .map(|(who, _date)| format!("{who}>")),
            signs_off: is_on("format.signoff"),
            signs: is_on("commit.gpgsign"),
        }
    }

    /// Whether most of the latest commits are signed off, as in a project that asks for that.
    pub fn is_history_signed_off(&self) -> bool {
        let log = [
            "log",
            "-z",
            "-20",
            "--no-merges",
            "--no-show-signature",
            "--format=%B",
        ];
        let log = self.repo.git(log).text().unwrap_or_default();
        let messages: Vec<&str> = log.split_terminator('\0').collect();
        let signed_off = messages.iter().filter(|message| message.contains(SIGN_OFF));
        signed_off.count() * 2 > messages.len()
    }

    /// Moves HEAD from `parent` to a commit of `make_commit`, and brings the commit's paths in the
    /// index up to date. Doing so twice is harmless.
    pub fn put_on_branch(&self, commit: &Oid, parent: Option<&Oid>) -> Result<(), CommitError> {
        let head = self.repo.resolve("HEAD");
        if head.as_ref() != parent {
            let has_it = head.is_some_and(|it| self.repo.is_ancestor(commit, &it));
            return if has_it {
                Ok(())
            } else {
                Err(CommitError::HeadMoved)
            };
        }
        let changes = self.changes_in([commit])?;
        let paths = nul_separated(changes.iter().map(|change| &change.path));
        // The index goes first, since another git is likelier to have that locked.
        self.reset_index(commit, &paths)?;
        let old = parent.map_or("", |parent| parent);
        let update = [
            "update-ref",
            "-m",
            "commit: a turn's work",
            "HEAD",
            commit,
            old,
        ];
        if let Err(error) = self.repo.git(update).output() {
            self.reset_index("HEAD", &paths)?;
            return Err(error.into());
        }
        Ok(())
    }

    pub(super) fn reset_index(&self, commit: &str, paths: &[u8]) -> Result<(), GitError> {
        let listed_on_stdin = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        let reset = ["--literal-pathspecs", "reset", "--quiet", commit];
        self.repo
            .git([&reset[..], &listed_on_stdin].concat())
            .output_for(paths)?;
        Ok(())
    }
}

/// Runs a `git commit-tree`, and ends it with its signer at the limit.
fn run_within(git: Git, limit: Duration) -> Result<Oid, CommitError> {
    let mut output = vec![];
    let mut errors = vec![];
    let child = Supervised::spawn_marked(git.command, process::new_marker());
    let exit = child
        .and_then(|child| {
            child.wait(limit, |stream, chunk| match stream {
                Stream::Stdout => output.extend(chunk),
                Stream::Stderr => errors.extend(chunk),
            })
        })
        .map_err(GitError::from)?;
    match exit {
        Exit::TimedOut => return Err(CommitError::TimedOut(limit.as_secs())),
        Exit::Interrupted => return Err(WorkspaceError::Interrupted.into()),
        _ => {}
    }
    let commit = String::from_utf8_lossy(&output).trim().parse();
    commit.map_err(|_| CommitError::Refused(Text::tail(&String::from_utf8_lossy(&errors), 300)))
}
