//! The things that can be damaged in a clone, and the ways to damage them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::Site;

#[derive(Clone, Copy, Debug)]
pub enum Harm {
    Remove,
    Empty,
    /// Some bytes in the middle are changed.
    Corrupt,
    CutShort,
}

#[derive(Clone, Copy, Debug)]
pub enum ObjectKind {
    Commit,
    TopTree,
    InnerTree,
    Blob,
}

/// Which commit brought an object.
#[derive(Clone, Copy, Debug)]
pub enum Age {
    Root,
    Goal,
    Middle,
    Newest,
}

#[derive(Clone, Copy, Debug)]
pub enum Thing {
    Object(ObjectKind, Age),
    /// One pack with all the state's objects.
    Pack,
    PackIndex,
    /// Below `refs/loopx/`.
    Ref(&'static str),
    /// A lock that is left on such a ref.
    Lock(&'static str),
    /// Below `.git/`.
    LocalFile(&'static str),
    /// The verified tip and every object of the newest commit at once, as after a power cut.
    AllThatIsNewest,
}

impl Thing {
    pub fn harms(self) -> &'static [Harm] {
        match self {
            // With neither a ref nor a verified tip, a repository is simply not connected.
            Self::AllThatIsNewest => &[Harm::Empty, Harm::Corrupt],
            Self::Pack => &[Harm::Corrupt, Harm::CutShort, Harm::Empty, Harm::Remove],
            _ => &[Harm::Remove, Harm::Empty, Harm::Corrupt],
        }
    }

    /// Returns whether it held a part of the state's present files.
    pub fn harm(self, site: &Site, harm: Harm) -> bool {
        let git = site.dir.join(".git");
        match self {
            Self::Object(kind, age) => {
                let id = object(site, kind, age);
                let present = site.git("ls-tree -rt --object-only refs/loopx/state");
                let top = site.git("rev-parse refs/loopx/state^{tree}");
                harm.to(&loose_file(site, &id));
                present.contains(&id) || top == id
            }
            Self::Pack | Self::PackIndex => {
                let pack = "git rev-list --objects refs/loopx/state | git pack-objects -q .git/objects/pack/pack";
                let name = site.sh(&format!("{pack}; git prune-packed"));
                let is_pack = matches!(self, Self::Pack);
                let ending = if is_pack { "pack" } else { "idx" };
                harm.to(&git.join(format!("objects/pack/pack-{name}.{ending}")));
                is_pack
            }
            Self::Ref(name) => {
                harm.to(&git.join("refs/loopx").join(name));
                false
            }
            Self::Lock(name) => {
                let lock = format!(".git/refs/loopx/{name}.lock");
                site.write(&lock, "");
                site.sh(&format!("touch -t 200001010000 {lock}"));
                false
            }
            Self::LocalFile(name) => {
                harm.to(&git.join(name));
                false
            }
            Self::AllThatIsNewest => {
                let newest = site.git("rev-list --objects --no-object-names refs/loopx/state^!");
                for id in newest.lines().skip(1) {
                    Harm::Empty.to(&loose_file(site, id));
                }
                harm.to(&loose_file(site, &site.tip()));
                Harm::Empty.to(&git.join("loopx/verified"));
                true
            }
        }
    }
}

impl Harm {
    /// A file that this store does not have is left alone.
    fn to(self, file: &Path) {
        let Ok(mut bytes) = fs::read(file) else {
            return;
        };
        // An object's file is read-only, and so must be replaced.
        fs::remove_file(file).unwrap();
        match self {
            Self::Remove => return,
            Self::Empty => bytes.clear(),
            Self::CutShort => bytes.truncate(bytes.len() - 10),
            Self::Corrupt => {
                let middle = bytes.len() / 2;
                for byte in bytes.iter_mut().skip(middle).take(4) {
                    *byte ^= 0x55;
                }
            }
        }
        fs::write(file, bytes).unwrap();
    }
}

fn loose_file(site: &Site, id: &str) -> PathBuf {
    let file = site.dir.join(".git/objects").join(&id[..2]).join(&id[2..]);
    assert!(file.exists());
    file
}

/// An object of this kind that the commit of this age was the first to have.
fn object(site: &Site, kind: ObjectKind, age: Age) -> String {
    let commits = site.git("rev-list --reverse refs/loopx/state");
    let commits: Vec<&str> = commits.lines().collect();
    let commit = match age {
        Age::Root => commits[0],
        Age::Goal => commits[1],
        Age::Middle => commits[commits.len() - 5],
        Age::Newest => commits[commits.len() - 1],
    };
    let changes = site.git(&format!("diff-tree -r -t --root --no-commit-id {commit}"));
    let last_with_mode = |mode: &str| {
        let mut rows = changes
            .lines()
            .map(|row| row.split(' ').collect::<Vec<_>>());
        rows.rfind(|row| row[1] == mode)
            .map(|row| row[3].to_owned())
    };
    let top = site.git(&format!("rev-parse {commit}^{{tree}}"));
    match kind {
        ObjectKind::Commit => commit.to_owned(),
        ObjectKind::TopTree => top,
        // The root has no folder.
        ObjectKind::InnerTree => last_with_mode("040000").unwrap_or(top),
        ObjectKind::Blob => last_with_mode("100644").unwrap(),
    }
}
