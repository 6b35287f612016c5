//! Whether a page of the log costs more when the log is long.

use crate::rig::*;

pub fn history() {
    let [young, old] = [100, 100_000].map(|commits| Rig::new(1, 50).aged(50, commits));
    let [short, long] = medians(50, |_| [&young, &old].map(|rig| rig.time("loopx history --limit 20")));
    compare("`history --limit 20`, 100,000 commits", long, "100 commits", short);
}
