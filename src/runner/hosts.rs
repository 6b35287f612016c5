//! Which of a runner's hosts gets the next turn. `kernel::turn::hosted::health` has the rules.
//!
//! A host's health is kept in the clone. So its runners share what they have learned, and that
//! outlives each of them.

use crate::host::run::HostSettings;
use crate::kernel::turn::hosted::HostHealth;
use crate::kernel::turn::review;
use crate::model::{Time, Todo};
use crate::ops::{Context, Result};
use crate::runner::TurnSettings;
use crate::store::{LocalRecord, NamedHostHealth};

/// A host, and how it has been doing.
pub(super) struct KnownHost<'a> {
    pub settings: &'a HostSettings,
    pub health: HostHealth,
}

impl<'a> KnownHost<'a> {
    pub fn load(ctx: &Context, settings: &'a HostSettings) -> Self {
        let saved: Option<NamedHostHealth> = ctx
            .store
            .local
            .load(LocalRecord::HostHealth(&settings.identity()));
        Self {
            settings,
            health: saved.unwrap_or_default().health,
        }
    }

    /// Changes its health, and saves that if it differs.
    pub fn update(&mut self, ctx: &Context, change: impl FnOnce(&mut HostHealth)) -> Result<()> {
        let before = self.health.clone();
        change(&mut self.health);
        if self.health == before {
            return Ok(());
        }
        let named = NamedHostHealth {
            host: self.settings.kind.to_string(),
            health: self.health.clone(),
        };
        let identity = self.settings.identity();
        Ok(ctx
            .store
            .local
            .save(LocalRecord::HostHealth(&identity), &named)?)
    }

    /// Whether it is at fault, and not yet to be tried again.
    pub fn is_out(&self, now: Time) -> bool {
        self.health.outage.is_some() && self.health.is_pausing(now)
    }
}

impl TurnSettings {
    /// Those that work, in the order of preference, and then the one that reviews.
    pub(super) fn all_hosts(&self) -> impl Iterator<Item = &HostSettings> {
        let working = [&self.host].into_iter().chain(&self.fallbacks);
        working.chain(&self.review_host)
    }

    /// The hosts that work on todos.
    pub(super) fn hosts(&self, ctx: &Context) -> Vec<KnownHost<'_>> {
        let all = [&self.host].into_iter().chain(&self.fallbacks);
        all.map(|settings| KnownHost::load(ctx, settings)).collect()
    }

    pub(super) fn reviewing_host(&self, ctx: &Context) -> Option<KnownHost<'_>> {
        Some(KnownHost::load(ctx, self.review_host.as_ref()?))
    }

    /// The host for a turn on this todo, or with None for a planning turn.
    pub(super) fn host_for(&self, ctx: &Context, todo: Option<&Todo>) -> KnownHost<'_> {
        match self.reviewing_host(ctx) {
            Some(host) if todo.is_some_and(review::is_awaited) => host,
            _ => self.next_host(ctx),
        }
    }

    /// The first host that is not out, or else the one that is due back first.
    pub(super) fn next_host(&self, ctx: &Context) -> KnownHost<'_> {
        let back_at = |host: &KnownHost| host.health.retry_at.filter(|_| host.is_out(ctx.now()));
        let first_back = self.hosts(ctx).into_iter().min_by_key(back_at);
        first_back.unwrap_or_else(|| KnownHost::load(ctx, &self.host))
    }
}
