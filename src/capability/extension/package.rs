//! An extension's folder, read into memory once. The bytes that are hashed are the bytes that run.

use std::path::{Path, PathBuf};

use crate::capability::extension::manifest::{MANIFEST_FILE, Manifest};
use crate::model::{Digest, Invalid};
use crate::sys::files;

/// The limit on files and folders together.
const MAX_ENTRIES: usize = 1000;
const MAX_BYTES: usize = 64 << 20;

/// All of an extension's files.
pub struct Package {
    pub manifest: Manifest,
    /// The digest of each file's path, content and executable bit. It is what the owner pins.
    pub digest: Digest,
    files: Vec<PackageFile>,
}

struct PackageFile {
    /// Its path within the extension's folder.
    path: PathBuf,
    is_executable: bool,
    bytes: Vec<u8>,
}

impl Package {
    pub fn read(folder: &Path) -> Result<Self, Invalid> {
        if !folder.join(MANIFEST_FILE).is_file() {
            return Err(Invalid(format!(
                "{} has no {MANIFEST_FILE}; `loopx extension new DIR` makes one",
                folder.display()
            )));
        }
        let files = read_files(folder)?;
        let find = |path: &Path| files.iter().find(|file| file.path == path);
        let manifest_bytes = find(MANIFEST_FILE.as_ref()).map(|file| file.bytes.as_slice());
        let manifest = Manifest::parse(manifest_bytes.unwrap_or_default())
            .map_err(|invalid| invalid.at(MANIFEST_FILE))?;
        if !find(&manifest.executable).is_some_and(|file| file.is_executable) {
            let path = manifest.executable.display();
            return Err(Invalid(format!(
                "{path} is not an executable file in the extension's folder; try chmod +x"
            )));
        }
        Ok(Self {
            manifest,
            digest: digest_of(&files),
            files,
        })
    }

    /// Writes the files to a new temporary folder. An edit to the original folder after the digest
    /// was checked then cannot change what runs.
    pub fn unpack(&self, parent: &Path) -> std::io::Result<tempfile::TempDir> {
        files::create_folder(parent)?;
        let copy = tempfile::tempdir_in(parent)?;
        for file in &self.files {
            let mode = if file.is_executable { 0o700 } else { 0o600 };
            files::create(&copy.path().join(&file.path), mode, &file.bytes)?;
        }
        Ok(copy)
    }
}

/// Every file under the folder but those in `.git`, sorted by path.
fn read_files(folder: &Path) -> Result<Vec<PackageFile>, Invalid> {
    let unreadable = |error: std::io::Error| Invalid(error.to_string());
    let too_large = || {
        let megabytes = MAX_BYTES >> 20;
        Invalid(format!(
            "an extension holds at most {MAX_ENTRIES} files and {megabytes} MB"
        ))
    };
    let mut subfolders = vec![PathBuf::new()];
    let mut found = vec![];
    let mut bytes_left = MAX_BYTES;
    let mut entries = 0;
    while let Some(subfolder) = subfolders.pop() {
        for entry in fs_err::read_dir(folder.join(&subfolder)).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let path = subfolder.join(entry.file_name());
            let metadata = entry.metadata().map_err(unreadable)?;
            entries += 1;
            if entries > MAX_ENTRIES {
                return Err(too_large());
            }
            if path.ends_with(".git") {
                continue;
            }
            if metadata.is_dir() {
                subfolders.push(path);
                continue;
            }
            if !metadata.is_file() {
                let path = path.display();
                let problem = format!("{path} is not a plain file, so it cannot be pinned");
                return Err(Invalid(problem));
            }
            let file = fs_err::File::open(entry.path()).map_err(unreadable)?;
            let bytes = files::read_bounded(file, bytes_left).map_err(unreadable)?;
            let bytes = bytes.ok_or_else(too_large)?;
            bytes_left -= bytes.len();
            found.push(PackageFile {
                path,
                is_executable: files::is_executable(&metadata),
                bytes,
            });
        }
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(found)
}

/// Pinned digests are stored, so the way in which this is computed must not change.
fn digest_of(package_files: &[PackageFile]) -> Digest {
    let mut lines = vec![];
    for file in package_files {
        let content = Digest::of(&file.bytes);
        let path = Digest::of(files::path_bytes(&file.path));
        lines.push(format!("{content} {} {path}", file.is_executable));
    }
    Digest::of_fields(lines.iter().map(String::as_str))
}
