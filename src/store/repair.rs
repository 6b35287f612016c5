//! Getting back to a valid state, and starting a new history from the present one.

use gix::objs::Kind;
use serde_yaml::Value;

use crate::kernel::gate::effect;
use crate::model::{
    AgentId, Answer, Change, CommitMessage, Gate, Oid, Op, REDACTED, Record, Role, Settings, Time,
    Trust, scrub,
};
use crate::store::encode::Files;
use crate::store::git::repo::parse_content;
use crate::store::keys::Keys;
use crate::store::local::Pin;
use crate::store::{Lock, Result, STATE_REF, Snapshot, Store, StoreError, UnsignedCommit, yaml};

/// What a new root leaves out, beside every known kind of secret.
#[derive(Debug, Default)]
pub struct Redaction {
    pub texts: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backup {
    Keep,
    Skip,
}

pub struct NewRoot {
    pub commit: UnsignedCommit,
    pub redacted_files: usize,
}

impl Redaction {
    pub fn is_in(&self, text: &str) -> bool {
        self.texts.iter().any(|secret| text.contains(secret))
    }

    fn apply(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                let cleaned = self
                    .texts
                    .iter()
                    .fold(text.clone(), |text, secret| text.replace(secret, REDACTED));
                *text = scrub(&cleaned).into_owned();
            }
            Value::Sequence(items) => items.iter_mut().for_each(|item| self.apply(item)),
            Value::Mapping(entries) => entries.values_mut().for_each(|item| self.apply(item)),
            _ => {}
        }
    }
}

impl Store {
    /// The newest commit that is valid and loads: on the ref's own history, or else where the ref last stood.
    pub fn last_valid(&self, now: Time) -> Result<Snapshot> {
        let (pin, tip) = (
            self.local.pin(),
            self.repo.read_ref(STATE_REF).ok().flatten(),
        );
        let mut failure = StoreError::NotConnected;
        let mut best: Option<Snapshot> = None;
        for start in tip.iter().chain(pin.iter().map(|pin| &pin.commit)) {
            match self.last_valid_from(start, pin.as_ref(), now) {
                // The tip's line wins if it has all that was verified, so the pin is asked only otherwise.
                Ok(found)
                    if best.as_ref().is_none_or(|best| {
                        !self.is_ancestor(&found.version.commit, &best.version.commit)
                    }) =>
                {
                    best = Some(found)
                }
                Ok(_) => {}
                Err(error) => failure = error,
            }
        }
        best.ok_or(failure)
    }

    pub fn is_ancestor(&self, old: &Oid, new: &Oid) -> bool {
        self.repo
            .git(["merge-base", "--is-ancestor", old, new])
            .output()
            .is_ok()
    }

    fn last_valid_from(&self, start: &Oid, pin: Option<&Pin>, now: Time) -> Result<Snapshot> {
        let mut candidate = start.clone();
        loop {
            let commits = self.commits_between(None, &candidate)?;
            let root = commits.first().map_or(&candidate, |(id, _)| id).clone();
            if let Some(pin) = pin.filter(|pin| pin.root != root) {
                return Err(StoreError::DifferentRoot {
                    pinned: pin.root.clone(),
                    found: root,
                });
            }
            let Err(error) = self.check_all(&commits, &|_, _| ()) else {
                return self.last_loadable(
                    Pin {
                        root,
                        commit: candidate,
                        length: commits.len(),
                    },
                    now,
                );
            };
            let before = commits.iter().find(
                |(id, _)| matches!(&error, StoreError::BadCommit { commit, .. } if commit == id),
            );
            candidate = before
                .and_then(|(_, parents)| parents.first())
                .ok_or(error)?
                .clone();
        }
    }

    fn last_loadable(&self, mut pin: Pin, now: Time) -> Result<Snapshot> {
        loop {
            match self.read_at(pin.clone(), now) {
                Err(error) if error.blocks_health() => {
                    pin.commit = self
                        .repo
                        .commit(&pin.commit)?
                        .parents
                        .into_iter()
                        .next()
                        .ok_or(error)?;
                    pin.length = self.commits_between(None, &pin.commit)?.len();
                }
                result => return result,
            }
        }
    }

    /// Whether going back to `target` would drop a commit that this clone has acknowledged.
    pub fn would_lose(&self, target: &crate::store::Version) -> bool {
        self.local
            .pin()
            .is_some_and(|pin| !self.is_ancestor(&pin.commit, &target.commit))
    }

    /// Removes this clone's other copies of a retired history, so that `git gc` can drop it.
    pub fn forget_history(&self) -> Result<()> {
        let deletions = self
            .repo
            .git([
                "for-each-ref",
                "--format=delete %(refname)",
                "refs/loopx/backup/",
                "refs/loopx/remotes/",
            ])
            .output()?;
        self.repo
            .git(["update-ref", "--stdin"])
            .output_for(&deletions)?;
        // There is a reflog only where git is set to log every ref.
        if self
            .repo
            .git(["reflog", "exists", STATE_REF])
            .output()
            .is_ok()
        {
            self.repo
                .git(["reflog", "expire", "--expire=all", STATE_REF])
                .output()?;
        }
        for folder in [self.local.folder.join("cache"), self.local.logs()]
            .iter()
            .filter(|folder| folder.exists())
        {
            fs_err::remove_dir_all(folder)?;
        }
        Ok(())
    }

    /// Moves the ref to `target`, after putting whatever that leaves behind under a backup ref, which it returns.
    pub fn reset(
        &self,
        lock: &Lock,
        target: &crate::store::Version,
        backup: Backup,
    ) -> Result<Option<String>> {
        let tip = self.repo.read_ref(STATE_REF).or_else(|_| {
            // git cannot move a ref whose file is torn.
            fs_err::remove_file(self.repo.common_dir.join(STATE_REF))?;
            self.repo.read_ref(STATE_REF)
        })?;
        let left_behind = tip.as_ref().filter(|tip| {
            backup == Backup::Keep
                && self.repo.commit(tip).is_ok()
                && !self.is_ancestor(tip, &target.commit)
        });
        let backup = left_behind.map(|tip| (format!("refs/loopx/backup/{}", &tip[..12]), tip));
        if let Some((name, tip)) = &backup {
            self.repo
                .git(["-c", "core.fsync=reference", "update-ref", name, tip])
                .output()?;
        }
        if !self.repo.swap(lock, tip.as_ref(), &target.commit)? {
            return Err(StoreError::Busy(
                "the state ref moved during the repair".to_owned(),
            ));
        }
        self.local.set_pin(target)?;
        Ok(backup.map(|(name, _)| name))
    }

    /// A root that holds the snapshot's files, redacted, and names the root that it retires.
    /// Returns it with the number of files that the redaction changed.
    ///
    /// The old keys stay if this user holds an owner key of theirs. If that was lost, trust starts afresh.
    pub fn propose_new_root(
        &self,
        from: &Snapshot,
        redaction: &Redaction,
        author: &AgentId,
        at: Time,
    ) -> Result<NewRoot> {
        let keys = Keys(&self.repo.env);
        let mut files = Files::new(&self.repo, from.version.tree);
        let mut redacted = 0;
        let stored = self.repo.diff(self.repo.empty_tree(), from.version.tree)?;
        for Change { path, after, .. } in stored
            .iter()
            .filter(|change| change.path.starts_with("goals/"))
        {
            let Some((_, id)) = after.as_ref().and_then(parse_content) else {
                continue;
            };
            let parsed = yaml::from_bytes::<Value>(&self.repo.read(&id, Kind::Blob)?);
            let value = parsed.map_err(|invalid| StoreError::Damaged {
                path: path.to_string(),
                problem: invalid.0,
            })?;
            let mut cleaned = value.clone();
            redaction.apply(&mut cleaned);
            if cleaned != value {
                redacted += 1;
                files.set(path, None, &cleaned)?;
            }
        }
        self.rebind_answers(from, redaction, &mut files)?;
        let mut trust = match keys.owners(&from.state.trust).next() {
            Some(_) => from.state.trust.clone(),
            None => Trust::new(keys.new_owner()?, keys.agent()?.public(), at),
        };
        for key in trust
            .keys
            .iter_mut()
            .filter(|key| redaction.is_in(&key.name))
        {
            key.name = AgentId::lossy(&key.role.to_string());
        }
        let retired_roots = from
            .state
            .settings
            .retired_roots
            .iter()
            .chain([&from.version.root])
            .cloned()
            .collect();
        files.replace(
            "loopx.yaml",
            &Settings {
                retired_roots,
                ..from.state.settings.clone()
            },
        )?;
        files.replace("trust.yaml", &trust)?;
        let (tree, objects) = files.into_tree()?;
        let message = CommitMessage {
            agent_id: Some(author.clone()),
            ..CommitMessage::new(
                Op::NewRoot,
                format!("new root: retire {}", from.version.root.short()),
            )
        };
        let signer = keys.signer(&trust, Role::Owner, true)?;
        Ok(NewRoot {
            commit: UnsignedCommit::after(None, tree, objects, message, at, signer),
            redacted_files: redacted,
        })
    }

    /// An answer is bound to its question's digest, which a redaction changes. Unbound, a rejection would lapse.
    /// An approval does not pass to a command that the redaction altered: that gate opens again.
    fn rebind_answers(
        &self,
        from: &Snapshot,
        redaction: &Redaction,
        files: &mut Files,
    ) -> Result<()> {
        for goal in &from.state.goals {
            for (gate, answer) in goal
                .gates
                .iter()
                .filter_map(|gate| Some((gate, goal.answer(gate)?)))
            {
                let mut value = yaml::to_value(gate);
                redaction.apply(&mut value);
                let Ok(cleaned) = serde_yaml::from_value::<Gate>(value) else {
                    continue;
                };
                let needs_new_approval =
                    effect::is_yet_to_start(goal, gate) && cleaned.kind != gate.kind;
                if cleaned.digest() != gate.digest() && !needs_new_approval {
                    let path = answer.link().path_in(&goal.goal.id);
                    let mut value = yaml::to_value(&Answer {
                        question_digest: cleaned.digest(),
                        ..answer.clone()
                    });
                    redaction.apply(&mut value);
                    files.changes.retain(|change| *change.path != path);
                    files.set(&path, None, &value)?;
                }
            }
        }
        Ok(())
    }
}
