//! `trust new-key`: make a key for a container or a CI job, and trust it.
//!
//! The private key is in the response, and is stored nowhere.

use serde::Serialize;

use crate::model::{AgentId, PublicKey, Role};
use crate::ops::share::trust::add::TrustKey;
use crate::ops::{Context, Response, Result};
use crate::store::keys;
use crate::view::render::{Wording, Words};
use crate::view::trust::KeysView;

#[derive(Debug)]
pub struct NewKeyRequest {
    pub role: Role,
    pub name: Option<AgentId>,
}

#[derive(Serialize)]
pub struct NewKeyResponse {
    #[serde(flatten)]
    pub keys: KeysView,
    /// The value for `LOOPX_SIGNING_KEY`.
    pub private_key: String,
    pub public_key: PublicKey,
}

pub fn new_key(ctx: &Context, request: &NewKeyRequest) -> Result<Response<NewKeyResponse>> {
    let (private_key, public_key) = keys::generate("loopx")?;
    let transition = TrustKey::new(public_key.clone(), request.role, request.name.clone());
    let written = ctx.write(&transition)?;
    let body = NewKeyResponse {
        keys: KeysView::of(&written.snapshot.state.trust),
        private_key,
        public_key,
    };
    Ok(Response::wrote(ctx, &written, body))
}

impl Wording for NewKeyResponse {
    /// Only the private key, so that the output can be piped into a secret store.
    fn words(&self) -> Words {
        self.private_key.clone().into()
    }
}
