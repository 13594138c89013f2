//! A connection to a master's control socket, as in OpenSSH's `PROTOCOL.mux`.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use nix::unistd::Pid;

use crate::socket;

const HELLO: [u32; 2] = [1, 4];
const ALIVE_CHECK: u32 = 0x1000_0004;
const STOP_LISTENING: u32 = 0x1000_0009;
const ALIVE: u32 = 0x8000_0005;

/// While this is open, the master counts as in use.
pub(super) struct Control(UnixStream);

impl Control {
    pub(super) fn connect(path: &Path) -> io::Result<Self> {
        let stream = UnixStream::connect(path)?;
        socket::ensure_same_user(&stream)?;
        stream.set_read_timeout(Some(Duration::from_secs(30)))?;
        let control = Self(stream);
        control.call(HELLO).map(|_| control)
    }

    /// It fails once the master has lost its connection.
    pub(super) fn process(&self) -> io::Result<Pid> {
        match self.call([ALIVE_CHECK, 0])?[..] {
            [ALIVE, _, process @ 2..=0x7fff_ffff] => Ok(Pid::from_raw(process.cast_signed())),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    /// Has the master take no more clients, and end with its last channel.
    pub(super) fn stop(&self) -> io::Result<()> {
        self.call([STOP_LISTENING, 0]).map(drop)
    }

    fn call(&self, request: [u32; 2]) -> io::Result<Vec<u32>> {
        socket::send(&self.0, request.map(u32::to_be_bytes).as_flattened())?;
        let reply = socket::receive_up_to(&self.0, 1 << 16)?;
        Ok(reply.as_chunks().0.iter().copied().map(u32::from_be_bytes).collect())
    }
}
