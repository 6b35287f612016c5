//! The keys of this workflow's observations. Each names something that is handled only once.
//! They are stored, so their spelling must not change.

use std::fmt;

use crate::capability::issue_fix::merge::Source;
use crate::kernel::GoalState;
use crate::model::{Observation, Oid};

const OFFER_PREFIX: &str = "offer:";
const UNPUBLISHED_PREFIX: &str = "unpublished:";
const WHO_MERGES_PREFIX: &str = "who-merges:";

#[derive(Clone, Copy)]
pub enum FixKey<'a> {
    /// A push was offered, or was found not to be needed. Offers count from 1.
    Offer(usize),
    /// After this many offers, some of the work was not committed.
    Uncommitted {
        offers: usize,
    },
    /// After this many offers, the check failed on the code to be pushed.
    Unfixed {
        offers: usize,
    },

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
    /// The review with this id asked for changes.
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

    Merged,
    /// The pull request was closed without a merge, and the owner was asked about that.
    Closed {
        number: u64,
        head: &'a Oid,
    },
    /// The owner answered that the fix went in by another way.
    Accepted,
    /// The owner answered that it did not.
    Unmet {
        number: u64,
        head: &'a Oid,
    },
}

impl fmt::Display for FixKey<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offer(number) => write!(f, "{OFFER_PREFIX}{number}"),
            Self::Uncommitted { offers } => write!(f, "uncommitted:{offers}"),
            Self::Unfixed { offers } => write!(f, "unfixed:{offers}"),
            Self::Unpublished { offer_rank } => write!(f, "{UNPUBLISHED_PREFIX}{offer_rank}"),
            Self::Advice { offer_rank } => write!(f, "advice:{offer_rank}"),
            Self::Left { offer_rank } => write!(f, "left:{offer_rank}"),
            Self::Pull(number) => write!(f, "pull:{number}"),
            Self::CiPassed(commit) => write!(f, "green:{commit}"),
            Self::CiFailed { commit, mark } => write!(f, "failed:{commit}:{mark}"),
            Self::Conflict(commit) => write!(f, "conflict:{commit}"),
            Self::Pushed(commit) => write!(f, "pushed:{commit}"),
            Self::Merge(source, commit) => write!(f, "merge:{}:{commit}", word_for(*source)),
            Self::WhoMerges(source, commit) => {
                write!(f, "{WHO_MERGES_PREFIX}{}:{commit}", word_for(*source))
            }
            Self::Unexplained(commit) => write!(f, "unexplained:{commit}"),
            Self::Review(id) => write!(f, "review:{id}"),
            Self::Merged => write!(f, "merged"),
            Self::Closed { number, head } => write!(f, "closed:{number}:{head}"),
            Self::Accepted => write!(f, "accepted"),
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

impl FixKey<'_> {
    /// The goal's observation with this key.
    pub fn find(self, goal: &GoalState) -> Option<&Observation> {
        goal.observed(&self.to_string())
    }
}

/// The observations with a [`FixKey::Offer`], oldest first.
pub fn offers(goal: &GoalState) -> impl Iterator<Item = &Observation> {
    let observations = goal.observations.iter();
    observations.filter(|observation| observation.key.starts_with(OFFER_PREFIX))
}

/// Whether its key is a [`FixKey::Offer`] or a [`FixKey::Unpublished`].
pub fn asks_about_a_push(observation: &Observation) -> bool {
    let key = &observation.key;
    key.starts_with(OFFER_PREFIX) || key.starts_with(UNPUBLISHED_PREFIX)
}

/// Whether its key is a [`FixKey::WhoMerges`].
pub fn asks_who_merges(observation: &Observation) -> bool {
    observation.key.starts_with(WHO_MERGES_PREFIX)
}

/// The observations with a [`FixKey::CiFailed`] for this commit.
pub fn ci_failures<'a>(goal: &'a GoalState, commit: &Oid) -> Vec<&'a Observation> {
    let prefix = FixKey::CiFailed { commit, mark: "" }.to_string();
    goal.observations
        .iter()
        .filter(|observation| observation.key.starts_with(&prefix))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::{FixKey, Source};
    use crate::model::Oid;

    #[test]
    fn keys_are_spelled_as_existing_goals_store_them() {
        let id = "1".repeat(40);
        let commit: &Oid = &id.parse().unwrap();
        let cases = [
            (FixKey::Offer(1), "offer:1"),
            (FixKey::Uncommitted { offers: 0 }, "uncommitted:0"),
            (FixKey::Unfixed { offers: 2 }, "unfixed:2"),
            (FixKey::Unpublished { offer_rank: 3 }, "unpublished:3"),
            (FixKey::Advice { offer_rank: 3 }, "advice:3"),
            (FixKey::Left { offer_rank: 3 }, "left:3"),
            (FixKey::Pull(7), "pull:7"),
            (FixKey::CiPassed(commit), "green:COMMIT"),
            (FixKey::CiFailed { commit, mark: "ab" }, "failed:COMMIT:ab"),
            (FixKey::Conflict(commit), "conflict:COMMIT"),
            (FixKey::Pushed(commit), "pushed:COMMIT"),
            (FixKey::Merge(Source::Base, commit), "merge:base:COMMIT"),
            (
                FixKey::WhoMerges(Source::Pushed, commit),
                "who-merges:pushed:COMMIT",
            ),
            (FixKey::Unexplained(commit), "unexplained:COMMIT"),
            (FixKey::Review(90), "review:90"),
            (FixKey::Merged, "merged"),
            (
                FixKey::Closed {
                    number: 7,
                    head: commit,
                },
                "closed:7:COMMIT",
            ),
            (FixKey::Accepted, "accepted"),
            (
                FixKey::Unmet {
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
