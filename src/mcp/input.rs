//! The server's standard input, with half surrogate pairs mended.
//!
//! The protocol's library cannot parse a request that has one, and so never answers it.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf, Stdin};

use crate::model::replace_lone_surrogates;

/// Passes on whole lines, since an escape can be cut in two between reads.
pub struct MendedInput {
    stdin: Stdin,
    /// What has been read and not passed on.
    bytes: Vec<u8>,
    /// How many of them have been mended.
    mended: usize,
}

impl MendedInput {
    pub fn new() -> Self {
        Self {
            stdin: tokio::io::stdin(),
            bytes: vec![],
            mended: 0,
        }
    }
}

impl AsyncRead for MendedInput {
    fn poll_read(
        self: Pin<&mut Self>,
        task: &mut Context,
        out: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let input = self.get_mut();
        while input.mended == 0 {
            let mut chunk = [0; 16 << 10];
            let mut chunk = ReadBuf::new(&mut chunk);
            ready!(Pin::new(&mut input.stdin).poll_read(task, &mut chunk))?;
            let chunk = chunk.filled();
            if chunk.is_empty() {
                input.mended = input.bytes.len();
                break;
            }
            if let Some(line_end) = chunk.iter().rposition(|byte| *byte == b'\n') {
                input.mended = input.bytes.len() + line_end + 1;
            }
            input.bytes.extend(chunk);
            replace_lone_surrogates(&mut input.bytes[..input.mended]);
        }
        let count = input.mended.min(out.remaining());
        out.put_slice(input.bytes.drain(..count).as_slice());
        input.mended -= count;
        Poll::Ready(Ok(()))
    }
}
