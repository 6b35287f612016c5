//! `share`, `sync`, and bringing goals in from a store with another root.

pub mod import_store;
pub mod remote;
pub mod trust;

use serde::Serialize;

use crate::kernel::share::conflict;
use crate::model::{CommitMessage, ConflictId, GoalId, Oid, Op, Prefix, Sharing, Text, Time};
use crate::ops::write::exchange::{self, Exchange, PushOutcome};
use crate::ops::{Context, Result, Written};
use crate::store::{Distance, Pulled, RecoveryMode, Remote, RemoteState, Snapshot, StoreError};

const MAX_ATTEMPTS: usize = 30;

#[derive(Serialize)]
pub struct Synced {
    pub remote: Option<Text>,
    #[serde(rename = "ref")]
    pub refname: Option<String>,
    pub shared: bool,
    #[serde(flatten)]
    pub pulled: Pulled,
    /// Commits that the remote lacked.
    pub pushed: usize,
    pub commit: Oid,
}

/// What `share` would publish.
#[derive(Serialize)]
pub struct Preview {
    pub commits: usize,
    pub goals: Vec<GoalId>,
    pub todos: usize,
}

impl Preview {
    pub fn of(snapshot: &Snapshot) -> Self {
        let goals = &snapshot.state.goals;
        let todos = goals.iter().map(|goal| goal.todos.len()).sum();
        Self {
            commits: snapshot.version.length,
            goals: goals.iter().map(|goal| goal.goal.id.clone()).collect(),
            todos,
        }
    }
}

/// Pulls, then pushes, until both sides stand at one commit. `publish` pushes a state that is not marked as shared.
fn exchange(ctx: &Context, mut exchange: Exchange, publish: bool) -> Result<Synced> {
    for attempt in 0..MAX_ATTEMPTS {
        let lock = ctx.store.lock()?;
        let snapshot = ctx.read()?;
        exchange.refname = snapshot
            .state
            .settings
            .sharing
            .as_ref()
            .map(|sharing| sharing.refname.clone());
        exchange.pull(&lock, &snapshot.version);
        let snapshot = ctx.current(snapshot)?;
        let (tip, shared) = (
            &snapshot.version.commit,
            snapshot.state.settings.sharing.is_some(),
        );
        let mut pushed = 0;
        if let Some(contact) = exchange
            .remote_state
            .as_ref()
            .filter(|contact| contact.tip.as_ref() != Some(tip) && (shared || publish))
        {
            pushed = if contact.tip.is_some() {
                ctx.store.distance(contact, tip)?.ahead
            } else {
                snapshot.version.length
            };
            if exchange.push(&lock, &snapshot.version, tip) == PushOutcome::LostRace
                && exchange.remote_error.is_none()
            {
                drop(lock);
                exchange::back_off(ctx, attempt);
                continue;
            }
        }
        exchange.remote_error.map_or(Ok(()), Err)?;
        let remote = exchange.remote_state.map(|contact| contact.remote);
        let (name, refname) = remote
            .map(|remote| (remote.label(), remote.refname))
            .unzip();
        return Ok(Synced {
            remote: name,
            refname,
            shared,
            pulled: exchange.pulled,
            pushed,
            commit: tip.clone(),
        });
    }
    Err(StoreError::Busy("other machines keep winning the race for the remote".to_owned()).into())
}

/// A state that the owner has not shared is only fetched. Asked for by name, a sync also restores a rewound remote.
pub fn sync(ctx: &Context, accept_revoked: bool) -> Result<Synced> {
    if accept_revoked {
        ctx.caller.require_owner("keep commits by a revoked key")?;
    }
    if ctx.options.dry_run {
        return rehearse(ctx, ctx.store.remote_state());
    }
    let mut asked = Exchange::new(ctx);
    (asked.recovery, asked.accept_revoked) = (RecoveryMode::Rewound, accept_revoked);
    exchange(ctx, asked, false)
}

/// What a dry run can say without asking the remote.
fn rehearse(ctx: &Context, contact: Option<RemoteState>) -> Result<Synced> {
    let Snapshot { version, state } = ctx.read()?;
    let Distance {
        ahead: pushed,
        behind: fetched,
    } = contact
        .as_ref()
        .map(|contact| ctx.store.distance(contact, &version.commit))
        .transpose()?
        .unwrap_or_default();
    let (remote, refname) = contact
        .map(|contact| (contact.remote.label(), contact.remote.refname))
        .unzip();
    let pulled = Pulled {
        fetched,
        ..Pulled::default()
    };
    Ok(Synced {
        remote,
        refname,
        shared: state.settings.sharing.is_some(),
        pulled,
        pushed,
        commit: version.commit.clone(),
    })
}

/// When a heartbeat should next ask the remote. None unless the store is shared.
pub fn next_fetch_at(ctx: &Context, snapshot: &Snapshot) -> Option<Time> {
    let (exchange, now) = (
        Exchange::of(ctx, snapshot).filter(|exchange| exchange.remote_error.is_none())?,
        ctx.now(),
    );
    let tried_at = exchange.tried_at().filter(|at| *at <= now);
    Some(tried_at.map_or(now, |at| at + exchange::fetch_interval(ctx)))
}

/// The heartbeat's sync, if one is due. It mends nothing.
pub fn keep_up(ctx: &Context) -> Result<Option<Synced>> {
    let is_due = next_fetch_at(ctx, &ctx.read()?).is_some_and(|at| at <= ctx.now());
    is_due
        .then(|| exchange(ctx, Exchange::new(ctx), false))
        .transpose()
}

fn set_sharing(ctx: &Context, sharing: Option<Sharing>) -> Result<()> {
    let summary = if sharing.is_some() {
        "share the state"
    } else {
        "stop sharing the state"
    };
    let mut local = ctx.step("share");
    (local.options.offline, local.options.require_sync) = (true, false);
    let decide = |draft: &mut crate::kernel::Draft, (): &()| {
        draft.require_owner("share the state")?;
        draft.state.settings.sharing = sharing.clone();
        (draft.edits.settings, draft.edits.message) =
            (true, CommitMessage::new(Op::Share, summary));
        Ok(())
    };
    local.write_with(Op::Share, |_| Ok(()), decide).map(drop)
}

/// The history goes first, and only then the mark: a remote that refuses leaves the store as it was.
pub fn share(ctx: &Context, remote: Remote) -> Result<Synced> {
    ctx.caller.require_owner("share the state")?;
    let sharing = Sharing {
        refname: remote.refname.clone(),
    };
    let contact = ctx
        .store
        .remote_state()
        .filter(|known| known.remote == remote)
        .unwrap_or_else(|| RemoteState::new(remote));
    if ctx.options.dry_run {
        return rehearse(ctx, Some(contact));
    }
    crate::store::keys::Keys(ctx.env()).owner_signer(&ctx.read()?.state.trust)?;
    let mut first = Exchange::new(ctx);
    (first.remote_state, first.recovery) = (Some(contact), RecoveryMode::Missing);
    let first = exchange(ctx, first, true)?;
    set_sharing(ctx, Some(sharing))?;
    let second = exchange(ctx, Exchange::new(ctx), true)?;
    Ok(Synced {
        pushed: first.pushed + second.pushed,
        pulled: first.pulled,
        ..second
    })
}

/// The last thing to be pushed is the news that sharing is off, so that the other machines stop too.
pub fn stop_sharing(ctx: &Context) -> Result<(Synced, Option<String>)> {
    ctx.caller.require_owner("stop sharing the state")?;
    if ctx.options.dry_run || ctx.read()?.state.settings.sharing.is_none() {
        return Ok((rehearse(ctx, None)?, None));
    }
    set_sharing(ctx, None)?;
    match exchange(ctx, Exchange::new(ctx), true) {
        Ok(synced) => Ok((synced, None)),
        Err(error) => Ok((rehearse(ctx, None)?, Some(error.to_string()))),
    }
}

pub fn clear_conflicts(
    ctx: &Context,
    which: Option<Prefix<ConflictId>>,
) -> Result<Written<Vec<ConflictId>>> {
    ctx.write_in(
        crate::model::Op::Clear,
        |snapshot| {
            let has_it = |goal: &&crate::kernel::GoalState| {
                conflict::open_conflicts(goal)
                    .any(|conflict| which.is_some_and(|prefix| prefix.matches(conflict.id)))
            };
            Ok((
                snapshot
                    .state
                    .goals
                    .iter()
                    .find(has_it)
                    .map_or_else(|| ctx.goal(snapshot), Ok)?
                    .goal
                    .id
                    .clone(),
                (),
            ))
        },
        |tx, ()| conflict::clear(tx, which),
    )
}
