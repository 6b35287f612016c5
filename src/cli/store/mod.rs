//! Commands about the store itself: `connect`, `trust`, `verify` and `repair`.

pub mod doctor;
pub mod history;

use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::cli::argv::TEXT;
use crate::cli::ui::object;
use crate::cli::{Outcome, Session};
use crate::model::{AgentId, Invalid, Role, counted};
use crate::ops::{self, Written};
use crate::store::Redaction;
use crate::view::render::Template;
use crate::view::trust;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum TrustCommand {
    /// List the keys and their roles
    List,
    /// Trust a public key, or change its role (owner)
    Add {
        /// An SSH public key, or its .pub file
        key: String,
        #[command(flatten)]
        grant: GrantArgs,
    },
    /// Make and trust a key for a container or CI job, and print it once, for LOOPX_SIGNING_KEY (owner)
    NewKey(GrantArgs),
    /// Stop trusting a key. What it signed before stays valid (owner)
    Revoke {
        /// Its name, fingerprint, text or .pub file
        key: String,
    },
    /// Print an allowed-signers file, for git's gpg.ssh.allowedSignersFile
    Signers,
}

#[derive(Debug, Args)]
pub struct GrantArgs {
    /// agent or owner
    #[arg(long, default_value = "agent")]
    role: Role,
    /// A name for the key
    #[arg(long)]
    name: Option<AgentId>,
}

#[derive(Debug, Args)]
pub struct RepairArgs {
    /// Start a new history from the present state: after a lost owner key or a leaked secret (owner)
    #[arg(long)]
    new_root: bool,
    /// Text that the new history must not hold
    #[arg(long, value_name = TEXT, requires = "new_root")]
    redact: Vec<String>,
}

#[derive(Debug, Args)]
pub struct ConnectArgs {
    /// The remote to look at, by name or URL; by default each, origin first
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// The ref there, if it is neither refs/loopx/state nor the branch loopx/state
    #[arg(long = "ref", value_name = "REF")]
    refname: Option<String>,
    /// Adopt only a state with this root, in place of any that this clone has
    #[arg(long, value_name = "COMMIT", value_parser = root_prefix)]
    root: Option<String>,
}

pub(super) fn root_prefix(text: &str) -> Result<String, Invalid> {
    let fits = text.len() >= 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if fits {
        Ok(text.to_ascii_lowercase())
    } else {
        Err(Invalid::not(text, "a commit id of at least 8 hex digits"))
    }
}

pub fn connect(
    session: &mut Session,
    ConnectArgs {
        remote,
        refname,
        root,
    }: ConnectArgs,
) -> Outcome {
    let written = ops::store::connect::connect(
        &session.open()?,
        &ops::store::connect::StateSource {
            remote,
            refname,
            root,
        },
    )?;
    let connected = &written.value;
    let imports = crate::import::offer::commands(&session.open()?, &written.snapshot.state);
    let next = match &connected.public_key {
        Some(key) if !connected.trusted => {
            format!(
                "This machine can read it. To let it write, the owner runs:\n  loopx trust add '{key}'"
            )
        }
        _ if let Some(offer) = crate::cli::goal::import::offer(&imports) => offer,
        _ if written.snapshot.state.goals.is_empty() => {
            "Next: loopx start-goal --guided".to_owned()
        }
        _ => "Next: loopx status".to_owned(),
    };
    let search = &connected.search;
    let what = match &search.remote {
        Some(remote) if search.adopted => format!("Adopted the state of {remote}"),
        _ => format!(
            "{} the state at refs/loopx/state",
            if connected.created {
                "Created"
            } else {
                "Found"
            }
        ),
    };
    let kept = search.backup_ref.iter().map(|backup| {
        format!("\nThe old state is kept. To bring its goals over: loopx import store {backup}")
    });
    let unasked = search.warning.iter().map(|warning| format!("\n{warning}"));
    let line = format!(
        "{what} (root {}).{}\n{next}",
        connected.root.short(),
        kept.chain(unasked).collect::<String>()
    );
    let hosts = crate::host::setup::on_offer(&session.open()?.store);
    session.ui.wrote(
        &written,
        &object!({ "hosts": hosts, "import_commands": imports }, connected),
        line + &crate::cli::setup::offer(&hosts),
    )
}

impl TrustCommand {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let ctx = session.open()?;
        let mut changed = |written: Written<()>| {
            session.ui.wrote(
                &written,
                &trust::keys(&written.snapshot.state.trust),
                Template::Keys,
            )
        };
        match self {
            Self::Add { key, grant } => changed(ops::share::trust::add(
                &ctx,
                &key,
                grant.role,
                grant.name.as_ref(),
            )?),
            Self::Revoke { key } => changed(ops::share::trust::revoke(&ctx, &key)?),
            Self::List => session
                .ui
                .show(&trust::keys(&ctx.read()?.state.trust), Template::Keys),
            Self::Signers => {
                let trust = ctx.read()?.state.trust;
                let signers = trust::allowed_signers(&trust);
                session.ui.show(
                    &object!({ "signers": signers }, trust::keys(&trust)),
                    signers,
                )
            }
            Self::NewKey(grant) => {
                let (written, public_key, secret) =
                    ops::share::trust::new_key(&ctx, grant.role, grant.name.as_ref())?;
                if !session.ui.is_json() {
                    session.ui.aside(
                        "Keep this key as the secret LOOPX_SIGNING_KEY. It is not stored, and cannot be shown again.\n",
                    );
                }
                let value = object!({ "private_key": secret, "public_key": public_key }, trust::keys(&written.snapshot.state.trust));
                session.ui.wrote(&written, &value, secret)
            }
        }
    }
}

pub fn verify(session: &mut Session) -> Outcome {
    // It draws on a terminal only.
    let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
    bar.set_style(
        ProgressStyle::with_template("Verifying {wide_bar} {pos}/{len}")
            .unwrap_or_else(|_| ProgressStyle::default_bar()),
    );
    let verified = ops::store::repair::verify(&session.open()?, &|done, all| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    let version = verified?.version;
    let line = format!(
        "All {} valid, from the root {} to {}.",
        counted(version.length, "commit"),
        version.root.short(),
        version.commit.short()
    );
    session.ui.show(&object!({ "commits": version.length, "root": version.root, "state_commit": version.commit }), line)
}

pub fn repair(session: &mut Session, args: RepairArgs) -> Outcome {
    let ctx = session.open()?;
    let texts: Vec<String> = args
        .redact
        .iter()
        .map(|text| text.trim().to_owned())
        .collect();
    if texts.iter().any(|text| text.chars().count() < 4) {
        return Err(Invalid::new(
            "--redact needs at least 4 characters, or it would take out too much",
        )
        .into());
    }
    let repaired = if args.new_root {
        ops::store::repair::new_root(&ctx, &Redaction { texts })?
    } else {
        ops::store::repair::repair(&ctx)?
    };
    if let Some(files) = repaired.redacted_files.filter(|_| ctx.options.dry_run) {
        let (root, files) = (repaired.root.short(), counted(files, "file"));
        let line = format!(
            "Dry run: nothing was written. A new root would retire {root}, and redact {files}."
        );
        return session.ui.show(&repaired, line);
    }
    if ctx.options.dry_run && !session.ui.is_json() {
        session
            .ui
            .print("Dry run: nothing was written. Otherwise:\n")?;
    }
    session.ui.show(&repaired, Template::Repair)
}
