//! `setup git`: two conveniences in this repository's git config. loopx itself needs neither.

use serde::Serialize;

use crate::ops::{Context, Result};
use crate::store::{LocalRecord, StoreError};
use crate::sys::files;
use crate::view::trust;

const SIGNERS_KEY: &str = "gpg.ssh.allowedSignersFile";

/// What the repository's config held before, for `--remove`.
#[derive(Default, Serialize, serde::Deserialize)]
struct Before {
    signers: Option<String>,
    refspec: Option<(String, String)>,
}

#[derive(Serialize)]
pub struct GitSetup {
    /// Each as `key = value`.
    pub settings: Vec<String>,
}

fn config(ctx: &Context, args: &[&str]) -> std::result::Result<String, StoreError> {
    Ok(ctx.store.repo.git(["config"].iter().chain(args)).text()?)
}

fn signers_file(ctx: &Context) -> String {
    ctx.store
        .local
        .allowed_signers_file()
        .to_string_lossy()
        .into_owned()
}

pub fn is_installed(ctx: &Context) -> bool {
    config(ctx, &["--local", "--get", SIGNERS_KEY]).is_ok_and(|file| file == signers_file(ctx))
}

pub fn remove(ctx: &Context) -> Result<()> {
    let Some(before) = ctx
        .store
        .local
        .load::<Before>(LocalRecord::GitSetup)
        .filter(|_| !ctx.options.dry_run)
    else {
        return Ok(());
    };
    if is_installed(ctx) {
        config(
            ctx,
            &before
                .signers
                .as_ref()
                .map_or(vec!["--local", "--unset", SIGNERS_KEY], |file| {
                    vec!["--local", SIGNERS_KEY, file]
                }),
        )?;
    }
    if let Some((key, refspec)) = &before.refspec {
        // The user may have removed it already.
        let _ = config(
            ctx,
            &["--local", "--fixed-value", "--unset-all", key, refspec],
        );
    }
    Ok(ctx.store.local.remove(LocalRecord::GitSetup)?)
}

/// Running it again takes in new keys, the state's and the user's.
pub fn install(ctx: &Context) -> Result<GitSetup> {
    let snapshot = ctx.read()?;
    remove(ctx)?;
    let names = ctx.store.repo.remote_names()?;
    let remote = ctx
        .store
        .remote_state()
        .map(|contact| contact.remote)
        .filter(|remote| names.contains(&remote.name));
    // The star keeps `git fetch` working where the remote has no such ref. The target is never the state ref itself.
    let refspec = remote.map(|remote| {
        (
            format!("remote.{}.fetch", remote.name),
            format!("+{}*:{}*", remote.refname, remote.tracking_ref()),
        )
    });
    let file = signers_file(ctx);
    let settings = [(SIGNERS_KEY.to_owned(), file.clone())]
        .into_iter()
        .chain(refspec.clone());
    let setup = GitSetup {
        settings: settings
            .map(|(key, value)| format!("{key} = {value}"))
            .collect(),
    };
    if ctx.options.dry_run {
        return Ok(setup);
    }
    // git takes one signers file, so ours starts with a copy of the user's.
    let own = config(ctx, &["--type=path", "--get", SIGNERS_KEY])
        .ok()
        .filter(|own| *own != file);
    let own = own
        .map(|own| {
            files::read_if_present(
                &ctx.store
                    .repo
                    .top
                    .as_ref()
                    .unwrap_or(&ctx.env().cwd)
                    .join(own),
            )
        })
        .transpose()?
        .flatten();
    files::replace(
        file.as_ref(),
        &[
            own.unwrap_or_default(),
            format!("\n{}", trust::allowed_signers(&snapshot.state.trust)).into_bytes(),
        ]
        .concat(),
    )?;
    let signers = config(ctx, &["--local", "--get", SIGNERS_KEY])
        .ok()
        .filter(|own| *own != file);
    ctx.store.local.save(
        LocalRecord::GitSetup,
        &Before {
            signers,
            refspec: refspec.clone(),
        },
    )?;
    config(ctx, &["--local", SIGNERS_KEY, &file])?;
    refspec
        .map(|(key, refspec)| config(ctx, &["--local", "--add", &key, &refspec]))
        .transpose()?;
    Ok(setup)
}
