//! A disk that is full or read-only: a small tmpfs, in a private mount namespace.

use std::process::Command;

use super::tour::play;
use super::{draw, rounds};
use crate::support::{Ran, Site};

/// Names the tmpfs, to the copy of a test that runs in the namespace.
const DISK: &str = "LOOPX_TEST_DISK";

/// Runs the calling test again with its scratch folders on a tmpfs, which that copy is given. Where
/// the system allows no namespace, the test is skipped.
fn on_private_disk(test: impl FnOnce(&str)) {
    if let Ok(disk) = std::env::var(DISK) {
        return test(&disk);
    }
    let folder = tempfile::tempdir().unwrap();
    let inside = || {
        let mut command = Command::new("unshare");
        command.args([
            "-rm",
            "sh",
            "-ec",
            r#"mount -t tmpfs -o size=64m tmpfs "$TMPDIR"; exec "$@""#,
            "sh",
        ]);
        command
            .env("TMPDIR", folder.path())
            .env(DISK, folder.path());
        command
    };
    let probe = inside().arg("true").output();
    if !probe.is_ok_and(|output| output.status.success()) {
        println!("skipped: no mount namespace can be made here");
        return;
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let ran = Ran::of(
        inside()
            .arg(std::env::current_exe().unwrap())
            .args(["--exact", &name]),
    );
    assert!(
        ran.stdout.contains("1 passed"),
        "{}{}",
        ran.stdout,
        ran.stderr
    );
}

fn run(program: &str, arguments: &[&str]) {
    Ran::of(Command::new(program).args(arguments)).succeeded();
}

#[test]
fn a_full_disk_fails_any_writing_command_cleanly() {
    on_private_disk(|disk| {
        let resize = |size: &str| {
            run(
                "mount",
                &[
                    "--options-mode",
                    "ignore",
                    "-o",
                    &format!("remount,size={size}"),
                    disk,
                ],
            )
        };
        for seed in 0..rounds() {
            let mut refusals = 0;
            play(&Site::new(), |mut step| {
                let space = rustix::fs::statvfs(disk).unwrap();
                let blocks = space.f_blocks - space.f_bfree + draw((seed, step.number), 16) as u64;
                resize(&(blocks * space.f_frsize).to_string());
                let ran = Ran::of(&mut step.command);
                resize("64m");
                if ran.code != Some(0) {
                    refusals += 1;
                    // git does not always say why it could not write.
                    assert!(
                        ["No space left", "git_failed", "remote_"]
                            .iter()
                            .any(|cause| ran.stdout.contains(cause)),
                        "seed {seed}: {}: {ran:#?}",
                        step.line
                    );
                }
                ran
            });
            assert!(refusals > 10, "{refusals}");
        }
    });
}

#[test]
fn a_read_only_mount_of_the_git_folder_refuses_any_writing_command_by_name() {
    on_private_disk(|_| {
        let site = Site::new();
        let git = site.dir.join(".git").display().to_string();
        play(&site, |mut step| {
            run("mount", &["--bind", "-o", "ro", &git, &git]);
            let ran = Ran::of(&mut step.command);
            run("umount", &["--lazy", &git]);
            assert_eq!(
                ran.json()["error_code"],
                "read_only_git_dir",
                "{}: {ran:#?}",
                step.line
            );
            ran
        });
    });
}
