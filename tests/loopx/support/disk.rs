//! A disk that a test may fill: a small tmpfs, in a private mount namespace.

use std::process::Command;

use super::process::Ran;

/// Names the tmpfs, to the copy of a test that runs in the namespace.
const DISK: &str = "LOOPX_TEST_DISK";

/// Runs the calling test again with its scratch folders on a tmpfs, which that copy is given. Where
/// the system allows no namespace, the test is skipped.
pub fn on_private_disk(test: impl FnOnce(&str)) {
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
