//! `setup HOST --remove`: take loopx's parts out of the host's files.
//!
//! A file that another host's setup shares, such as AGENTS.md, stays until that one is removed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::host::InteractiveHost;
use crate::host::setup::edit::{self, DRY_RUN_HEADING, FileEdit, SetupPlan};
use crate::host::setup::exclude;
use crate::host::setup::parts::SetupPart;
use crate::host::setup::project::ProjectFiles;
use crate::model::Invalid;
use crate::ops::{Context, Response, Result};
use crate::view::render::{Wording, Words};

pub struct RemoveHostRequest {
    pub host: InteractiveHost,
}

#[derive(Serialize)]
pub struct RemoveHostResponse {
    pub host: InteractiveHost,
    pub installed: bool,
    pub changed: bool,
    pub files: Vec<FileEdit>,
}

pub fn remove(ctx: &Context, request: &RemoveHostRequest) -> Result<Response<RemoveHostResponse>> {
    let host = request.host;
    let project = ProjectFiles::of(&ctx.store)?;
    let files = if ctx.options.dry_run {
        plan(&project, host)?.edits_with_diffs()
    } else {
        ctx.caller
            .require_owner("remove an agent's hooks and sandbox rules")?;
        write_files(ctx, &project, host)?
    };
    Ok(Response::read(RemoveHostResponse {
        host,
        installed: host.status(&project).installed,
        changed: !ctx.options.dry_run && !files.is_empty(),
        files,
    }))
}

fn write_files(
    ctx: &Context,
    project: &ProjectFiles,
    host: InteractiveHost,
) -> Result<Vec<FileEdit>> {
    let _lock = ctx.store.lock()?;
    let plan = plan(project, host)?;
    // The undo record goes last, so that a removal which is cut off can be run again.
    plan.write_files(project)?;
    exclude::remove(project, host)?;
    plan.undo.save(project)?;
    Ok(plan.edits)
}

fn plan(project: &ProjectFiles, host: InteractiveHost) -> Result<SetupPlan> {
    let mut plan = SetupPlan::new(project);
    let mut skipped = files_of_other_hosts(project, host);
    for part in parts_to_remove(project, host) {
        // Setup never writes through a link that leaves the project.
        let Ok(path) = project.resolve(part.path) else {
            continue;
        };
        if skipped.contains(&path) {
            continue;
        }
        // Two parts can lead to one file, which must be edited only once.
        skipped.insert(path.clone());
        plan_part(project, &part, path, &mut plan).map_err(|problem| part.refusal(&problem))?;
    }
    Ok(plan)
}

fn files_of_other_hosts(project: &ProjectFiles, host: InteractiveHost) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    for other in InteractiveHost::ALL {
        if other == host || !other.is_set_up(project) {
            continue;
        }
        for part in other.parts(project) {
            files.extend(project.resolve(part.path).ok());
        }
    }
    files
}

/// The parts of a setup made today, and the instructions wherever an earlier one may have put them.
fn parts_to_remove(project: &ProjectFiles, host: InteractiveHost) -> Vec<SetupPart> {
    let mut parts = host.parts(project);
    for path in host.layout().other_instruction_files {
        if project.read(Path::new(path)).is_ok() {
            parts.push(SetupPart::instructions(path));
        }
    }
    parts
}

fn plan_part(
    project: &ProjectFiles,
    part: &SetupPart,
    path: PathBuf,
    plan: &mut SetupPlan,
) -> std::result::Result<(), Invalid> {
    let change = plan.undo.files.remove(&path);
    let current = project.read(&path)?;
    let new_text = part.content.remove(current.as_deref(), change.as_ref())?;
    if new_text != current {
        project.require_writable(&path)?;
        plan.edits
            .push(FileEdit::new(path, part, current, new_text));
    }
    Ok(())
}

impl Wording for RemoveHostResponse {
    fn words(&self) -> Words {
        let host = self.host;
        let heading = if self.files.is_empty() {
            format!("There is no setup of {host} to remove.\n")
        } else if self.changed {
            format!("Removed loopx from {host}:\n")
        } else {
            DRY_RUN_HEADING.to_owned()
        };
        (heading + &edit::describe(&self.files)).into()
    }
}
