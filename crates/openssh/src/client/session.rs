//! What the user asked for, run through the master once a key has matched.

use std::io;
use std::process::{Command, Stdio};

use super::arguments::Arguments;
use super::config::Config;
use super::exposure::Exposure;
use super::failure::Failure;
use super::master::Master;
use super::process::{self, Ending, Signals};
use crate::error::Context;

/// Options that concern the connection or its keys, which the master has seen to.
const NOT_FOR_JOINING: &[u8] = b"IJMSfi";

pub(super) fn run(
    master: &mut Master<'_>,
    arguments: &Arguments,
    config: &Config,
    exposure: &Exposure,
    in_background: bool,
    signals: &mut Signals,
) -> Result<Ending, Failure> {
    let join = |own: &[&str]| {
        let mut command = Command::new(&config.ssh);
        // ssh connects by itself if it cannot join, with an ordinary login. A proxy that fails prevents that.
        command
            .args(["-oProxyCommand=false", "-oControlMaster=no", "-oForkAfterAuthentication=no"])
            .args(own);
        command.args((!exposure.agent).then_some("-oForwardAgent=no"));
        command.args((!exposure.x11).then_some("-oForwardX11=no"));
        command.arg("-S").arg(master.control_path());
        command
            .args(arguments.options(|letter| !NOT_FOR_JOINING.contains(&letter)))
            .arg("--")
            .arg(&arguments.destination);
        command
    };

    // When they are part of a session, one forwarding that fails ends it, which is not ssh's default.
    if ["localforward", "remoteforward", "dynamicforward"]
        .iter()
        .any(|name| config.get(name).is_some())
    {
        let mut child = join(&["-Oforward"])
            .stdin(Stdio::null())
            .stdout(io::stderr())
            .spawn()
            .at(&config.ssh)?;
        match signals.wait_for(&mut child)? {
            Ending::Code(1..) if config.is("exitonforwardfailure", "yes") => {
                return Err(Failure::Forwarding);
            }
            Ending::Code(_) => {}
            signal @ Ending::Signal(_) => return Ok(signal),
        }
    }

    // An ssh that joins always opens a session, even under -N.
    let has_session = !config.is("sessiontype", "none") || arguments.has(b'W');
    let mut session = join(&["-oClearAllForwardings=yes"]);
    if in_background {
        process::enter_background(!has_session)?;
    }
    if !has_session {
        return signals.wait_for(&mut master.child);
    }
    match signals.wait_for(&mut session.args(&arguments.command).spawn().at(&config.ssh)?)? {
        // Under -W, an ssh that has joined takes a lost connection for the end of its stream.
        Ending::Code(0) if arguments.has(b'W') && !master.is_connected() => Ok(Ending::Code(255)),
        ending => Ok(ending),
    }
}
