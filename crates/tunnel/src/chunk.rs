//! Reading without holding a buffer while there is nothing to read.

use std::cell::Cell;
use std::future::poll_fn;
use std::io;
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Poll, ready};

use tokio::io::{AsyncRead, ReadBuf};

/// Four whole records.
const LEN: usize = 1 << 16;

thread_local! {
    static SPARE: Cell<Option<Box<[u8]>>> = const { Cell::new(None) };
}

/// What one read gave. Its buffer goes back to the thread when it is dropped.
pub(crate) struct Chunk {
    buffer: Box<[u8]>,
    len: usize,
}

impl Chunk {
    /// It is empty at the end of the input. If this is cancelled, nothing is lost.
    pub(crate) async fn read(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Self> {
        poll_fn(|context| {
            let mut chunk =
                Self { buffer: SPARE.take().unwrap_or_else(|| vec![0; LEN].into()), len: 0 };
            let mut room = ReadBuf::new(&mut chunk.buffer);
            ready!(Pin::new(&mut *from).poll_read(context, &mut room))?;
            chunk.len = room.filled().len();
            Poll::Ready(Ok(chunk))
        })
        .await
    }
}

impl Deref for Chunk {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.buffer.split_at(self.len).0
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        let _ = SPARE.try_with(|spare| spare.set(Some(std::mem::take(&mut self.buffer))));
    }
}
