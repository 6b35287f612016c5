//! An extension's folder, read once: what is hashed is what runs.

use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use crate::capability::extension::PROTOCOL;
use crate::model::{Digest, GoalId, Invalid, Span, Text, WorkflowName, decode};
use crate::sys::files;

const MANIFEST: &str = "extension.toml";
const MAX_FILES: usize = 1000;
const MAX_BYTES: usize = 64 << 20;
const MAX_TIME: Span = Span::minutes(10);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    protocol: u32,
    name: String,
    description: String,
    executable: PathBuf,
    cadence: Option<String>,
    timeout: Option<String>,
}

pub struct Manifest {
    pub name: WorkflowName,
    pub description: Text,
    pub executable: PathBuf,
    pub cadence: Span,
    pub timeout: Span,
}

struct File {
    path: PathBuf,
    is_executable: bool,
    bytes: Vec<u8>,
}

pub struct Package {
    pub manifest: Manifest,
    pub digest: Digest,
    files: Vec<File>,
}

/// A name that is also fit for a file and a goal.
pub fn name(text: &str) -> Result<WorkflowName, Invalid> {
    let expected = "a name of ASCII letters, digits, `-`, `_` and `.`";
    text.parse::<GoalId>()
        .map_err(|_| Invalid::not(text, expected))?
        .parse()
}

impl Manifest {
    fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        let written: Written =
            toml_edit::de::from_str(&decode(bytes)?).map_err(|error| Invalid(error.to_string()))?;
        if written.protocol != PROTOCOL {
            return Err(Invalid(format!(
                "it speaks protocol {}, and this loopx speaks {PROTOCOL}",
                written.protocol
            )));
        }
        let span = |text: Option<String>, default| text.map_or(Ok(default), |text| text.parse());
        let timeout = span(written.timeout, Span::seconds(30))?;
        if !(Span::seconds(1)..=MAX_TIME).contains(&timeout) {
            return Err(Invalid(format!("the timeout is from 1s to {MAX_TIME}")));
        }
        Ok(Self {
            name: name(&written.name)?,
            description: written
                .description
                .parse()
                .map_err(|invalid: Invalid| invalid.at("description"))?,
            executable: written
                .executable
                .components()
                .filter(|part| *part != Component::CurDir)
                .collect(),
            cadence: span(written.cadence, Span::minutes(30))?,
            timeout,
        })
    }
}

fn read_all(folder: &Path) -> Result<Vec<File>, Invalid> {
    let unreadable = |error: std::io::Error| Invalid(error.to_string());
    let too_much = || {
        Invalid(format!(
            "an extension holds at most {MAX_FILES} files and {} MB",
            MAX_BYTES >> 20
        ))
    };
    let (mut pending, mut found, mut room, mut count) =
        (vec![PathBuf::new()], vec![], MAX_BYTES, 0);
    while let Some(inner) = pending.pop() {
        for entry in fs_err::read_dir(folder.join(&inner)).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let (path, metadata) = (
                inner.join(entry.file_name()),
                entry.metadata().map_err(unreadable)?,
            );
            count += 1;
            if count > MAX_FILES {
                return Err(too_much());
            } else if path.ends_with(".git") {
                continue;
            } else if metadata.is_dir() {
                pending.push(path);
            } else if metadata.is_file() {
                let bytes = fs_err::File::open(entry.path())
                    .and_then(|file| files::read_bounded(file, room));
                let bytes = bytes.map_err(unreadable)?.ok_or_else(too_much)?;
                room -= bytes.len();
                found.push(File {
                    path,
                    is_executable: files::is_executable(&metadata),
                    bytes,
                });
            } else {
                return Err(Invalid(format!(
                    "{} is not a plain file, so it cannot be pinned",
                    path.display()
                )));
            }
        }
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(found)
}

impl Package {
    pub fn read(folder: &Path) -> Result<Self, Invalid> {
        if !folder.join(MANIFEST).is_file() {
            return Err(Invalid(format!(
                "{} has no {MANIFEST}; `loopx extension new DIR` makes one",
                folder.display()
            )));
        }
        let files = read_all(folder)?;
        let find = |path: &Path| files.iter().find(|file| file.path == path);
        let manifest = find(MANIFEST.as_ref()).map_or(&[][..], |file| &file.bytes);
        let manifest = Manifest::parse(manifest).map_err(|invalid| invalid.at(MANIFEST))?;
        if !find(&manifest.executable).is_some_and(|file| file.is_executable) {
            let path = manifest.executable.display();
            return Err(Invalid(format!(
                "{path} is not an executable file in the extension's folder; try chmod +x"
            )));
        }
        let line = |file: &File| {
            format!(
                "{} {} {}",
                Digest::of(&file.bytes),
                file.is_executable,
                Digest::of(files::path_bytes(&file.path))
            )
        };
        let lines: Vec<String> = files.iter().map(line).collect();
        Ok(Self {
            manifest,
            digest: Digest::of_fields(lines.iter().map(String::as_str)),
            files,
        })
    }

    /// A private copy, which nobody can change between the check of the digest and the run.
    pub fn unpack(&self, within: &Path) -> std::io::Result<tempfile::TempDir> {
        files::create_folder(within)?;
        let copy = tempfile::tempdir_in(within)?;
        for File {
            path,
            is_executable,
            bytes,
        } in &self.files
        {
            files::create(
                &copy.path().join(path),
                if *is_executable { 0o700 } else { 0o600 },
                bytes,
            )?;
        }
        Ok(copy)
    }
}
