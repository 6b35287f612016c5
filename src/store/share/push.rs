//! Publishing a commit to the remote.
//!
//! A push can land and still report failure, for example when the connection drops. So after every
//! failure the remote is fetched, and its tip decides what happened.

use std::time::Duration;

use crate::model::{Oid, Text, Time};
use crate::store::git::push::PushReport;
use crate::store::{RemoteState, Result, Store, StoreError};

const PUSH_ATTEMPTS: u32 = 3;
/// The pause after the first attempt. Each later one is longer by as much.
const RETRY_PAUSE: Duration = Duration::from_millis(20);

/// What came of offering a commit to a remote that answered.
pub enum Offered {
    /// The commit is the remote's tip, or a part of its history.
    Accepted,
    /// Another push came first. `tip` has been fetched, and is None if the state was deleted.
    RemoteMoved { tip: Option<Oid> },
}

impl Store {
    /// Pushes `new`, provided that the remote still stands at the tip in `state`.
    pub fn offer(&self, state: &mut RemoteState, new: &Oid, now: Time) -> Result<Offered> {
        let remote = state.remote.clone();
        // Once a push has ended unclearly it may yet land, and that outranks any later failure.
        let mut unknown_outcome = None;
        for attempt in 1..=PUSH_ATTEMPTS {
            let report = self.repo.push(&remote, state.tip.as_ref(), new)?;
            if let PushReport::Unknown(problem) = &report {
                unknown_outcome = Some(StoreError::OutcomeUnknown {
                    remote: remote.label(),
                    problem: problem.clone(),
                });
            }
            let tip = match report {
                PushReport::Landed => Ok(Some(new.clone())),
                _ => self.repo.fetch(&remote),
            };
            let tip = match tip {
                Ok(tip) => tip,
                Err(error) => return Err(unknown_outcome.unwrap_or(error)),
            };
            if tip != state.tip {
                let has_new = |tip: &Oid| tip == new || self.repo.is_ancestor(new, tip);
                if !tip.as_ref().is_some_and(has_new) {
                    return Ok(Offered::RemoteMoved { tip });
                }
                self.note_synced(state, Some(new.clone()), now);
                return Ok(Offered::Accepted);
            }
            let failure = match report {
                PushReport::Refused(problem) => StoreError::RemoteRefused {
                    remote: remote.label(),
                    problem,
                },
                PushReport::Unreachable(problem) => remote.unavailable(problem),
                // The same commit is pushed again, so nothing is done twice if the first lands
                // late.
                PushReport::Landed | PushReport::Raced | PushReport::Unknown(_) => {
                    std::thread::sleep(RETRY_PAUSE * attempt);
                    continue;
                }
            };
            return Err(unknown_outcome.unwrap_or(failure));
        }
        let still_locked = remote.unavailable(Text::clipped("its ref stays locked"));
        Err(unknown_outcome.unwrap_or(still_locked))
    }
}
