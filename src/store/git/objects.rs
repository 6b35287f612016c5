//! Storing objects so that they survive a power cut, and packing them when they pile up.
//!
//! gix hashes and encodes the objects, but this module writes the files. gix's writer never syncs,
//! and it takes an empty file that a power cut left behind for the object.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use gix::objs::Kind;
use gix::odb::pack::data::entry::Header;

use crate::store::git::repo::Object;
use crate::store::{Local, Repo, Result};
use crate::sys::{fault, files, process};

/// From this many objects on, one pack is cheaper than a sync for each.
const PACK_FROM: usize = 100;
const PACK_VERSION: u32 = 2;

/// The one of git's 256 folders of loose objects that is counted, as `git gc --auto` does.
const SAMPLE_FOLDER: &str = "17";
/// This many loose objects in the sample call for a repack. That is about 3,000 in all.
const REPACK_FROM_LOOSE: usize = 12;
/// So do this many files in `objects/pack`.
const REPACK_FROM_PACK_FILES: usize = 150;
/// If a repack fails or leaves the objects loose, the next one waits this long.
const REPACK_PAUSE: Duration = Duration::from_secs(10);

/// Starts a repack in the background, unless the user has turned git's own off. It inherits the lock
/// that the shell has as its input.
///
/// The first step packs the loose objects by walking the history. That tells git their paths, from
/// which it finds deltas of half the size. The second joins packs. Some versions of git cannot do
/// that in a partial clone.
const REPACK_SCRIPT: &str = "exec 3<&0; \
    test \"$(git config --type=int gc.auto)\" = 0 && exit; \
    test \"$(git config --type=bool maintenance.auto)\" = false && exit; \
    r='git -c pack.threads=1 repack -d -l -n -q --no-write-bitmap-index'; \
    ($r; $r --geometric=2) <&3 &";

/// A zlib compressor that is used for many objects, since making one costs more than using it.
struct Deflater(ZlibEncoder<Vec<u8>>);

impl Deflater {
    fn new() -> Self {
        Self(ZlibEncoder::new(vec![], Compression::fast()))
    }

    fn deflate(&mut self, parts: &[&[u8]]) -> io::Result<Vec<u8>> {
        for part in parts {
            self.0.write_all(part)?;
        }
        self.0.reset(vec![])
    }
}

impl Repo {
    /// Writes objects to the repository, and syncs their content to disk.
    pub fn store(&self, objects: &[Object]) -> Result<()> {
        if objects.len() >= PACK_FROM {
            self.store_pack(objects)
        } else {
            self.store_loose(objects)
        }
    }

    /// Writes each object to a temporary file, syncs them all, and only then gives them their
    /// names.
    ///
    /// An object is written even if it exists. That replaces an empty file, and keeps `git gc` from
    /// pruning an old copy.
    pub(in crate::store) fn store_loose(&self, objects: &[Object]) -> Result<()> {
        let mut deflater = Deflater::new();
        let mut staged = vec![];
        for Object { id, kind, data } in objects {
            let path = self.loose_file(id);
            let folder = path.with_file_name("");
            let header = gix::objs::encode::loose_header(*kind, data.len() as u64);
            let compressed = deflater.deflate(&[&header, data])?;
            // `git gc` clears away files with this prefix, should a kill leave one.
            let stage = || files::staged(&folder, "tmp_obj_", 0o444, &compressed);
            // A repack removes empty folders, and may do so just as this one is being used.
            let file = stage().or_else(|_| stage())?;
            staged.push((file, path));
        }
        fault::point(&self.env, "objects-staged");
        let unsynced: Vec<&File> = staged.iter().map(|(file, _)| file.as_file()).collect();
        files::sync_all(&unsynced)?;
        for (file, path) in staged {
            file.persist(path).map_err(|failure| failure.error)?;
        }
        Ok(())
    }

    /// Where an object is, or would be, as a file of its own.
    pub(in crate::store) fn loose_file(&self, id: &gix::oid) -> PathBuf {
        let hex = id.to_string();
        let (folder, name) = hex.split_at(2);
        self.common_dir.join("objects").join(folder).join(name)
    }

    /// git indexes the pack, syncs it and puts it in place.
    fn store_pack(&self, objects: &[Object]) -> Result<()> {
        let pack = self.encode_pack(objects)?;
        let args = [
            "-c",
            "core.fsync=pack,pack-metadata",
            "index-pack",
            "--stdin",
        ];
        self.git(args).output_for(&pack)?;
        Ok(())
    }

    /// A pack file without deltas: a header, each object once, and a checksum.
    fn encode_pack(&self, objects: &[Object]) -> io::Result<Vec<u8>> {
        let mut objects: Vec<&Object> = objects.iter().collect();
        objects.sort_by_key(|object| object.id);
        objects.dedup_by_key(|object| object.id);

        let mut pack = b"PACK".to_vec();
        pack.extend(PACK_VERSION.to_be_bytes());
        pack.extend((objects.len() as u32).to_be_bytes());
        let mut deflater = Deflater::new();
        for Object { kind, data, .. } in objects {
            let header = match kind {
                Kind::Commit => Header::Commit,
                Kind::Tree => Header::Tree,
                Kind::Blob => Header::Blob,
                Kind::Tag => Header::Tag,
            };
            header.write_to(data.len() as u64, &mut pack)?;
            pack.extend(deflater.deflate(&[data])?);
        }
        let mut hasher = gix::hash::hasher(self.gix.object_hash());
        hasher.update(&pack);
        let checksum = hasher
            .try_finalize()
            .map_err(|error| io::Error::other(error.to_string()))?;
        pack.extend(checksum.as_bytes());
        Ok(pack)
    }

    /// Starts a repack in the background if objects have piled up. It never runs gc or prune, which
    /// can destroy the objects of a commit that is being written.
    pub fn repack_if_due(&self, local: &Local) {
        if self.count_object_files(SAMPLE_FOLDER) < REPACK_FROM_LOOSE
            && self.count_object_files("pack") < REPACK_FROM_PACK_FILES
        {
            return;
        }
        let Ok(Some(mut lock)) = files::lock(&local.repack_lock(), Duration::ZERO) else {
            return;
        };
        if time_since_repack(&lock).is_some_and(|ago| ago < REPACK_PAUSE) {
            return;
        }
        if lock.write_all(b"started\n").is_err() {
            return;
        }
        let mut command = self.env.command("sh", &self.common_dir);
        command
            .args(["-c", REPACK_SCRIPT])
            .env("GIT_DIR", ".")
            .stdin(lock)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        if let Err(error) = process::own_group(&mut command).status() {
            tracing::debug!(%error, "no repack was started");
        }
    }

    fn count_object_files(&self, folder: &str) -> usize {
        let folder = self.common_dir.join("objects").join(folder);
        std::fs::read_dir(folder).map_or(0, Iterator::count)
    }
}

/// Each repack starts by writing to its lock file, so an empty file means that none has run.
fn time_since_repack(lock: &File) -> Option<Duration> {
    let metadata = lock.metadata().ok()?;
    if metadata.len() == 0 {
        return None;
    }
    metadata.modified().ok()?.elapsed().ok()
}
