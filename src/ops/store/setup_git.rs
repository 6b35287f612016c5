//! `setup git`: two conveniences in this repository's git config. loopx itself needs neither.
//!
//! An allowed-signers file lets `git log --show-signature` name the state's keys, and a refspec
//! makes `git fetch` bring the shared state to a tracking ref. What was changed is saved in the
//! clone, so that `--remove` can put the config back as it was.

use serde::{Deserialize, Serialize};

use crate::model::{ErrorCode, NextStep, Trust};
use crate::ops::share::remote;
use crate::ops::{BadNews, Context, Response, Result};
use crate::store::{LocalRecord, StoreError};
use crate::sys::files;
use crate::view::next_step::command_line;
use crate::view::render::{Wording, Words};
use crate::view::trust::allowed_signers;

const SIGNERS_KEY: &str = "gpg.ssh.allowedSignersFile";

#[derive(Clone, Copy, Debug)]
pub enum SetupGitRequest {
    /// Installing again takes in new keys, both the state's and the user's.
    Install,
    Remove,
    /// Only say whether it is installed.
    Check,
}

#[derive(Serialize)]
pub struct SetupGitResponse {
    /// For a check that finds it missing.
    #[serde(flatten)]
    pub failure: Option<BadNews>,
    /// What an install sets, each as `key = value`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<String>,
    pub installed: bool,
    #[serde(skip)]
    request: SetupGitRequest,
    #[serde(skip)]
    dry_run: bool,
}

/// What `--remove` must undo. It is saved in the clone, so its form is a stored format.
#[derive(Serialize, Deserialize)]
struct Undo {
    /// The signers file that the repository's config named before.
    signers: Option<String>,
    /// The config key and the value of the refspec that was added.
    refspec: Option<(String, String)>,
}

/// One line of git's config.
struct ConfigLine {
    key: String,
    value: String,
}

pub fn setup_git(ctx: &Context, request: SetupGitRequest) -> Result<Response<SetupGitResponse>> {
    let mut body = SetupGitResponse {
        failure: None,
        settings: vec![],
        installed: false,
        request,
        dry_run: ctx.options.dry_run,
    };
    match request {
        SetupGitRequest::Install => {
            body.settings = install(ctx)?;
            body.installed = !ctx.options.dry_run;
        }
        SetupGitRequest::Remove => remove(ctx)?,
        SetupGitRequest::Check => {
            body.installed = is_installed(ctx);
            if !body.installed {
                body.failure = Some(BadNews {
                    error_code: ErrorCode::NotFound,
                    error: "git is not set up".to_owned(),
                    hint: command_line(&NextStep::HelpOf(&["setup"]).into()),
                });
            }
        }
    }
    let ok = body.failure.is_none();
    Ok(Response::read(body).with_verdict(ok))
}

fn is_installed(ctx: &Context) -> bool {
    let configured = git_config(ctx, &["--local", "--get", SIGNERS_KEY]);
    configured.is_ok_and(|file| file == signers_file(ctx))
}

/// Returns the settings, each as `key = value`.
fn install(ctx: &Context) -> Result<Vec<String>> {
    let snapshot = ctx.read()?;
    remove(ctx)?;
    let file = signers_file(ctx);
    let refspec = refspec(ctx)?;
    let mut settings = vec![format!("{SIGNERS_KEY} = {file}")];
    if let Some(ConfigLine { key, value }) = &refspec {
        settings.push(format!("{key} = {value}"));
    }
    if ctx.options.dry_run {
        return Ok(settings);
    }

    write_signers_file(ctx, &snapshot.state.trust)?;
    let undo = Undo {
        signers: users_signers_file(ctx, "--local"),
        refspec: refspec
            .as_ref()
            .map(|line| (line.key.clone(), line.value.clone())),
    };
    ctx.store.local.save(LocalRecord::GitSetup, &undo)?;
    git_config(ctx, &["--local", SIGNERS_KEY, &file])?;
    if let Some(ConfigLine { key, value }) = &refspec {
        git_config(ctx, &["--local", "--add", key, value])?;
    }
    Ok(settings)
}

fn remove(ctx: &Context) -> Result<()> {
    if ctx.options.dry_run {
        return Ok(());
    }
    let Some(undo) = ctx.store.local.load::<Undo>(LocalRecord::GitSetup) else {
        return Ok(());
    };
    // If the user has named another signers file since, that stays.
    if is_installed(ctx) {
        match &undo.signers {
            Some(file) => git_config(ctx, &["--local", SIGNERS_KEY, file])?,
            None => git_config(ctx, &["--local", "--unset", SIGNERS_KEY])?,
        };
    }
    if let Some((key, value)) = &undo.refspec {
        // The user may have removed it already.
        let _ = git_config(
            ctx,
            &["--local", "--fixed-value", "--unset-all", key, value],
        );
    }
    Ok(ctx.store.local.remove(LocalRecord::GitSetup)?)
}

/// The refspec to add. None unless the state's remote is one that git has configured.
fn refspec(ctx: &Context) -> Result<Option<ConfigLine>> {
    let configured = ctx.store.repo.remote_names()?;
    let remote = remote::in_use(ctx).filter(|remote| configured.contains(&remote.name));
    // The `*` keeps `git fetch` working where the remote has no such ref. The target is a tracking
    // ref, since only verified commits may reach the state ref.
    Ok(remote.map(|remote| ConfigLine {
        key: format!("remote.{}.fetch", remote.name),
        value: format!("+{}*:{}*", remote.refname, remote.tracking_ref()),
    }))
}

/// git takes only one signers file, so ours starts with a copy of the user's.
fn write_signers_file(ctx: &Context, trust: &Trust) -> Result<()> {
    let mut content = vec![];
    if let Some(users_file) = users_signers_file(ctx, "--type=path") {
        let folder = ctx.store.repo.top.as_ref().unwrap_or(&ctx.env().cwd);
        content = files::read_if_present(&folder.join(users_file))?.unwrap_or_default();
    }
    content.push(b'\n');
    content.extend(allowed_signers(trust).into_bytes());
    files::replace(signers_file(ctx).as_ref(), &content)?;
    Ok(())
}

/// The signers file that `git config` gives with this flag, unless that is ours.
fn users_signers_file(ctx: &Context, flag: &str) -> Option<String> {
    let configured = git_config(ctx, &[flag, "--get", SIGNERS_KEY]).ok();
    configured.filter(|file| *file != signers_file(ctx))
}

fn signers_file(ctx: &Context) -> String {
    let file = ctx.store.local.allowed_signers_file();
    file.to_string_lossy().into_owned()
}

fn git_config(ctx: &Context, args: &[&str]) -> std::result::Result<String, StoreError> {
    Ok(ctx.store.repo.git(["config"].iter().chain(args)).text()?)
}

impl Wording for SetupGitResponse {
    fn words(&self) -> Words {
        let text = match self.request {
            SetupGitRequest::Install => {
                let verb = if self.dry_run { "Would set" } else { "Set" };
                let settings = self.settings.join("\n  ");
                format!("{verb} in this repository's git config:\n  {settings}")
            }
            SetupGitRequest::Remove => {
                let verb = if self.dry_run {
                    "Would remove"
                } else {
                    "Removed"
                };
                format!("{verb} loopx's settings from this repository's git config.")
            }
            SetupGitRequest::Check => {
                let verb = if self.installed { "is" } else { "is not" };
                format!("git {verb} set up.")
            }
        };
        text.into()
    }
}
