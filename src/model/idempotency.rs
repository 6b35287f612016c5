//! What lets a request be repeated safely. `ops::write::idempotency` writes and replays it.

use serde::{Deserialize, Serialize};

use crate::model::{Digest, KeyId};

/// The result of the first request under an idempotency key, added in that request's own commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptResult {
    /// It follows from the caller, the command and the key, so a repeat finds the record.
    pub id: KeyId,
    /// The digest of the request. A different request under the same key is refused.
    pub request: Digest,
    pub result: serde_json::Value,
}
