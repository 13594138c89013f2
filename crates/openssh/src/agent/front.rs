//! The socket that stands in for the user's ssh-agent.
//!
//! Requests go to that agent, and the replies are that agent's. So this socket, which ssh may forward, tells
//! nobody more than the agent's own would, and none of the private login's operations can be reached through it.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use super::keys::Keys;
use super::ssh::{self, Change, MAX_MESSAGE_LEN};
use crate::error::Context;
use crate::{Error, socket};

/// An ssh-agent of our own. It ends when we do, even if we are killed outright.
#[derive(Debug)]
pub(super) struct OwnAgent(Child);

impl OwnAgent {
    pub(super) fn start(path: &Path) -> Result<Self, Error> {
        const KEEPER: &str = "trap '' HUP INT TERM; echo; read -r _; kill $SSH_AGENT_PID";
        let mut command = Command::new("ssh-agent");
        command.arg("-a").arg(path).args(["/bin/sh", "-c", KEEPER]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut agent = Self(command.spawn().context("cannot start ssh-agent")?);
        let ready = agent.0.stdout.take().map(|mut stdout| stdout.read_exact(&mut [0]));
        ready.transpose().context("ssh-agent did not start")?;
        Ok(agent)
    }
}

impl Drop for OwnAgent {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.0.wait();
    }
}

pub(super) fn serve(keys: &Mutex<Keys>, client: &UnixStream) -> io::Result<()> {
    let keys = || keys.lock().unwrap_or_else(PoisonError::into_inner);
    // Each client has a connection of its own, since the agent remembers which hosts a connection came through.
    let behind = keys().behind.clone().ok_or(io::ErrorKind::NotFound)?;
    let (agent, mut is_remote) = (UnixStream::connect(behind)?, false);
    // Before 8.9, and under -R, ssh does not say that it forwards a connection.
    let may_be_remote = socket::program_at(client).is_some_and(|name| name == "ssh");
    loop {
        let request = socket::receive_up_to(client, MAX_MESSAGE_LEN)?;
        is_remote |= ssh::is_session_bind(&request);
        // A host that could plant a key here would know the user by it at any later private login. One that could
        // take keys away would learn from the logins that then fail.
        if is_remote && ssh::is_change(&request) {
            socket::send(client, ssh::FAILURE)?;
            continue;
        }
        socket::send(&agent, &request)?;
        let reply = socket::receive_up_to(&agent, MAX_MESSAGE_LEN)?;

        let is_followed = |change: &Change| !may_be_remote || matches!(change, Change::Unlock);
        if *reply == ssh::SUCCESS
            && let Some(change) = Change::parse(&request).filter(is_followed)
        {
            keys().follow(change);
        }
        socket::send(client, &reply)?;
    }
}
