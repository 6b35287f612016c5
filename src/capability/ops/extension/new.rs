//! `extension new`: write an extension that works, to start from. It needs no repository.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::capability::extension::manifest::{self, MANIFEST_FILE};
use crate::model::{Invalid, WorkflowName, shell_word};
use crate::ops::{Response, Result};
use crate::sys::{Env, fault, files};
use crate::view::render::{Wording, Words};

const MANIFEST_TEXT: &str = include_str!("../../../../templates/extension/extension.toml");
const SCRIPT_TEXT: &str = include_str!("../../../../templates/extension/step.sh");

#[derive(Debug)]
pub struct NewExtensionRequest {
    /// A new or empty folder, from the working directory. Its name becomes the extension's.
    pub folder: PathBuf,
    pub dry_run: bool,
}

#[derive(Serialize)]
pub struct NewExtensionResponse {
    pub name: WorkflowName,
    /// The folder as the request named it.
    pub path: String,
    #[serde(skip)]
    dry_run: bool,
}

pub fn new(env: &Env, request: &NewExtensionRequest) -> Result<Response<NewExtensionResponse>> {
    let folder = env.cwd.join(&request.folder);
    let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = manifest::parse_name(&folder_name)?;
    let with_name = |text: &str| text.replace("{{ name }}", &name).into_bytes();
    let script = with_name(SCRIPT_TEXT);
    if is_occupied(&folder, &script) {
        let problem = format!(
            "{} is not an empty folder; name a new one",
            folder.display()
        );
        return Err(Invalid(problem).into());
    }
    if !request.dry_run {
        // The manifest comes last, so after a kill the folder is whole or can be filled again.
        let script_file = folder.join("step.sh");
        files::remove_if_present(&script_file)?;
        files::create(&script_file, 0o755, &script)?;
        fault::point(env, "scaffold");
        files::create(
            &folder.join(MANIFEST_FILE),
            0o644,
            &with_name(MANIFEST_TEXT),
        )?;
    }
    Ok(Response::read(NewExtensionResponse {
        name,
        path: request.folder.to_string_lossy().into_owned(),
        dry_run: request.dry_run,
    }))
}

/// Whether the path is a file, or a folder with anything in it but the script of an earlier try.
fn is_occupied(path: &Path, script: &[u8]) -> bool {
    let mut entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    let is_ours =
        |file: &Path| file.ends_with("step.sh") && std::fs::read(file).is_ok_and(|it| it == script);
    path.is_file() || entries.any(|entry| !is_ours(&entry.path()))
}

impl Wording for NewExtensionResponse {
    fn words(&self) -> Words {
        let verb = if self.dry_run { "Would write" } else { "Wrote" };
        let path = &self.path;
        let argument = shell_word(path);
        format!("{verb} {path}. Next, as the owner: loopx extension install {argument}").into()
    }
}
