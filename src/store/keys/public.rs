//! Public keys: reading them, showing them, and checking signatures against them.

use ssh_key::public::KeyData;
use ssh_key::{Algorithm, EcdsaCurve, HashAlg, SshSig};

use crate::model::{Invalid, PublicKey};

/// The SSH signature namespace that git uses, so that git can verify loopx's commits too.
pub(super) const NAMESPACE: &str = "git";

/// A key in the form that `trust.yaml` holds: OpenSSH's, without a comment.
pub(super) fn to_public_key(key: &KeyData) -> PublicKey {
    let uncommented = ssh_key::PublicKey::new(key.clone(), "");
    let line = uncommented.to_openssh().unwrap_or_default();
    line.parse()
        .expect("OpenSSH writes a key as one line of ASCII")
}

/// Reads the text of a `.pub` file. It refuses a key whose signatures loopx cannot verify.
pub fn parse_public(text: &str) -> Result<PublicKey, Invalid> {
    if text.contains("PRIVATE KEY") {
        return Err(Invalid::new(
            "that is a private key; give the .pub file beside it",
        ));
    }
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let key = ssh_key::PublicKey::from_openssh(&line)
        .map_err(|_| Invalid::not(text, "an SSH public key, or a file that holds one"))?;
    let algorithm = key.algorithm();
    if is_unsupported(&algorithm) {
        return Err(Invalid(format!(
            "{algorithm} keys are not supported; use Ed25519, RSA, or ECDSA with 256 or 384 bits"
        )));
    }
    Ok(to_public_key(key.key_data()))
}

fn is_unsupported(algorithm: &Algorithm) -> bool {
    match algorithm {
        Algorithm::Dsa | Algorithm::Other(_) => true,
        Algorithm::Ecdsa { curve } => *curve == EcdsaCurve::NistP521,
        _ => false,
    }
}

/// The key's fingerprint as `ssh-keygen -l` shows it. Empty if the key is malformed.
pub fn fingerprint(key: &PublicKey) -> String {
    ssh_key::PublicKey::from_openssh(key)
        .map(|key| key.fingerprint(HashAlg::Sha256).to_string())
        .unwrap_or_default()
}

/// The key that made a signature, if the signature is good for this message.
pub fn signed_by(message: &[u8], signature: &[u8]) -> Option<PublicKey> {
    let signature = SshSig::from_pem(signature).ok()?;
    let key = ssh_key::PublicKey::from(signature.public_key().clone());
    key.verify(NAMESPACE, message, &signature).ok()?;
    Some(to_public_key(signature.public_key()))
}
