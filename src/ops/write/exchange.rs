//! One command's dealings with the remote of a shared store.

use std::time::Duration;

use crate::model::{Oid, Span, Time, excerpt};
use crate::ops::{Context, Error, PushRequirement, Result};
use crate::store::LocalRecord;
use crate::store::{
    Lock, Merger, Pulled, RecoveryMode, RemoteState, Snapshot, StoreError, Version,
};

/// A remote that was seen this lately is pushed to without a fetch first, and not fetched again by a read.
const RECENT: Span = Span::minutes(1);

/// `LOOPX_FETCH_INTERVAL` gives other seconds between the fetches of reads and heartbeats.
pub fn fetch_interval(ctx: &Context) -> Span {
    ctx.env()
        .var("LOOPX_FETCH_INTERVAL")
        .and_then(|seconds| seconds.parse().ok())
        .map_or(RECENT, |seconds: u64| Span::seconds(seconds.max(1)))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PushOutcome {
    Landed,
    LostRace,
    RemoteUnusable,
}

pub struct Exchange<'a> {
    ctx: &'a Context,
    pub remote_state: Option<RemoteState>,
    /// The ref that the state says it is shared at.
    pub refname: Option<String>,
    /// Whether the remote's tip was taken in by this command.
    pub fresh: bool,
    /// Why the remote cannot be used.
    pub remote_error: Option<StoreError>,
    pub recovery: RecoveryMode,
    pub accept_revoked: bool,
    pub pulled: Pulled,
}

fn is_recent(at: Option<Time>, now: Time) -> bool {
    at.is_some_and(|at| at <= now && now < at + RECENT)
}

/// A pause that grows with each lost race, and differs between the losers.
pub fn back_off(ctx: &Context, attempt: usize) {
    let longest = 10u64 << attempt.min(7);
    std::thread::sleep(Duration::from_millis(ctx.env().random() % longest));
}

impl<'a> Exchange<'a> {
    pub fn new(ctx: &'a Context) -> Self {
        let remote_error = ctx.options.offline.then_some(StoreError::Offline);
        Self {
            ctx,
            remote_state: ctx.store.remote_state(),
            refname: None,
            fresh: false,
            remote_error,
            recovery: RecoveryMode::Nothing,
            accept_revoked: false,
            pulled: Pulled::default(),
        }
    }

    /// None unless the store is shared.
    pub fn of(ctx: &'a Context, snapshot: &Snapshot) -> Option<Self> {
        snapshot
            .state
            .settings
            .sharing
            .as_ref()
            .map(|sharing| Self {
                refname: Some(sharing.refname.clone()),
                ..Self::new(ctx)
            })
    }

    /// Whether this command has not fetched yet, and nothing says that it cannot.
    pub fn can_fetch(&self) -> bool {
        !self.fresh && self.remote_error.is_none()
    }

    /// Whether a push may be tried on what is known: the push itself will say if that is out of date.
    pub fn may_skip_fetch(&self, ours: &Version) -> bool {
        let contact = self.remote_state.as_ref().filter(|contact| {
            contact.problem.is_none() && is_recent(contact.synced_at, self.ctx.now())
        });
        contact.is_some_and(|contact| contact.tip.as_ref() == Some(&ours.commit))
    }

    /// Whether the remote is known to have this commit.
    pub fn has_published(&self, commit: &Oid) -> Result<bool> {
        let distance = self
            .remote_state
            .as_ref()
            .map(|contact| self.ctx.store.distance(contact, commit))
            .transpose()?;
        Ok(distance.is_some_and(|distance| distance.ahead == 0))
    }

    /// Under the lock, learns what other processes of this clone have seen, and fetches if that is not enough.
    pub fn catch_up(&mut self, lock: &Lock, ours: &Version, has_waited: bool) {
        self.remote_state = self.ctx.store.remote_state().or(self.remote_state.take());
        if has_waited || !(self.fresh || self.may_skip_fetch(ours)) {
            self.pull(lock, ours);
        }
    }

    /// A state that came by plain git does not say which remote is its own: it is the one that has it.
    fn find_remote(&self) -> std::result::Result<RemoteState, StoreError> {
        crate::ops::share::remote::discover(self.ctx, None, self.refname.as_deref())?
            .map(RemoteState::new)
            .ok_or(StoreError::NoRemote)
    }

    /// Takes in the remote's commits, or a tip that was just fetched. A failure is kept in `away`.
    pub fn pull(&mut self, lock: &Lock, ours: &Version) {
        self.pull_or_take(lock, ours, None)
    }

    pub fn take_in(&mut self, lock: &Lock, ours: &Version, tip: Option<Oid>) {
        self.pull_or_take(lock, ours, Some(tip))
    }

    fn pull_or_take(&mut self, lock: &Lock, ours: &Version, fetched: Option<Option<Oid>>) {
        if self.remote_error.is_some() {
            return;
        }
        let (store, now) = (&self.ctx.store, self.ctx.now());
        let merger = Merger {
            caller: &self.ctx.caller,
            now,
            accept_revoked: self.accept_revoked,
        };
        let pulled = self
            .remote_state
            .take()
            .map_or_else(|| self.find_remote(), Ok)
            .and_then(|contact| {
                let contact = self.remote_state.insert(contact);
                match fetched {
                    Some(tip) => store.take_in(lock, contact, tip, ours, &merger, self.recovery),
                    None => store.pull(lock, contact, ours, &merger, self.recovery),
                }
            });
        match pulled {
            Ok(Pulled {
                fetched,
                merged,
                conflicts,
                rewound,
            }) => {
                self.fresh = true;
                self.pulled.fetched += fetched;
                self.pulled.merged |= merged;
                self.pulled.rewound |= rewound;
                self.pulled.conflicts.extend(conflicts);
            }
            Err(error) => self.give_up(error),
        }
    }

    /// When the remote was last asked, whatever came of it.
    pub fn tried_at(&self) -> Option<Time> {
        self.remote_state.as_ref().map_or_else(
            || self.ctx.store.local.load(LocalRecord::LastRemoteSearch),
            |contact| contact.tried_at,
        )
    }

    fn give_up(&mut self, error: StoreError) {
        if self
            .remote_state
            .as_ref()
            .is_none_or(|contact| contact.synced_at.is_none())
        {
            // A remote that never answered is not noted as this clone's, but the time of the try is.
            let _ = self
                .ctx
                .store
                .local
                .save(LocalRecord::LastRemoteSearch, &self.ctx.now());
        }
        if let Some(contact) = self
            .remote_state
            .as_mut()
            .filter(|contact| contact.synced_at.is_some())
        {
            (contact.tried_at, contact.problem) =
                (Some(self.ctx.now()), Some(excerpt(&error.to_string(), 400)));
            self.ctx
                .store
                .save_contact(contact)
                .unwrap_or_else(|error| tracing::debug!(%error, "the failure was not noted"));
        }
        self.remote_error = Some(error);
    }

    /// Pushes a commit that follows the local tip. False if the race was lost; the winner's commits are then taken in.
    /// If the remote cannot be used it returns true, with the reason in `away`.
    pub fn push(&mut self, lock: &Lock, ours: &Version, new: &Oid) -> PushOutcome {
        let Some(contact) = self
            .remote_state
            .as_mut()
            .filter(|_| self.remote_error.is_none())
        else {
            return PushOutcome::RemoteUnusable;
        };
        match self.ctx.store.offer(contact, new, self.ctx.now()) {
            Ok(Ok(())) => PushOutcome::Landed,
            Ok(Err(tip)) => {
                self.take_in(lock, ours, tip);
                PushOutcome::LostRace
            }
            Err(error) => {
                self.give_up(error);
                PushOutcome::RemoteUnusable
            }
        }
    }

    /// Refuses a write that may not stay local, if it would have to.
    pub fn require(&mut self, reach: PushRequirement) -> Result<()> {
        let options = &self.ctx.options;
        let must_publish = (options.require_sync && reach != PushRequirement::Record)
            || reach == PushRequirement::Required
            || (reach == PushRequirement::Claim && !options.offline);
        match self.remote_error.take_if(|_| must_publish) {
            Some(StoreError::RemoteUnavailable { remote, problem })
                if reach == PushRequirement::Claim && !options.require_sync =>
            {
                Err(StoreError::ClaimNeedsRemote { remote, problem }.into())
            }
            remote_error => remote_error.map_or(Ok(()), |error| Err(Error::Store(error))),
        }
    }
}

impl Context {
    /// As `read`, after a fetch if the store is shared and the last is not recent. A fetch that fails is no error here.
    pub fn read_fresh(&self) -> Result<Snapshot> {
        let snapshot = self.read()?;
        let is_due =
            crate::ops::share::next_fetch_at(self, &snapshot).is_some_and(|at| at <= self.now());
        let Some(mut exchange) =
            Exchange::of(self, &snapshot).filter(|_| is_due && !self.options.dry_run)
        else {
            return Ok(snapshot);
        };
        // A writer that holds the lock is talking to the remote already, and a read-only folder cannot take a fetch.
        let Some(lock) = self.store.try_lock() else {
            return Ok(snapshot);
        };
        let snapshot = self.current(snapshot)?;
        exchange.pull(&lock, &snapshot.version);
        self.current(snapshot)
    }
}
