//! The commands that go through a whole history: `verify`, `spend` and `blame`.

use crate::measure::{Series, compare, row, time, verdict};
use crate::rig::Rig;

const TURNS: usize = 1000;
/// Every turn edits it.
const FILE: &str = "src/0/0.txt";

/// A store in which real turns have each added a block to one file, and changed an earlier one.
/// Only the last version is committed, as after a squash.
fn real_turns() -> Rig {
    Rig::cached("real-turns", || {
        let rig = Rig::new(1, TURNS);
        let mut blocks: Vec<String> = vec![];
        for turn in 0..TURNS {
            rig.run("loopx todo claim");
            let block = format!("fn step_{turn}() {{\n    first({turn});\n}}\n\n");
            blocks.insert(turn * 7919 % (turn + 1), block);
            let earlier = &mut blocks[turn * 31 % (turn + 1) / 2];
            *earlier = earlier.replace("first", "second");
            rig.write(FILE, &blocks.concat());
            rig.run("loopx todo complete --summary Done --tokens 1000 --cost 0.01");
        }
        rig.write(FILE, &format!("// By a person.\n{}", blocks.concat()));
        rig.run("git commit -q -a -m Squash");
        rig.wait_for_repack();
        rig
    })
}

/// Checking every commit. If `LOOPX_BINARY` names another build, that is measured beside this one.
pub fn verify() {
    let generated = Rig::new(1, 1).aged(5000, 10_000);
    let other_build = std::env::var("LOOPX_BINARY").ok();
    for (rig, kind) in [(generated, "generated"), (real_turns(), "real")] {
        let what = format!("`verify`, {} commits of {kind} turns", rig.state_commits());
        let mut ours = Series::default();
        let mut others = Series::default();
        for _ in 0..5 {
            ours.push(rig.time("loopx verify"));
            if let Some(program) = &other_build {
                others.push(rig.time(&format!("'{program}' verify")));
            }
        }
        if other_build.is_some() {
            compare(&what, ours.median(), "the other build", others.median());
        } else {
            row(&what, &format!("{:.0} ms", ours.median()), "");
        }
    }
}

/// `spend` and `blame`, with the cache and without.
pub fn questions() {
    let rig = real_turns();
    let blamed = rig.run(&format!("loopx blame {FILE}"));
    let by_turns = format!("turns wrote {} of", 4 * TURNS);
    assert!(blamed.contains(&by_turns), "{blamed}");

    let whole_file = format!("blame {FILE}");
    let one_line = format!("blame {FILE}:1");
    for line in ["spend", "spend --by day", &whole_file, &one_line] {
        let command = || rig.command(&format!("loopx {line}"));
        let _ = std::fs::remove_dir_all(rig.dir.join(".git/loopx/cache"));
        let uncached = time(&mut command());
        let cached: Series = (0..5).map(|_| time(&mut command())).collect();
        row(
            &format!("`{line}`, {TURNS} turns"),
            &format!("{:.0} ms; {uncached:.0} ms with no cache", cached.median()),
            &verdict("under 1 s", uncached.max(cached.median()) < 1000.0),
        );
    }
}
