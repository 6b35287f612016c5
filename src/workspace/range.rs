//! A range of the code's history, read with a fixed number of processes, and the lines of its files.

use std::collections::BTreeMap;
use std::ops::Range;

use gix::objs::Kind;
use serde::Serialize;
use similar::{Algorithm, DiffTag};

use crate::model::{Change, Content, Oid, RepoPath};
use crate::store::git::repo::parse_content;
use crate::sys::files;
use crate::workspace::pulled::parse_raw;
use crate::workspace::{Result, Workspace};

/// Larger files are compared by id alone.
const MAX_TEXT_BYTES: u64 = 1 << 20;
/// How far the versions of files are looked for, and for how many files.
const MAX_HISTORY: &str = "--max-count=2000";
const MAX_HISTORY_PATHS: usize = 1000;
/// Options that make `git log` print raw diffs and nothing else, whatever the user has configured.
const RAW: [&str; 9] = [
    "--raw",
    "-z",
    "-c",
    "--root",
    "--no-abbrev",
    "--no-renames",
    "--no-show-signature",
    "--no-color",
    "--no-notes",
];

pub struct CodeCommit {
    pub id: Oid,
    pub first_parent: Option<Oid>,
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Lines {
    pub added: usize,
    pub removed: usize,
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// Each run of old lines that differs, with the lines that take its place.
fn hunks<'t>(old: &[&'t [u8]], new: &'t [&'t [u8]]) -> Vec<(Range<usize>, &'t [&'t [u8]])> {
    let steps = similar::capture_diff_slices(Algorithm::Myers, old, new).into_iter();
    steps
        .filter(|step| step.tag() != DiffTag::Equal)
        .map(|step| (step.old_range(), &new[step.new_range()]))
        .collect()
}

/// Both sides' changes to `base`, unless they meet.
fn merged(base: &[u8], sides: [&[u8]; 2]) -> Option<Vec<u8>> {
    let (base, sides) = (lines(base), sides.map(lines));
    let mut all = [hunks(&base, &sides[0]), hunks(&base, &sides[1])].concat();
    all.sort_by_key(|(old, _)| (old.start, old.end));
    let (mut text, mut done) = (vec![], 0);
    for (old, new) in all {
        text.extend(base.get(done..old.start)?.concat());
        text.extend(new.concat());
        done = old.end;
    }
    text.extend(base[done..].concat());
    Some(text)
}

impl Workspace<'_> {
    pub fn merge_base(&self, one: &Oid, other: &Oid) -> Option<Oid> {
        self.repo
            .git(["merge-base", one, other])
            .text()
            .ok()?
            .parse()
            .ok()
    }

    /// The commits that `head` has and `base` lacks, oldest first.
    pub fn commits_in(&self, base: Option<&Oid>, head: &Oid) -> Result<Vec<CodeCommit>> {
        let range = base.map_or(head.to_string(), |base| format!("{base}..{head}"));
        let args = [
            &["log", "--topo-order", "--reverse", "--format=%H %P"],
            &RAW[..],
            &[&range, "--"],
        ]
        .concat();
        let output = self.repo.git(args).output()?;
        let mut commits: Vec<CodeCommit> = vec![];
        let mut parts = output.split(|byte| *byte == 0).map(<[u8]>::to_vec);
        while let Some(part) = parts.next() {
            let header = part.trim_ascii_start();
            if let Some(commit) = commits.last_mut().filter(|_| header.starts_with(b":")) {
                commit.changes.extend(parse_raw(
                    &[header, &[0], &parts.next().unwrap_or_default()].concat(),
                ));
                continue;
            }
            let header = String::from_utf8_lossy(header);
            let mut ids = header.split_whitespace().filter_map(|id| id.parse().ok());
            commits.extend(ids.next().map(|id| CodeCommit {
                id,
                first_parent: ids.next(),
                changes: vec![],
            }));
        }
        Ok(commits)
    }

    /// How many of a range's commits no remote is known to have.
    pub fn unpushed_in(&self, base: Option<&Oid>, head: &Oid) -> Result<usize> {
        let args = ["rev-list", "--count", head, "--not", "--remotes"]
            .into_iter()
            .chain(base.map(|base| &**base));
        Ok(self.repo.git(args).text()?.parse().unwrap_or(0))
    }

    /// What these paths have held in a commit's history, newest first.
    pub fn versions(
        &self,
        commit: &Oid,
        paths: &[&RepoPath],
    ) -> Result<BTreeMap<RepoPath, Vec<Option<Content>>>> {
        let mut versions: BTreeMap<RepoPath, Vec<Option<Content>>> = BTreeMap::new();
        if paths.is_empty() {
            return Ok(versions);
        }
        let log = [
            "--literal-pathspecs",
            "-c",
            "log.follow=false",
            "log",
            "--format=",
            MAX_HISTORY,
        ];
        let mut git = self.repo.git([&log[..], &RAW, &[commit, "--"]].concat());
        for path in paths.iter().take(MAX_HISTORY_PATHS) {
            git.command.arg(files::path_from_bytes(&path.to_bytes()));
        }
        for Change {
            path,
            before,
            after,
        } in parse_raw(&git.output()?)
        {
            let known = versions.entry(path).or_default();
            known.extend([after, before]);
            known.dedup();
        }
        Ok(versions)
    }

    /// None unless this clone has it, and it is text of a modest size.
    fn text(&self, content: &Content) -> Option<Vec<u8>> {
        let (_, id) =
            parse_content(content).filter(|(_, id)| id.kind() == self.repo.empty_tree().kind())?;
        self.repo
            .gix
            .try_find_header(id)
            .ok()?
            .filter(|header| header.size() <= MAX_TEXT_BYTES)?;
        self.repo
            .read(&id, Kind::Blob)
            .ok()
            .filter(|text| !text.contains(&0))
    }

    pub fn count_lines(&self, change: &Change) -> Option<Lines> {
        let side = |side: &Option<Content>| {
            side.as_ref()
                .map_or(Some(vec![]), |content| self.text(content))
        };
        let (before, after) = (side(&change.before)?, side(&change.after)?);
        Some(hunks(&lines(&before), &lines(&after)).iter().fold(
            Lines::default(),
            |sum, (old, new)| Lines {
                added: sum.added + new.len(),
                removed: sum.removed + old.len(),
            },
        ))
    }

    /// What the change from `from` to `content` makes of `onto`. Only its id is worked out, so it need not be here.
    pub fn transplant(&self, content: &Content, from: &Content, onto: &Content) -> Option<Content> {
        let text = merged(&self.text(from)?, [&self.text(content)?, &self.text(onto)?])?;
        let [mode, old_mode, other_mode] =
            [content, from, onto].map(|side| side.mode_and_object().0);
        let id = self.repo.hash(Kind::Blob, &text).ok()?;
        Content::new(
            if mode == old_mode { other_mode } else { mode },
            &id.to_string(),
        )
    }
}
