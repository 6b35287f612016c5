//! The write loop of a shared store: the steps of `local`, with a fetch before and a push within.
//!
//! The remote decides races, so a commit is pushed before the local ref moves to it. A recent
//! fetch is good enough to push on, because the push fails if it was out of date. It is not good
//! enough to refuse on, or to say that nothing needs changing: those answers take a new fetch.

use crate::model::Op;
use crate::ops::share::clocks;
use crate::ops::write::exchange::{self, Exchange, PushOutcome};
use crate::ops::write::local::{self, Attempt, Decided};
use crate::ops::write::{
    MAX_ATTEMPTS, PushRequirement, Transition, Written, idempotency, too_many_attempts,
};
use crate::ops::{Context, Error, Result};
use crate::store::{Lock, Snapshot, StoreError};

/// The first attempts follow each other at once. Later ones wait, and then fetch again.
const QUICK_ATTEMPTS: usize = 2;

pub(super) fn write<T: Transition>(
    ctx: &Context,
    transition: &T,
    mut snapshot: Snapshot,
    mut exchange: Exchange,
) -> Result<Written<T::Outcome>> {
    if exchange.has_yet_to_fetch() && !exchange.may_skip_fetch(&snapshot.version) {
        snapshot = fetch(ctx, &mut exchange, snapshot)?;
    }
    let mut observed = loop {
        if let Some(earlier) = idempotency::find(ctx, transition, &snapshot)? {
            return Ok(earlier.into_written(snapshot));
        }
        match transition.observe(ctx, &snapshot) {
            Err(Error::Refused { commit: None, .. }) if exchange.has_yet_to_fetch() => {
                snapshot = fetch(ctx, &mut exchange, snapshot)?;
            }
            observed => break observed?,
        }
    };
    // The commit that was observed, if the remote was not asked first.
    let mut commit_observed_before_fetch = None;
    if exchange.has_yet_to_fetch() {
        commit_observed_before_fetch = Some(snapshot.version.commit.clone());
    }

    for attempt in 0..MAX_ATTEMPTS {
        let must_wait = attempt >= QUICK_ATTEMPTS;
        if must_wait {
            exchange::back_off(ctx, attempt - QUICK_ATTEMPTS);
        }
        let lock = ctx.store.lock()?;
        snapshot = ctx.current(snapshot)?;
        exchange.catch_up(&lock, &snapshot.version, must_wait);
        snapshot = ctx.current(snapshot)?;
        if let Some(earlier) = idempotency::find(ctx, transition, &snapshot)? {
            return Ok(earlier.into_written(snapshot));
        }
        let has_moved_since_observed = commit_observed_before_fetch
            .as_ref()
            .is_some_and(|commit| *commit != snapshot.version.commit);
        // Another machine may have turned sharing off.
        let is_shared = snapshot.state.settings.sharing.is_some();
        let mut held_elsewhere = vec![];
        if transition.op() == Op::Claim {
            held_elsewhere = clocks::claims_elsewhere(ctx, &snapshot.state);
        }
        let decided = Decided::new(ctx, transition, &observed, snapshot);
        let result = if is_shared {
            let requirement = transition.push_requirement();
            commit(ctx, lock, decided, &mut exchange, requirement)
        } else {
            local::commit(ctx, lock, decided)
        };
        match result {
            Ok(Attempt::Finished(mut written)) => {
                written.clock_warning =
                    clocks::warn_of_take_over(ctx, &held_elsewhere, &written.snapshot);
                return Ok(*written);
            }
            Ok(Attempt::Retry) => tracing::debug!("the ref moved; deciding again"),
            // The refusal may hold only for what was observed before the fetch.
            Err(Error::Refused { commit: None, .. }) if has_moved_since_observed => {
                observed = transition.observe(ctx, &ctx.read()?)?;
                commit_observed_before_fetch = None;
            }
            Err(error) => return Err(error),
        }
        snapshot = ctx.read()?;
    }
    Err(too_many_attempts())
}

/// Takes in the remote's commits, and returns the state after that.
fn fetch(ctx: &Context, exchange: &mut Exchange, snapshot: Snapshot) -> Result<Snapshot> {
    let lock = ctx.store.lock()?;
    let snapshot = ctx.current(snapshot)?;
    exchange.pull(&lock, &snapshot.version);
    ctx.current(snapshot)
}

/// Signs the draft, pushes it, and then moves the local ref to it.
fn commit<T>(
    ctx: &Context,
    lock: Lock,
    decided: Decided<T>,
    exchange: &mut Exchange,
    mut requirement: PushRequirement,
) -> Result<Attempt<T>> {
    let proposal = match decided.propose(ctx) {
        // The owner may have trusted this key a moment ago.
        Err(StoreError::UntrustedKey(_)) if exchange.has_yet_to_fetch() => None,
        proposal => proposal?,
    };
    let Some(proposal) = proposal else {
        if exchange.has_yet_to_fetch() {
            exchange.pull(&lock, &decided.parent);
            return Ok(Attempt::Retry);
        }
        return decided.finish(None, None);
    };
    // A refusal that goes on record opens no turn and leads to no action.
    if decided.is_refused() && requirement != PushRequirement::Never {
        requirement = PushRequirement::IfAsked;
    }

    exchange.require(requirement)?;
    let Some(signed) = local::sign(ctx, lock, proposal, &decided.parent)? else {
        return Ok(Attempt::Retry);
    };
    // git starts up while the commit is being pushed.
    ctx.store.prepare_swap(&signed.lock);
    let pushed = exchange.push(&signed.lock, &decided.parent, &signed.version.commit);
    if pushed == PushOutcome::LostRace {
        return Ok(Attempt::Retry);
    }
    exchange.require(requirement)?;

    let unsynced = exchange.remote_error.as_ref().map(ToString::to_string);
    let parent = Some(&decided.parent.commit);
    let has_moved_ref = ctx.store.publish(&signed.lock, parent, &signed.version)?;
    // What the remote has taken stands, even if plain git has just moved the local ref. The next
    // fetch brings it here.
    if !has_moved_ref && unsynced.is_some() {
        return Ok(Attempt::Retry);
    }
    decided.finish(Some(signed.version), unsynced)
}

/// The commit of a replayed call may have stayed local. This pushes it, or else answers as a new
/// write would that cannot reach the remote.
pub(super) fn publish_replayed<T>(
    ctx: &Context,
    mut written: Written<T>,
    requirement: PushRequirement,
) -> Result<Written<T>> {
    let Some(mut exchange) = Exchange::of(ctx, &written.snapshot) else {
        return Ok(written);
    };
    let Some(commit) = written.commit.clone() else {
        return Ok(written);
    };
    for attempt in 0..MAX_ATTEMPTS {
        if exchange.has_published(&commit)? {
            return Ok(written);
        }
        if exchange.remote_error.is_some() {
            exchange.require(requirement)?;
            written.unsynced = exchange.remote_error.map(|why| why.to_string());
            return Ok(written);
        }
        exchange::back_off(ctx, attempt);
        let lock = ctx.store.lock()?;
        exchange.catch_up(&lock, &ctx.read()?.version, true);
        written.snapshot = ctx.read()?;
        let tip = &written.snapshot.version;
        exchange.push(&lock, tip, &tip.commit);
    }
    Err(too_many_attempts())
}
