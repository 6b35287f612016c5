//! What this machine may sign, and the lines that an owner runs to let it sign more.
//!
//! A person has two keys: one that their agents use, and one for what only an owner may do. Each is
//! trusted by a line of its own.

use crate::model::{NextStep, PublicKey, Role, Trust};
use crate::ops::store::connect::{Connection, existing};
use crate::ops::{Context, Result};
use crate::store::keys::{self, Keys};
use crate::view::next_step::command_line;

/// Fetches if this machine is still waiting to be trusted, since an owner may have run its line.
pub(super) fn look_for_trust(ctx: &Context, wants_owner: bool) -> Result<()> {
    // Whatever is wrong with the state, connecting reports it or mends it.
    let Ok(Some(snapshot)) = existing(ctx) else {
        return Ok(());
    };
    let trust = &snapshot.state.trust;
    let keys = Keys(ctx.env());
    let may_write = trust.active().any(|it| keys.is_agent_key(&it.key));
    if !may_write || (wants_owner && keys.owners(trust).next().is_none()) {
        ctx.fetch_now()?;
    }
    Ok(())
}

/// Makes this person's owner key, unless they can sign as an owner already.
pub(super) fn make_owner_key(
    ctx: &Context,
    trust: &Trust,
    connection: &mut Connection,
) -> Result<()> {
    let keys = Keys(ctx.env());
    // An agent's key that was given the role by mistake is no reason to go without.
    let mut own_keys = keys.owners(trust).map(|signer| signer.public());
    if let Some(key) = own_keys.find(|key| !keys.is_agent_key(key)) {
        connection.owner_public_key = Some(key);
    } else if !ctx.options.dry_run {
        let key = keys.owner()?.public();
        connection.owner_trusted = trust.allows(&key, Role::Owner);
        connection.owner_public_key = Some(key);
    }
    Ok(())
}

/// The lines for a present owner to run: for the agents' key, and then for the owner's.
pub(super) fn trust_commands(connection: &Connection, wants_owner: bool) -> Vec<String> {
    let mut commands = vec![];
    if !connection.trusted
        && let Some(key) = &connection.public_key
    {
        commands.push(trust_line(key.to_string()));
    }
    if wants_owner
        && !connection.owner_trusted
        && let Some(key) = &connection.owner_public_key
    {
        commands.push(owner_line(key));
    }
    commands
}

/// The comment is how `trust add` knows that this is no agent's key.
fn owner_line(key: &PublicKey) -> String {
    let commented = format!("{key} {}", keys::comment(Role::Owner));
    format!("{} --role owner", trust_line(commented))
}

fn trust_line(key: String) -> String {
    command_line(&NextStep::Trust(key).into())
}
