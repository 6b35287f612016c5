//! `setup HOST`: loopx's skill, instructions, hooks, MCP server and sandbox rules, in one project's files.
//!
//! Every file is read and its new text worked out before any is written, so a refusal leaves nothing half done.

pub mod codex;
pub mod content;
pub mod doctor;
pub mod document;
pub mod hosts;
pub mod project;
pub mod status;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::content::Memo;
pub use self::hosts::Host;
use self::hosts::Piece;
use self::project::Project;
pub use self::status::Status;
use crate::model::{Invalid, word_enum};
use crate::ops::store::connect;
use crate::ops::{Context, Result};
use crate::store::Store;
use crate::store::keys::Keys;
use crate::sys::files;

word_enum! {
    Action { Create = "create", Update = "update", Delete = "delete" }
}

#[derive(Serialize)]
pub struct Edit {
    /// From the top of the worktree, behind any links.
    pub path: PathBuf,
    pub action: Action,
    pub holds: &'static str,
    /// In a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip)]
    text: Option<String>,
}

impl Edit {
    fn new(
        ctx: &Context,
        path: PathBuf,
        piece: &Piece,
        old: Option<&str>,
        text: Option<String>,
    ) -> Self {
        let action = match (old, &text) {
            (None, _) => Action::Create,
            (_, None) => Action::Delete,
            _ => Action::Update,
        };
        let diff = ctx.options.dry_run.then(|| {
            let diff =
                similar::TextDiff::from_lines(old.unwrap_or(""), text.as_deref().unwrap_or(""));
            diff.unified_diff().context_radius(1).to_string()
        });
        Self {
            path,
            action,
            holds: piece.holds,
            diff,
            text,
        }
    }
}

/// What `--remove` needs, by file. Hosts that share a file share its memo.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    files: BTreeMap<PathBuf, Memo>,
    /// Empty folders that were the user's.
    folders: Vec<PathBuf>,
}

impl Record {
    /// Not in `.git/loopx/`, which we open to the sandbox: what it says is written into settings, by the owner.
    fn file(project: &Project) -> PathBuf {
        project.store.repo.git_dir.join("loopx-setup.json")
    }

    fn load(project: &Project) -> Self {
        std::fs::read(Self::file(project))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    /// Privately, since settings may hold secrets.
    fn save(&self, project: &Project) -> std::io::Result<()> {
        let file = Self::file(project);
        if self.files.is_empty() {
            return if file.exists() {
                fs_err::remove_file(file)
            } else {
                Ok(())
            };
        }
        files::staged(
            &project.store.repo.git_dir,
            "tmp_",
            0o600,
            &serde_json::to_vec(self)?,
        )?
        .persist(file)?;
        Ok(())
    }
}

fn refusal(piece: &Piece, problem: &Invalid) -> Invalid {
    Invalid(format!(
        "{}: {problem}. Nothing was changed; mend that, and run this again",
        piece.path
    ))
}

fn require_writable(project: &Project, path: &Path) -> std::result::Result<(), Invalid> {
    let file = project.top.join(path);
    let folder = file.ancestors().skip(1).find(|folder| folder.exists());
    let is_closed = files::denies_writes(&file) || folder.is_some_and(files::denies_writes);
    if is_closed {
        Err(Invalid::new("it is read-only"))
    } else {
        Ok(())
    }
}

fn plan(ctx: &Context, project: &Project, host: Host) -> Result<(Vec<Edit>, Record)> {
    let (mut edits, mut record) = (vec![], Record::load(project));
    for piece in host.pieces(project) {
        let mut add = || {
            let path = project.resolve(piece.path)?;
            let now = project.read(&path)?;
            if let Some((text, memo)) =
                piece.content.add(now.as_deref(), record.files.get(&path))?
            {
                require_writable(project, &path)?;
                let is_empty = |folder: &&Path| {
                    project
                        .top
                        .join(folder)
                        .read_dir()
                        .is_ok_and(|mut all| all.next().is_none())
                };
                record
                    .folders
                    .extend(path.ancestors().find(is_empty).map(Path::to_owned));
                record.files.insert(path.clone(), memo);
                edits.push(Edit::new(ctx, path, &piece, now.as_deref(), Some(text)));
            }
            Ok(())
        };
        add().map_err(|problem| refusal(&piece, &problem))?;
    }
    Ok((edits, record))
}

/// All new texts are staged first, so a full disk changes no file. Each keeps its permissions.
fn write(project: &Project, edits: &[Edit], record: &Record) -> std::io::Result<()> {
    let mut staged = vec![];
    for (file, text) in edits
        .iter()
        .filter_map(|edit| Some((project.top.join(&edit.path), edit.text.as_ref()?)))
    {
        let old = file.metadata().ok().map(|metadata| metadata.permissions());
        let mode = if old.is_some() { 0o600 } else { 0o666 };
        let new = files::staged(
            file.parent().unwrap_or(project.top),
            "tmp_",
            mode,
            text.as_bytes(),
        )?;
        old.map(|permissions| new.as_file().set_permissions(permissions))
            .transpose()?;
        staged.push((new, file));
    }
    staged
        .into_iter()
        .try_for_each(|(new, file)| new.persist(file).map(drop))?;
    for edit in edits.iter().filter(|edit| edit.text.is_none()) {
        fs_err::remove_file(project.top.join(&edit.path))?;
        let made = edit
            .path
            .ancestors()
            .skip(1)
            .take_while(|folder| !record.folders.iter().any(|own| own == folder));
        // The first folder that holds anything else ends it.
        let _ = made
            .into_iter()
            .try_for_each(|folder| std::fs::remove_dir(project.top.join(folder)));
    }
    Ok(())
}

/// Connects if need be, since a sandboxed agent can make neither the keys nor the state's folders.
pub fn install(ctx: &Context, host: Host) -> Result<Vec<Edit>> {
    let project = Project::of(&ctx.store)?;
    let (preview, _) = plan(ctx, &project, host)?;
    if ctx.options.dry_run {
        return Ok(preview);
    }
    ctx.caller
        .require_owner("change an agent's hooks and sandbox")?;
    if connect::existing(ctx)?.is_none() {
        connect::establish(ctx, &connect::StateSource::default())?;
    }
    Keys(ctx.env()).agent()?;
    project
        .state_folders()
        .iter()
        .try_for_each(|folder| files::create_folder(folder))?;
    let _lock = ctx.store.lock()?;
    // Connecting decides whether this machine has an owner key to hide.
    let (edits, record) = plan(ctx, &project, host)?;
    record.save(&project)?;
    write(&project, &edits, &record)?;
    Ok(edits)
}

/// A file that another host's setup shares is left for that one's removal.
pub fn remove(ctx: &Context, host: Host) -> Result<Vec<Edit>> {
    let project = Project::of(&ctx.store)?;
    if !ctx.options.dry_run {
        ctx.caller
            .require_owner("remove an agent's hooks and sandbox rules")?;
    }
    let _lock = (!ctx.options.dry_run)
        .then(|| ctx.store.lock())
        .transpose()?;
    let others = Host::ALL
        .into_iter()
        .filter(|other| *other != host && other.is_set_up(&project));
    let shared = others
        .flat_map(|other| other.pieces(&project))
        .filter_map(|piece| project.resolve(piece.path).ok());
    let (mut settled, mut edits, mut record): (Vec<_>, _, _) =
        (shared.collect(), vec![], Record::load(&project));
    let former = host
        .former_pieces()
        .into_iter()
        .filter(|piece| project.read(Path::new(piece.path)).is_ok());
    for piece in host.pieces(&project).into_iter().chain(former) {
        // Setup never wrote through a link that leaves the project.
        let Some(path) = project
            .resolve(piece.path)
            .ok()
            .filter(|path| !settled.contains(path))
        else {
            continue;
        };
        settled.push(path.clone());
        let memo = record.files.remove(&path);
        let mut take_out = || {
            let now = project.read(&path)?;
            let text = piece.content.remove(now.as_deref(), memo.as_ref())?;
            if text != now {
                require_writable(&project, &path)?;
                edits.push(Edit::new(ctx, path.clone(), &piece, now.as_deref(), text));
            }
            Ok(())
        };
        take_out().map_err(|problem| refusal(&piece, &problem))?;
    }
    if !ctx.options.dry_run {
        write(&project, &edits, &record)?;
        record.save(&project)?;
    }
    Ok(edits)
}

pub fn status(store: &Store, host: Host) -> Result<Status> {
    Ok(host.status(&Project::of(store)?))
}

/// The hosts that are set up here.
pub fn statuses(store: &Store) -> Vec<(Host, Status)> {
    let Ok(project) = Project::of(store) else {
        return vec![];
    };
    Host::ALL
        .into_iter()
        .filter(|host| host.is_set_up(&project))
        .map(|host| (host, host.status(&project)))
        .collect()
}

/// The hosts that the user seems to have, and that are not set up here.
pub fn on_offer(store: &Store) -> Vec<Host> {
    let Ok(project) = Project::of(store) else {
        return vec![];
    };
    Host::ALL
        .into_iter()
        .filter(|host| host.is_seen(&project) && !host.is_set_up(&project))
        .collect()
}
