//! A disk that is full or read-only.

use std::process::Command;

use super::tour::play;
use super::{draw, rounds};
use crate::support::{Ran, Site, on_private_disk};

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
