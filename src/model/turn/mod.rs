//! A turn: one agent's go at one todo, from claiming it until it is settled or given back.
//!
//! A turn has no record of its own. While it is open, it is the `claim` in its todo. It leaves
//! add-only records that carry its id: a `receipt` for its opening and one for its end, `evidence`
//! of what it did, each `note` that it made, and a `handoff` if it was passed on. `kernel::turn`
//! has the rules.

pub mod claim;
pub mod evidence;
pub mod handoff;
pub mod note;
pub mod owner_note;
pub mod receipt;
pub mod review;
