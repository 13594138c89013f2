//! `tacita set serve`.

use std::future::pending;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tacita_set::server::{Addresses, Server, Service, Store};
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{events, files};
use crate::args::set::Serve;
use crate::failure::usage;
use crate::net::{self, Daemon, listener};
use crate::output::Report;
use crate::process::forbid_core_dumps;
use crate::{input, log};

pub(super) fn run(args: &Serve) -> Result<Report> {
    log::keep(args.log_format);
    forbid_core_dumps()?;
    let service = server(args)?.into_service()?;
    let runtime = net::runtime()?;
    let report = runtime.block_on(async {
        let hangup = signal(SignalKind::hangup())?;
        let admin = match &args.admin {
            Some(address) => Some(listener::bind(address, |_| Ok(())).await?),
            None => None,
        };
        let socket = listener::bind(&args.listen, |ip| Ok(service.may_listen_on(ip)?)).await?;
        let daemon = Daemon::start()?;
        log::listening(socket.local_addr()?);
        if let Some(admin) = &admin {
            log::listening(admin.local_addr()?);
        }
        tokio::select! {
            served = daemon.run(|stop| service.serve_until(socket, stop)) => served.transpose()?,
            _ = async { tokio::join!(serve_admin(&service, admin), reload(&service, hangup)) } => None,
        };
        Ok(Report::done(json!({})))
    });
    // A thread that waits for a dead disk must not keep the process.
    runtime.shutdown_background();
    report
}

async fn serve_admin(service: &Service, listener: Option<TcpListener>) {
    match listener {
        Some(listener) => service.serve_admin(listener).await,
        None => pending().await,
    }
}

async fn reload(service: &Service, mut hangup: Signal) {
    while hangup.recv().await.is_some() {
        service.reload().await;
    }
}

fn server(args: &Serve) -> Result<Server> {
    let files =
        [&args.key, &args.tokens, &args.quotas_password_file, &args.tls_cert, &args.tls_key];
    input::ensure_one_stdin(files.into_iter().flatten())?;
    let server = match &args.key {
        Some(key) if input::is_stdin(key) => Server::new(files::ring(key)?),
        Some(key) => Server::open(key)?,
        None => Server::mirror(),
    };
    let mut server = (server.protocols(&args.protocol))
        .workers(&args.worker)
        .prefix(&args.prefix)
        .timeout(args.timeout)
        .max_sessions(args.max_connections)
        .addresses(addresses(args)?)
        .on_event(events::log);
    for directory in &args.set {
        server = server.set(directory)?;
    }
    for origin in &args.allow_origin {
        server = server.allow_origin(origin).context("--allow-origin")?;
    }
    if args.no_tables {
        server = server.without_tables();
    }
    if let Some(share) = args.blocks {
        server = server.share(share);
    }
    if let Some(sessions) = args.max_per_token {
        server = server.max_per_account(sessions);
    }
    if let Some(sessions) = args.max_per_address {
        server = server.max_per_address(sessions);
    }
    with_tls(with_quotas(server, args)?, args)
}

fn addresses(args: &Serve) -> Result<Addresses> {
    ensure!(
        args.trusted_proxy.is_empty() || args.tokens.is_some() || args.public,
        usage(
            "anyone who reaches the proxy could test any number of items: give --tokens, or --public if you mean that"
        )
    );
    let addresses =
        Addresses::default().header(&args.address_header).context("--address-header")?;
    let trust = |addresses: Addresses, network: &String| addresses.trust_proxy(network);
    args.trusted_proxy.iter().try_fold(addresses, trust).context("--trusted-proxy")
}

fn with_quotas(server: Server, args: &Serve) -> Result<Server> {
    let mut server = match &args.tokens {
        Some(path) if input::is_stdin(path) => server.tokens(files::tokens(path)?),
        Some(path) => server.tokens_file(path)?,
        None if args.public => server.public(),
        None => server,
    };
    if let Some(url) = &args.quotas {
        let mut store = Store::new(url).context("--quotas")?;
        if let Some(path) = &args.quotas_password_file {
            store = store
                .password(&*input::read_passphrase(path)?)
                .with_context(|| input::name(path))?;
        }
        server = server.store(store);
    }
    if let Some(directory) = &args.state {
        server = server.state(directory);
    }
    Ok(server.quota_period(args.quota_period))
}

#[cfg(feature = "aws-lc")]
fn with_tls(server: Server, args: &Serve) -> Result<Server> {
    let (Some(chain), Some(key)) = (&args.tls_cert, &args.tls_key) else { return Ok(server) };
    let identity = net::identity::Identity::new(chain, key);
    Ok(server.tls(&[chain, key], move || identity.read().map_err(tacita_set::Error::other))?)
}

#[cfg(not(feature = "aws-lc"))]
fn with_tls(server: Server, args: &Serve) -> Result<Server> {
    ensure!(args.tls_cert.is_none(), net::tls::NO_TLS);
    Ok(server)
}
