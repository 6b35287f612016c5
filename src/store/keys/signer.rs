//! A key that can sign: making one, loading one from a file or a variable, and signing with it.

use std::fs::File;
use std::path::{Path, PathBuf};

use ssh_key::private::Ed25519Keypair;
use ssh_key::{Algorithm, HashAlg, LineEnding, PrivateKey};

use crate::model::PublicKey;
use crate::store::Result;
use crate::store::keys::public::{NAMESPACE, parse_public, signed_by, to_public_key};
use crate::store::keys::{MAX_KEY_BYTES, cannot, ssh_tools};
use crate::sys::{Env, files};

const PEM_BEGIN: &str = "-----BEGIN OPENSSH PRIVATE KEY-----";
const PEM_END: &str = "-----END OPENSSH PRIVATE KEY-----";
const PEM_LINE_LENGTH: usize = 70;

/// A key, with the means to sign with it.
pub enum Signer {
    /// An Ed25519 key without a passphrase, which signs in this process.
    Plain(Box<PrivateKey>),
    /// Any other key, which signs through `ssh-keygen`.
    External {
        key: PublicKey,
        /// None if it is known only from ssh-agent.
        file: Option<PathBuf>,
        /// Whether a passphrase, a hardware token or ssh-agent protects it.
        guarded: bool,
    },
}

/// Makes an Ed25519 key. Returns the text of its private file, and its public half.
pub fn generate(comment: &str) -> Result<(String, PublicKey)> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| cannot("make a key", error))?;
    let key = PrivateKey::new(Ed25519Keypair::from_seed(&seed).into(), comment)
        .map_err(|error| cannot("make a key", error))?;
    let text = key
        .to_openssh(LineEnding::LF)
        .map_err(|error| cannot("make a key", error))?;
    Ok((text.to_string(), public_half(&key)))
}

fn public_half(key: &PrivateKey) -> PublicKey {
    to_public_key(key.public_key().key_data())
}

fn is_plain(key: &PrivateKey) -> bool {
    !key.is_encrypted() && key.algorithm() == Algorithm::Ed25519
}

impl Signer {
    pub(super) fn in_ssh_agent(key: PublicKey) -> Self {
        Self::External {
            key,
            file: None,
            guarded: true,
        }
    }

    /// Loads a private key, or a public one whose private half is in ssh-agent.
    pub(super) fn from_file(path: &Path) -> Result<Self> {
        let action = format!("read the key {}", path.display());
        let bytes = File::open(path)
            .and_then(|file| files::read_bounded(file, MAX_KEY_BYTES))
            .map_err(|error| cannot(&action, error))?;
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        let external = |key, guarded| Self::External {
            key,
            file: Some(path.to_owned()),
            guarded,
        };
        if let Ok(key) = PrivateKey::from_openssh(text.trim())
            && !matches!(key.algorithm(), Algorithm::Other(_))
        {
            if is_plain(&key) {
                return Ok(Self::Plain(Box::new(key)));
            }
            let is_on_a_token = key.algorithm().as_str().starts_with("sk-");
            let is_guarded = key.is_encrypted() || is_on_a_token;
            return Ok(external(public_half(&key), is_guarded));
        }
        match parse_public(&text) {
            Ok(key) => Ok(external(key, true)),
            Err(_) => Err(cannot(&action, "it is not an OpenSSH key")),
        }
    }

    /// Loads the key that a variable gives, if it is set. It holds a key's path or, as CI secrets
    /// do, the key itself.
    pub(super) fn from_variable(env: &Env, name: &str) -> Result<Option<Self>> {
        let Some(value) = env.var(name) else {
            return Ok(None);
        };
        // The value may be a damaged secret, so no error repeats it.
        let unusable = |problem: &str| cannot(&format!("use {name}"), problem);
        let Some((_, body)) = value.split_once(PEM_BEGIN) else {
            return match Self::from_file(&env.cwd.join(value)) {
                Ok(signer) => Ok(Some(signer)),
                Err(_) => Err(unusable(
                    "it is neither an OpenSSH key nor a file that holds one",
                )),
            };
        };
        match PrivateKey::from_openssh(rewrap_pem(body)) {
            Ok(key) if is_plain(&key) => Ok(Some(Self::Plain(Box::new(key)))),
            _ => Err(unusable("it is not an Ed25519 key without a passphrase")),
        }
    }

    pub fn public(&self) -> PublicKey {
        match self {
            Self::Plain(key) => public_half(key),
            Self::External { key, .. } => key.clone(),
        }
    }

    /// Whether signing may wait for a person.
    pub fn is_slow(&self) -> bool {
        matches!(self, Self::External { .. })
    }

    /// Whether it takes more than reading a file to sign with it.
    pub fn is_guarded(&self) -> bool {
        matches!(self, Self::External { guarded: true, .. })
    }

    /// Returns an SSH signature of the message, as the text that goes into a commit.
    pub(in crate::store) fn sign(&self, env: &Env, message: &[u8]) -> Result<String> {
        match self {
            Self::Plain(key) => key
                .sign(NAMESPACE, HashAlg::Sha512, message)
                .and_then(|signature| signature.to_pem(LineEnding::LF))
                .map_err(|error| cannot("sign", error)),
            Self::External { key, file, .. } => {
                let action = "sign with ssh-keygen";
                let signature = ssh_tools::sign(env, key, file.as_deref(), message)
                    .map_err(|error| cannot(action, error))?;
                if signed_by(message, signature.as_bytes()).as_ref() != Some(key) {
                    return Err(cannot(action, "its signature is not valid"));
                }
                Ok(signature)
            }
        }
    }
}

/// Rebuilds a private key file from what follows its first line. Secret stores turn its line breaks
/// into spaces or into the two characters `\n`.
fn rewrap_pem(body: &str) -> String {
    let base64 = body.split("-----").next().unwrap_or("").replace("\\n", "");
    let base64: Vec<char> = base64.chars().filter(|c| !c.is_whitespace()).collect();
    let mut pem = format!("{PEM_BEGIN}\n");
    for line in base64.chunks(PEM_LINE_LENGTH) {
        pem.extend(line);
        pem.push('\n');
    }
    format!("{pem}{PEM_END}\n")
}
