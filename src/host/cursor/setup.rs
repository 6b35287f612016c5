//! What `setup cursor` puts in a project.

use crate::host::cursor::hooks;
use crate::host::setup::entry::ConfigEntry;
use crate::host::setup::parts::{AGENTS_FILE, HostLayout, SHARED_SKILL_FILE, SetupPart};
use crate::host::setup::project::ProjectFiles;
use crate::host::setup::status::SetupStatus;

pub const LAYOUT: HostLayout = HostLayout {
    folder: ".cursor",
    programs: &["cursor", "cursor-agent"],
    hooks_file: ".cursor/hooks.json",
    sandbox_file: ".cursor/sandbox.json",
    other_instruction_files: &[],
    reads_json_comments: true,
};

pub fn parts(project: &ProjectFiles) -> Vec<SetupPart> {
    let mut sandbox = vec![];
    for folder in project.state_folders() {
        let folder = folder.to_string_lossy();
        sandbox.push(ConfigEntry::member(&["additionalReadwritePaths"], folder));
    }
    vec![
        SetupPart::skill(SHARED_SKILL_FILE),
        SetupPart::instructions(AGENTS_FILE),
        SetupPart::json(LAYOUT.hooks_file, "hooks", hooks::entries()),
        SetupPart::mcp_server(".cursor/mcp.json"),
        SetupPart::json(LAYOUT.sandbox_file, "sandbox", sandbox),
    ]
}

/// Adds the limit that Cursor's sandbox always has.
pub fn add_to_status(status: &mut SetupStatus) {
    status.add_note("loopx cannot hide the owner key from Cursor; use one behind a passphrase");
}
