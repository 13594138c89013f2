//! What `serve` and `connect` set up alike.

use std::convert::Infallible;
use std::fs::File;
use std::future::pending;
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tacita_tunnel::{Address, KeyLog, Limits, Listener, Station};
use tokio::signal::unix::{SignalKind, signal};

use crate::args::kemtls::Shared;
use crate::files;
use crate::log::{self, Level};
use crate::net::{self, Daemon, listener};
use crate::output::Report;

/// An end's sockets, but for the one that its keys are shared on.
pub(super) struct Sockets {
    pub(super) main: Listener,
    pub(super) admin: Option<Listener>,
}

pub(super) fn limits(args: &Shared) -> Limits {
    Limits {
        timeout: args.timeout,
        idle_timeout: args.idle_timeout,
        max_connections: args.max_connections,
    }
}

/// Runs an end until a signal stops it. SIGHUP has its files read again.
pub(super) fn run<F: Future<Output = Result<()>>>(
    station: &Station,
    serve: impl FnOnce(listener::Stopping) -> F,
) -> Result<Report> {
    let runtime = net::runtime()?;
    let result = runtime.block_on(async {
        let (mut hangups, daemon) = (signal(SignalKind::hangup())?, Daemon::start()?);
        let reload = async {
            while hangups.recv().await.is_some() {
                station.reload();
            }
            pending::<Infallible>().await
        };
        tokio::select! {
            served = daemon.run(serve) => served.transpose().map(drop),
            never = reload => match never {},
        }
    });
    // A thread that waits for a dead disk must not keep the process.
    runtime.shutdown_background();
    result.map(|()| Report::done(json!({})))
}

impl Sockets {
    /// Binds both, and announces them.
    pub(super) async fn bind(main: &Address, args: &Shared) -> Result<Self> {
        let admin = match &args.admin {
            Some(address) => Some(bind(address).await?),
            None => None,
        };
        let main = bind(main).await?;
        for listener in [&main].into_iter().chain(&admin) {
            log::listening(listener.address()?);
        }
        Ok(Self { main, admin })
    }
}

pub(super) async fn bind(address: &Address) -> Result<Listener> {
    Listener::bind(address).await.with_context(|| match address {
        Address::Tcp(address) => listener::cannot_listen(address),
        Address::Unix(_) => format!("cannot listen on {address}"),
    })
}

/// Runs `main`, and `admin` beside it if there is one.
pub(super) async fn beside(
    main: impl Future<Output = ()>,
    admin: Option<impl Future<Output = ()>>,
) {
    let Some(admin) = admin else { return main.await };
    tokio::select! {
        () = main => {}
        () = admin => {}
    }
}

/// `inputs` are the command's other files, which a slip of the hand must not spoil.
pub(super) fn key_log<'a>(
    path: Option<&Path>,
    mut inputs: impl Iterator<Item = &'a PathBuf>,
) -> Result<Option<KeyLog>> {
    let Some(path) = path else { return Ok(None) };
    ensure!(!inputs.any(|input| files::is_same(input, path)), "--key-log needs a file of its own");
    let file = File::options()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)
        .map_err(files::cannot_write(path))?;
    let metadata = file.metadata()?;
    ensure!(
        !metadata.is_file() || metadata.permissions().mode().trailing_zeros() >= 6,
        "{}: other users can open it, so it gets no secrets: give a new file, or run `chmod 600` on it",
        path.display()
    );
    let message = format!(
        "{} gets each connection's secrets, with which anyone can read the traffic",
        path.display()
    );
    log::record(Level::Warning, "key_log", message, json!({}));
    // A log that cannot be written ends no connection.
    Ok(Some(Arc::new(move |line| _ = (&file).write_all(line.as_bytes()))))
}
