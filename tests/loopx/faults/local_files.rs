//! Torn and stale files in `.git/loopx/`, which holds caches and the journals of hosted turns.

use std::fs;
use std::path::{Path, PathBuf};

use super::tour::{play, succeeds};
use super::{draw, files, rounds};
use crate::runner::hosted_turn::{WORK, hosted, kept, ready};
use crate::support::{LOOPX, Ran, Site, kill_at};

/// What readers are told, with the clock standing still.
fn answers(site: &Site) -> [String; 3] {
    ["status", "todo list -g h", "quota should-run -g g"]
        .map(|line| Ran::of(site.program(LOOPX).arg("--json").args(line.split(' '))).stdout)
}

/// Damages files in ways that follow from a seed.
struct Damage {
    seed: usize,
    /// Each file's content before each damage, so that an old version can be put back.
    versions: Vec<(PathBuf, Vec<u8>)>,
}

impl Damage {
    fn harm_all_in(&mut self, folder: &Path) {
        for file in files(folder) {
            self.harm(&file);
        }
    }

    fn harm(&mut self, file: &Path) {
        let mut bytes = fs::read(file).unwrap();
        self.versions.push((file.to_owned(), bytes.clone()));
        let draw = |what: &str, limit| draw((what, self.seed, self.versions.len()), limit);
        let at = draw("where", bytes.len().max(1));
        let how = draw("how", 5);
        let is_cache = file.iter().any(|part| part == "cache");
        if how == 0 && is_cache {
            fs::remove_file(file).unwrap();
            return;
        }
        match how {
            0 | 1 => bytes.clear(),
            2 => bytes.truncate(at),
            // As a power cut leaves a file whose length was stored before its content.
            3 => bytes[at..].fill(0),
            _ => {
                let earlier: Vec<_> = self
                    .versions
                    .iter()
                    .filter(|(path, _)| path == file)
                    .collect();
                let (_, content) = earlier[draw("when", earlier.len())];
                bytes = content.clone();
            }
        }
        fs::write(file, bytes).unwrap();
    }
}

#[test]
fn no_torn_or_stale_local_file_stops_a_write_and_no_cache_changes_an_answer() {
    for seed in 0..rounds() {
        let site = Site::new();
        let mut damage = Damage {
            seed,
            versions: vec![],
        };
        play(&site, |mut step| {
            if step.number % 3 == seed % 3 {
                let expected = answers(&site);
                damage.harm_all_in(&site.dir.join(".git/loopx/cache"));
                assert_eq!(
                    answers(&site),
                    expected,
                    "seed {seed}: before {}",
                    step.line
                );
            }
            damage.harm_all_in(&site.dir.join(".git/loopx"));
            succeeds(&mut step.command)
        });
    }
}

#[test]
fn a_torn_or_stale_journal_costs_one_more_run_of_the_host() {
    let (site, _) = ready("");
    let run = || hosted(&site, "--host shell", WORK);
    let harms = [
        "cp $f ../old; : > $f",
        "head -c 60 $f > ../cut; mv ../cut $f",
        "cp ../old $f",
    ];
    for (turn, harm) in (1..).zip(harms) {
        site.add(&format!("'Part {turn}'"));
        kill_at("validation", &mut run());
        site.sh(&format!(
            "for f in .git/loopx/journals/*; do test -s $f; {harm}; done"
        ));
        let result = Ran::of(&mut run()).ok();
        assert_eq!(result["result_kind"], "validated_completion", "{harm}");
        assert_eq!(kept(&site, "calls").lines().count(), 2 * turn, "{harm}");
        let done = site.owner("todo list --status done").ok();
        assert_eq!(done["total"], turn, "{harm}");
    }
    site.assert_sound();
}
