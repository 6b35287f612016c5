//! One transition, one signed commit: build it, sign it, store it, swap the ref.

use std::cell::Cell;
use std::time::Duration;

use gix::ObjectId;
use gix::objs::{Kind, WriteTo};

use crate::kernel::Draft;
use crate::model::{AgentId, CommitMessage, Oid, Op, Role, Settings, Time, Trust};
use crate::store::encode::Files;
use crate::store::git::repo::{Object, to_gix, to_oid};
use crate::store::keys::{Keys, Signer};
use crate::store::local::Pin;
use crate::store::{Result, Store, StoreError, Version, verify};
use crate::sys::git::Running;
use crate::sys::{fault, files};

const LOCK_PATIENCE: Duration = Duration::from_secs(60);

/// This clone's turn to write. It only saves wasted work: the swap is what keeps writers apart.
pub struct Lock {
    pub(super) file: std::fs::File,
    /// A git that was started ahead of the swap. It holds the lock too.
    pub(super) swapper: Cell<Option<Running>>,
}

impl Lock {
    fn new(file: std::fs::File) -> Self {
        Self {
            file,
            swapper: Cell::new(None),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.swapper.take().map(|unused| unused.finish_with(""));
    }
}

/// A commit that is ready but for its signature.
pub struct UnsignedCommit {
    pub(super) parents: Vec<Oid>,
    /// None if it is itself the root.
    pub(super) root: Option<Oid>,
    /// The number of commits up to and with it.
    pub(super) length: usize,
    pub(super) tree: ObjectId,
    pub(super) objects: Vec<Object>,
    pub(super) message: CommitMessage,
    pub(super) at: Time,
    pub signer: Signer,
}

impl UnsignedCommit {
    pub(super) fn after(
        parent: Option<&Version>,
        tree: ObjectId,
        objects: Vec<Object>,
        message: CommitMessage,
        at: Time,
        signer: Signer,
    ) -> Self {
        let (parents, root) = (
            parent.iter().map(|parent| parent.commit.clone()).collect(),
            parent.map(|parent| parent.root.clone()),
        );
        Self {
            parents,
            root,
            length: parent.map_or(0, |parent| parent.length) + 1,
            tree,
            objects,
            message,
            at,
            signer,
        }
    }
}

impl Store {
    pub fn lock(&self) -> Result<Lock> {
        let file = files::lock(&self.local.write_lock(), LOCK_PATIENCE)?;
        file.map(Lock::new).ok_or_else(|| {
            StoreError::Busy(format!(
                "another loopx has been writing for over {} s",
                LOCK_PATIENCE.as_secs()
            ))
        })
    }

    /// None if another process has it, or it cannot be had.
    pub fn try_lock(&self) -> Option<Lock> {
        files::lock(&self.local.write_lock(), Duration::ZERO)
            .ok()
            .flatten()
            .map(Lock::new)
    }

    /// The first commit: the format, and this user's two keys.
    pub fn propose_root(&self, author: &AgentId, at: Time) -> Result<UnsignedCommit> {
        let keys = Keys(&self.repo.env);
        let signer = keys.agent()?;
        let mut files = Files::new(&self.repo, self.repo.empty_tree());
        files.replace("loopx.yaml", &Settings::default())?;
        files.replace(
            "trust.yaml",
            &Trust::new(keys.owner_public()?, signer.public(), at),
        )?;
        let (tree, objects) = files.into_tree()?;
        let message = CommitMessage {
            agent_id: Some(author.clone()),
            ..CommitMessage::new(Op::Connect, "connect: create the state")
        };
        Ok(UnsignedCommit::after(
            None, tree, objects, message, at, signer,
        ))
    }

    /// None if the edits change no file. `trust` is the parent's.
    pub fn propose(
        &self,
        parent: &Version,
        trust: &Trust,
        draft: &Draft,
    ) -> Result<Option<UnsignedCommit>> {
        let files = Files::of(&self.repo, parent.tree, &draft.state, &draft.edits)?;
        if files.changes.is_empty() {
            return Ok(None);
        }
        // What a verifier would refuse is never written.
        let role = verify::role_needed(&files.changes).map_err(|fault| StoreError::BadCommit {
            commit: parent.commit.clone(),
            fault,
        })?;
        let role = if draft.edits.by_owner {
            Role::Owner
        } else {
            role
        };
        let signer = Keys(&self.repo.env).signer(trust, role, draft.caller.is_owner)?;
        let (tree, objects) = files.into_tree()?;
        let message = CommitMessage {
            agent_id: Some(draft.caller.agent.clone()),
            ..draft.edits.message.clone()
        };
        Ok(Some(UnsignedCommit::after(
            Some(parent),
            tree,
            objects,
            message,
            draft.now,
            signer,
        )))
    }

    /// Signs a commit and stores its objects. The ref does not move.
    pub fn sign(&self, proposal: UnsignedCommit) -> Result<Version> {
        let UnsignedCommit {
            parents,
            root,
            length,
            tree,
            mut objects,
            message,
            at,
            signer,
        } = proposal;
        let env = &self.repo.env;
        let person = |name: &str| gix::actor::Signature {
            name: name.into(),
            email: "loopx@localhost".into(),
            time: gix::date::Time::new(at.seconds() as i64, 0),
        };
        let mut commit = gix::objs::Commit {
            tree,
            parents: parents.iter().map(to_gix).collect(),
            author: person(message.agent_id.as_deref().unwrap_or("loopx")),
            committer: person("loopx"),
            encoding: None,
            message: message.to_message(Some(env.random())).into(),
            extra_headers: vec![],
        };
        let encode = |commit: &gix::objs::Commit| {
            let mut data = vec![];
            commit.write_to(&mut data).map(|()| data)
        };
        let signature = signer.sign(env, &encode(&commit)?)?;
        commit.extra_headers.push((
            gix::objs::commit::signature_field_name(tree.kind()).into(),
            signature.trim_end().into(),
        ));
        let object = self.repo.object(Kind::Commit, encode(&commit)?)?;
        let id = to_oid(&object.id);
        objects.push(object);
        fault::point(env, "signed");
        self.repo.store(&objects)?;
        Ok(Version::new(
            Pin {
                root: root.unwrap_or_else(|| id.clone()),
                commit: id,
                length,
            },
            tree,
        ))
    }

    /// Lets git start up while the objects go to disk. If it cannot, the swap tries again and says why.
    pub fn prepare_swap(&self, lock: &Lock) {
        lock.swapper.set(self.repo.start_swapper(lock).ok());
    }

    /// Makes a commit the state. False if the ref no longer stands at `old`.
    pub fn publish(&self, lock: &Lock, old: Option<&Oid>, new: &Version) -> Result<bool> {
        if !self.repo.swap(lock, old, &new.commit)? {
            return Ok(false);
        }
        fault::point(&self.repo.env, "after-swap");
        // The commit stands, so nothing after this may fail the command.
        self.local.try_pin(new);
        self.repo.pack_now_and_then(&self.local);
        Ok(true)
    }
}
