//! `share`: publish the state to a remote, and turn sharing on.
//!
//! The history is pushed first, and the setting is committed only after that. A remote that
//! refuses the push therefore leaves the store as it was. If the state was shared elsewhere until
//! now, a `signpost` is left there.

use serde::Serialize;

use crate::model::{GoalId, NextStep, Sharing, shell_word};
use crate::ops::share::pull_push::{self, Push, SyncSummary, pull_and_push};
use crate::ops::share::{remote, set_sharing, signpost};
use crate::ops::write::exchange::Exchange;
use crate::ops::{Context, Response, Result};
use crate::store::keys::Keys;
use crate::store::{RecoveryMode, Remote, RemoteState, Snapshot, StoreError};
use crate::view::next_step::command_line;
use crate::view::render::{Template, Wording, Words};

#[derive(Debug)]
pub struct ShareRequest {
    /// A remote's name, a URL or a path. See [`remote::choose`] for the defaults.
    pub remote: Option<String>,
    /// The ref on the remote.
    pub refname: Option<String>,
}

#[derive(Serialize)]
pub struct ShareResponse {
    #[serde(flatten)]
    pub sync: SyncSummary,
    pub publishes: PublishedState,
    /// What to run on another machine to join.
    pub connect_command: String,
    /// Where the state was shared until this call, if that was somewhere else.
    pub moved_from: Option<String>,
    /// Why the machines that still look there could not be told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_told: Option<String>,
    #[serde(rename = "rehearsal")]
    pub dry_run: bool,
}

/// How much the remote's readers get to see.
#[derive(Serialize)]
pub struct PublishedState {
    pub commits: usize,
    pub goals: Vec<GoalId>,
    pub todos: usize,
}

pub fn share(ctx: &Context, request: &ShareRequest) -> Result<Response<ShareResponse>> {
    let remote = remote::choose(ctx, request.remote.as_deref(), request.refname.as_deref())?;
    let left = remote_being_left(ctx, &remote)?;
    let connect_command = connect_command(ctx, &remote, left.as_ref());
    let (sync, not_told) = publish(ctx, request, &remote, left.as_ref())?;
    Ok(Response::read(ShareResponse {
        sync,
        publishes: PublishedState::of(&ctx.read()?),
        connect_command,
        moved_from: left.map(|old| old.describe()),
        not_told: not_told.map(|why| why.to_string()),
        dry_run: ctx.options.dry_run,
    }))
}

/// Returns what was synced, and why no signpost could be left at the old place.
fn publish(
    ctx: &Context,
    request: &ShareRequest,
    remote: &Remote,
    left: Option<&Remote>,
) -> Result<(SyncSummary, Option<StoreError>)> {
    ctx.caller.require_owner("share the state")?;
    let sharing = Sharing {
        refname: remote.refname.clone(),
        moved_to: None,
    };
    let known = match ctx.store.remote_state() {
        Some(known) if known.remote == *remote => known,
        _ => RemoteState::new(remote.clone()),
    };
    if ctx.options.dry_run {
        return Ok((pull_push::estimate(ctx, Some(known))?, None));
    }
    // Without an owner key the setting could not be signed, so nothing may be pushed.
    Keys(ctx.env()).owner_signer(&ctx.read()?.state.trust)?;

    // An owner who names a place may go back to one that was left. A bare `share` in a clone that
    // has not followed a move must not undo it.
    let names_a_place = request.remote.is_some() || request.refname.is_some();
    let new_exchange = || {
        let mut exchange = Exchange::new(ctx);
        exchange.accept_left = names_a_place;
        exchange
    };
    let mut exchange = new_exchange();
    exchange.remote_state = Some(known);
    exchange.recovery = RecoveryMode::AllowRewindOrDeletion;
    let history = pull_and_push(ctx, exchange, Push::Always)?;

    let not_told = match left {
        Some(old) => signpost::leave(ctx, old, remote)?,
        None => None,
    };
    set_sharing::commit_locally(ctx, Some(sharing))?;
    let setting = pull_and_push(ctx, new_exchange(), Push::Always)?;
    let sync = SyncSummary {
        pushed: history.pushed + setting.pushed,
        pulled: history.pulled,
        ..setting
    };
    Ok((sync, not_told))
}

/// The remote that the state is shared with, unless that is the new one.
fn remote_being_left(ctx: &Context, new: &Remote) -> Result<Option<Remote>> {
    if ctx.read()?.state.settings.sharing.is_none() {
        return Ok(None);
    }
    Ok(remote::in_use(ctx).filter(|old| old != new))
}

fn connect_command(ctx: &Context, remote: &Remote, left: Option<&Remote>) -> String {
    let mut command = command_line(&NextStep::Connect.into());
    // Another clone looks at `origin` unasked, unless it is connected to another remote.
    if remote.name != "origin" || left.is_some_and(|old| old.name != remote.name) {
        let address = signpost::address(ctx, remote);
        command += &format!(" --remote {}", shell_word(&address));
    }
    // After a move, a machine that is already connected keeps its old ref unless it is given one.
    if !remote.has_usual_ref() || left.is_some() {
        command += &format!(" --ref {}", shell_word(&remote.refname));
    }
    command
}

impl PublishedState {
    fn of(snapshot: &Snapshot) -> Self {
        let goals = &snapshot.state.goals;
        Self {
            commits: snapshot.version.length,
            goals: goals.iter().map(|goal| goal.goal.id.clone()).collect(),
            todos: goals.iter().map(|goal| goal.todos.len()).sum(),
        }
    }
}

impl Wording for ShareResponse {
    fn words(&self) -> Words {
        Template::Sync.into()
    }
}
