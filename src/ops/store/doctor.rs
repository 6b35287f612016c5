//! `doctor`: whether this machine and this repository are fit for loopx. It writes nothing.

use std::sync::Arc;

use serde::Serialize;

use crate::host::setup::{self, Host, Status};
use crate::model::{Explain, Hint, NextStep, Role, Trust, counted, word_enum};
use crate::ops::{Options, caller};
use crate::store::keys::Keys;
use crate::store::{Repo, Store, StoreError};
use crate::sys::git::Git;
use crate::sys::{Env, files};

const OLDEST_GIT: (u32, u32) = (2, 39);

word_enum! {
    Health { Ok = "ok", Warn = "warn", Fail = "fail" }
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Health,
    pub detail: String,
    pub hint: Option<String>,
}

impl Check {
    fn new(name: &'static str, status: Health, detail: impl ToString) -> Self {
        Self {
            name,
            status,
            detail: detail.to_string(),
            hint: None,
        }
    }

    fn hint(self, command: impl Into<String>) -> Self {
        Self {
            hint: Some(command.into()),
            ..self
        }
    }

    fn failed(name: &'static str, status: Health, error: &StoreError) -> Self {
        let hint = match error.explain().hint {
            Hint::Run(next) if next.step != NextStep::Doctor => {
                Some(crate::view::next_step::command_line(&next))
            }
            _ => None,
        };
        Self {
            hint,
            ..Self::new(name, status, error)
        }
    }
}

pub fn doctor(env: &Arc<Env>, options: &Options) -> Vec<Check> {
    let mut checks = vec![git(env), who(env, options), key_files(env)];
    let store = match Repo::discover(env.clone(), &env.cwd) {
        Ok(repo) => Store::uncached(repo),
        Err(error) => {
            checks.push(Check::failed(
                "repository",
                if matches!(error, StoreError::NotARepository(_)) {
                    Health::Warn
                } else {
                    Health::Fail
                },
                &error,
            ));
            return checks;
        }
    };
    checks.push(repository(&store));
    match store.read(env.now()) {
        Ok(snapshot) => {
            let (version, state) = (&snapshot.version, &snapshot.state);
            let detail = format!(
                "{}, {}, root {}",
                counted(state.goals.len(), "goal"),
                counted(version.length, "commit"),
                version.root.short()
            );
            checks.extend([
                Check::new("state", Health::Ok, detail),
                agent_key(env, &state.trust),
                owner_key(env, &state.trust),
            ]);
        }
        Err(error @ StoreError::NotConnected) => {
            checks.push(Check::failed("state", Health::Warn, &error))
        }
        Err(error) => checks.push(Check::failed("state", Health::Fail, &error)),
    }
    checks.extend(
        setup::statuses(&store)
            .into_iter()
            .flat_map(|(host, status)| setup(host, status)),
    );
    checks
}

fn setup(host: Host, Status { pending, notes, .. }: Status) -> Vec<Check> {
    let check = |status, detail: &str| Check::new("setup", status, format!("{host}: {detail}"));
    let live = pending.is_empty().then(|| check(Health::Ok, "live"));
    let gaps = pending
        .into_iter()
        .map(|gap| check(Health::Warn, &gap.problem).hint(gap.fix));
    live.into_iter()
        .chain(gaps)
        .chain(notes.iter().map(|note| check(Health::Warn, note)))
        .collect()
}

fn git(env: &Env) -> Check {
    let text = match Git::new(env, std::path::Path::new("/"), ["version"]).text() {
        Ok(text) => text,
        Err(error) => return Check::new("git", Health::Fail, error),
    };
    let mut numbers = text
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|number| number.parse().ok());
    match numbers.next().zip(numbers.next()) {
        Some(version) if version >= OLDEST_GIT => Check::new("git", Health::Ok, text),
        _ => Check::new(
            "git",
            Health::Fail,
            format!(
                "{text}; loopx needs {}.{} or later",
                OLDEST_GIT.0, OLDEST_GIT.1
            ),
        ),
    }
}

fn who(env: &Env, options: &Options) -> Check {
    let role = match caller::agent_marker(env, options) {
        _ if caller::is_owner(env, options) => "the owner",
        Some(_) => "an agent",
        None => "an agent, since there is no terminal",
    };
    match caller::name(env, options) {
        Ok(name) => Check::new("caller", Health::Ok, format!("{name}, as {role}")),
        Err(error) => Check::new("caller", Health::Fail, error),
    }
}

fn key_files(env: &Env) -> Check {
    let keys = Keys(env);
    let exposed = ["agent.key", "owner.key"]
        .into_iter()
        .filter_map(|name| keys.file(name).ok())
        .find(|file| files::is_exposed(file));
    match (keys.file(""), keys.existing_agent(), exposed) {
        (_, Some(Err(error)), _) | (Err(error), None, _) => {
            Check::failed("keys", Health::Fail, &error)
        }
        (_, _, Some(file)) => {
            Check::new("keys", Health::Warn, "other users can read a private key")
                .hint(format!("chmod 600 {}", file.display()))
        }
        (Ok(folder), found, _) => Check::new(
            "keys",
            Health::Ok,
            format!(
                "{} {}",
                if found.is_some() {
                    "in"
                } else {
                    "will be made in"
                },
                folder.display()
            ),
        ),
        (Err(_), Some(Ok(_)), _) => Check::new("keys", Health::Ok, "from LOOPX_SIGNING_KEY"),
    }
}

fn repository(store: &Store) -> Check {
    let repo = &store.repo;
    let needed = [
        repo.common_dir.join("objects"),
        repo.common_dir.join("refs/loopx"),
        store.local.folder.clone(),
    ];
    let existing = needed
        .iter()
        .filter(|_| !repo.uses_reftable())
        .filter_map(|folder| folder.ancestors().find(|folder| folder.is_dir()));
    match existing
        .chain([needed[0].as_path()])
        .find(|folder| !files::is_writable(folder))
    {
        Some(folder) => Check::failed(
            "repository",
            Health::Warn,
            &StoreError::ReadOnly(folder.display().to_string()),
        ),
        None => Check::new(
            "repository",
            Health::Ok,
            repo.top.as_ref().unwrap_or(&repo.git_dir).display(),
        ),
    }
}

fn agent_key(env: &Env, trust: &Trust) -> Check {
    match Keys(env)
        .existing_agent()
        .and_then(Result::ok)
        .map(|signer| signer.public())
    {
        Some(key) if trust.allows(&key, Role::Agent) => {
            Check::new("agent_key", Health::Ok, "trusted")
        }
        Some(key) => Check::failed("agent_key", Health::Warn, &StoreError::UntrustedKey(key)),
        None => {
            Check::new("agent_key", Health::Warn, "this machine has none yet").hint("loopx connect")
        }
    }
}

/// Says which of the two boundaries the store has.
fn owner_key(env: &Env, trust: &Trust) -> Check {
    let keys = Keys(env);
    let signers: Vec<_> = keys.owners(trust).collect();
    if signers.iter().any(|signer| !signer.is_guarded()) {
        let detail = "a soft boundary: an owner key is a plain file, which stops mistakes but not an agent that means to use it. \
                      For a hard one, trust a key behind a passphrase or a token, and revoke this one";
        return Check::new("owner_key", Health::Warn, detail);
    }
    let detail = match signers.is_empty() {
        true => {
            "a hard boundary: no owner key can be used from here. If every one is lost, the owner can start afresh \
                 with `loopx repair --new-root`"
        }
        false => {
            "a hard boundary, provided that its passphrase, token or ssh-agent is out of the agent's reach"
        }
    };
    Check::new("owner_key", Health::Ok, detail)
}
