//! `connect`: make sure that this repository has a state.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::kernel::{Draft, Refusal};
use crate::model::{Oid, Op, PublicKey, Role, Text};
use crate::ops::share::remote::discover;
use crate::ops::{Context, Error, Result, Written};
use crate::store::keys::Keys;
use crate::store::{Backup, Remote, RemoteState, Snapshot, StoreError};

#[derive(Serialize)]
pub struct Connected {
    pub created: bool,
    #[serde(flatten)]
    pub search: RemoteSearch,
    pub root: Oid,
    /// Whether this machine's agent key may write.
    pub trusted: bool,
    pub public_key: Option<PublicKey>,
    pub owner_public_key: Option<PublicKey>,
}

/// None if there is no state yet.
pub fn existing(ctx: &Context) -> Result<Option<Snapshot>> {
    match ctx.read() {
        Err(Error::Store(StoreError::NotConnected)) => Ok(None),
        found => found.map(Some),
    }
}

/// Where to look for a shared state, and which one to expect.
#[derive(Debug, Default)]
pub struct StateSource {
    pub remote: Option<String>,
    pub refname: Option<String>,
    /// At least the start of a commit id.
    pub root: Option<String>,
}

/// Makes the remote's state this clone's. Returns the ref that keeps the one that it replaces, if it does.
fn adopt(
    ctx: &Context,
    remote: Remote,
    theirs: &Snapshot,
    ours: Option<&Snapshot>,
) -> Result<Option<String>> {
    let is_successor = |ours: &Snapshot| {
        theirs
            .state
            .settings
            .retired_roots
            .contains(&ours.version.root)
            && ctx
                .store
                .remote_state()
                .is_some_and(|known| known.remote == remote)
    };
    if ours.is_some_and(|ours| !is_successor(ours)) {
        ctx.caller
            .require_owner("replace this clone's state with another")?;
    }
    let lock = ctx.store.lock()?;
    let backup = match ours {
        Some(_) => ctx.store.reset(&lock, &theirs.version, Backup::Keep)?,
        None => ctx
            .store
            .publish(&lock, None, &theirs.version)
            .map(|_| None)?,
    };
    ctx.store.note_synced(
        &mut RemoteState::new(remote),
        Some(theirs.version.commit.clone()),
        ctx.now(),
    );
    Ok(backup)
}

/// What came of looking for a shared state.
#[derive(Default, Serialize)]
pub struct RemoteSearch {
    pub remote: Option<Text>,
    pub adopted: bool,
    /// Keeps the state that this clone had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backup_ref: Option<String>,
    /// A remote that could not be asked. It may have a state, which a new one would never merge with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// The root of the remote's state.
    #[serde(skip)]
    root: Option<Oid>,
}

fn unasked(error: &StoreError) -> String {
    format!(
        "No shared state was looked for, since {error}\nIf there is one, `loopx connect --remote NAME` says how to join it."
    )
}

fn search(ctx: &Context, source: &StateSource, ours: Option<&Snapshot>) -> Result<RemoteSearch> {
    let is_wanted = |root: &Oid| {
        source
            .root
            .as_ref()
            .is_none_or(|start| root.starts_with(start))
    };
    let is_named = source.remote.is_some() || source.refname.is_some() || source.root.is_some();
    let is_settled = ours.is_some_and(|ours| {
        is_wanted(&ours.version.root)
            && source.remote.is_none()
            && source.refname.is_none()
            && (ours.state.settings.sharing.is_none() || ctx.store.remote_state().is_some())
    });
    if is_settled || (ctx.options.offline && !is_named) {
        return Ok(RemoteSearch::default());
    }
    let in_use = ctx.store.remote_state().map(|contact| contact.remote);
    let named = source
        .remote
        .as_ref()
        .map(|name| crate::ops::share::remote::choose(ctx, Some(name), source.refname.as_deref()))
        .transpose()?
        .or(in_use);
    let refname = source
        .refname
        .as_deref()
        .or(named.as_ref().map(|remote| &*remote.refname));
    let remote = match discover(ctx, named.as_ref().map(|remote| &*remote.name), refname) {
        Err(error) if !is_named => {
            return Ok(RemoteSearch {
                warning: Some(unasked(&error)),
                ..RemoteSearch::default()
            });
        }
        found => found?,
    };
    // A state at one of the usual refs is no stand-in for the one that was asked for.
    let remote = remote.filter(|remote| {
        source
            .refname
            .as_ref()
            .is_none_or(|wanted| *wanted == remote.refname)
    });
    let theirs = remote
        .as_ref()
        .map(|remote| ctx.store.fetch_whole(remote, ctx.now()))
        .transpose()?
        .flatten();
    let (Some(remote), Some(theirs)) = (remote, theirs) else {
        let is_expected = source.root.is_some() || source.refname.is_some();
        return if is_expected {
            Err(StoreError::NoRemote.into())
        } else {
            Ok(RemoteSearch::default())
        };
    };
    let found = theirs.version.root.clone();
    let mut search = RemoteSearch {
        remote: Some(remote.label()),
        root: Some(found.clone()),
        ..RemoteSearch::default()
    };
    match ours {
        _ if !is_wanted(&found) => {
            let wanted = source.root.clone().unwrap_or_default();
            return Err(StoreError::UnexpectedRoot {
                remote: remote.label(),
                wanted,
                found,
            }
            .into());
        }
        Some(ours) if ours.version.root != found && source.root.is_none() => {
            let (pinned, retired) = (
                ours.version.root.clone(),
                &theirs.state.settings.retired_roots,
            );
            return Err(StoreError::RemoteRoot {
                remote,
                retires_ours: retired.contains(&pinned),
                pinned,
                found,
            }
            .into());
        }
        _ if ctx.options.dry_run => {
            search.adopted = ours.is_none_or(|ours| ours.version.root != found)
        }
        Some(ours) if ours.version.root == found => {
            let (mut exchange, lock) = (
                crate::ops::write::exchange::Exchange::new(ctx),
                ctx.store.lock()?,
            );
            exchange.remote_state = Some(RemoteState::new(remote));
            exchange.take_in(
                &lock,
                &ctx.read()?.version,
                Some(theirs.version.commit.clone()),
            );
            exchange.remote_error.map_or(Ok(()), Err)?;
        }
        _ => (search.adopted, search.backup_ref) = (true, adopt(ctx, remote, &theirs, ours)?),
    }
    Ok(search)
}

/// Adopts a remote's state if there is one, and else creates a new one.
pub fn connect(ctx: &Context, source: &StateSource) -> Result<Written<Connected>> {
    let keys = Keys(ctx.env());
    let ours = match existing(ctx) {
        // A new root that came by plain git is adopted like any other: in place of the last valid state.
        Err(Error::Store(fault)) if fault.blocks_health() && source.root.is_some() => {
            Some(ctx.store.last_valid(ctx.now())?)
        }
        ours => ours?,
    };
    let search = search(ctx, source, ours.as_ref())?;
    let mut found = existing(ctx)?;
    let mut commit = None;
    if found.is_none() && !ctx.options.dry_run {
        let lock = ctx.store.lock()?;
        let root = ctx
            .store
            .sign(ctx.store.propose_root(&ctx.caller.agent, ctx.now())?)?;
        // Whoever loses this race is connected all the same.
        commit = ctx
            .store
            .publish(&lock, None, &root)?
            .then(|| root.commit.clone());
        found = Some(ctx.read()?);
    }
    crate::ops::store::fleet::enrol(ctx);
    let created = commit.is_some() || (found.is_none() && !search.adopted);
    let snapshot = found.unwrap_or_else(|| ctx.store.empty());
    let agent = if ctx.options.dry_run {
        keys.existing_agent().transpose()?
    } else {
        Some(keys.agent()?)
    };
    let (trust, public_key) = (&snapshot.state.trust, agent.map(|agent| agent.public()));
    let own_owner_key = keys.existing_owner().map(|signer| signer.public());
    let value = Connected {
        created,
        root: search
            .root
            .clone()
            .unwrap_or_else(|| snapshot.version.root.clone()),
        search,
        trusted: created
            || public_key
                .as_ref()
                .is_some_and(|key| trust.allows(key, Role::Agent)),
        public_key,
        owner_public_key: own_owner_key.or_else(|| {
            trust
                .active()
                .find(|key| key.role == Role::Owner)
                .map(|key| key.key.clone())
        }),
    };
    Ok(Written::new(value, commit, snapshot))
}

/// A write, and what connecting found if the store had to be connected for it.
pub struct ConnectedWrite<T> {
    pub written: Written<T>,
    pub search: Option<RemoteSearch>,
}

/// Carries out a transition, and connects first if there is no state yet.
pub fn connect_and_write<T: crate::ops::Transition>(
    ctx: &Context,
    transition: &T,
) -> Result<ConnectedWrite<T::Outcome>> {
    let mut search = None;
    if existing(ctx)?.is_none() {
        // It is tried on an empty state first, so that bad input leaves no empty store behind.
        let written = ctx.rehearse(transition, ctx.store.empty())?;
        if ctx.options.dry_run {
            return Ok(ConnectedWrite { written, search });
        }
        search = Some(connect(ctx, &StateSource::default())?.value.search);
    }
    let written = ctx.write(transition)?;
    Ok(ConnectedWrite { written, search })
}

// SHIM: callers go over to `connect_and_write`.
pub fn and_write<T: Serialize + DeserializeOwned>(
    ctx: &Context,
    op: Op,
    decide: impl Fn(&mut Draft) -> std::result::Result<T, Refusal>,
) -> Result<(Written<T>, Option<RemoteSearch>)> {
    let done = connect_and_write(
        ctx,
        &crate::ops::write::Closures(op, &|_| Ok(()), &|draft, ()| decide(draft)),
    )?;
    Ok((done.written, done.search))
}
