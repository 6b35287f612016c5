//! Getting lost objects again. An object is named by its content, so a copy from anywhere is as good
//! as the one that was lost, and no source needs to be trusted.

use std::collections::HashSet;
use std::path::Path;

use gix::ObjectId;

use crate::model::Oid;
use crate::store::damage::survey::{Hole, Survey};
use crate::store::git::repo::{Object, to_gix};
use crate::store::repair::cached::CachedObjects;
use crate::store::{Lock, Remote, Repo, Result, Store};

/// Each stays open until it has been synced.
const FILES_AT_ONCE: usize = 100;

/// A search for the objects of the state that this clone cannot read.
pub struct Restoration {
    /// The store as it would be with the objects that have been found.
    pub store: Store,
    /// Where the search starts.
    tips: Vec<Oid>,
    holes: Vec<Hole>,
    found: Vec<Object>,
    /// How many packs and object files were too damaged for git to use.
    pub mended_files: usize,
}

impl Store {
    /// Finds what is lost. With the lock, it first mends the files that git cannot use.
    pub fn start_restoring(
        &self,
        lock: Option<&Lock>,
        remote: Option<&Remote>,
    ) -> Result<Restoration> {
        let mut tips = self.known_tips(remote);
        tips.extend(self.remote_state().and_then(|state| state.tip));
        if let Some(verified) = self.local.verified_tip() {
            tips.extend([verified.commit, verified.root]);
        }
        let mut restoration = Restoration {
            store: Self::uncached(self.repo.clone()),
            tips,
            holes: vec![],
            found: vec![],
            mended_files: 0,
        };
        restoration.survey();
        let Some(lock) = lock else {
            restoration.mended_files = self.unusable_object_files().len();
            return Ok(restoration);
        };
        restoration.mended_files = self.mend_object_files(lock, !restoration.is_complete())?;
        if restoration.mended_files > 0 {
            restoration.store = Self::uncached(self.repo.reopened()?);
            restoration.survey();
        }
        Ok(restoration)
    }
}

impl Restoration {
    pub fn is_complete(&self) -> bool {
        self.holes.is_empty()
    }

    /// How many objects have been found.
    pub fn count(&self) -> usize {
        self.found.len()
    }

    fn survey(&mut self) {
        let repo = &self.store.repo;
        let mut survey = Survey::of(repo, &self.tips);
        if let Some(tree) = self.store.local.verified_tree() {
            survey.add_tree(repo, to_gix(&tree));
        }
        self.holes = survey.holes;
    }

    /// A folder is read as it is, so it helps even if it is damaged elsewhere.
    pub fn take_from_folder(&mut self, folder: &Path) -> Result<()> {
        let source = Repo::discover(self.store.repo.env.clone(), folder)?;
        self.take_from_repo(&source);
        Ok(())
    }

    pub fn take_from_remote(&mut self, remote: &Remote) -> Result<()> {
        let scratch = tempfile::TempDir::with_prefix("loopx-repair-")?;
        if let Some(source) = self.store.repo.fetch_afresh(remote, scratch.path())? {
            self.take_from_repo(&source);
        }
        Ok(())
    }

    fn take_from_repo(&mut self, source: &Repo) {
        self.take(|hole| source.read_checked(&hole.id, hole.kind).ok());
    }

    pub fn take_from_cache(&mut self) {
        let cached = CachedObjects::of(&self.store);
        self.take(|hole| cached.get(&hole.id));
    }

    /// An object that is found can lead to more that are lost, which are looked for at once.
    fn take(&mut self, read: impl Fn(&Hole) -> Option<Vec<u8>>) {
        let repo = self.store.repo.clone();
        let mut pending = self.holes.clone();
        let mut tried: HashSet<ObjectId> = HashSet::new();
        let mut found = vec![];
        loop {
            while let Some(hole) = pending.pop() {
                if tried.insert(hole.id)
                    && let Some(data) = read(&hole)
                {
                    let Hole { id, kind } = hole;
                    let object = Object { id, kind, data };
                    pending.extend(Hole::behind(&repo, &object));
                    found.push(object);
                }
            }
            if found.is_empty() {
                return;
            }
            self.store = Store::uncached(self.store.repo.with_unstored(&found));
            self.found.append(&mut found);
            self.survey();
            pending = self.holes.clone();
        }
    }

    /// Writes what was found, over the damaged files.
    pub fn save(&self, _: &Lock) -> Result<()> {
        // git refuses a new pack if it has an object of which there is a damaged copy.
        for some in self.found.chunks(FILES_AT_ONCE) {
            self.store.repo.store_loose(some)?;
        }
        Ok(())
    }

    /// For when the ref no longer leads to what could not be found.
    pub fn give_up_the_rest(&self, _: &Lock, remote: Option<&Remote>) -> Result<()> {
        if self.is_complete() {
            return Ok(());
        }
        if let Some(remote) = remote {
            self.store.repo.forget_fetched(remote)?;
        }
        self.store.move_damaged_objects_aside(&self.holes)
    }
}
