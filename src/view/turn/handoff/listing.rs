//! The lists of a handoff, each cut to the most that can be shown of it.

use serde::Serialize;

use crate::view::turn::handoff::SIZES;

/// Decisions and failed approaches get twice the room of other lists.
pub const MAX_ITEMS_SHOWN: usize = SIZES[0].items * 2;

/// The start of a list, most needed first, and its full length.
#[derive(Serialize)]
pub struct Listing<T> {
    pub first: Vec<T>,
    pub total: usize,
}

impl<T> Listing<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Listing<U> {
        Listing {
            first: self.first.into_iter().map(convert).collect(),
            total: self.total,
        }
    }
}

impl<T> FromIterator<T> for Listing<T> {
    fn from_iter<I: IntoIterator<Item = T>>(all: I) -> Self {
        let mut rest = all.into_iter();
        let first: Vec<T> = rest.by_ref().take(MAX_ITEMS_SHOWN).collect();
        Self {
            total: first.len() + rest.count(),
            first,
        }
    }
}
