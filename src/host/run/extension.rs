//! How a front end adds to the host protocol, for hosts that were written for another one.

use serde_json::{Map, Value};

use crate::host::run::{HostInput, HostSettings};
use crate::model::{ResultKind, Text};

/// Further keys in what a host is given, and further forms of what it may answer.
#[derive(Clone, Copy)]
pub struct ProtocolExtension {
    /// The keys that a generic host gets after loopx's.
    pub input_keys: fn(&HostInput, &HostSettings) -> Map<String, Value>,
    /// Reads the further keys of any host's result. An error makes the result invalid.
    pub read_result: fn(&Value) -> serde_json::Result<ResultExtras>,
}

/// What an extension found in a host's result.
#[derive(Default)]
pub struct ResultExtras {
    /// What `result_kind` means, if it is a word of the extension's.
    pub kind: Option<ResultKind>,
    /// Stands in for a missing `summary`.
    pub summary: Option<String>,
    /// These follow the notes that the result gives in loopx's form.
    pub notes: Vec<Text>,
}
