//! What a heartbeat does about a host that fails: it pauses, goes on with a fallback, and says so.
//!
//! It gives up only when every host has needed a person several times in a row.

use crate::capability::provider::webhook::{Notice, Topic};
use crate::kernel::GoalState;
use crate::kernel::turn::hosted::Fault;
use crate::kernel::turn::review::ReviewerRole;
use crate::model::{ResultKind, Time};
use crate::ops::{Context, Result};
use crate::runner::heartbeat::Heartbeat;
use crate::runner::hosts::KnownHost;
use crate::runner::notify;

/// How often in a row a host may be missing or logged out before the heartbeat gives up.
const MAX_FAILED_STARTS: u32 = 5;

impl Heartbeat<'_> {
    /// Whoever starts a heartbeat may have mended its host. So each is tried at once, unless it has
    /// named the time at which it will work again.
    pub(super) fn end_pauses_of_hosts(&self, ctx: &Context) -> Result<()> {
        for settings in self.runner.settings.all_hosts() {
            let mut host = KnownHost::load(ctx, settings);
            if !host.health.awaits_a_reset(ctx.now()) {
                host.update(ctx, |health| health.retry_at = None)?;
            }
        }
        Ok(())
    }

    /// The host that is next, if it must not be tried yet. A heartbeat that is not to wait passes over
    /// the pause after a failure that may be the todo's.
    pub(super) fn pausing_host(&self, ctx: &Context) -> Option<KnownHost<'_>> {
        let host = self.runner.settings.next_host(ctx);
        let waits = host.health.outage.is_some() || !self.request.until_idle;
        (waits && host.health.is_pausing(ctx.now())).then_some(host)
    }

    pub(super) fn host_retry_at(&self, ctx: &Context) -> Option<Time> {
        self.pausing_host(ctx)?.health.retry_at
    }

    /// The host for reviews, if it must not be tried yet and finished work waits for it.
    pub(super) fn pausing_reviewer(
        &self,
        ctx: &Context,
        goals: &[GoalState],
    ) -> Option<KnownHost<'_>> {
        let is_unavailable = ctx.caller.reviewer.role == ReviewerRole::Unavailable;
        let is_awaited = goals
            .iter()
            .any(|goal| goal.todos.awaiting_review().next().is_some());
        let host = self.runner.settings.reviewing_host(ctx)?;
        (is_unavailable && is_awaited).then_some(host)
    }

    /// Says what follows a turn that its host failed.
    pub(super) fn after_host_failure(&mut self, ctx: &Context, failure: Fault, reason: &str) {
        let needs_a_person = |host: &KnownHost| {
            let outage = host.health.outage.as_ref();
            outage.is_some_and(|outage| outage.failure.fault.needs_a_person())
        };
        if self.runner.settings.hosts(ctx).iter().all(needs_a_person) {
            self.failed_starts += 1;
        } else {
            self.failed_starts = 0;
        }
        if self.failed_starts >= MAX_FAILED_STARTS {
            self.give_up(ResultKind::HostFailure, reason);
            return;
        }
        // With `until_idle` it will stop before the pause is over.
        if self.request.until_idle || failure.is_a_stop() {
            return;
        }
        let Some(next) = self.pausing_host(ctx) else {
            return;
        };
        let mut text = String::new();
        if !self.runner.settings.fallbacks.is_empty() {
            text += &format!("{} is next: ", next.settings.kind);
        }
        if self.failed_starts > 0 {
            text += "install it and log in, or stop with Ctrl-C; ";
        }
        let pause = next.health.retry_at.unwrap_or_default().since(ctx.now());
        self.report_message(None, &format!("{text}trying the host again in {pause}"));
    }

    /// One for each outage, however long it lasts.
    pub(super) fn notices_of_hosts(&self, ctx: &Context) -> Vec<Notice> {
        let next = self.runner.settings.next_host(ctx);
        let mut notices = vec![];
        let settings = &self.runner.settings;
        for host in settings.all_hosts().map(|it| KnownHost::load(ctx, it)) {
            let Some(outage) = &host.health.outage else {
                continue;
            };
            let name = host.settings.kind.to_string();
            let mut plan = "loopx tries it again by itself".to_owned();
            if let Some(at) = host.health.retry_at {
                plan += &format!(" at {}", at.brief());
            }
            let reviews = settings
                .review_host
                .as_ref()
                .is_some_and(|it| std::ptr::eq(it, host.settings));
            if reviews {
                plan += ", and finished work waits for it";
            } else if next.health.outage.is_none() {
                plan += &format!(", and works with {} meanwhile", next.settings.kind);
            }
            let words = format!(
                "The host {name} is not working. {plan}. It said: {}",
                outage.failure
            );
            notices.push(notify::of_heartbeat(
                Topic::Host,
                &name,
                outage.since,
                &words,
            ));
        }
        notices
    }
}
