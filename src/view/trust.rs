//! The keys that a state lists.

use serde::Serialize;

use crate::model::{AgentId, Trust, TrustedKey};
use crate::store::keys;

#[derive(Serialize)]
pub struct KeyView<'a> {
    #[serde(flatten)]
    trusted: &'a TrustedKey,
    fingerprint: String,
}

#[derive(Serialize)]
pub struct KeysView<'a> {
    keys: Vec<KeyView<'a>>,
    revoked: Vec<KeyView<'a>>,
}

pub fn keys(trust: &Trust) -> KeysView<'_> {
    let views = trust.keys.iter().map(|trusted| KeyView {
        trusted,
        fingerprint: keys::fingerprint(&trusted.key),
    });
    let (keys, revoked) = views.partition(|view| view.trusted.revoked_at.is_none());
    KeysView { keys, revoked }
}

/// git's allowed-signers file. It has revoked keys too, for the commits that they signed while trusted.
pub fn allowed_signers(trust: &Trust) -> String {
    let line = |trusted: &TrustedKey| {
        let key = keys::parse_public(&trusted.key).ok()?;
        let revoked = if trusted.revoked_at.is_some() {
            " revoked"
        } else {
            ""
        };
        Some(format!(
            "{} namespaces=\"git\" {key} loopx {}{revoked}\n",
            AgentId::lossy(&trusted.name),
            trusted.role
        ))
    };
    trust.keys.iter().filter_map(line).collect()
}
