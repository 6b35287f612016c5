//! Files among git's objects that are so damaged that they get in git's way.
//!
//! None is deleted. They are moved to `.git/loopx/damaged/`, once all that can be read of them has been
//! stored again. A pack may hold the user's code as well as the state.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::objs::Find;

use crate::store::damage::survey::Hole;
use crate::store::{Lock, Result, Store};
use crate::sys::files;

/// The files that git derives from a pack.
const INDEXES: [&str; 4] = ["idx", "rev", "bitmap", "mtimes"];
/// The files that say how git is to treat a pack.
const MARKS: [&str; 2] = ["keep", "promisor"];
const SYNC_ALL: [&str; 2] = ["-c", "core.fsync=objects,pack-metadata"];

impl Store {
    /// The empty object files that a power cut leaves, and the packs that git cannot open.
    pub fn unusable_object_files(&self) -> Vec<PathBuf> {
        let mut found = self.empty_loose_files();
        found.extend(self.packs().filter(|pack| !self.has_good_index(pack)));
        found
    }

    /// Puts those files out of git's way, and returns how many there were. If `is_thorough`, every
    /// pack is also read through, which can take minutes.
    pub(in crate::store) fn mend_object_files(&self, _: &Lock, is_thorough: bool) -> Result<usize> {
        let empty = self.empty_loose_files();
        for file in &empty {
            self.move_aside(file)?;
        }
        let mut mended = empty.len();
        for pack in self.packs() {
            if !self.has_good_index(&pack) {
                self.index_again(&pack)?;
                mended += 1;
            } else if is_thorough && !self.is_intact(&pack) {
                self.pack_again(&pack)?;
                mended += 1;
            }
        }
        Ok(mended)
    }

    fn empty_loose_files(&self) -> Vec<PathBuf> {
        let mut found = vec![];
        for number in 0..=u8::MAX {
            let folder = self.repo.common_dir.join(format!("objects/{number:02x}"));
            for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
                let is_being_written = entry.file_name().as_encoded_bytes().starts_with(b"tmp");
                if !is_being_written && entry.metadata().is_ok_and(|it| it.len() == 0) {
                    found.push(entry.path());
                }
            }
        }
        found
    }

    /// A pack that is still being written has a name that starts with a dot.
    fn packs(&self) -> impl Iterator<Item = PathBuf> {
        self.repo.pack_folder_files().into_iter().filter(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.ends_with(".pack") && !name.starts_with('.')
        })
    }

    /// An index ends with its pack's checksum, and then with its own. A pack that a repack has just
    /// removed counts as good.
    fn has_good_index(&self, pack: &Path) -> bool {
        let hash = self.repo.gix.object_hash();
        let length = hash.len_in_bytes();
        let index = std::fs::read(pack.with_extension("idx")).unwrap_or_default();
        let (body, checksum) = index.split_at(index.len().saturating_sub(length));
        let mut hasher = gix::hash::hasher(hash);
        hasher.update(body);
        let is_intact = hasher
            .try_finalize()
            .is_ok_and(|it| it.as_bytes() == checksum);
        let matches_pack = last_bytes(pack, length).is_ok_and(|end| body.ends_with(&end));
        (is_intact && matches_pack) || !pack.exists()
    }

    fn is_intact(&self, pack: &Path) -> bool {
        let verify = self.repo.git([Path::new("verify-pack"), pack]);
        verify.output().is_ok() || !pack.exists()
    }

    /// If the pack itself is cut short, what comes before the cut is unpacked.
    fn index_again(&self, pack: &Path) -> Result<()> {
        self.move_indexes_aside(pack)?;
        let mut index = self.repo.git(SYNC_ALL.into_iter().chain(["index-pack"]));
        index.command.arg(pack);
        if index.output().is_ok() {
            return Ok(());
        }
        let mut unpack = self
            .repo
            .git(SYNC_ALL.into_iter().chain(["unpack-objects", "-q", "-r"]));
        unpack.command.stdin(File::open(pack)?);
        // It fails where the damage begins, and keeps all that came before.
        let _ = unpack.output();
        self.move_aside(pack)
    }

    /// Replaces a pack by one that has those of its objects that can be read.
    fn pack_again(&self, pack: &Path) -> Result<()> {
        let mut list = self.repo.git(["show-index"]);
        list.command.stdin(File::open(pack.with_extension("idx"))?);
        let mut readable = String::new();
        let mut buffer = vec![];
        for id in list.text()?.lines().filter_map(|row| row.split(' ').nth(1)) {
            let found = ObjectId::from_hex(id.as_bytes())
                .map(|id| self.repo.gix.objects.try_find(&id, &mut buffer).is_ok());
            if matches!(found, Ok(true)) {
                readable += &format!("{id}\n");
            }
        }
        let mut write = self
            .repo
            .git(SYNC_ALL.into_iter().chain(["pack-objects", "-q"]));
        write.command.arg(pack.with_file_name("pack"));
        let name = write.output_for(readable.as_bytes())?;
        let new = pack.with_file_name(format!(
            "pack-{}.pack",
            String::from_utf8_lossy(&name).trim()
        ));
        // If only its checksum was wrong, git has written the same pack over it.
        if new == pack {
            return Ok(());
        }
        for mark in MARKS.iter().filter(|it| pack.with_extension(it).exists()) {
            fs_err::rename(pack.with_extension(mark), new.with_extension(mark))?;
        }
        self.move_indexes_aside(pack)?;
        self.move_aside(pack)
    }

    fn move_indexes_aside(&self, pack: &Path) -> Result<()> {
        for ending in INDEXES {
            self.move_aside(&pack.with_extension(ending))?;
        }
        self.move_aside(&pack.with_file_name("multi-pack-index"))
    }

    /// git takes a damaged file for the object, and would never fetch or write that again.
    pub(in crate::store) fn move_damaged_objects_aside(&self, holes: &[Hole]) -> Result<()> {
        for hole in holes {
            self.move_aside(&self.repo.loose_file(&hole.id))?;
        }
        Ok(())
    }

    fn move_aside(&self, file: &Path) -> Result<()> {
        if let Some(name) = file.file_name()
            && file.exists()
        {
            let folder = self.local.damaged_folder();
            files::create_folder(&folder)?;
            fs_err::rename(file, folder.join(name))?;
        }
        Ok(())
    }
}

fn last_bytes(path: &Path, count: usize) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::End(-(count as i64)))?;
    let mut bytes = vec![0; count];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
