//! A connection over a socket. Both adapters run the one set of steps here, which poll.

pub mod blocking;
#[cfg(feature = "tokio")]
pub mod tokio;

use alloc::boxed::Box;
use alloc::vec;
use core::cell::Cell;
use core::ops::Range;
use core::task::{Poll, ready};
use core::{fmt, mem};
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use crate::{Connection, Error, KnownServer, MAX_RECORD_LEN};

/// A handshake judges keys and certificates by the time at which it began. A peer that held its hello back
/// for longer would be admitted under those that have ended since.
const MAX_HANDSHAKE_TIME: Duration = Duration::from_mins(5);

const INPUT_LEN: usize = 4 * MAX_RECORD_LEN;

std::thread_local! {
    /// The buffer that the last stream to wait on this thread has left for the next. It holds only ciphertext.
    static SPARE: Cell<Option<Box<[u8]>>> = const { Cell::new(None) };
}

/// A socket, for the length of one poll. It is used through `dyn`, so that the steps are compiled only once.
trait Socket {
    fn read(&mut self, buffer: &mut [u8]) -> Poll<io::Result<usize>>;
    fn write(&mut self, bytes: &[u8]) -> Poll<io::Result<usize>>;
    fn flush(&mut self) -> Poll<io::Result<()>>;
}

/// Moves bytes between a connection and a socket. All progress is kept here, so a poll may be abandoned at any
/// point.
struct Pump<'a> {
    connection: Connection<'a>,
    /// Empty while the socket has nothing.
    input: Box<[u8]>,
    /// The part of `input` that the connection has not taken yet.
    unread: Range<usize>,
    handshake_deadline: Instant,
}

impl<'a> Pump<'a> {
    fn new(connection: Connection<'a>) -> Self {
        let handshake_deadline = Instant::now() + MAX_HANDSHAKE_TIME;
        Self { connection, input: Box::default(), unread: 0..0, handshake_deadline }
    }

    fn handshake(&mut self, socket: &mut dyn Socket) -> Poll<io::Result<()>> {
        loop {
            ready!(self.flush(socket))?;
            if self.connection.is_established() {
                return Poll::Ready(Ok(()));
            }
            ready!(self.pull(socket))?;
        }
    }

    /// Passes on what a client has learnt of its server, which it may have even if the handshake then failed.
    fn learn(&mut self, known: Option<&mut KnownServer>) {
        if let Some(known) = known
            && let Some(news) = self.connection.take_known_server()
        {
            *known = news;
        }
    }

    fn detach(mut self) -> io::Result<Pump<'static>> {
        self.release_buffers();
        let connection =
            self.connection.detach().or(Err(Error::Misuse("the handshake is not over")))?;
        let Self { input, unread, handshake_deadline, .. } = self;
        Ok(Pump { connection, input, unread, handshake_deadline })
    }

    /// Never writes, unless it is a last alert. So it cannot block a writer, or take its wake-up.
    fn read(
        &mut self,
        socket: &mut dyn Socket,
        room: usize,
        deliver: &mut dyn FnMut(&[u8]),
    ) -> Poll<io::Result<usize>> {
        while room > 0 && self.connection.readable().is_empty() && !self.connection.is_peer_closed()
        {
            ready!(self.pull(socket))?;
        }
        if self.connection.is_peer_closed() && self.connection.readable().is_empty() {
            self.release_buffers();
        }
        let mut total = 0;
        loop {
            let len = (room - total).min(self.connection.readable().len());
            deliver(self.connection.readable().split_at(len).0);
            self.connection.consume_readable(len);
            total += len;
            // Records that have come already go with it. A failure among them is told by the next call.
            if total == room
                || self.unread.is_empty()
                || !matches!(self.pull(socket), Poll::Ready(Ok(())))
            {
                return Poll::Ready(Ok(total));
            }
        }
    }

    fn write(&mut self, socket: &mut dyn Socket, data: &[u8]) -> Poll<io::Result<usize>> {
        ready!(self.push(socket))?;
        let len = self.connection.write(data)?;
        // The data is taken either way. What is not sent now goes with the next call, which sees any error.
        let _ = self.push(socket);
        Poll::Ready(Ok(len))
    }

    fn flush(&mut self, socket: &mut dyn Socket) -> Poll<io::Result<()>> {
        ready!(self.push(socket))?;
        // A writer that flushes may now be quiet for long.
        self.connection.release_outgoing();
        socket.flush()
    }

    /// Sends all that the connection has to send.
    fn push(&mut self, socket: &mut dyn Socket) -> Poll<io::Result<()>> {
        while !self.connection.outgoing().is_empty() {
            match ready!(socket.write(self.connection.outgoing()))? {
                0 => return Poll::Ready(Err(ErrorKind::WriteZero.into())),
                len => self.connection.consume_outgoing(len),
            }
        }
        Poll::Ready(Ok(()))
    }

    fn release_buffers(&mut self) {
        if self.unread.is_empty() && !self.input.is_empty() {
            let _ = SPARE.try_with(|spare| spare.set(Some(mem::take(&mut self.input))));
        }
        self.connection.release_buffers();
    }

    /// Gives the connection more input.
    fn pull(&mut self, socket: &mut dyn Socket) -> Poll<io::Result<()>> {
        // A connection that has failed says so, before anything waits for the socket.
        self.connection.receive(&[])?;
        if self.unread.is_empty() {
            if self.input.is_empty() {
                self.input = SPARE
                    .try_with(Cell::take)
                    .ok()
                    .flatten()
                    .unwrap_or_else(|| vec![0; INPUT_LEN].into());
            }
            let Poll::Ready(len) = socket.read(&mut self.input) else {
                self.release_buffers();
                return Poll::Pending;
            };
            self.unread = 0..len?;
        }
        if !self.connection.is_established() && Instant::now() >= self.handshake_deadline {
            let late = io::Error::new(ErrorKind::TimedOut, "the handshake took over five minutes");
            return Poll::Ready(Err(late));
        }
        let taken = match self.input.get(self.unread.clone()).unwrap_or_default() {
            [] => self.connection.receive_end().map(|()| 0),
            bytes => self.connection.receive(bytes),
        };
        if taken.is_err() {
            // The peer may be gone, and the error matters more than the alert.
            let _ = self.flush(socket);
        }
        self.unread.start += taken?;
        Poll::Ready(Ok(()))
    }
}

impl fmt::Debug for Pump<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.connection.fmt(f)
    }
}

/// The error stays inside, for `get_ref` and `downcast_ref`.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Truncated => ErrorKind::UnexpectedEof,
            Error::Refused(_) => ErrorKind::PermissionDenied,
            Error::Misuse(_) | Error::InvalidKey(_) | Error::InvalidListedKey(..) => {
                ErrorKind::InvalidInput
            }
            _ => ErrorKind::InvalidData,
        };
        Self::new(kind, error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::channel::{Channel, Handshake};
    use crate::wire::Message;

    /// A record with a `ClientHello` whose body is empty.
    const HELLO: [u8; 9] = [22, 3, 3, 0, 4, 1, 0, 0, 0];

    /// Answers each message with itself, and waits for more.
    struct Echo;

    impl Handshake for Echo {
        fn handle(&mut self, channel: &mut Channel, message: Message<'_>) -> Result<bool, Error> {
            channel.outgoing.queue(message.bytes);
            Ok(false)
        }
    }

    /// Delivers one flight, and takes whatever is written.
    struct OneFlight<'a>(&'a [u8], usize);

    impl Socket for OneFlight<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
            if self.0.is_empty() {
                Poll::Pending
            } else {
                Poll::Ready(io::Read::read(&mut self.0, buffer))
            }
        }

        fn write(&mut self, bytes: &[u8]) -> Poll<io::Result<usize>> {
            self.1 += bytes.len();
            Poll::Ready(Ok(bytes.len()))
        }

        fn flush(&mut self) -> Poll<io::Result<()>> {
            Poll::Ready(Ok(()))
        }
    }

    #[test]
    fn a_hello_that_was_held_back_is_not_answered() {
        for is_late in [false, true] {
            let mut pump = Pump::new(Connection::new(Some(Box::new(Echo)), Channel::new(0), false));
            if is_late {
                pump.handshake_deadline -= MAX_HANDSHAKE_TIME;
            }
            let mut socket = OneFlight(&HELLO, 0);
            let result = pump.handshake(&mut socket).map_err(|error| error.kind());
            let expected =
                if is_late { Poll::Ready(Err(ErrorKind::TimedOut)) } else { Poll::Pending };
            assert_eq!((result, socket.1 == 0), (expected, is_late));
        }
    }
}
