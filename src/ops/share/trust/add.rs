//! `trust add`: trust a public key, or change its role.

use serde::Serialize;

use crate::kernel::share::trust;
use crate::kernel::{Draft, Refusal};
use crate::model::{AgentId, Digest, Op, PublicKey, Role};
use crate::ops::share::trust::{KeysResponse, read_key};
use crate::ops::{self, Context, Response, Transition};
use crate::store::Snapshot;
use crate::store::keys::Keys;

#[derive(Debug)]
pub struct AddKeyRequest {
    /// An SSH public key, or the path of its `.pub` file.
    pub key: String,
    pub role: Role,
    pub name: Option<AgentId>,
}

pub fn add_key(ctx: &Context, request: &AddKeyRequest) -> ops::Result<Response<KeysResponse>> {
    ctx.caller.require_owner("trust a key")?;
    let key = read_key(ctx, &request.key)?;
    let written = ctx.write(&TrustKey::new(key, request.role, request.name.clone()))?;
    if request.role == Role::Owner && !ctx.options.dry_run {
        remember_private_key_file(ctx, &request.key)?;
    }
    let body = KeysResponse::of(&written.snapshot.state.trust);
    Ok(Response::wrote(ctx, &written, body))
}

/// If the key was given as `NAME.pub` and the file `NAME` exists, notes that path, so that the
/// owner's later commands can sign with it.
fn remember_private_key_file(ctx: &Context, given: &str) -> ops::Result<()> {
    if let Some(path) = given.strip_suffix(".pub")
        && let Ok(private) = ctx.env().cwd.join(path).canonicalize()
    {
        Keys(ctx.env()).remember_owner_file(&private)?;
    }
    Ok(())
}

/// The transition of `trust add` and `trust new-key`.
#[derive(Serialize)]
pub(super) struct TrustKey {
    key: PublicKey,
    role: Role,
    name: AgentId,
}

impl TrustKey {
    /// The default name is the role and a hash, such as `agent-3fa1c2`. The key's comment is not
    /// used, since it often names a person and a machine, and the state may be published.
    pub fn new(key: PublicKey, role: Role, name: Option<AgentId>) -> Self {
        let name = name.unwrap_or_else(|| {
            let digest = Digest::of(key.as_bytes());
            AgentId::lossy(&format!("{role}-{}", &digest.hex()[..6]))
        });
        Self { key, role, name }
    }
}

impl Transition for TrustKey {
    type Observed = ();
    type Outcome = ();

    fn op(&self) -> Op {
        Op::Trust
    }

    fn observe(&self, _: &Context, _: &Snapshot) -> ops::Result<()> {
        Ok(())
    }

    fn decide(&self, draft: &mut Draft, (): &()) -> Result<(), Refusal> {
        trust::add(draft, &self.key, self.role, &self.name)
    }
}
