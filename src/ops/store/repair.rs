//! `repair`: move the state ref back to its last valid commit.
//!
//! It trusts no cache, and what it sets aside is kept under a backup ref. Anyone may set aside
//! commits that were never valid. Only the owner may drop one that this clone has accepted before.
//! For a lost key or a leaked secret, see `new_root`.

use serde::Serialize;

use crate::model::Oid;
use crate::ops::{Context, Response, Result};
use crate::store::{Backup, Store, Version};
use crate::view::render::{Template, Wording, Words};

/// Where the state ref is after a repair.
#[derive(Serialize)]
pub struct RepairResponse {
    /// Whether the ref moved, or in a dry run would.
    pub changed: bool,
    pub commit: Oid,
    pub commits: usize,
    pub root: Oid,
    /// The ref that keeps what was set aside.
    pub backup_ref: Option<String>,
    #[serde(skip)]
    pub(super) dry_run: bool,
}

pub fn repair(ctx: &Context) -> Result<Response<RepairResponse>> {
    let store = Store::uncached(ctx.store.repo.clone());
    let mut lock = None;
    if !ctx.options.dry_run {
        lock = Some(store.lock()?);
    }
    let target = store.last_valid(ctx.now())?.version;
    // A ref that cannot be read needs the repair too.
    let is_at_target = store.is_current(&target).unwrap_or(false);
    if store.would_lose(&target) {
        ctx.caller
            .require_owner("go back past a commit that was valid")?;
    }
    let mut backup_ref = None;
    if let Some(lock) = lock {
        backup_ref = store.reset(&lock, &target, Backup::Keep)?;
    }
    Ok(Response::read(RepairResponse {
        changed: !is_at_target,
        ..RepairResponse::moved_to(ctx, &target, backup_ref)
    }))
}

impl RepairResponse {
    pub(super) fn moved_to(ctx: &Context, version: &Version, backup_ref: Option<String>) -> Self {
        Self {
            changed: true,
            commit: version.commit.clone(),
            commits: version.length,
            root: version.root.clone(),
            backup_ref,
            dry_run: ctx.options.dry_run,
        }
    }
}

impl Wording for RepairResponse {
    fn words(&self) -> Words {
        if !self.dry_run {
            return Template::Repair.into();
        }
        Words::Headed {
            heading: "Dry run: nothing was written. Otherwise:",
            template: Template::Repair,
        }
    }
}
