//! Unusual repositories, and scripts that run in git's place or as its hooks.

use std::path::Path;
use std::process::Command;

use super::process::Ran;
use super::site::Site;

/// Writes an executable shell script.
///
/// A child process does the writing. If this process opened the file, another test's fork could
/// inherit it, and running the script would fail with "text file busy".
pub fn script(site: &Site, file: &Path, body: &str) {
    let write = r#"mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\n%s\n' "$2" >"$1"; chmod +x "$1""#;
    let mut shell = site.program("sh");
    shell.args(["-ec", write, "sh"]).arg(file).arg(body);
    Ran::of(&mut shell).succeeded();
}

/// Makes these shell lines run before each git that the command starts.
pub fn with_git_wrapper<'a>(site: &Site, command: &'a mut Command, lines: &str) -> &'a mut Command {
    let folder = site.home.join("wrapper");
    let path = site.sh("echo \"$PATH\"");
    let body = format!("PATH='{path}'\n{lines}\nexec git \"$@\"");
    script(site, &folder.join("git"), &body);
    command.env("PATH", format!("{}:{path}", folder.display()))
}

/// A repository with the style sheet and the check of [`Site::new`], and no commit. `None` if
/// `git init` does not know the flags.
pub fn unborn(flags: &str) -> Option<Site> {
    let site = Site::empty();
    site.write("src/app.css", "body {}\n");
    site.write("tests/check.sh", "grep -q dark src/app.css\n");
    let init = format!("git init -q {flags}");
    if Ran::of(site.program("sh").args(["-c", &init])).code != Some(0) {
        return None;
    }
    Some(site)
}

/// A repository that keeps its refs in a reftable. `None` if this git is too old.
pub fn reftable() -> Option<Site> {
    let Some(site) = unborn("--ref-format=reftable") else {
        eprintln!("skipped: reftable, which needs git 2.45");
        return None;
    };
    site.commit("Start");
    Some(site)
}
