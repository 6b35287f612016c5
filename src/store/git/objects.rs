//! Storing objects so that they survive a power cut, and packing them now and then.
//!
//! gix hashes and encodes them. Its writer never syncs, and takes an empty file for the object, so the files are ours.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use gix::objs::Kind;

use crate::store::git::repo::Object;
use crate::store::{Local, Repo, Result};
use crate::sys::{fault, files, process};

/// From this many objects on, one pack is cheaper than a sync for each.
const PACK_FROM: usize = 100;
/// Loose objects in one of the 256 folders that call for a repack: about 3,000 in all.
const REPACK_FROM: usize = 12;

/// One compressor serves every object, since making one costs more than using it.
struct Deflater(ZlibEncoder<Vec<u8>>);

impl Deflater {
    fn new() -> Self {
        Self(ZlibEncoder::new(vec![], Compression::fast()))
    }

    fn deflate(&mut self, parts: &[&[u8]]) -> std::io::Result<Vec<u8>> {
        parts.iter().try_for_each(|part| self.0.write_all(part))?;
        self.0.reset(vec![])
    }
}

impl Repo {
    pub fn store(&self, objects: &[Object]) -> Result<()> {
        if objects.len() >= PACK_FROM {
            self.store_pack(objects)
        } else {
            self.store_loose(objects)
        }
    }

    /// An object is written even if it exists: that mends an empty file, and keeps `git gc` from pruning an old copy.
    fn store_loose(&self, objects: &[Object]) -> Result<()> {
        let mut deflater = Deflater::new();
        let mut staged = vec![];
        for Object { id, kind, data } in objects {
            let hex = id.to_string();
            let folder = self.common_dir.join("objects").join(&hex[..2]);
            let compressed = deflater.deflate(&[
                &gix::objs::encode::loose_header(*kind, data.len() as u64),
                data,
            ])?;
            // `git gc` clears away files of this name, should a kill leave one. A repack removes an empty folder.
            let stage = || files::staged(&folder, "tmp_obj_", 0o444, &compressed);
            staged.push((stage().or_else(|_| stage())?, folder.join(&hex[2..])));
        }
        fault::point(&self.env, "objects-staged");
        files::sync_all(
            &staged
                .iter()
                .map(|(file, _)| file.as_file())
                .collect::<Vec<_>>(),
        )?;
        for (file, path) in staged {
            file.persist(path).map_err(|failure| failure.error)?;
        }
        Ok(())
    }

    fn store_pack(&self, objects: &[Object]) -> Result<()> {
        let mut objects: Vec<&Object> = objects.iter().collect();
        objects.sort_by_key(|object| object.id);
        objects.dedup_by_key(|object| object.id);
        let mut pack = [
            &b"PACK"[..],
            &2u32.to_be_bytes(),
            &(objects.len() as u32).to_be_bytes(),
        ]
        .concat();
        let mut deflater = Deflater::new();
        for Object { kind, data, .. } in objects {
            let header = match kind {
                Kind::Commit => gix::odb::pack::data::entry::Header::Commit,
                Kind::Tree => gix::odb::pack::data::entry::Header::Tree,
                Kind::Blob => gix::odb::pack::data::entry::Header::Blob,
                Kind::Tag => gix::odb::pack::data::entry::Header::Tag,
            };
            header.write_to(data.len() as u64, &mut pack)?;
            pack.extend(deflater.deflate(&[data])?);
        }
        let mut hasher = gix::hash::hasher(self.gix.object_hash());
        hasher.update(&pack);
        pack.extend(
            hasher
                .try_finalize()
                .map_err(|error| std::io::Error::other(error.to_string()))?
                .as_bytes(),
        );
        self.git([
            "-c",
            "core.fsync=pack,pack-metadata",
            "index-pack",
            "--stdin",
        ])
        .output_for(&pack)?;
        Ok(())
    }

    /// Starts a repack in the background if loose objects have piled up. Never gc or prune, which can destroy.
    pub fn pack_now_and_then(&self, local: &Local) {
        let count = |folder: &str| {
            std::fs::read_dir(self.common_dir.join("objects").join(folder))
                .map_or(0, Iterator::count)
        };
        if count("17") < REPACK_FROM && count("pack") < 150 {
            return;
        }
        let Ok(Some(lock)) = files::lock(&local.repack_lock(), Duration::ZERO) else {
            return;
        };
        // Should a repack fail or leave the objects, the next is not tried at once.
        let last = lock
            .metadata()
            .ok()
            .filter(|file| file.len() > 0)
            .and_then(|file| file.modified().ok()?.elapsed().ok());
        if last.is_some_and(|ago| ago < Duration::from_secs(10))
            || (&lock).write_all(b"started\n").is_err()
        {
            return;
        }
        // Some versions of git cannot repack a partial clone geometrically.
        let script = "r='git -c pack.threads=1 repack -d -l -n -q --no-write-bitmap-index'; ($r --geometric=2 || $r) <&3 &";
        let mut command = self.env.command("sh", &self.common_dir);
        command
            .args(["-c", &format!("exec 3<&0; {script}")])
            .env("GIT_DIR", ".")
            .stdin(lock)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        if let Err(error) = process::own_group(&mut command).status() {
            tracing::debug!(%error, "no repack was started");
        }
    }
}
