//! Files that are written whole or not at all, locks that die with their holder, and paths as bytes.

use std::ffi::OsStr;
use std::fs::{File, Metadata, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub fn path_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.permissions().mode() & 0o100 != 0
}

pub fn is_program(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// Whether users other than its owner may read the file.
pub fn is_exposed(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| metadata.permissions().mode() & 0o077 != 0)
}

/// Asks without writing, and sees read-only mounts too.
pub fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

/// Unlike the opposite of `is_writable`, false for what is not there.
pub fn denies_writes(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK)
        .is_err_and(|error| is_read_only(&error.into()))
}

pub fn is_read_only(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::PermissionDenied
    )
}

/// None if the file is not there.
pub fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs_err::read(path) {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// None if there is more than `limit`, which is then not read.
pub fn read_bounded(source: impl Read, limit: usize) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = vec![];
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= limit).then_some(bytes))
}

/// A temporary file in `folder`, which is made if need be.
pub fn staged(folder: &Path, prefix: &str, mode: u32, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let create = || {
        tempfile::Builder::new()
            .prefix(prefix)
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)
    };
    let mut file = create().or_else(|_| create_folder(folder).and_then(|()| create()))?;
    share_with_group(file.as_file(), folder, mode);
    file.write_all(bytes)?;
    Ok(file)
}

/// Syncs side by side: each sync waits for the disk, which can serve several at once.
pub fn sync_all(files: &[&File]) -> io::Result<()> {
    let sync = |share: &[&File]| share.iter().try_for_each(|file| file.sync_data());
    std::thread::scope(|scope| {
        let spawn = |share| {
            std::thread::Builder::new()
                .spawn_scoped(scope, move || sync(share))
                .map_err(|_| share)
        };
        let threads: Vec<_> = files
            .chunks(files.len().div_ceil(8).max(2))
            .map(spawn)
            .collect();
        threads.into_iter().try_for_each(|thread| match thread {
            Ok(thread) => thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(share) => sync(share),
        })
    })
}

/// How git marks the folders of a repository that a group shares.
fn is_shared(mode: u32) -> bool {
    mode & 0o2020 == 0o2020
}

/// In a shared folder the group gets its part of `mode`, whatever the umask.
fn share_with_group(file: &File, folder: &Path, mode: u32) {
    if folder
        .metadata()
        .is_ok_and(|folder| is_shared(folder.permissions().mode()))
    {
        let shared =
            |file: Metadata| Permissions::from_mode(file.permissions().mode() | (mode & 0o060));
        // Another member's file cannot be changed, and is shared already.
        let _ = file
            .metadata()
            .and_then(|metadata| file.set_permissions(shared(metadata)));
    }
}

/// With its parent's permissions, so that a repository shared by a group stays so.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    let Some(parent) = folder.parent().filter(|_| !folder.is_dir()) else {
        return Ok(());
    };
    create_folder(parent)?;
    match fs_err::create_dir(folder) {
        Ok(()) => drop(parent.metadata().and_then(
            |metadata| match metadata.permissions().mode() {
                mode if is_shared(mode) => {
                    std::fs::set_permissions(folder, Permissions::from_mode(mode))
                }
                _ => Ok(()),
            },
        )),
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
        Err(_) => {}
    }
    Ok(())
}

/// Readers see the old content or the new.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    staged(path.parent().unwrap_or(path), "tmp_", 0o666, bytes)?.persist(path)?;
    Ok(())
}

/// Creates a file that only this user can read. If another process got there first, its file stands.
pub fn create_secret(path: &Path, bytes: &[u8]) -> io::Result<()> {
    match staged_secret(path, bytes)?.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}

/// As `replace`, for a file that only this user can read.
pub fn replace_secret(path: &Path, bytes: &[u8]) -> io::Result<()> {
    staged_secret(path, bytes)?.persist(path)?;
    Ok(())
}

fn staged_secret(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    std::fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let file = staged(folder, "tmp_", 0o600, bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Takes the system's lock on a file, or returns none after `patience`.
///
/// The lock lasts while any copy of the handle is open, so a child that is given it holds it too.
pub fn lock(path: &Path, patience: Duration) -> io::Result<Option<File>> {
    let open = || {
        fs_err::OpenOptions::new()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)
    };
    let folder = path.parent().unwrap_or(path);
    let file: File = open()
        .or_else(|_| create_folder(folder).and_then(|()| open()))?
        .into();
    share_with_group(&file, folder, 0o666);
    match file.try_lock() {
        Ok(()) => return Ok(Some(file)),
        Err(TryLockError::Error(error)) => return Err(error),
        Err(TryLockError::WouldBlock) if patience.is_zero() => return Ok(None),
        Err(TryLockError::WouldBlock) => {}
    }
    // Waiting in the kernel is fair and prompt, which polling is not; the thread only adds the time limit.
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(file.lock().map(|()| file)));
    receiver.recv_timeout(patience).ok().transpose()
}

/// Whether some process holds the lock on a file. It writes nothing, so it works where `.git` is read-only.
pub fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// A new file with exactly this mode, and its folder if need be.
pub fn create(path: &Path, mode: u32, bytes: &[u8]) -> io::Result<()> {
    staged(path.parent().unwrap_or(path), "tmp_", mode, bytes)?.persist_noclobber(path)?;
    Ok(())
}

pub fn link(target: &Path, link: &Path) -> io::Result<()> {
    create_folder(link.parent().unwrap_or(link))?;
    fs_err::os::unix::fs::symlink(target, link)
}

/// A file with no name that holds `text`, for a child's standard input. Unlike a pipe, it cannot block its writer.
pub fn input(folder: &Path, text: &str) -> io::Result<File> {
    let mut file = staged(folder, "input_", 0o600, text.as_bytes())?.into_file();
    io::Seek::rewind(&mut file)?;
    Ok(file)
}
