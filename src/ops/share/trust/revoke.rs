//! `trust revoke`: stop trusting a key. What it has already signed stays valid.

use serde::Serialize;

use crate::kernel::share::trust;
use crate::kernel::{Draft, Refusal};
use crate::model::{Invalid, Noun, Op, PublicKey, TrustedKey, excerpt};
use crate::ops::share::trust::{KeysResponse, read_key};
use crate::ops::{self, Context, Response, Transition};
use crate::store::{Snapshot, keys};

#[derive(Debug, Serialize)]
pub struct RevokeKeyRequest {
    /// The key's name, its fingerprint, its text, or the path of its `.pub` file.
    pub key: String,
}

pub fn revoke_key(
    ctx: &Context,
    request: &RevokeKeyRequest,
) -> ops::Result<Response<KeysResponse>> {
    ctx.caller.require_owner("revoke a key")?;
    let written = ctx.write(request)?;
    let body = KeysResponse::of(&written.snapshot.state.trust);
    Ok(Response::wrote(ctx, &written, body))
}

impl Transition for RevokeKeyRequest {
    /// The key that the caller means.
    type Observed = PublicKey;
    type Outcome = ();

    fn op(&self) -> Op {
        Op::Revoke
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> ops::Result<PublicKey> {
        let given = self.key.as_str();
        let given_key = read_key(ctx, given).ok();
        let is_meant = |trusted: &&TrustedKey| {
            Some(&trusted.key) == given_key.as_ref()
                || *trusted.name == *given
                || keys::fingerprint(&trusted.key) == given
        };
        let trust = &snapshot.state.trust;
        let active: Vec<&TrustedKey> = trust.active().filter(is_meant).collect();
        if active.len() > 1 {
            let problem = format!(
                "several keys are named {given}; give the fingerprint from `loopx trust list`"
            );
            return Err(Invalid(problem).into());
        }
        // A key that is already revoked is found too, so that repeating the call is no error.
        let listed = trust.keys.iter().find(is_meant);
        let Some(found) = active.first().copied().or(listed) else {
            let kind = Noun::Key;
            let id = excerpt(given, 60);
            return Err(Refusal::NotFound { kind, id }.into());
        };
        Ok(found.key.clone())
    }

    fn decide(&self, draft: &mut Draft, key: &PublicKey) -> Result<(), Refusal> {
        trust::revoke(draft, key)
    }
}
