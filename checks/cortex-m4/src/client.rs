//! A KEMTLS client, against a recording of the host's server.

use core::convert::Infallible;

use embedded_io::{ErrorType, Read, Write};
use kemtls_ss::embedded::{Error, blocking};
use kemtls_ss::{Clock, Connection, Kem, KnownServer, Mode};

use crate::{stack, work};

/// A socket that takes only what the host's client sent, and gives what it received.
pub struct Tape {
    pub sent: &'static [u8],
    pub received: &'static [u8],
}

/// The recording of this name.
#[macro_export]
macro_rules! tape {
    ($($name:literal),+) => {
        $crate::client::Tape {
            sent: $crate::recorded!($($name),+, ".sent"),
            received: $crate::recorded!($($name),+, ".received"),
        }
    };
}

/// Runs both handshakes of a client that has its server's key, from the recordings of this name.
#[macro_export]
macro_rules! pinned {
    ($kem:expr, $name:literal) => {{
        use kemtls_ss::Mode;
        let retry = $crate::tape!($name, "-retry");
        $crate::client::visit($kem, $crate::recorded!($name, "-retry.known"), retry, Mode::Retry)
            .unwrap();
        let matching = $crate::tape!($name);
        $crate::client::visit($kem, $crate::recorded!($name, ".known"), matching, Mode::Matching)
            .unwrap();
    }};
}

/// A handshake that brings a new semi-static key, and one exchange.
///
/// # Errors
/// If the handshake fails.
///
/// # Panics
/// If the device does otherwise than the host, or a step with keys leaves anything on the stack.
pub fn visit(kem: Kem, known: &[u8], tape: Tape, mode: Mode) -> Result<(), Error<Infallible>> {
    let mut known = KnownServer::from_bytes(known)?;
    let (period, (config, mut rng)) = (known.period(), work::client(kem));
    stack::assert_wiped();
    let connection = Connection::client(&config, &known, Clock::SkipDateChecks, &mut rng)?;
    stack::assert_wiped();
    let mut stream = blocking::Stream::handshake(connection, tape, Some(&mut known))?;
    stack::assert_wiped();
    assert!(stream.connection().mode() == Some(mode) && known.period() > period);

    let mut response = [0; work::RESPONSE.len()];
    stream.write_all(work::REQUEST)?;
    // The response is on the tape already, so nothing would wait for it.
    stream.flush()?;
    assert!(stream.read(&mut response)? == response.len() && response == work::RESPONSE);
    assert!(stream.into_socket().sent.is_empty());
    Ok(())
}

impl ErrorType for Tape {
    type Error = Infallible;
}

impl Read for Tape {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        self.received.read(buffer)
    }
}

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        self.sent = self.sent.strip_prefix(bytes).expect("the device sends what the host did");
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

impl embedded_io_async::Read for Tape {
    async fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        Read::read(self, buffer)
    }
}

impl embedded_io_async::Write for Tape {
    async fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        Write::write(self, bytes)
    }

    async fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
