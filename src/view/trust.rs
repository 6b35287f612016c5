//! The keys that a state lists, for people and for git.

use serde::Serialize;

use crate::model::{AgentId, Trust, TrustedKey};
use crate::store::keys;

/// Every listed key, in the order of the list.
#[derive(Serialize)]
pub struct KeysView {
    /// The keys that may sign.
    keys: Vec<KeyView>,
    revoked: Vec<KeyView>,
}

#[derive(Serialize)]
struct KeyView {
    #[serde(flatten)]
    trusted: TrustedKey,
    fingerprint: String,
}

impl KeysView {
    pub fn of(trust: &Trust) -> Self {
        let views = trust.keys.iter().map(|trusted| KeyView {
            trusted: trusted.clone(),
            fingerprint: keys::fingerprint(&trusted.key),
        });
        let (keys, revoked) = views.partition(|view| view.trusted.revoked_at.is_none());
        Self { keys, revoked }
    }
}

/// The text of git's allowed-signers file. It lists revoked keys too, for the commits that they
/// signed while they were trusted.
pub fn allowed_signers(trust: &Trust) -> String {
    let mut file = String::new();
    for trusted in &trust.keys {
        let Ok(key) = keys::parse_public(&trusted.key) else {
            continue;
        };
        let name = AgentId::lossy(&trusted.name);
        file += &format!("{name} namespaces=\"git\" {key} loopx {}", trusted.role);
        if trusted.revoked_at.is_some() {
            file += " revoked";
        }
        file += "\n";
    }
    file
}
