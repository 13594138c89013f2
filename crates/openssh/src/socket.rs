//! Messages over a Unix socket between two processes of one user.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use nix::unistd::geteuid;
use tacita_core::Secret;

/// Room for the largest ciphertext.
const MAX_MESSAGE_LEN: usize = 80 << 20;

pub(crate) fn send(mut stream: &UnixStream, message: &[u8]) -> io::Result<()> {
    let len = u32::try_from(message.len()).map_err(io::Error::other)?;
    stream.write_all(&len.to_be_bytes())?;
    stream.write_all(message)
}

pub(crate) fn receive(stream: &UnixStream) -> io::Result<Secret<Vec<u8>>> {
    receive_up_to(stream, MAX_MESSAGE_LEN)
}

pub(crate) fn receive_up_to(mut stream: &UnixStream, limit: usize) -> io::Result<Secret<Vec<u8>>> {
    let mut len = [0; 4];
    stream.read_exact(&mut len)?;
    let len = usize::try_from(u32::from_be_bytes(len)).ok().filter(|&len| len <= limit);
    let too_long = || io::Error::other(format!("the message is over {} KiB", limit >> 10));
    let mut message = Secret::new(vec![0; len.ok_or_else(too_long)?]);
    stream.read_exact(&mut message)?;
    Ok(message)
}

/// Asks the kernel who is at the other end, in case the socket's directory has been opened up.
pub(crate) fn ensure_same_user(stream: &UnixStream) -> io::Result<()> {
    let peer = cfg_select! {
        target_os = "linux" => nix::sys::socket::getsockopt(stream, nix::sys::socket::sockopt::PeerCredentials)?.uid(),
        _ => nix::unistd::getpeereid(stream)?.0.as_raw(),
    };
    if peer == geteuid().as_raw() {
        Ok(())
    } else {
        Err(io::Error::other("another user is at the other end"))
    }
}

/// The name of the program at the other end, where the system tells it.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn program_at(stream: &UnixStream) -> Option<String> {
    cfg_select! {
        target_os = "linux" => {
            let peer = nix::sys::socket::getsockopt(stream, nix::sys::socket::sockopt::PeerCredentials).ok()?;
            Some(std::fs::read_to_string(format!("/proc/{}/comm", peer.pid())).ok()?.trim_end().into())
        }
        _ => None,
    }
}
