//! A turn's log: what its host says and does, written as it happens. `loopx logs` shows it.
//!
//! A full disk may cost the log, but not the result, so no failure here is reported.

use std::fs::File;
use std::io::Write;

use crate::model::TurnId;
use crate::store::Local;
use crate::sys::files;

/// A log that grows past this starts again, since its end says the most.
const MAX_LOG_BYTES: usize = 16 << 20;

pub(super) struct TurnLog {
    file: Option<File>,
    length: usize,
}

impl TurnLog {
    /// Goes on in the turn's log if it has one.
    pub fn open(local: &Local, turn: TurnId) -> Self {
        let file = files::append_private(&local.host_log(turn)).ok();
        local.trim_logs();
        Self { file, length: 0 }
    }

    pub fn write(&mut self, text: &str) {
        let Some(file) = &mut self.file else {
            return;
        };
        if self.length > MAX_LOG_BYTES {
            let _ = file.set_len(0);
            let _ = writeln!(file, "[the log grew too long, and its start was dropped]");
            self.length = 0;
        }
        self.length += text.len() + 1;
        let _ = file.write_all(format!("{}\n", text.trim_end()).as_bytes());
    }
}
