//! When a disk counts as full.
//!
//! A full disk is nobody's failure. No turn starts on one, and a command that fails for lack of room
//! has given no verdict: it is run again once there is room.

use crate::model::Run;

/// With fewer free bytes than this, a disk is full.
const MIN_ROOM: u64 = 8 << 20;
/// A command may remove what it wrote before it ends, and so leave this much free.
const ROOM_AFTER_CLEANING_UP: u64 = 1 << 30;

/// How the C library and Node name the error.
const OUT_OF_ROOM: [&str; 2] = ["no space left on device", "enospc"];

/// Whether a disk with this many free bytes is full, or would be once `needed` more are written.
pub fn is_full(free: u64, needed: u64) -> bool {
    free.saturating_sub(needed) < MIN_ROOM
}

/// Whether a command failed for lack of room on a disk that now has this many free bytes. Its words
/// alone do not decide, since a test may print them.
pub fn ran_out_of_room(run: &Run, free: u64) -> bool {
    let output = run.tail.as_deref().unwrap_or_default().to_lowercase();
    let says_so = OUT_OF_ROOM.iter().any(|words| output.contains(words));
    run.blocks_completion() && (is_full(free, 0) || (says_so && free < ROOM_AFTER_CLEANING_UP))
}
