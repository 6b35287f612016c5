//! Adding, making and revoking keys.

use crate::kernel::Refusal;
use crate::kernel::share::trust;
use crate::model::{AgentId, Digest, Invalid, PublicKey, Role, TrustedKey, excerpt};
use crate::ops::{Context, Result, Written};
use crate::store::keys::{self, Keys};
use crate::sys::files;

/// A public key given as its text or as a file.
fn read_key(ctx: &Context, given: &str) -> Result<PublicKey> {
    let file = std::fs::File::open(ctx.env().cwd.join(given))
        .and_then(|file| files::read_bounded(file, 64 << 10));
    let text = file.ok().flatten().map(|bytes| {
        String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .to_owned()
    });
    Ok(keys::parse_public(text.as_deref().unwrap_or(given))?)
}

fn default_name(key: &PublicKey, role: Role) -> AgentId {
    AgentId::lossy(&format!(
        "{role}-{}",
        &Digest::of(key.as_bytes()).hex()[..6]
    ))
}

/// A key's comment is not its default name, since that often names a person and a machine.
pub fn add(ctx: &Context, given: &str, role: Role, name: Option<&AgentId>) -> Result<Written<()>> {
    ctx.caller.require_owner("trust a key")?;
    let key = read_key(ctx, given)?;
    let name = name.cloned().unwrap_or_else(|| default_name(&key, role));
    let written = ctx.write_with(
        crate::model::Op::Trust,
        |_| Ok(()),
        |draft, ()| trust::add(draft, &key, role, &name),
    )?;
    let private = given
        .strip_suffix(".pub")
        .and_then(|path| ctx.env().cwd.join(path).canonicalize().ok());
    if let Some(private) = private.filter(|_| role == Role::Owner && !ctx.options.dry_run) {
        Keys(ctx.env()).remember_owner_file(&private)?;
    }
    Ok(written)
}

/// Trusts a new key, and returns both of its halves. The private one is kept nowhere.
pub fn new_key(
    ctx: &Context,
    role: Role,
    name: Option<&AgentId>,
) -> Result<(Written<()>, PublicKey, String)> {
    let (secret, key) = keys::generate("loopx")?;
    let name = name.cloned().unwrap_or_else(|| default_name(&key, role));
    Ok((
        ctx.write_with(
            crate::model::Op::Trust,
            |_| Ok(()),
            |draft, ()| trust::add(draft, &key, role, &name),
        )?,
        key,
        secret,
    ))
}

/// The key may be given by its name, its fingerprint, its text or a file.
pub fn revoke(ctx: &Context, given: &str) -> Result<Written<()>> {
    ctx.caller.require_owner("revoke a key")?;
    let literal = read_key(ctx, given).ok();
    ctx.write_with(
        crate::model::Op::Revoke,
        |snapshot| {
            let is_meant = |trusted: &&TrustedKey| {
                Some(&trusted.key) == literal.as_ref()
                    || *trusted.name == *given
                    || keys::fingerprint(&trusted.key) == given
            };
            let trust = &snapshot.state.trust;
            match trust.active().filter(is_meant).collect::<Vec<_>>()[..] {
                [only] => Ok(only.key.clone()),
                [] => Ok(trust
                    .keys
                    .iter()
                    .find(is_meant)
                    .ok_or_else(|| Refusal::NotFound {
                        kind: crate::model::Noun::Key,
                        id: excerpt(given, 60),
                    })?
                    .key
                    .clone()),
                _ => Err(Invalid(format!(
                    "several keys are named {given}; give the fingerprint from `loopx trust list`"
                ))
                .into()),
            }
        },
        trust::revoke,
    )
}
