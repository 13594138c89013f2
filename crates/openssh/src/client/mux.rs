//! A connection to a master's control socket, as in OpenSSH's `PROTOCOL.mux`.

use std::io::{self, IoSlice};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use nix::unistd::Pid;
use tacita_core::codec::Writer;

use crate::socket;

const HELLO: [u32; 2] = [1, 4];
const NEW_SESSION: u32 = 0x1000_0002;
const ALIVE_CHECK: u32 = 0x1000_0004;
const STOP_LISTENING: u32 = 0x1000_0009;
const PERMISSION_DENIED: u32 = 0x8000_0002;
const FAILURE: u32 = 0x8000_0003;
const EXIT_MESSAGE: u32 = 0x8000_0004;
const ALIVE: u32 = 0x8000_0005;
const SESSION_OPENED: u32 = 0x8000_0006;
const NO_ESCAPE: u32 = u32::MAX;

const MAX_REPLY_LEN: usize = 1 << 16;

/// A session without a terminal.
pub(super) struct Session<'a> {
    pub(super) command: Vec<u8>,
    pub(super) is_subsystem: bool,
    pub(super) agent: bool,
    pub(super) x11: bool,
    pub(super) variables: Vec<Vec<u8>>,
    /// Its input, its output and its errors, which the master reads and writes itself.
    pub(super) files: [BorrowedFd<'a>; 3],
}

pub(super) enum Opening {
    /// With the command's status, if it had one.
    Ended(Option<u32>),
    Refused(String),
    /// The master ended before the session began, as when its connection had died.
    Lost,
}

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

    /// Returns when the session has ended, or `is_interrupted`. Hanging up ends it.
    pub(super) fn run(
        self,
        session: &Session<'_>,
        mut is_interrupted: impl FnMut() -> bool,
    ) -> io::Result<Opening> {
        // The request's number, a reserved string, and no terminal.
        let fields = [
            NEW_SESSION,
            0,
            0,
            0,
            session.x11.into(),
            session.agent.into(),
            session.is_subsystem.into(),
            NO_ESCAPE,
        ];
        let mut request = Writer::default();
        request
            .bytes(fields.map(u32::to_be_bytes).as_flattened())
            .string(b"")
            .string(&session.command);
        for variable in &session.variables {
            request.string(variable);
        }
        socket::send(&self.0, &request.finish())?;
        for file in session.files {
            let rights = [ControlMessage::ScmRights(&[file.as_raw_fd()])];
            sendmsg::<()>(
                self.0.as_raw_fd(),
                &[IoSlice::new(&[0])],
                &rights,
                MsgFlags::empty(),
                None,
            )?;
        }

        let (mut is_open, mut status) = (false, None);
        while !is_interrupted() {
            // A signal ends the wait, unless it came just before.
            if poll(&mut [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)], 1000u16) != Ok(1) {
                continue;
            }
            // The status may come before the last output. The master hangs up once that is written.
            let Ok(reply) = socket::receive_up_to(&self.0, MAX_REPLY_LEN) else {
                return Ok(if is_open { Opening::Ended(status) } else { Opening::Lost });
            };
            match numbers(&reply)[..] {
                [SESSION_OPENED, ..] => is_open = true,
                [EXIT_MESSAGE, _, code] => status = Some(code),
                [PERMISSION_DENIED | FAILURE, ..] => {
                    return Ok(Opening::Refused(
                        String::from_utf8_lossy(reply.get(12..).unwrap_or_default()).into(),
                    ));
                }
                _ => {}
            }
        }
        Ok(Opening::Ended(None))
    }

    fn call(&self, request: [u32; 2]) -> io::Result<Vec<u32>> {
        socket::send(&self.0, request.map(u32::to_be_bytes).as_flattened())?;
        Ok(numbers(&socket::receive_up_to(&self.0, MAX_REPLY_LEN)?))
    }
}

fn numbers(reply: &[u8]) -> Vec<u32> {
    reply.as_chunks().0.iter().copied().map(u32::from_be_bytes).collect()
}
