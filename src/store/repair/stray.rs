//! Finding the history that no ref leads to any more, because a commit or the ref itself is lost.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::model::Oid;
use crate::store::damage::survey::Survey;
use crate::store::git::repo::to_oid;
use crate::store::repair::backup::BACKUPS;
use crate::store::{Commit, Store};

impl Store {
    /// The state commits in this repository whose history is whole and that no other such commit
    /// follows, newest first. What an earlier repair has set aside is left out.
    pub(super) fn stray_tips(&self, survey: &mut Survey) -> Vec<Oid> {
        let mut commits = self.all_state_commits();
        for commit in &commits {
            survey.add_history(&self.repo, &commit.id);
        }
        let set_aside = self.set_aside();
        commits.retain(|it| survey.is_whole(&it.id) && !set_aside.contains(&it.id));
        let parents: HashSet<Oid> = commits.iter().flat_map(|it| it.parents.clone()).collect();
        commits.retain(|commit| !parents.contains(&commit.id));
        commits.sort_by_cached_key(|it| Reverse((it.at, survey.history(&it.id).len())));
        commits.into_iter().map(|commit| commit.id).collect()
    }

    fn set_aside(&self) -> HashSet<Oid> {
        let backups = self.repo.own_refs().into_iter();
        let backups = backups.filter(|name| name.starts_with(BACKUPS));
        backups
            .filter_map(|name| self.repo.read_ref(&name).ok()?)
            .collect()
    }

    fn all_state_commits(&self) -> Vec<Commit> {
        let Ok(objects) = self.repo.gix.objects.iter() else {
            return vec![];
        };
        let mut ids = HashSet::new();
        for id in objects.flatten() {
            let header = self.repo.gix.find_header(id);
            if header.is_ok_and(|header| header.kind().is_commit()) {
                ids.insert(to_oid(&id));
            }
        }
        let commits = ids.iter().filter_map(|id| self.repo.commit(id).ok());
        commits.filter(|it| it.message.op.is_some()).collect()
    }
}
