//! Trouble on the heartbeat's own machine, such as a lock that git has left, or too many stray files.
//!
//! Much of it passes by itself, so a tick that fails is tried again after a growing pause. The owner
//! is told if it lasts. The heartbeat gives up only on what no later try could get past.

use crate::capability::provider::webhook::{Notice, Topic};
use crate::kernel::schedule::pause_after;
use crate::model::{ErrorCode, Explain, Span, Time, excerpt};
use crate::ops::Error;
use crate::runner::heartbeat::Heartbeat;
use crate::runner::heartbeat::backoff::Concern;
use crate::runner::notify;

/// The pauses after the first failures. After these, the trouble has lasted.
const QUICK_PAUSES: [Span; 2] = [Span::seconds(1), Span::seconds(10)];
const MESSAGE_CHARS: usize = 300;

/// Ticks that have failed in a row.
pub(super) struct Trouble {
    since: Time,
    failures: usize,
    pub message: String,
    pub retry_at: Time,
}

impl Trouble {
    pub fn has_lasted(&self) -> bool {
        self.failures > QUICK_PAUSES.len()
    }

    pub fn notice(&self) -> Option<Notice> {
        let words = format!(
            "The heartbeat cannot work, and goes on trying: {}",
            self.message
        );
        let notice = notify::of_heartbeat(Topic::Trouble, "heartbeat", self.since, &words);
        self.has_lasted().then_some(notice)
    }
}

/// Whether a person must repair, upgrade or start something before any tick can work.
pub(super) fn is_for_good(error: &Error) -> bool {
    let code = match error {
        Error::Store(error) => error.explain().code,
        Error::Refused { refusal, .. } => refusal.explain().code,
        _ => return false,
    };
    matches!(
        code,
        ErrorCode::StateDamaged
            | ErrorCode::NewerFormat
            | ErrorCode::NotConnected
            | ErrorCode::NotARepository
            | ErrorCode::NotFound
            | ErrorCode::UntrustedKey
            | ErrorCode::InvalidInput
    )
}

impl Heartbeat<'_> {
    /// Notes that a tick has failed, and when the next may come.
    pub(super) fn note_trouble(&mut self, why: &str) {
        let now = self.runner.env.now();
        let earlier = self.trouble.take();
        let failures = earlier.as_ref().map_or(0, |earlier| earlier.failures);
        let pause = match QUICK_PAUSES.get(failures) {
            Some(pause) => *pause,
            None => pause_after((failures - QUICK_PAUSES.len()) as u32),
        };
        let message = excerpt(why, MESSAGE_CHARS);
        self.report_if_new(Concern::Trouble, None, format!("will try again: {message}"));
        self.trouble = Some(Trouble {
            since: earlier.map_or(now, |earlier| earlier.since),
            failures: failures + 1,
            message,
            retry_at: now + pause,
        });
    }

    pub(super) fn end_trouble(&mut self) {
        self.trouble = None;
        self.last_reported.remove(&Concern::Trouble);
    }
}
