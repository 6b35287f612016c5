//! `extension install`: pin a folder's files as they are now, and let them run. Installing runs
//! nothing in the folder.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::capability::extension::{Package, installed};
use crate::capability::is_built_in;
use crate::model::{Extension, Invalid, RepoPath};
use crate::ops::goal::workflow::set_extension;
use crate::ops::{Context, Response, Result};
use crate::sys::files;
use crate::view::render::{Wording, Words};

#[derive(Debug)]
pub struct InstallExtensionRequest {
    /// The folder with `extension.toml`, from the working directory.
    pub folder: PathBuf,
}

#[derive(Serialize)]
pub struct InstallExtensionResponse {
    #[serde(flatten)]
    pub extension: Extension,
}

pub fn install(
    ctx: &Context,
    request: &InstallExtensionRequest,
) -> Result<Response<InstallExtensionResponse>> {
    ctx.caller.require_owner("install or enable an extension")?;
    let folder = ctx.env().cwd.join(&request.folder);
    let package = Package::read(&folder)?;
    let name = package.manifest.name;
    if is_built_in(&name) {
        let problem = format!("{name} is built in; give the extension another name");
        return Err(Invalid(problem).into());
    }
    let folder = fs_err::canonicalize(folder)?;
    let extension = Extension {
        name,
        digest: package.digest,
        path: path_in_worktree(ctx, &folder),
        enabled: true,
    };
    let written = set_extension(ctx, &extension.name, Some(&extension))?;
    if extension.path.is_none() && !ctx.options.dry_run {
        installed::remember_folder(ctx, &extension.name, &folder)?;
    }
    let body = InstallExtensionResponse { extension };
    Ok(Response::wrote(ctx, &written, body))
}

fn path_in_worktree(ctx: &Context, folder: &Path) -> Option<RepoPath> {
    let top = ctx.store.repo.top.as_ref()?;
    let path = folder.strip_prefix(top).ok()?;
    Some(RepoPath::from_bytes(files::path_bytes(path)))
}

impl Wording for InstallExtensionResponse {
    fn words(&self) -> Words {
        let name = &self.extension.name;
        let digest = &self.extension.digest.hex()[..12];
        let text = format!(
            "Pinned {name} at {digest}. It runs as you, outside any sandbox.\n\
             Next: loopx capability start {name}"
        );
        text.into()
    }
}
