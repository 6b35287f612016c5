//! `trust signers`: the keys as an allowed-signers file, with which git can check signatures.

use serde::Serialize;

use crate::ops::{Context, Response, Result};
use crate::view::render::{Wording, Words};
use crate::view::trust::{KeysView, allowed_signers};

#[derive(Serialize)]
pub struct SignersResponse {
    #[serde(flatten)]
    pub keys: KeysView,
    /// The text of the file.
    pub signers: String,
}

pub fn signers(ctx: &Context) -> Result<Response<SignersResponse>> {
    let trust = ctx.read()?.state.trust;
    Ok(Response::read(SignersResponse {
        keys: KeysView::of(&trust),
        signers: allowed_signers(&trust),
    }))
}

impl Wording for SignersResponse {
    fn words(&self) -> Words {
        self.signers.clone().into()
    }
}
