//! A part of a shared buffer, so that the cache's file is read once and never copied.

use std::ops::{Deref, Range};
use std::sync::Arc;

/// Bytes that are cheap to clone and to cut.
#[derive(Clone, Default)]
pub struct Bytes {
    buffer: Arc<Vec<u8>>,
    range: Range<usize>,
}

impl Bytes {
    /// None if the range goes past the end.
    pub fn part(&self, range: Range<usize>) -> Option<Self> {
        self.get(range.clone())?;
        let offset = self.range.start;
        Some(Self {
            buffer: self.buffer.clone(),
            range: offset + range.start..offset + range.end,
        })
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            range: 0..bytes.len(),
            buffer: bytes.into(),
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }
}
