//! `trust add`: trust a public key, or change its role.

use serde::Serialize;

use crate::kernel::share::trust;
use crate::kernel::{Draft, Refusal};
use crate::model::{AgentId, Digest, NextStep, Op, PublicKey, Role};
use crate::ops::share::trust::{KeysResponse, key_text, read_key};
use crate::ops::{self, Context, Response, Transition};
use crate::store::Snapshot;
use crate::store::keys::{self, Keys};
use crate::view::next_step::command_line;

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
    let mut warning = None;
    if request.role == Role::Owner {
        warning = warn_of_agent_key(ctx, &request.key, &key)?;
    }
    let written = ctx.write(&TrustKey::new(key, request.role, request.name.clone()))?;
    if request.role == Role::Owner && !ctx.options.dry_run {
        remember_private_key_file(ctx, &request.key)?;
    }
    let body = KeysResponse {
        warning,
        ..KeysResponse::of(&written.snapshot.state.trust)
    };
    Ok(Response::wrote(ctx, &written, body))
}

/// The warning for a key that is about to become an owner's, if it seems to be an agent's.
fn warn_of_agent_key(ctx: &Context, given: &str, key: &PublicKey) -> ops::Result<Option<String>> {
    let trust = ctx.read()?.state.trust;
    let text = key_text(ctx, given);
    // loopx prints an agent's key with no comment, and an owner's with one. A `.pub` file has one.
    let is_as_printed_for_agents = given.trim() == &**key;
    let sign = if Keys(ctx.env()).is_agent_key(key) {
        "this is the key that this machine's agents sign with"
    } else if text.trim_end().ends_with(&keys::comment(Role::Agent)) {
        "this key's comment says that it is an agent's"
    } else if trust.allows(key, Role::Owner) {
        return Ok(None);
    } else if trust.allows(key, Role::Agent) {
        "this key was trusted as an agent's until now"
    } else if is_as_printed_for_agents {
        "this looks like the line that a plain `loopx connect` prints, which has the agents' key"
    } else {
        return Ok(None);
    };
    let undo = command_line(&NextStep::Trust(key.to_string()).into());
    Ok(Some(format!(
        "{sign}. Agents that hold it can now sign as the owner.\n\
         A second owner runs `loopx connect --owner`, which makes a key of their own.\n\
         To make this key an agent's: {undo}"
    )))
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
