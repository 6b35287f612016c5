//! Whether a host's setup is live. It is read from files alone: no host is started.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::host::setup::codex;
use crate::host::setup::content::Content;
use crate::host::setup::hosts::{AGENTS, CLAUDE_SETTINGS, Host, Piece};
use crate::host::setup::project::Project;

/// Something that keeps a part of the setup from working.
#[derive(Serialize)]
pub struct Gap {
    pub problem: String,
    pub fix: String,
}

impl Gap {
    pub fn new(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            problem: problem.into(),
            fix: fix.into(),
        }
    }
}

#[derive(Default, Serialize)]
pub struct Status {
    pub installed: bool,
    pub pending: Vec<Gap>,
    /// Limits that follow from the host or from the user's own choice.
    pub notes: Vec<String>,
}

impl Host {
    /// Whether any of our hooks is in its file, even one that no longer parses.
    pub fn is_set_up(self, project: &Project) -> bool {
        let text = project.read(Path::new(self.hooks_file())).ok().flatten();
        text.is_some_and(|text| text.contains(&format!("loopx hook {self} ")))
    }

    /// Whether the user seems to have it.
    pub fn is_seen(self, project: &Project) -> bool {
        let (folder, programs) = self.signs();
        let mut places = project
            .env()
            .home()
            .into_iter()
            .chain([project.top.to_owned()]);
        places.any(|place| place.join(folder).is_dir())
            || programs
                .iter()
                .any(|name| project.env().locate(name).is_some())
    }

    pub fn status(self, project: &Project) -> Status {
        let again = format!("loopx setup {self}");
        if !self.is_set_up(project) {
            return Status {
                pending: vec![Gap::new("it is not set up", again)],
                ..Status::default()
            };
        }
        let pieces = self.pieces(project);
        let mut pending: Vec<Gap> = pieces
            .iter()
            .filter_map(|piece| self.missing(project, piece))
            .collect();
        let installed = pending.is_empty();
        pending.extend(
            pieces
                .iter()
                .filter_map(|piece| self.loose_json(project, piece)),
        );
        if let Some(folder) = project
            .state_folders()
            .iter()
            .find(|folder| !folder.is_dir())
        {
            pending.push(Gap::new(
                format!("the sandbox cannot start without {}", folder.display()),
                again,
            ));
        }
        if project.env().locate("loopx").is_none() {
            let problem = "loopx is not on PATH, so the hooks and the MCP server cannot start";
            pending.push(Gap::new(
                problem,
                "add the folder that holds loopx to PATH, in your shell's profile",
            ));
        }
        let mut notes = vec![];
        match self {
            Self::ClaudeCode => {
                if let Some((file, _)) =
                    claude_setting(project, "/disableAllHooks").filter(|(_, off)| *off == true)
                {
                    let fix = format!("remove `disableAllHooks` from {}", file.display());
                    pending.push(Gap::new("all hooks are turned off", fix));
                }
                if claude_setting(project, "/sandbox/enabled").is_none_or(|(_, on)| on != true) {
                    notes.push(
                        "Claude Code's sandbox is off, so a shell command can read the owner key; /sandbox turns it on"
                            .into(),
                    );
                }
            }
            Self::Codex => {
                pending.extend(codex::gaps(project));
                if project.top.join("AGENTS.override.md").is_file() {
                    notes.push(format!("Codex reads AGENTS.override.md in place of {AGENTS}, so copy the block there"));
                }
                notes.extend(codex::own_sandbox(project).map(|choice| {
                    format!("the sandbox is left as {choice} has it: the owner key is not hidden, and state may be writable only through MCP")
                }));
            }
            Self::Cursor => notes.push(
                "loopx cannot hide the owner key from Cursor; use one behind a passphrase".into(),
            ),
        }
        Status {
            installed,
            pending,
            notes,
        }
    }

    fn missing(
        self,
        project: &Project,
        Piece {
            path,
            holds,
            content,
        }: &Piece,
    ) -> Option<Gap> {
        let again = format!("loopx setup {self}");
        match project
            .read(Path::new(path))
            .and_then(|text| text.map_or(Ok(false), |text| content.is_in(&text)))
        {
            Err(problem) => Some(Gap::new(
                problem.at(path).0,
                format!("mend it, then run `{again}`"),
            )),
            Ok(false) => Some(Gap::new(
                format!("{path} lacks some of loopx's part ({holds})"),
                again,
            )),
            Ok(true) => None,
        }
    }

    /// We keep comments in JSON, but only an editor can be relied on to read them.
    fn loose_json(self, project: &Project, Piece { path, content, .. }: &Piece) -> Option<Gap> {
        let needs_strict = self != Self::Cursor && matches!(content, Content::Json(_));
        let text = project
            .read(Path::new(path))
            .ok()?
            .filter(|text| needs_strict && content.value(text).is_ok())?;
        serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}'))
            .is_err()
            .then(|| {
                Gap::new(
                    format!("{path} is not strict JSON, so {self} may not read it"),
                    "take out comments and trailing commas",
                )
            })
    }
}

/// The value that wins among Claude Code's settings files, and its file.
fn claude_setting(project: &Project, pointer: &str) -> Option<(PathBuf, Value)> {
    let users = project.users_file("CLAUDE_CONFIG_DIR", ".claude", "settings.json");
    let layers = [
        CLAUDE_SETTINGS.into(),
        ".claude/settings.json".into(),
        users,
    ];
    layers.into_iter().find_map(|file| {
        project
            .settings(&file)
            .pointer(pointer)
            .map(|value| (file, value.clone()))
    })
}
