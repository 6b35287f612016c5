//! `setup HOST`: put loopx's parts into the host's files, or repair and update them.

use serde::Serialize;

use crate::host::InteractiveHost;
use crate::host::setup::edit::{self, DRY_RUN_HEADING, FileEdit, SetupPlan};
use crate::host::setup::exclude;
use crate::host::setup::parts::SetupPart;
use crate::host::setup::project::ProjectFiles;
use crate::host::setup::status::SetupStatus;
use crate::model::Invalid;
use crate::ops::store::connect::{self, StateSource};
use crate::ops::{Context, Response, Result};
use crate::store::keys::Keys;
use crate::sys::files;
use crate::view::render::{Wording, Words};

pub struct InstallHostRequest {
    pub host: InteractiveHost,
}

#[derive(Serialize)]
pub struct InstallHostResponse {
    /// How the setup stands afterwards. None in a dry run.
    #[serde(flatten)]
    pub status: Option<SetupStatus>,
    pub host: InteractiveHost,
    /// Only in a dry run, since `status` has this key otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub installed: Option<bool>,
    pub changed: bool,
    pub files: Vec<FileEdit>,
}

pub fn install(
    ctx: &Context,
    request: &InstallHostRequest,
) -> Result<Response<InstallHostResponse>> {
    let host = request.host;
    let project = ProjectFiles::of(&ctx.store)?;
    // A file that cannot be edited is refused here, before anything else is made.
    let preview = plan(&project, host)?;
    if ctx.options.dry_run {
        return Ok(Response::read(InstallHostResponse {
            status: None,
            host,
            installed: Some(host.status(&project).installed),
            changed: false,
            files: preview.edits_with_diffs(),
        }));
    }

    ctx.caller
        .require_owner("change an agent's hooks and sandbox")?;
    create_keys_and_folders(ctx, &project)?;
    let files = write_files(ctx, &project, host)?;
    Ok(Response::read(InstallHostResponse {
        status: Some(host.status(&project)),
        host,
        installed: None,
        changed: !files.is_empty(),
        files,
    }))
}

/// Connects if need be. An agent in a sandbox can make neither the keys nor the state's folders.
fn create_keys_and_folders(ctx: &Context, project: &ProjectFiles) -> Result<()> {
    if connect::existing(ctx)?.is_none() {
        connect::establish(ctx, &StateSource::default())?;
    }
    Keys(ctx.env()).agent()?;
    for folder in project.state_folders() {
        files::create_folder(&folder)?;
    }
    Ok(())
}

fn write_files(
    ctx: &Context,
    project: &ProjectFiles,
    host: InteractiveHost,
) -> Result<Vec<FileEdit>> {
    let _lock = ctx.store.lock()?;
    // The plan is made again, since connecting decides whether there is an owner key to hide.
    let plan = plan(project, host)?;
    // The undo record comes first, so that a crash leaves no edit that it does not know of.
    plan.undo.save(project)?;
    exclude::add(project, host)?;
    plan.write_files(project)?;
    Ok(plan.edits)
}

fn plan(project: &ProjectFiles, host: InteractiveHost) -> Result<SetupPlan> {
    let mut plan = SetupPlan::new(project);
    for part in host.parts(project) {
        plan_part(project, &part, &mut plan).map_err(|problem| part.refusal(&problem))?;
    }
    Ok(plan)
}

fn plan_part(
    project: &ProjectFiles,
    part: &SetupPart,
    plan: &mut SetupPlan,
) -> std::result::Result<(), Invalid> {
    let path = project.resolve(part.path)?;
    let current = project.read(&path)?;
    let earlier = plan.undo.files.get(&path);
    let Some(change) = part.content.add(current.as_deref(), earlier)? else {
        return Ok(());
    };
    project.require_writable(&path)?;
    if let Some(folder) = project.empty_folder_above(&path) {
        plan.undo.folders.push(folder);
    }
    let new_text = Some(change.after.clone());
    plan.undo.files.insert(path.clone(), change);
    plan.edits
        .push(FileEdit::new(path, part, current, new_text));
    Ok(())
}

impl Wording for InstallHostResponse {
    fn words(&self) -> Words {
        let host = self.host;
        let mut text = if self.files.is_empty() {
            format!("{host} is set up already.\n")
        } else if self.changed {
            format!("Set up {host} for this project, from its next start:\n")
        } else {
            DRY_RUN_HEADING.to_owned()
        };
        text += &edit::describe(&self.files);
        if self.changed {
            let file = host.layout().sandbox_file;
            text += &format!(
                "Do not commit {file}: it names this machine's folders. This clone now ignores it.\n"
            );
        }
        if let Some(status) = &self.status {
            text += &status.describe();
        }
        text.into()
    }
}
