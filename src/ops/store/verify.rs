//! `verify`: check every commit's signature and authority, and that each agent's step was legal.
//!
//! An ordinary read checks only the commits that are new since the last one. This trusts no cache,
//! and writes nothing. A bad commit is an error, whose next step is `repair`.

use serde::Serialize;

use crate::model::{Oid, counted};
use crate::ops::{Context, Response, Result};
use crate::store::{Store, VerifyProgress};
use crate::view::render::{Wording, Words};

#[derive(Serialize)]
pub struct VerifyResponse {
    pub commits: usize,
    pub root: Oid,
    pub state_commit: Oid,
}

/// `progress` is told how many commits are done, and how many there are.
pub fn verify(ctx: &Context, progress: VerifyProgress) -> Result<Response<VerifyResponse>> {
    let store = Store::uncached(ctx.store.repo.clone());
    let version = store.verify(ctx.now(), progress)?.version;
    Ok(Response::read(VerifyResponse {
        commits: version.length,
        root: version.root.clone(),
        state_commit: version.commit.clone(),
    }))
}

impl Wording for VerifyResponse {
    fn words(&self) -> Words {
        let commits = counted(self.commits, "commit");
        let root = self.root.short();
        let tip = self.state_commit.short();
        format!("All {commits} valid, from the root {root} to {tip}.").into()
    }
}
