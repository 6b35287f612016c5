//! Extensions: capabilities in a folder, which run only as the owner pinned them.

mod package;
mod protocol;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::package::Package;
use crate::capability::{Step, provider, registry};
use crate::kernel::goal::workflow::Proposal;
use crate::kernel::{Refusal, State};
use crate::model::{
    Extension, FaultKind, Invalid, ProviderFault, RepoPath, Terms, Text, WorkflowConfig,
    WorkflowName,
};
use crate::ops::goal::{NewGoal, workflow};
use crate::ops::{Context, Result, Written};
use crate::store::LocalRecord;
use crate::sys::files;

const PROTOCOL: u32 = 1;
const SCAFFOLD: [(&str, u32, &str); 2] = [
    (
        "extension.toml",
        0o644,
        include_str!("../../../templates/extension/extension.toml"),
    ),
    (
        "step.sh",
        0o755,
        include_str!("../../../templates/extension/step.sh"),
    ),
];

fn installed<'a>(
    state: &'a State,
    name: &WorkflowName,
) -> std::result::Result<&'a Extension, Refusal> {
    let found = state
        .settings
        .extensions
        .iter()
        .find(|extension| extension.name == *name);
    found.ok_or_else(|| Refusal::NotFound {
        kind: crate::model::Noun::Extension,
        id: name.to_string(),
    })
}

fn folder(ctx: &Context, extension: &Extension) -> Result<PathBuf> {
    let name = &extension.name;
    let elsewhere =
        format!("{name} is not on this machine; the owner runs `loopx extension install DIR` here");
    match &extension.path {
        Some(path) => Ok(ctx
            .workspace()?
            .top
            .join(files::path_from_bytes(&path.to_bytes()))),
        None => Ok(ctx
            .store
            .local
            .load(LocalRecord::ExtensionSource(name))
            .ok_or(ProviderFault::new(FaultKind::Missing, elsewhere))?),
    }
}

/// The package, if it is enabled and is what the owner pinned.
pub(super) fn open(ctx: &Context, extension: &Extension) -> Result<Package> {
    let fault = |kind, what: &str| {
        ProviderFault::new(
            kind,
            format!(
                "{0} {what}; the owner runs `loopx extension enable {0}`",
                extension.name
            ),
        )
    };
    if !extension.enabled {
        return Err(fault(FaultKind::Disabled, "is disabled").into());
    }
    let package = Package::read(&folder(ctx, extension)?)
        .map_err(|it| ProviderFault::new(FaultKind::Missing, it))?;
    if package.digest != extension.digest {
        return Err(fault(FaultKind::Changed, "has changed since it was pinned").into());
    }
    Ok(package)
}

/// Writes an extension that works, named after its folder.
pub fn scaffold(folder: &Path, dry_run: bool) -> Result<WorkflowName> {
    let name = package::name(&folder.file_name().unwrap_or_default().to_string_lossy())?;
    if folder.is_file()
        || std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
    {
        return Err(Invalid(format!(
            "{} is not an empty folder; name a new one",
            folder.display()
        ))
        .into());
    }
    for (file, mode, text) in SCAFFOLD.into_iter().filter(|_| !dry_run) {
        files::create(
            &folder.join(file),
            mode,
            text.replace("{{ name }}", &name).as_bytes(),
        )?;
    }
    Ok(name)
}

/// Pins a folder as it is now, and enables it. Nothing in it is run.
pub fn install(ctx: &Context, folder: &Path) -> Result<(Extension, Written<()>)> {
    ctx.caller.require_owner("install or enable an extension")?;
    let Package {
        manifest, digest, ..
    } = Package::read(folder)?;
    if registry::is_built_in(&manifest.name) {
        return Err(Invalid(format!(
            "{} is built in; give the extension another name",
            manifest.name
        ))
        .into());
    }
    let folder = fs_err::canonicalize(folder)?;
    let inside = ctx
        .store
        .repo
        .top
        .as_ref()
        .and_then(|top| folder.strip_prefix(top).ok());
    let path = inside.map(|path| RepoPath::from_bytes(files::path_bytes(path)));
    let extension = Extension {
        name: manifest.name,
        digest,
        path,
        enabled: true,
    };
    let written = workflow::set_extension(ctx, &extension.name, Some(&extension))?;
    if extension.path.is_none() && !ctx.options.dry_run {
        ctx.store
            .local
            .save(LocalRecord::ExtensionSource(&extension.name), &folder)?;
    }
    Ok((extension, written))
}

pub fn enable(ctx: &Context, name: &WorkflowName) -> Result<(Extension, Written<()>)> {
    install(ctx, &folder(ctx, installed(&ctx.read()?.state, name)?)?)
}

/// Removing one leaves its folder, and what it has added to goals.
pub fn withdraw(ctx: &Context, name: &WorkflowName, remove: bool) -> Result<Written<()>> {
    let disabled = Extension {
        enabled: false,
        ..installed(&ctx.read()?.state, name)?.clone()
    };
    workflow::set_extension(ctx, name, (!remove).then_some(&disabled))
}

/// The goal's terms are the user's alone: an extension has no say in them.
pub fn goal(
    ctx: &Context,
    name: &WorkflowName,
    settings: BTreeMap<String, Text>,
    given: NewGoal,
) -> Result<NewGoal> {
    let state = ctx.read()?.state;
    let unknown = |_| Refusal::NotFound {
        kind: crate::model::Noun::Capability,
        id: name.to_string(),
    };
    let manifest = open(ctx, installed(&state, name).map_err(unknown)?)?.manifest;
    let workflow = WorkflowConfig {
        name: name.clone(),
        settings,
        commands: vec![],
        cadence: manifest.cadence,
    };
    let objective = given.terms.objective.or(Some(manifest.description));
    let terms = Terms {
        objective,
        workflow: Some(Box::new(workflow)),
        ..given.terms
    };
    Ok(NewGoal {
        id: given.id.or_else(|| name.parse().ok()),
        terms,
        todos: given.todos,
    })
}

pub(super) fn step(step: Step) -> Result<Vec<Proposal>> {
    let Step {
        ctx,
        snapshot,
        workflow,
        ..
    } = step;
    let extension = installed(&snapshot.state, &workflow.name);
    let package = open(
        ctx,
        extension.map_err(|gone| ProviderFault::new(FaultKind::Missing, gone))?,
    )?;
    let (workspace, copy) = (
        ctx.workspace()?,
        package.unpack(&ctx.store.local.extensions_folder())?,
    );
    let mut command = workspace.child(copy.path().join(&package.manifest.executable));
    command.env("LOOPX_EXTENSION_DIR", copy.path());
    let request =
        serde_json::to_string(&protocol::Request::of(step)).map_err(std::io::Error::from)?;
    let output = provider::call(ctx, command, &(request + "\n"), package.manifest.timeout)?;
    if output.code != 0 {
        let last_words = Text::tail(&workspace.tidy(&output.stderr), 200);
        let detail = format!(
            "{} failed with exit {}: {last_words}",
            workflow.name, output.code
        );
        return Err(ProviderFault::new(FaultKind::Failed, detail).into());
    }
    let mut proposals = protocol::read_answer(&output.stdout)?;
    for proposal in proposals
        .iter_mut()
        .filter(|it| it.gate.as_ref().is_some_and(|gate| gate.command.is_some()))
    {
        proposal.code = Some(workspace.observe()?);
    }
    Ok(proposals)
}
