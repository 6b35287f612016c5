//! Keeps the file that names this machine's folders out of `git add -A`, through the clone's own
//! `info/exclude`. The project's `.gitignore` is left alone.

use std::io;
use std::path::PathBuf;

use crate::host::InteractiveHost;
use crate::host::setup::project::ProjectFiles;
use crate::sys::files;

pub fn add(project: &ProjectFiles, host: InteractiveHost) -> io::Result<()> {
    let (file, text) = read(project)?;
    if text.contains(&entry(host)) {
        return Ok(());
    }
    let line_end = if text.is_empty() || text.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    files::replace(&file, format!("{text}{line_end}{}", entry(host)).as_bytes())
}

pub fn remove(project: &ProjectFiles, host: InteractiveHost) -> io::Result<()> {
    let (file, text) = read(project)?;
    if !text.contains(&entry(host)) {
        return Ok(());
    }
    files::replace(&file, text.replace(&entry(host), "").as_bytes())
}

fn entry(host: InteractiveHost) -> String {
    format!("# loopx setup {host}\n/{}\n", host.layout().sandbox_file)
}

fn read(project: &ProjectFiles) -> io::Result<(PathBuf, String)> {
    let file = project.store.repo.common_dir.join("info/exclude");
    match fs_err::read_to_string(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok((file, String::new())),
        text => Ok((file, text?)),
    }
}
