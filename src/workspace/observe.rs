//! The code as it is now: HEAD, and every path that differs from it.

use std::collections::BTreeMap;

use gix::index::entry::Flags;
use gix::objs::Kind;

use crate::model::{Change, Code, CodeRef, Content, Oid, RepoPath};
use crate::store::git::repo::{content, parse_content, to_oid};
use crate::store::{Repo, StoreError};
use crate::sys::files;
use crate::workspace::{Result, Workspace, WorkspaceError};

const MAX_CHANGES: usize = 20_000;
const MAX_TEXT_BYTES: u64 = 8 << 20;
const SUBMODULE: &str = Content::SUBMODULE;
const SYMLINK: &str = "120000";

/// A path that may differ from HEAD.
#[derive(Default)]
struct Suspect {
    before: Option<Content>,
    /// The file's mode as git sees it, which heeds `core.fileMode`.
    mode: Option<String>,
}

type Suspects = BTreeMap<RepoPath, Suspect>;

/// Reads `git status --porcelain=v2 -z --branch`.
fn parse_status(status: &[u8], suspects: &mut Suspects) -> Option<Oid> {
    let mut head = None;
    for entry in status.split(|byte| *byte == 0) {
        // The number of fields, and which of them are HEAD's mode, HEAD's object and the worktree's mode.
        let (count, at) = match entry.first() {
            Some(b'1') => (9, [3, 6, 5]),
            Some(b'u') => (11, [4, 8, 6]),
            _ => {
                if let Some(path) = entry.strip_prefix(b"? ") {
                    suspects
                        .entry(RepoPath::from_bytes(
                            path.strip_suffix(b"/").unwrap_or(path),
                        ))
                        .or_default();
                } else if let Some(id) = entry.strip_prefix(b"# branch.oid ") {
                    head = String::from_utf8_lossy(id).parse().ok();
                }
                continue;
            }
        };
        let fields: Vec<&[u8]> = entry.splitn(count, |byte| *byte == b' ').collect();
        let Some(path) = fields.get(count - 1) else {
            continue;
        };
        let [mode, object, worktree_mode] =
            at.map(|index| String::from_utf8_lossy(fields[index]).into_owned());
        let suspect = Suspect {
            before: Content::new(&mode, &object),
            mode: Some(worktree_mode).filter(|mode| mode != "000000"),
        };
        suspects.insert(RepoPath::from_bytes(path), suspect);
    }
    head
}

/// A line for `--stdin-paths`, which takes C quoting.
fn quoted_line(path: &RepoPath) -> Vec<u8> {
    let escape = |byte: u8| {
        if byte < b' ' || b"\"\\".contains(&byte) {
            format!("\\{byte:03o}").into_bytes()
        } else {
            vec![byte]
        }
    };
    [
        b"\"".to_vec(),
        path.to_bytes().into_iter().flat_map(escape).collect(),
        b"\"\n".to_vec(),
    ]
    .concat()
}

impl Workspace<'_> {
    pub fn observe(&self) -> Result<Code> {
        self.observe_since(&[])
    }

    /// `known` are the changes of an earlier look. A file that still hashes to one of those needs no git to hash it.
    pub fn observe_since(&self, known: &[Change]) -> Result<Code> {
        let once = || self.observe_once(known);
        // A neighbour may remove a file between the listing and the hashing.
        match once() {
            Err(WorkspaceError::Store(StoreError::Git(_))) => once().or_else(|_| once()),
            result => result,
        }
    }

    /// What a file held before, if its very bytes are that blob's.
    fn unchanged(&self, known: &[Change], path: &RepoPath, mode: &str) -> Option<Content> {
        let before = known[known
            .binary_search_by(|change| change.path.cmp(path))
            .ok()?]
        .after
        .as_ref()?;
        let file =
            std::fs::File::open(self.top.join(files::path_from_bytes(&path.to_bytes()))).ok()?;
        let id = self
            .repo
            .hash(
                Kind::Blob,
                &files::read_bounded(file, MAX_TEXT_BYTES as usize).ok()??,
            )
            .ok()?;
        Content::new(mode, &id.to_string()).filter(|now| now == before)
    }

    fn observe_once(&self, known: &[Change]) -> Result<Code> {
        let options = [
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=none",
        ];
        let status = self
            .repo
            .git(["status"].into_iter().chain(options))
            .spawn()?;
        let hidden = self.hidden_from_status();
        let (status, mut suspects) = (status.output()?, hidden?);
        let head = parse_status(&status, &mut suspects);
        if suspects.len() > MAX_CHANGES {
            return Err(WorkspaceError::TooManyChanges(MAX_CHANGES));
        }

        let (mut changes, mut inner, mut unhashed) = (vec![], vec![], vec![]);
        for (path, Suspect { before, mode }) in suspects {
            let file = self.top.join(files::path_from_bytes(&path.to_bytes()));
            // git does not follow a link that has taken a folder's place, and neither do we.
            let behind_link = || {
                file.ancestors()
                    .skip(1)
                    .take_while(|folder| folder != &self.top)
                    .any(|folder| folder.is_symlink())
            };
            let after = match file
                .symlink_metadata()
                .ok()
                .filter(|_| mode.is_some() || !behind_link())
            {
                Some(metadata) if metadata.is_file() => {
                    let executable = files::is_executable(&metadata)
                        && self.repo.flag("core.fileMode") != Some(false);
                    let mode = mode
                        .unwrap_or_else(|| if executable { "100755" } else { "100644" }.to_owned());
                    let content = self.unchanged(known, &path, &mode);
                    unhashed.extend(content.is_none().then_some((changes.len(), mode)));
                    content
                }
                Some(metadata) if metadata.is_symlink() => {
                    let target = fs_err::read_link(&file).map_err(StoreError::Io)?;
                    Content::new(
                        SYMLINK,
                        &self
                            .repo
                            .hash(Kind::Blob, files::path_bytes(&target))?
                            .to_string(),
                    )
                }
                Some(metadata) if metadata.is_dir() && file.join(".git").exists() => {
                    self.submodule(&path, &file, &mut inner)?
                }
                Some(metadata) if metadata.is_dir() && mode.as_deref() == Some(SUBMODULE) => {
                    before.clone()
                }
                _ => None,
            };
            changes.push(Change {
                path,
                before,
                after,
            });
        }
        if !unhashed.is_empty() {
            // git hashes them, so that line endings and filters give the blob that a commit would hold.
            let paths: Vec<u8> = unhashed
                .iter()
                .flat_map(|(index, _)| quoted_line(&changes[*index].path))
                .collect();
            let ids = self
                .repo
                .git(["-c", "core.safecrlf=false", "hash-object", "--stdin-paths"])
                .output_for(&paths)?;
            for ((index, mode), id) in unhashed.iter().zip(String::from_utf8_lossy(&ids).lines()) {
                let change = &mut changes[*index];
                change.after = Content::new(mode, id);
                if let Some(id) = self.hash_keeping_crlf(change) {
                    change.after = Content::new(mode, &id.to_string());
                }
            }
        }
        changes.retain(|change| change.before != change.after);
        self.add_up(head, changes, inner)
    }

    /// `git add` leaves the line endings of a text that was committed with CRLF, and `hash-object` does not know that.
    fn hash_keeping_crlf(&self, change: &Change) -> Option<gix::ObjectId> {
        let is_crlf_text =
            |bytes: &[u8]| !bytes.contains(&0) && bytes.windows(2).any(|pair| pair == b"\r\n");
        let (_, before) = parse_content(
            change
                .before
                .as_ref()
                .filter(|_| change.before != change.after)?,
        )?;
        let file = self
            .top
            .join(files::path_from_bytes(&change.path.to_bytes()));
        file.metadata()
            .ok()
            .filter(|metadata| metadata.len() <= MAX_TEXT_BYTES)?;
        let text = std::fs::read(file).ok().filter(|text| is_crlf_text(text))?;
        self.repo
            .read(&before, Kind::Blob)
            .ok()
            .filter(|committed| is_crlf_text(committed))?;
        self.repo.hash(Kind::Blob, &text).ok()
    }

    /// The tree that the changes add up to. A dirty submodule stands in it by its own tree, since it has no commit.
    fn add_up(
        &self,
        head: Option<Oid>,
        mut changes: Vec<Change>,
        dirty_submodules: Vec<(RepoPath, Code)>,
    ) -> Result<Code> {
        let committed = self.repo.tree_of(head.as_ref())?;
        let stand_in = |code: &Code| {
            self.repo
                .hash(Kind::Blob, code.at.tree.as_bytes())
                .map(|id| Content::new(SUBMODULE, &id.to_string()))
        };
        let stand_ins = dirty_submodules
            .iter()
            .map(|(path, code)| Ok((path, stand_in(code)?)))
            .collect::<Result<Vec<_>>>()?;
        let files = changes
            .iter()
            .map(|change| (&change.path, change.after.as_ref()))
            .chain(
                stand_ins
                    .iter()
                    .map(|(path, content)| (*path, content.as_ref())),
            );
        let tree = if changes.is_empty() && stand_ins.is_empty() {
            committed
        } else {
            self.repo.edit_tree(committed, files)?.0
        };
        for (folder, code) in &dirty_submodules {
            changes.extend(code.changes.iter().map(|change| Change {
                path: folder.join(&change.path),
                ..change.clone()
            }));
        }
        changes.sort();
        Ok(Code {
            at: CodeRef {
                head,
                tree: to_oid(&tree),
                dirty: !changes.is_empty(),
            },
            changes,
        })
    }

    /// The commit that a nested repository is at. If it is dirty too, its code joins `dirty`.
    fn submodule(
        &self,
        path: &RepoPath,
        folder: &std::path::Path,
        dirty: &mut Vec<(RepoPath, Code)>,
    ) -> Result<Option<Content>> {
        let repo = Repo::discover(self.repo.env.clone(), folder)?;
        // Another worktree of this repository answers for itself.
        if repo.common_dir == self.repo.common_dir {
            return Ok(None);
        }
        let code = Workspace::of(&repo)?.observe()?;
        let commit = code
            .at
            .head
            .as_ref()
            .and_then(|head| Content::new(SUBMODULE, head))
            .filter(|_| repo.empty_tree().kind() == self.repo.empty_tree().kind());
        if code.at.dirty {
            dirty.push((path.clone(), code));
        }
        Ok(commit)
    }

    /// Paths marked assume-unchanged or skip-worktree, which `git status` takes on trust.
    fn hidden_from_status(&self) -> Result<Suspects> {
        let file = self.repo.git_dir.join("index");
        if !file.exists() {
            return Ok(Suspects::new());
        }
        let options = gix::index::decode::Options {
            thread_limit: Some(1),
            ..Default::default()
        };
        let index = gix::index::File::at(file, self.repo.empty_tree().kind(), true, options);
        let index = index.map_err(|error| {
            StoreError::Unopenable(format!("its index cannot be read: {error}"))
        })?;
        let sparse = self.repo.flag("core.sparseCheckout") == Some(true);
        let marked = index.entries().iter().filter(|entry| {
            entry
                .flags
                .intersects(Flags::ASSUME_VALID | Flags::SKIP_WORKTREE)
        });
        let suspect = |entry: &gix::index::Entry| {
            let (path, mode) = (
                entry.path(&index),
                entry
                    .mode
                    .to_tree_entry_mode()
                    .filter(|mode| !mode.is_tree())?,
            );
            let left_out = sparse
                && entry.flags.contains(Flags::SKIP_WORKTREE)
                && self
                    .top
                    .join(files::path_from_bytes(path))
                    .symlink_metadata()
                    .is_err();
            let mode_in_index = (self.repo.flag("core.fileMode") == Some(false))
                .then(|| mode.kind().as_octal_str().to_string());
            (!left_out).then(|| {
                (
                    RepoPath::from_bytes(path),
                    Suspect {
                        before: content(mode, &entry.id),
                        mode: mode_in_index,
                    },
                )
            })
        };
        Ok(marked.filter_map(suspect).collect())
    }
}
