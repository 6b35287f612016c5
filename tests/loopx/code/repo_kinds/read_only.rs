//! A `.git` that cannot be written, as in the sandbox of an agent host.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;

use super::GOAL;
use crate::support::{LOOPX, Ran, Site, reftable, string};

/// Runs loopx as a user who is bound by file modes. If the tests run as root, that is `nobody`.
struct Unprivileged<'a>(&'a Site);

impl<'a> Unprivileged<'a> {
    const NOBODY: u32 = 65534;

    fn of(site: &'a Site) -> Self {
        // That user may not be able to reach the build folder.
        site.sh(&format!(
            "mkdir ../bin; cp -P \"$PATH\"/* ../bin; rm ../bin/loopx; cp '{LOOPX}' ../bin"
        ));
        if rustix::process::geteuid().is_root() {
            Self::hand_over(site.root.path());
        }
        Self(site)
    }

    fn hand_over(path: &Path) {
        std::os::unix::fs::lchown(path, Some(Self::NOBODY), Some(Self::NOBODY)).unwrap();
        if !path.is_symlink() && path.is_dir() {
            for entry in fs::read_dir(path).unwrap() {
                Self::hand_over(&entry.unwrap().path());
            }
        }
    }

    fn run(&self, line: &str) -> Ran {
        let bin = self.0.root.path().join("bin");
        let mut command = self.0.program(bin.join("loopx"));
        command
            .args(["--json", "--agent-id", "ann"])
            .args(shlex::split(line).unwrap())
            .env("PATH", bin);
        if rustix::process::geteuid().is_root() {
            command.uid(Self::NOBODY).gid(Self::NOBODY);
        }
        Ran::of(&mut command)
    }
}

#[test]
fn a_read_only_git_folder_allows_every_read_and_names_the_remedies_on_a_write() {
    let kinds = [(Some(Site::new()), "refs"), (reftable(), "reftable")];
    for (site, refs) in kinds {
        let Some(site) = site else { continue };
        site.owner(GOAL).ok();
        let id = site.add("Style");
        let other = site.add("Document");
        site.agent("ann", &format!("todo claim {id}")).ok();
        site.write("src/app.css", "dark\n");
        // With no cache and no verified tip, a read has the most to write down.
        site.sh("rm -rf .git/loopx/cache .git/loopx/verified");
        let tip = site.tip();
        let user = Unprivileged::of(&site);

        site.sh("chmod -R a-w .git");
        let reads = "status,history,verify,connect,goal list,goal show,todo list,todo show,gate list,trust list,\
                     quota should-run,quota status,quota plan,task-lease inspect,todo add More --dry-run";
        for read in reads.split(',') {
            user.run(read).ok();
        }
        // A clone that an earlier release has used has no id either, and cannot be given one.
        site.sh("chmod -R u+w .git; mkdir ../ids; mv .git/loopx/id .git/loopx-id ../ids; chmod -R a-w .git");
        user.run("status").ok();
        site.sh("chmod -R u+w .git; mv ../ids/id .git/loopx");
        for part in [".", "objects", refs, "loopx"] {
            site.sh(&format!("chmod -R u+w .git; chmod -R a-w .git/{part}"));
            for write in [
                "todo add More",
                &format!("todo update {other} --note Hm"),
                "todo complete --summary Done",
            ] {
                let error = string(&user.run(write).refused("read_only_git_dir")["error"]);
                assert!(error.contains(&format!(".git/{refs}")), "{error}");
                assert!(error.contains("--add-dir"), "{error}");
            }
        }
        site.sh("chmod -R u+w .git");
        assert_eq!(user.run("status").ok()["state_commit"], tip);
        user.run("todo complete --summary Done").ok();
    }
}
