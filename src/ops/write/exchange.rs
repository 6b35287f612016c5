//! One command's dealings with the remote of a shared store.
//!
//! An [`Exchange`] fetches and pushes, and remembers how that went. Its methods do not fail when
//! the remote does. They keep the error, and ask the remote nothing more. The command then decides,
//! with [`Exchange::require`], whether it may go on without the remote.
//!
//! `shared` is the write loop that uses it, and `store::share` does the fetching and pushing.

use std::time::Duration;

use crate::model::{Oid, Span, Time, excerpt};
use crate::ops::share::{next_fetch_at, remote};
use crate::ops::{Context, PushRequirement, Result};
use crate::store::{
    self, LocalRecord, Lock, Offered, PullOptions, Pulled, RecoveryMode, Remote, RemoteState,
    Snapshot, StoreError, Version,
};

/// A remote that answered this recently is pushed to without a fetch, and not fetched by a read.
const RECENT: Span = Span::minutes(1);

/// The time between the fetches of reads and heartbeats. `LOOPX_FETCH_INTERVAL` gives it in
/// seconds.
pub fn fetch_interval(ctx: &Context) -> Span {
    ctx.env()
        .var("LOOPX_FETCH_INTERVAL")
        .and_then(|seconds| seconds.parse().ok())
        .map_or(RECENT, |seconds: u64| Span::seconds(seconds.max(1)))
}

/// Pauses after a lost race. The pause is random, so that the losers do not collide again, and its
/// upper limit doubles with each attempt.
pub fn back_off(ctx: &Context, attempt: usize) {
    let longest_millis = 10u64 << attempt.min(7);
    std::thread::sleep(Duration::from_millis(ctx.env().random() % longest_millis));
}

/// What one command knows of the remote, and what it has taken in from there.
pub struct Exchange<'a> {
    ctx: &'a Context,
    /// None until it is known which remote has the state.
    pub remote_state: Option<RemoteState>,
    /// The ref at which the state says that it is shared.
    pub refname: Option<String>,
    /// Whether this command has taken in the remote's tip.
    has_fetched: bool,
    /// Why the remote cannot be used. Once this is set, the remote is not asked again.
    pub remote_error: Option<StoreError>,
    pub recovery: RecoveryMode,
    /// Keep commits by a key that has since been revoked. It counts only for the owner.
    pub accept_revoked: bool,
    /// Use a remote although it says that the owner has left it.
    pub accept_left: bool,
    /// The sum of this command's pulls.
    pub pulled: Pulled,
}

/// What came of [`Exchange::push`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PushOutcome {
    Landed,
    /// Another machine pushed first. Its commits have been taken in, if that was possible.
    LostRace,
    /// The reason is in `remote_error`.
    RemoteUnusable,
}

impl<'a> Exchange<'a> {
    /// An exchange with the remote that this clone last used, whether or not the state is shared.
    pub fn new(ctx: &'a Context) -> Self {
        Self {
            ctx,
            remote_state: ctx.store.remote_state(),
            refname: None,
            has_fetched: false,
            remote_error: ctx.options.offline.then_some(StoreError::Offline),
            recovery: RecoveryMode::Refuse,
            accept_revoked: false,
            accept_left: false,
            pulled: Pulled::default(),
        }
    }

    /// An exchange with another remote or ref. This clone's own stays as it is.
    pub fn visiting(ctx: &'a Context, remote: Remote) -> Self {
        Self {
            remote_state: Some(RemoteState::visited(remote)),
            ..Self::new(ctx)
        }
    }

    /// None unless the state is shared.
    pub fn of(ctx: &'a Context, snapshot: &Snapshot) -> Option<Self> {
        let sharing = snapshot.state.settings.sharing.as_ref()?;
        let mut exchange = Self::new(ctx);
        exchange.refname = Some(sharing.refname.clone());
        Some(exchange)
    }

    /// Whether this command has not fetched yet, and nothing says that it cannot.
    pub fn has_yet_to_fetch(&self) -> bool {
        !self.has_fetched && self.remote_error.is_none()
    }

    /// Whether the remote recently stood at our tip. A push may then be tried without a fetch,
    /// because the push itself fails if the remote has moved.
    pub fn may_skip_fetch(&self, ours: &Version) -> bool {
        let Some(state) = &self.remote_state else {
            return false;
        };
        let now = self.ctx.now();
        let is_recent = |at: Time| at <= now && now < at + RECENT;
        state.problem.is_none()
            && state.synced_at.is_some_and(is_recent)
            && state.tip.as_ref() == Some(&ours.commit)
    }

    /// Whether the remote is known to have this commit.
    pub fn has_published(&self, commit: &Oid) -> Result<bool> {
        match &self.remote_state {
            Some(state) => Ok(self.ctx.store.distance(state, commit)?.ahead == 0),
            None => Ok(false),
        }
    }

    /// When the remote was last asked, whatever came of it.
    pub fn tried_at(&self) -> Option<Time> {
        match &self.remote_state {
            Some(state) => state.tried_at,
            None => self.ctx.store.local.load(LocalRecord::LastRemoteSearch),
        }
    }

    /// Learns what other processes of this clone have seen of the remote, and fetches if that is
    /// not enough to push on. After a pause it always fetches.
    pub fn catch_up(&mut self, lock: &Lock, ours: &Version, has_waited: bool) {
        if let Some(saved) = self.ctx.store.remote_state() {
            self.remote_state = Some(saved);
        }
        let is_up_to_date = self.has_fetched || self.may_skip_fetch(ours);
        if has_waited || !is_up_to_date {
            self.pull(lock, ours);
        }
    }

    /// Fetches the remote's commits and takes them in. A failure is kept in `remote_error`.
    pub fn pull(&mut self, lock: &Lock, ours: &Version) {
        let store = &self.ctx.store;
        self.run_pull(|state, options| store.pull(lock, state, ours, options));
    }

    /// As `pull`, for a tip that has just been fetched. It is None if the remote had no state.
    pub fn take_in(&mut self, lock: &Lock, ours: &Version, tip: Option<Oid>) {
        let store = &self.ctx.store;
        self.run_pull(|state, options| store.take_in(lock, state, tip, ours, options));
    }

    fn run_pull(
        &mut self,
        pull: impl FnOnce(&mut RemoteState, &PullOptions) -> store::Result<Pulled>,
    ) {
        if self.remote_error.is_some() {
            return;
        }
        let options = PullOptions {
            caller: &self.ctx.caller,
            now: self.ctx.now(),
            recovery: self.recovery,
            accept_revoked: self.accept_revoked,
            accept_left: self.accept_left,
        };
        match self.find_remote().and_then(|state| pull(state, &options)) {
            Ok(pulled) => {
                self.has_fetched = true;
                self.pulled.add(pulled);
            }
            Err(error) => self.give_up(error),
        }
    }

    /// The remote in use. A clone that got its state by plain git has none yet, and takes the first
    /// remote that has a state.
    fn find_remote(&mut self) -> store::Result<&mut RemoteState> {
        if self.remote_state.is_none() {
            let found = remote::discover(self.ctx, None, self.refname.as_deref())?;
            self.remote_state = found.map(RemoteState::new);
        }
        self.remote_state.as_mut().ok_or(StoreError::NoRemote)
    }

    /// Pushes a commit that follows the local tip.
    pub fn push(&mut self, lock: &Lock, ours: &Version, new: &Oid) -> PushOutcome {
        if self.remote_error.is_some() {
            return PushOutcome::RemoteUnusable;
        }
        let Some(state) = &mut self.remote_state else {
            return PushOutcome::RemoteUnusable;
        };
        match self.ctx.store.offer(state, new, self.ctx.now()) {
            Ok(Offered::Accepted) => PushOutcome::Landed,
            Ok(Offered::RemoteMoved { tip }) => {
                self.take_in(lock, ours, tip);
                PushOutcome::LostRace
            }
            Err(error) => {
                self.give_up(error);
                PushOutcome::RemoteUnusable
            }
        }
    }

    /// Keeps the error, and saves the time of the try so that reads do not ask again at once.
    fn give_up(&mut self, error: StoreError) {
        let store = &self.ctx.store;
        let now = self.ctx.now();
        let remote = self.remote_state.as_ref().map(|state| &state.remote);
        let error = store.true_cause(error, remote);
        match &mut self.remote_state {
            Some(state) if state.synced_at.is_some() => {
                state.tried_at = Some(now);
                state.problem = Some(excerpt(&error.to_string(), 400));
                store.save_remote_state(state);
            }
            // A remote that has never answered is not saved as this clone's.
            _ => {
                let _ = store.local.save(LocalRecord::LastRemoteSearch, &now);
            }
        }
        self.remote_error = Some(error);
    }

    /// Fails if the remote could not be used and the write may not stay local. The error is then
    /// taken out of `remote_error`.
    pub fn require(&mut self, requirement: PushRequirement) -> Result<()> {
        let options = &self.ctx.options;
        let must_publish = match requirement {
            PushRequirement::Never => false,
            PushRequirement::IfAsked => options.require_sync,
            PushRequirement::UnlessOffline => options.require_sync || !options.offline,
            PushRequirement::Always => true,
        };
        if !must_publish {
            return Ok(());
        }
        let offline_would_help =
            requirement == PushRequirement::UnlessOffline && !options.require_sync;
        match self.remote_error.take() {
            None => Ok(()),
            Some(StoreError::RemoteUnavailable { remote, problem }) if offline_would_help => {
                Err(StoreError::ClaimNeedsRemote { remote, problem }.into())
            }
            Some(error) => Err(error.into()),
        }
    }
}

impl Context {
    /// As `read`, after a fetch if the state is shared and one is due. A failed fetch is no error.
    pub fn read_fresh(&self) -> Result<Snapshot> {
        let snapshot = self.read()?;
        let is_due = next_fetch_at(self, &snapshot).is_some_and(|at| at <= self.now());
        if !is_due || self.options.dry_run {
            return Ok(snapshot);
        }
        let Some(mut exchange) = Exchange::of(self, &snapshot) else {
            return Ok(snapshot);
        };
        // A writer that holds the lock is talking to the remote already. And if the lock fails
        // because the git folder is read-only, a fetch would fail too.
        let Some(lock) = self.store.try_lock() else {
            return Ok(snapshot);
        };
        let snapshot = self.current(snapshot)?;
        exchange.pull(&lock, &snapshot.version);
        self.current(snapshot)
    }

    /// Fetches if the state is shared, whether or not a fetch is due.
    pub fn fetch_now(&self) -> Result<Fetched> {
        let snapshot = self.read()?;
        let Some(mut exchange) = Exchange::of(self, &snapshot) else {
            return Ok(Fetched::Nothing);
        };
        if self.options.offline || self.options.dry_run {
            return Ok(Fetched::Nothing);
        }
        let lock = match self.store.lock() {
            Ok(lock) => lock,
            Err(error) => return Ok(Fetched::Failed(error)),
        };
        exchange.pull(&lock, &self.read()?.version);
        // Another process may have fetched while this one waited for the lock.
        if !self.store.is_current(&snapshot.version)? {
            return Ok(Fetched::News);
        }
        Ok(exchange
            .remote_error
            .map_or(Fetched::Nothing, Fetched::Failed))
    }
}

/// What came of [`Context::fetch_now`].
pub enum Fetched {
    /// The state has moved on.
    News,
    /// There was nothing new, or the remote was not to be asked.
    Nothing,
    Failed(StoreError),
}
