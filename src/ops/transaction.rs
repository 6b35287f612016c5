//! The transaction that every write goes through.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::exchange::{self, Exchange, Reach};
use super::{Context, Error, Idempotency, Result};
use crate::kernel::{Draft, Refusal, Tx};
use crate::model::*;
use crate::store::{Lock, Snapshot, StoreError, Version};

const MAX_ATTEMPTS: usize = 50;

/// The result of a write, with the state after it.
pub struct Written<T> {
    pub value: T,
    /// The commit that holds the result. None when there was nothing to change, and in a dry run.
    pub commit: Option<Oid>,
    /// The result is an earlier call's, found by its idempotency key.
    pub replayed: bool,
    /// Why the commit is only local, in a shared store.
    pub unsynced: Option<String>,
    pub snapshot: Snapshot,
}

impl<T> Written<T> {
    pub(super) fn new(value: T, commit: Option<Oid>, snapshot: Snapshot) -> Self {
        Self {
            value,
            commit,
            replayed: false,
            unsynced: None,
            snapshot,
        }
    }
}

/// A remote that this command has not heard from, and could.
fn unasked<'a, 'b>(exchange: &'a mut Option<Exchange<'b>>) -> Option<&'a mut Exchange<'b>> {
    exchange
        .as_mut()
        .filter(|exchange| !exchange.fresh && exchange.away.is_none())
}

fn outrun() -> Error {
    StoreError::Busy("other writers keep moving the state ref first".to_owned()).into()
}

impl Context {
    /// As `write`, for a transition within the goal that `observe` names.
    pub(super) fn write_in<Seen, T: Serialize + DeserializeOwned>(
        &self,
        observe: impl Fn(&Snapshot) -> Result<(GoalId, Seen)>,
        decide: impl Fn(&mut Tx, &Seen) -> std::result::Result<T, Refusal>,
    ) -> Result<Written<T>> {
        self.write(observe, |draft, (goal, seen)| {
            decide(&mut draft.within(goal)?, seen)
        })
    }

    /// Observes outside the lock. Then decides and commits; after a lost race it decides again.
    ///
    /// In a shared store a recent fetch is good enough to push on, but not to refuse on: that takes a new one.
    pub(super) fn write<Seen, T: Serialize + DeserializeOwned>(
        &self,
        observe: impl Fn(&Snapshot) -> Result<Seen>,
        decide: impl Fn(&mut Draft, &Seen) -> std::result::Result<T, Refusal>,
    ) -> Result<Written<T>> {
        let written = self.transact(observe, decide)?;
        if written.replayed && !self.options.dry_run {
            self.confirm(written)
        } else {
            Ok(written)
        }
    }

    /// An earlier call's commit may have stayed local. It is then published, or answered for as a new write would be.
    fn confirm<T>(&self, mut written: Written<T>) -> Result<Written<T>> {
        let (Some(mut exchange), Some(commit)) =
            (Exchange::of(self, &written.snapshot), &written.commit)
        else {
            return Ok(written);
        };
        for attempt in 0..MAX_ATTEMPTS {
            if exchange.has_published(commit)? {
                return Ok(written);
            } else if exchange.away.is_some() {
                let op = self
                    .store
                    .repo
                    .log(commit)
                    .next()
                    .transpose()?
                    .and_then(|commit| commit.story.op);
                exchange.allow(Reach::of(op))?;
                return Ok(Written {
                    unsynced: exchange.away.map(|why| why.to_string()),
                    ..written
                });
            }
            exchange::back_off(self, attempt);
            let lock = self.store.lock()?;
            exchange.catch_up(&lock, &self.read()?.version, true);
            written.snapshot = self.read()?;
            exchange.push(
                &lock,
                &written.snapshot.version,
                &written.snapshot.version.commit,
            );
        }
        Err(outrun())
    }

    fn transact<Seen, T: Serialize + DeserializeOwned>(
        &self,
        observe: impl Fn(&Snapshot) -> Result<Seen>,
        decide: impl Fn(&mut Draft, &Seen) -> std::result::Result<T, Refusal>,
    ) -> Result<Written<T>> {
        let mut snapshot = self.read()?;
        let mut exchange = Exchange::of(self, &snapshot).filter(|_| !self.options.dry_run);
        let mut must_fetch = exchange
            .as_ref()
            .is_some_and(|exchange| !exchange.may_skip_fetch(&snapshot.version));
        let mut seen = loop {
            if let Some(exchange) = unasked(&mut exchange).filter(|_| must_fetch) {
                let lock = self.store.lock()?;
                snapshot = self.current(snapshot)?;
                exchange.pull(&lock, &snapshot.version, None);
                snapshot = self.current(snapshot)?;
            }
            if let Some((value, commit)) = self.replay(&snapshot)? {
                return Ok(Written {
                    replayed: true,
                    ..Written::new(value, commit, snapshot)
                });
            }
            match observe(&snapshot) {
                Err(Error::Refused { commit: None, .. }) if unasked(&mut exchange).is_some() => {
                    must_fetch = true
                }
                seen => break seen?,
            }
        };
        let mut seen_unasked = unasked(&mut exchange).map(|_| snapshot.version.commit.clone());
        let mut unused = Some(snapshot);
        for attempt in 0..MAX_ATTEMPTS {
            if attempt > 1 && exchange.is_some() {
                exchange::back_off(self, attempt - 2);
            }
            let lock = if self.options.dry_run {
                None
            } else {
                Some(self.store.lock()?)
            };
            let mut snapshot = unused
                .take()
                .map_or_else(|| self.read(), |snapshot| self.current(snapshot))?;
            if let (Some(exchange), Some(lock)) = (&mut exchange, &lock) {
                exchange.catch_up(lock, &snapshot.version, attempt > 1);
                snapshot = self.current(snapshot)?;
            }
            if let Some((value, commit)) = self.replay(&snapshot)? {
                return Ok(Written {
                    replayed: true,
                    ..Written::new(value, commit, snapshot)
                });
            }
            // Another machine may have turned sharing off.
            exchange = exchange.filter(|_| snapshot.state.settings.sharing.is_some());
            let is_outdated = seen_unasked
                .as_ref()
                .is_some_and(|commit| *commit != snapshot.version.commit);
            match self.attempt(lock, snapshot, &mut exchange, |draft| decide(draft, &seen)) {
                Ok(Some(written)) => return Ok(written),
                Ok(None) => tracing::debug!("the ref moved; deciding again"),
                // The refusal may be only for what was observed before the fetch.
                Err(Error::Refused { commit: None, .. }) if is_outdated => {
                    (seen, seen_unasked) = (observe(&self.read()?)?, None);
                }
                Err(error) => return Err(error),
            }
        }
        Err(outrun())
    }

    /// None if the race was lost. With no lock it is a dry run.
    fn attempt<T: Serialize>(
        &self,
        lock: Option<Lock>,
        Snapshot { mut version, state }: Snapshot,
        exchange: &mut Option<Exchange>,
        decide: impl FnOnce(&mut Draft) -> std::result::Result<T, Refusal>,
    ) -> Result<Option<Written<T>>> {
        let trust = state.trust.clone();
        let mut draft = self.draft(state);
        let decided = decide(&mut draft);
        let mut proposal = None;
        if lock.is_some() && !draft.edits.is_empty() && (decided.is_ok() || draft.edits.on_record) {
            decided
                .iter()
                .for_each(|value| self.keep_result(&mut draft, value));
            proposal = match self.store.propose(&version, &trust, &draft) {
                // The owner may have trusted this key a moment ago.
                Err(StoreError::UntrustedKey(_)) if unasked(exchange).is_some() => None,
                proposal => proposal?,
            };
        }
        let mut commit = None;
        match (lock, proposal) {
            (Some(lock), Some(proposal)) => {
                draft
                    .edits
                    .commands
                    .iter()
                    .try_for_each(|digest| self.store.local.own_command(digest))?;
                let reach = Reach::of(draft.edits.story.op);
                let Some(new) = self.commit(lock, proposal, &version, exchange.as_mut(), reach)?
                else {
                    return Ok(None);
                };
                (commit, version) = (Some(new.commit.clone()), new);
            }
            (Some(lock), None) if let Some(exchange) = unasked(exchange) => {
                exchange.pull(&lock, &version, None);
                return Ok(None);
            }
            (Some(_), None) => {}
            (None, _) => version.rehearsed = draft.edits.additions,
        }
        let unsynced = exchange
            .as_ref()
            .and_then(|exchange| exchange.away.as_ref())
            .filter(|_| commit.is_some())
            .map(ToString::to_string);
        match decided {
            Ok(value) => Ok(Some(Written {
                unsynced,
                ..Written::new(
                    value,
                    commit,
                    Snapshot {
                        version,
                        state: draft.state,
                    },
                )
            })),
            Err(refusal) => Err(Error::Refused {
                refusal: Box::new(refusal),
                commit,
            }),
        }
    }

    /// Signs, pushes if the store is shared, and then moves the local ref. None if the race was lost.
    fn commit(
        &self,
        mut lock: Lock,
        proposal: crate::store::Proposal,
        parent: &Version,
        mut exchange: Option<&mut Exchange>,
        reach: Reach,
    ) -> Result<Option<Version>> {
        exchange
            .as_mut()
            .map(|exchange| exchange.allow(reach))
            .transpose()?;
        let new;
        if proposal.signer.is_slow() {
            // Agents must not wait while a person looks for a token.
            drop(lock);
            new = self.store.seal(proposal)?;
            lock = self.store.lock()?;
            if !self.store.is_current(parent)? {
                return Ok(None);
            }
        } else {
            if exchange.is_none() {
                self.store.expect_swap(&lock);
            }
            new = self.store.seal(proposal)?;
        }
        let mut is_published = false;
        if let Some(exchange) = exchange {
            if !exchange.push(&lock, parent, &new.commit) {
                return Ok(None);
            }
            exchange.allow(reach)?;
            is_published = exchange.away.is_none();
        }
        // What the remote has taken stands, even if plain git has just moved the local ref: the next fetch brings it.
        let swapped = self.store.publish(&lock, Some(&parent.commit), &new)?;
        Ok((swapped || is_published).then_some(new))
    }

    fn key(&self) -> Option<(KeyId, &Digest)> {
        let Idempotency { key, request } = self.options.idempotency.as_ref()?;
        Some((
            KeyId::from_bits(Digest::of_fields([&*self.caller.agent, key]).bits()),
            request,
        ))
    }

    /// Transitions outside a goal need no record: repeating one changes nothing.
    fn keep_result(&self, draft: &mut Draft, value: &impl Serialize) {
        if let (Some((id, request)), Some(goal), Ok(result)) = (
            self.key(),
            draft.edits.story.goal_id.clone(),
            serde_json::to_value(value),
        ) {
            draft.edits.additions.push((
                goal,
                KeptResult {
                    id,
                    request: request.clone(),
                    result,
                }
                .into(),
            ));
            draft.edits.story.key = Some(id);
        }
    }

    /// The first result under this call's idempotency key, and its commit.
    fn replay<T: DeserializeOwned>(&self, snapshot: &Snapshot) -> Result<Option<(T, Option<Oid>)>> {
        let Some((id, request)) = self.key() else {
            return Ok(None);
        };
        for goal in snapshot
            .state
            .goals_within(self.options.goal.as_ref())
            .unwrap_or_default()
        {
            if let Some(kept) = self.store.find_record::<KeptResult>(
                &snapshot.version,
                &goal.goal.id,
                Link::new(Shelf::Keys, id),
            )? {
                let value = serde_json::from_value(kept.result)
                    .ok()
                    .filter(|_| kept.request == *request)
                    .ok_or(Error::KeyReused)?;
                let mut log = self.store.repo.log(&snapshot.version.commit);
                let commit = log
                    .find(|commit| {
                        commit
                            .as_ref()
                            .map_or(true, |commit| commit.story.key == Some(id))
                    })
                    .transpose()?;
                return Ok(Some((value, commit.map(|commit| commit.id))));
            }
        }
        Ok(None)
    }
}
