//! Files among git's objects that are so damaged that they get in git's way.
//!
//! None is deleted. They are moved to `.git/loopx/damaged/`.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::store::damage::survey::Hole;
use crate::store::{Result, Store};
use crate::sys::files;

/// The files that git derives from a pack.
const INDEXES: [&str; 3] = ["idx", "rev", "bitmap"];

impl Store {
    /// Gives each pack that git cannot open a new index. If the pack itself is cut short, what can
    /// be read of it is unpacked. A pack that opens is left alone, since it may hold the user's code.
    pub(in crate::store) fn mend_packs(&self) -> Result<()> {
        for pack in self.repo.pack_folder_files() {
            if pack.extension().is_none_or(|ending| ending != "pack") || self.has_good_index(&pack)
            {
                continue;
            }
            for ending in INDEXES {
                self.move_aside(&pack.with_extension(ending))?;
            }
            self.move_aside(&pack.with_file_name("multi-pack-index"))?;
            let mut index = self
                .repo
                .git(["-c", "core.fsync=pack-metadata", "index-pack"]);
            index.command.arg(&pack);
            if index.output().is_ok() {
                continue;
            }
            let mut unpack =
                self.repo
                    .git(["-c", "core.fsync=loose-object", "unpack-objects", "-qr"]);
            unpack.command.stdin(File::open(&pack)?);
            // It fails where the damage begins, and keeps all that came before.
            let _ = unpack.output();
            self.move_aside(&pack)?;
        }
        Ok(())
    }

    /// An index ends with its pack's checksum, and then with its own.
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
        is_intact && last_bytes(pack, length).is_ok_and(|end| body.ends_with(&end))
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
