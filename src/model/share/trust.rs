//! The two files at the top of the state: its settings, and who may sign.

use serde::{Deserialize, Serialize};

use crate::model::{AgentId, Extension, Oid, Time, is_default, string_views, word_enum};

/// The format that this version writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

/// `loopx.yaml`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub format: u32,
    /// Set by the owner. Until then no state leaves the machine.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sharing: Option<Sharing>,
    /// The roots of the histories that this one replaced, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retired_roots: Vec<Oid>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<Extension>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sharing {
    /// The ref on the remote.
    #[serde(rename = "ref")]
    pub refname: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            format: FORMAT,
            sharing: None,
            retired_roots: vec![],
            extensions: vec![],
        }
    }
}

word_enum! {
    /// An owner may do all that an agent may.
    Role { Agent = "agent", Owner = "owner" }
}

/// An SSH public key as `ssh-ed25519 AAAA…`, with no comment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicKey(pub String);

string_views!(PublicKey);

/// `trust.yaml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trust {
    pub keys: Vec<TrustedKey>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrustedKey {
    pub name: AgentId,
    pub role: Role,
    pub key: PublicKey,
    pub added_at: Time,
    /// A revoked key stays listed, so that git can still verify what it signed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revoked_at: Option<Time>,
}

impl Trust {
    pub fn new(owner: PublicKey, agent: PublicKey, at: Time) -> Self {
        let trusted = |role: Role, key| TrustedKey {
            name: AgentId::lossy(&role.to_string()),
            role,
            key,
            added_at: at,
            revoked_at: None,
        };
        Self {
            keys: vec![trusted(Role::Owner, owner), trusted(Role::Agent, agent)],
        }
    }

    pub fn active(&self) -> impl Iterator<Item = &TrustedKey> {
        self.keys.iter().filter(|key| key.revoked_at.is_none())
    }

    pub fn allows(&self, key: &PublicKey, role: Role) -> bool {
        self.active()
            .any(|trusted| trusted.key == *key && trusted.role >= role)
    }
}
