//! Records a release. The parent module says how to run this.

use std::fs;

use super::facts::Detail;
use super::interface::{COMMANDS_FILE, TOOLS_FILE, offered_commands, offered_tools};
use super::player::Player;
use super::script::read_script;
use super::tour::TOURS;
use super::{RELEASE_PREFIX, fixtures_folder, idempotency, named_binary};
use crate::support::Ran;

#[test]
#[ignore = "adds the release that LOOPX_BINARY names to tests/fixtures"]
fn record_a_release() {
    assert!(
        named_binary().is_some(),
        "set LOOPX_BINARY to the release's debug build"
    );
    let mut player = Player::new(Detail::Words);
    let version = Ran::of(player.loopx("nobody").arg("--version")).succeeded();
    let version = version.trim().strip_prefix("loopx ").unwrap();
    let folder = fixtures_folder().join(format!("{RELEASE_PREFIX}{version}"));
    assert!(
        !folder.exists(),
        "{} exists, and is never recorded again",
        folder.display()
    );

    // The release's folder appears only once it is complete.
    let draft = tempfile::tempdir_in(fixtures_folder()).unwrap();
    let write = |name: &str, text: String| fs::write(draft.path().join(name), text).unwrap();
    write(COMMANDS_FILE, format!("{:#}\n", offered_commands()));
    write(TOOLS_FILE, format!("{:#}\n", offered_tools()));
    for tour in TOURS {
        let recording = Player::new(Detail::Words).record(&read_script(tour));
        write(&format!("{tour}.txt"), recording);
    }
    idempotency::record(draft.path());
    fs::rename(draft.keep(), folder).unwrap();
}
