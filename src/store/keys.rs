//! This user's keys, and signing with them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey, SshSig};

use crate::model::{Invalid, PublicKey, Role, Trust, excerpt};
use crate::store::{Result, StoreError};
use crate::sys::process::{Exit, Supervised, Tail};
use crate::sys::{Env, files};

/// The one secret in the key folder that is not a key.
pub const WEBHOOK_FILE: &str = "webhook.json";
const NAMESPACE: &str = "git";
/// Time to type a passphrase or touch a token, unless `LOOPX_SIGN_TIMEOUT` gives other seconds.
const SIGN_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_KEY_FILE: usize = 64 * 1024;

pub enum Signer {
    /// A plain Ed25519 key, which signs in this process.
    Plain(Box<PrivateKey>),
    /// Any other key, which signs through `ssh-keygen`. `guarded`: by a passphrase, a token or ssh-agent.
    External {
        key: PublicKey,
        file: Option<PathBuf>,
        guarded: bool,
    },
}

fn failed(doing: &str, problem: impl std::fmt::Display) -> StoreError {
    StoreError::Signing(format!("cannot {doing}: {problem}"))
}

fn public_of(key: &ssh_key::public::KeyData) -> PublicKey {
    PublicKey(
        ssh_key::PublicKey::new(key.clone(), "")
            .to_openssh()
            .unwrap_or_default(),
    )
}

/// The key in a line of a `.pub` file.
pub fn parse_public(text: &str) -> std::result::Result<PublicKey, Invalid> {
    if text.contains("PRIVATE KEY") {
        return Err(Invalid::new(
            "that is a private key; give the .pub file beside it",
        ));
    }
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let key = ssh_key::PublicKey::from_openssh(&line)
        .map_err(|_| Invalid::not(text, "an SSH public key, or a file that holds one"))?;
    if matches!(
        key.algorithm(),
        ssh_key::Algorithm::Dsa
            | ssh_key::Algorithm::Other(_)
            | ssh_key::Algorithm::Ecdsa {
                curve: ssh_key::EcdsaCurve::NistP521
            }
    ) {
        return Err(Invalid(format!(
            "{} keys are not supported; use Ed25519, RSA, or ECDSA with 256 or 384 bits",
            key.algorithm()
        )));
    }
    Ok(public_of(key.key_data()))
}

pub fn fingerprint(key: &PublicKey) -> String {
    ssh_key::PublicKey::from_openssh(key)
        .map(|key| key.fingerprint(HashAlg::Sha256).to_string())
        .unwrap_or_default()
}

/// The key that made a signature, if it is good for this message.
pub(super) fn signed_by(message: &[u8], signature: &[u8]) -> Option<PublicKey> {
    let signature = SshSig::from_pem(signature).ok()?;
    ssh_key::PublicKey::from(signature.public_key().clone())
        .verify(NAMESPACE, message, &signature)
        .ok()?;
    Some(public_of(signature.public_key()))
}

/// A new Ed25519 key: the text of its private file, and its public half.
pub fn generate(comment: &str) -> Result<(String, PublicKey)> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| failed("make a key", error))?;
    let key = PrivateKey::new(Ed25519Keypair::from_seed(&seed).into(), comment)
        .map_err(|error| failed("make a key", error))?;
    let text = key
        .to_openssh(LineEnding::LF)
        .map_err(|error| failed("make a key", error))?;
    Ok((text.to_string(), public_of(key.public_key().key_data())))
}

impl Signer {
    /// A private key, or a public one whose private half is in ssh-agent.
    fn from_file(file: &Path) -> Result<Self> {
        let doing = format!("read the key {}", file.display());
        let bytes = std::fs::File::open(file)
            .and_then(|file| files::read_bounded(file, MAX_KEY_FILE))
            .map_err(|error| failed(&doing, error))?;
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        match PrivateKey::from_openssh(text.trim()) {
            Ok(key) if !key.is_encrypted() && key.algorithm() == ssh_key::Algorithm::Ed25519 => {
                Ok(Self::Plain(Box::new(key)))
            }
            Ok(key) => {
                let guarded = key.is_encrypted() || key.algorithm().as_str().starts_with("sk-");
                Ok(Self::External {
                    key: public_of(key.public_key().key_data()),
                    file: Some(file.to_owned()),
                    guarded,
                })
            }
            Err(_) => parse_public(&text)
                .map(|key| Self::External {
                    key,
                    file: Some(file.to_owned()),
                    guarded: true,
                })
                .map_err(|_| failed(&doing, "it is not an OpenSSH key")),
        }
    }

    /// A variable that holds a key's path or, as CI secrets do, the key itself.
    fn from_variable(env: &Env, name: &str) -> Option<Result<Self>> {
        let value = env.var(name)?;
        let Some((_, body)) = value.split_once("-----BEGIN OPENSSH PRIVATE KEY-----") else {
            // The value may be a mangled secret, so it is not repeated.
            return Some(Self::from_file(&env.cwd.join(value)).map_err(|_| {
                failed(
                    &format!("use {name}"),
                    "it is neither an OpenSSH key nor a file that holds one",
                )
            }));
        };
        // Secret stores turn line breaks into spaces or `\n`.
        let body: Vec<char> = body
            .split("-----")
            .next()
            .unwrap_or("")
            .replace("\\n", "")
            .chars()
            .filter(|c| !c.is_whitespace())
            .collect();
        let lines: String = body
            .chunks(70)
            .flat_map(|line| line.iter().chain(&['\n']))
            .collect();
        let key = PrivateKey::from_openssh(format!(
            "-----BEGIN OPENSSH PRIVATE KEY-----\n{lines}-----END OPENSSH PRIVATE KEY-----\n"
        ));
        let key = key
            .ok()
            .filter(|key| !key.is_encrypted() && key.algorithm() == ssh_key::Algorithm::Ed25519);
        Some(key.map(|key| Self::Plain(Box::new(key))).ok_or_else(|| {
            failed(
                &format!("use {name}"),
                "it is not an Ed25519 key without a passphrase",
            )
        }))
    }

    pub fn public(&self) -> PublicKey {
        match self {
            Self::Plain(key) => public_of(key.public_key().key_data()),
            Self::External { key, .. } => key.clone(),
        }
    }

    /// Whether signing may wait for a person.
    pub fn is_slow(&self) -> bool {
        matches!(self, Self::External { .. })
    }

    /// Whether reading a file is not enough to sign with it.
    pub fn is_guarded(&self) -> bool {
        matches!(self, Self::External { guarded: true, .. })
    }

    pub(super) fn sign(&self, env: &Env, message: &[u8]) -> Result<String> {
        let (key, file) = match self {
            Self::Plain(key) => {
                let signature = key
                    .sign(NAMESPACE, HashAlg::Sha512, message)
                    .and_then(|signature| signature.to_pem(LineEnding::LF));
                return signature.map_err(|error| failed("sign", error));
            }
            Self::External { key, file, .. } => (key, file),
        };
        let signature = sign_outside(env, key, file.as_deref(), message)
            .map_err(|error| failed("sign with ssh-keygen", error))?;
        if signed_by(message, signature.as_bytes()).as_ref() == Some(key) {
            Ok(signature)
        } else {
            Err(failed("sign with ssh-keygen", "its signature is not valid"))
        }
    }
}

fn sign_outside(
    env: &Env,
    key: &PublicKey,
    file: Option<&Path>,
    message: &[u8],
) -> std::io::Result<String> {
    let scratch = tempfile::tempdir()?;
    let (public, payload) = (
        scratch.path().join("key.pub"),
        scratch.path().join("commit"),
    );
    fs_err::write(&public, format!("{key}\n"))?;
    fs_err::write(&payload, message)?;
    let mut command = env.command("ssh-keygen", scratch.path());
    command
        .args(["-Y", "sign", "-n", NAMESPACE, "-f"])
        .arg(file.unwrap_or(&public))
        .arg(&payload);
    if !env.terminal {
        command.stdin(std::process::Stdio::null());
    }
    let limit = env
        .var("LOOPX_SIGN_TIMEOUT")
        .and_then(|seconds| seconds.parse().ok())
        .map_or(SIGN_TIMEOUT, Duration::from_secs);
    let mut errors = Tail::new(2000);
    let exit = Supervised::spawn_in_foreground(command)?.wait(limit, |_, chunk| {
        errors.push(chunk);
        // A token asks to be touched.
        if env.terminal && chunk.windows(8).any(|word| word == b"presence") {
            eprintln!("Touch your security key to sign.");
        }
    })?;
    match exit {
        Exit::Code(0) => fs_err::read_to_string(scratch.path().join("commit.sig")),
        Exit::TimedOut => Err(std::io::Error::other(format!(
            "it did not answer within {} s",
            limit.as_secs()
        ))),
        _ => Err(std::io::Error::other(excerpt(&errors.text(), 300))),
    }
}

/// The keys in the user's config folder, and those that the environment names.
pub struct Keys<'a>(pub &'a Env);

impl Keys<'_> {
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        let folder = self.0.config_dir().ok_or_else(|| {
            failed(
                "find the key folder",
                "neither XDG_CONFIG_HOME nor HOME is set",
            )
        })?;
        Ok(folder.join(name))
    }

    /// The default key for a role, made on first use.
    fn own(&self, role: Role) -> Result<Signer> {
        let (private, public) = (
            self.file(&format!("{role}.key"))?,
            self.file(&format!("{role}.key.pub"))?,
        );
        if !private.exists() {
            let (secret, _) = generate(&format!("loopx {role}"))?;
            let cannot = |error| failed(&format!("create {}", private.display()), error);
            files::create_secret(&private, secret.as_bytes()).map_err(cannot)?;
            files::replace(
                &public,
                format!("{} loopx {role}\n", Signer::from_file(&private)?.public()).as_bytes(),
            )
            .map_err(cannot)?;
        }
        Signer::from_file(&private)
    }

    pub fn agent(&self) -> Result<Signer> {
        Signer::from_variable(self.0, "LOOPX_SIGNING_KEY").unwrap_or_else(|| self.own(Role::Agent))
    }

    /// The agent key, if there is one. Nothing is made.
    pub fn existing_agent(&self) -> Option<Result<Signer>> {
        let file = || self.file("agent.key").ok().filter(|file| file.exists());
        Signer::from_variable(self.0, "LOOPX_SIGNING_KEY")
            .or_else(|| file().map(|file| Signer::from_file(&file)))
    }

    /// The default owner key, if there is one. Its public half will do, since a sandbox may hide the other.
    pub fn existing_owner(&self) -> Option<Signer> {
        ["owner.key", "owner.key.pub"]
            .into_iter()
            .find_map(|name| Signer::from_file(&self.file(name).ok()?).ok())
    }

    /// The owner key for a new store.
    pub(super) fn owner_public(&self) -> Result<PublicKey> {
        let existing = self
            .existing_owner()
            .filter(|_| self.0.var("LOOPX_OWNER_KEY").is_none());
        existing.map_or_else(|| self.new_owner(), |signer| Ok(signer.public()))
    }

    /// An owner key that this user can sign with, made anew if the private half was lost.
    pub(super) fn new_owner(&self) -> Result<PublicKey> {
        Ok(Signer::from_variable(self.0, "LOOPX_OWNER_KEY")
            .unwrap_or_else(|| self.own(Role::Owner))?
            .public())
    }

    /// Notes where the private half of an owner key is, for when ssh-agent does not hold it.
    pub fn remember_owner_file(&self, file: &Path) -> Result<()> {
        let list = self.file("owner-keys")?;
        let mut lines = files::read_if_present(&list)
            .ok()
            .flatten()
            .unwrap_or_default();
        if !lines
            .split(|byte| *byte == b'\n')
            .any(|line| line == files::path_bytes(file))
        {
            lines.extend([files::path_bytes(file), b"\n"].concat());
            files::replace(&list, &lines)
                .map_err(|error| failed("note where the key is", error))?;
        }
        Ok(())
    }

    pub fn remembered_owner_files(&self) -> Vec<PathBuf> {
        let list = self
            .file("owner-keys")
            .ok()
            .and_then(|list| std::fs::read(list).ok())
            .unwrap_or_default();
        list.split(|byte| *byte == b'\n')
            .map(files::path_from_bytes)
            .collect()
    }

    /// Every way in which this user can sign as an owner of the store, most convenient first.
    pub fn owners<'a>(&'a self, trust: &'a Trust) -> impl Iterator<Item = Signer> + 'a {
        let named = Signer::from_variable(self.0, "LOOPX_OWNER_KEY")
            .into_iter()
            .chain(Signer::from_variable(self.0, "LOOPX_SIGNING_KEY"));
        let in_file = |file: Result<PathBuf>| Signer::from_file(&file?);
        let default = ["owner.key", "agent.key"]
            .into_iter()
            .map(move |name| in_file(self.file(name)));
        let in_agent = std::iter::once(())
            .flat_map(|()| self.in_ssh_agent())
            .map(|key| {
                Ok(Signer::External {
                    key,
                    file: None,
                    guarded: true,
                })
            });
        let remembered = self.remembered_owner_files();
        let all = named
            .chain(default)
            .chain(in_agent)
            .chain(remembered.into_iter().map(Ok).map(in_file));
        all.flatten()
            .filter(|signer| trust.allows(&signer.public(), Role::Owner))
    }

    fn in_ssh_agent(&self) -> Vec<PublicKey> {
        let mut listing = Tail::new(MAX_KEY_FILE);
        if self.0.var("SSH_AUTH_SOCK").is_some() {
            let mut command = self.0.command("ssh-add", Path::new("/"));
            command.arg("-L").stdin(std::process::Stdio::null());
            let listed = Supervised::spawn(command).and_then(|child| {
                child.wait(Duration::from_secs(5), |_, chunk| listing.push(chunk))
            });
            tracing::debug!(?listed, "ssh-add -L");
        }
        listing
            .text()
            .lines()
            .filter_map(|line| parse_public(line).ok())
            .collect()
    }

    pub fn owner_signer(&self, trust: &Trust) -> Result<Signer> {
        self.signer(trust, Role::Owner, true)
    }

    /// The key to sign with. Only the owner is ever given an owner key.
    pub fn signer(&self, trust: &Trust, role: Role, caller_is_owner: bool) -> Result<Signer> {
        let owner = || self.owners(trust).next().filter(|_| caller_is_owner);
        if role == Role::Owner {
            return owner().ok_or(StoreError::NoOwnerKey);
        }
        let agent = self.agent()?;
        if trust.allows(&agent.public(), Role::Agent) {
            Ok(agent)
        } else {
            owner().ok_or_else(|| StoreError::UntrustedKey(agent.public()))
        }
    }
}
