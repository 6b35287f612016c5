//! Keeping lists short, in records and in sentences.

use std::fmt::Display;

/// The longest list in any one field or command line.
pub const MAX_ITEMS: usize = 500;

/// The last `count` items, or all of them if there are fewer.
pub fn last_n<T>(items: &[T], count: usize) -> &[T] {
    &items[items.len().saturating_sub(count)..]
}

/// The first `max` items, and how many are left out: `a, b, c and 4 more`.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>, max: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items
        .by_ref()
        .take(max)
        .map(|item| item.to_string())
        .collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
