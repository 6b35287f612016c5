//! The keys of the observations about a pull request. Each names something that is handled only once.
//! They are stored, so their spelling must not change.

use std::fmt;

use crate::capability::pull_request::merge::Source;
use crate::kernel::GoalState;
use crate::kernel::goal::pull_request::OPEN_KEY_PREFIX;
use crate::model::{Observation, Oid, TodoId};

const OFFER_PREFIX: &str = "offer:";
const UNPUBLISHED_PREFIX: &str = "unpublished:";
const WHO_MERGES_PREFIX: &str = "who-merges:";
const REVIEW_PREFIX: &str = "review:";
const MERGED: &str = "merged";
const ACCEPTED: &str = "accepted";
const EMPTY: &str = "empty";

#[derive(Clone, Copy)]
pub enum PullKey<'a> {
    /// A push was offered, or was found not to be needed. Offers count from 1.
    Offer(usize),
    /// The offer with this rank was rejected or failed, and the owner was asked what to do.
    Unpublished {
        offer_rank: u64,
    },
    /// The owner asked for changes to what was offered.
    Advice {
        offer_rank: u64,
    },
    /// The owner chose to leave what was offered unpublished.
    Left {
        offer_rank: u64,
    },

    /// The pull request with this number was seen open.
    Pull(u64),
    CiPassed(&'a Oid),
    /// Some CI checks failed on a commit. The mark is that of the first of them.
    CiFailed {
        commit: &'a Oid,
        mark: &'a str,
    },
    /// Some of the checks of the pull request with this number cannot be read.
    CiHidden(u64),
    /// The pull request with this number lacks a sign-off, and the owner was told.
    SignOff(u64),
    /// Somebody asked for changes, in the review with this id and in any that the data lists.
    Review(u64),

    /// The pull request stood at this commit, and loopx took up a merge.
    Merge(Source, &'a Oid),
    /// It had conflicts at this commit, and an agent was told to merge the base.
    Conflict(&'a Oid),
    /// Somebody else pushed this commit, and an agent was told to merge it.
    Pushed(&'a Oid),
    /// It stood at this commit, and the owner was asked who is to make a merge.
    WhoMerges(Source, &'a Oid),
    /// It had conflicts at this commit, though that has all of the base.
    Unexplained(&'a Oid),

    /// While this driver todo was open, the work turned out to add no commit.
    Empty(TodoId),
    Merged(u64),
    /// The pull request was closed without a merge, and the owner was asked about that.
    Closed {
        number: u64,
        head: &'a Oid,
    },
    /// The owner answered that the work went in by another way.
    Accepted(u64),
    /// The owner answered that it did not.
    Unmet {
        number: u64,
        head: &'a Oid,
    },
}

impl fmt::Display for PullKey<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offer(number) => write!(f, "{OFFER_PREFIX}{number}"),
            Self::Unpublished { offer_rank } => write!(f, "{UNPUBLISHED_PREFIX}{offer_rank}"),
            Self::Advice { offer_rank } => write!(f, "advice:{offer_rank}"),
            Self::Left { offer_rank } => write!(f, "left:{offer_rank}"),
            Self::Pull(number) => write!(f, "{OPEN_KEY_PREFIX}{number}"),
            Self::CiPassed(commit) => write!(f, "green:{commit}"),
            Self::CiFailed { commit, mark } => write!(f, "failed:{commit}:{mark}"),
            Self::Conflict(commit) => write!(f, "conflict:{commit}"),
            Self::Pushed(commit) => write!(f, "pushed:{commit}"),
            Self::Merge(source, commit) => write!(f, "merge:{}:{commit}", word_for(*source)),
            Self::WhoMerges(source, commit) => {
                write!(f, "{WHO_MERGES_PREFIX}{}:{commit}", word_for(*source))
            }
            Self::Unexplained(commit) => write!(f, "unexplained:{commit}"),
            Self::Review(id) => write!(f, "{REVIEW_PREFIX}{id}"),
            Self::CiHidden(number) => write!(f, "hidden:{number}"),
            Self::SignOff(number) => write!(f, "sign-off:{number}"),
            Self::Empty(driver_todo) => write!(f, "{EMPTY}:{driver_todo}"),
            Self::Merged(number) => write!(f, "{MERGED}:{number}"),
            Self::Closed { number, head } => write!(f, "closed:{number}:{head}"),
            Self::Accepted(number) => write!(f, "{ACCEPTED}:{number}"),
            Self::Unmet { number, head } => write!(f, "closed:{number}:{head}:unmet"),
        }
    }
}

fn word_for(source: Source) -> &'static str {
    match source {
        Source::Base => "base",
        Source::Pushed => "pushed",
    }
}

impl PullKey<'_> {
    /// The goal's observation with this key.
    pub fn find(self, goal: &GoalState) -> Option<&Observation> {
        goal.observed(&self.to_string())
    }
}

/// The observations with a [`PullKey::Offer`], oldest first.
pub fn offers(goal: &GoalState) -> impl Iterator<Item = &Observation> {
    let observations = goal.observations.iter();
    observations.filter(|observation| observation.key.starts_with(OFFER_PREFIX))
}

/// The latest offer, unless its pull request has come to an end. The owner may ask for another.
pub fn current_offer(goal: &GoalState) -> Option<&Observation> {
    let is_an_end = |key: &str| matches!(key.split(':').next(), Some(MERGED | ACCEPTED | EMPTY));
    let latest_first = goal.observations.iter().rev();
    latest_first
        .take_while(|observation| !is_an_end(&observation.key))
        .find(|observation| observation.key.starts_with(OFFER_PREFIX))
}

/// Whether a review has led to a todo.
pub fn has_answered_review(goal: &GoalState, id: u64) -> bool {
    let lists_it = |observation: &Observation| {
        let ids = observation.data.as_array();
        observation.key.starts_with(REVIEW_PREFIX)
            && ids.is_some_and(|ids| ids.contains(&id.into()))
    };
    PullKey::Review(id).find(goal).is_some() || goal.observations.iter().any(lists_it)
}

/// Whether its key is a [`PullKey::Offer`] or a [`PullKey::Unpublished`].
pub fn asks_about_a_push(observation: &Observation) -> bool {
    let key = &observation.key;
    key.starts_with(OFFER_PREFIX) || key.starts_with(UNPUBLISHED_PREFIX)
}

/// Whether its key is a [`PullKey::WhoMerges`].
pub fn asks_who_merges(observation: &Observation) -> bool {
    observation.key.starts_with(WHO_MERGES_PREFIX)
}

/// The observations with a [`PullKey::CiFailed`] for this commit.
pub fn ci_failures<'a>(goal: &'a GoalState, commit: &Oid) -> Vec<&'a Observation> {
    let prefix = PullKey::CiFailed { commit, mark: "" }.to_string();
    goal.observations
        .iter()
        .filter(|observation| observation.key.starts_with(&prefix))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::{PullKey, Source};
    use crate::model::Oid;

    #[test]
    fn keys_are_spelled_as_existing_goals_store_them() {
        let id = "1".repeat(40);
        let commit: &Oid = &id.parse().unwrap();
        let cases = [
            (PullKey::Offer(1), "offer:1"),
            (PullKey::Unpublished { offer_rank: 3 }, "unpublished:3"),
            (PullKey::Advice { offer_rank: 3 }, "advice:3"),
            (PullKey::Left { offer_rank: 3 }, "left:3"),
            (PullKey::Pull(7), "pull:7"),
            (PullKey::CiPassed(commit), "green:COMMIT"),
            (PullKey::CiFailed { commit, mark: "ab" }, "failed:COMMIT:ab"),
            (PullKey::Conflict(commit), "conflict:COMMIT"),
            (PullKey::Pushed(commit), "pushed:COMMIT"),
            (PullKey::Merge(Source::Base, commit), "merge:base:COMMIT"),
            (
                PullKey::WhoMerges(Source::Pushed, commit),
                "who-merges:pushed:COMMIT",
            ),
            (PullKey::Unexplained(commit), "unexplained:COMMIT"),
            (PullKey::Review(90), "review:90"),
            (PullKey::Merged(7), "merged:7"),
            (
                PullKey::Closed {
                    number: 7,
                    head: commit,
                },
                "closed:7:COMMIT",
            ),
            (PullKey::Accepted(7), "accepted:7"),
            (
                PullKey::Unmet {
                    number: 7,
                    head: commit,
                },
                "closed:7:COMMIT:unmet",
            ),
        ];
        for (key, stored) in cases {
            assert_eq!(key.to_string(), stored.replace("COMMIT", &id));
        }
    }
}
