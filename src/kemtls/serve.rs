//! `tacita kemtls serve`.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use kemtls_ss::{ClientAuth, Kem, KeyRing, RotatingRing, Schedule, ServerConfig};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::relay::{Relay, Secure};
use super::{credentials, describe, fingerprint, system_rng};
use crate::args::kemtls::Serve;
use crate::input;
use crate::net::{self, Listener, within};
use crate::output::{Report, note};
use crate::process::forbid_core_dumps;

struct Service {
    config: ServerConfig,
    forward: Option<String>,
    timeout: Duration,
    idle_timeout: Duration,
}

pub(super) fn run(args: &Serve) -> Result<Report> {
    forbid_core_dumps()?;
    let shared = &args.shared;
    let files = [&args.clients, &args.client_ca, &shared.passphrase_file];
    input::ensure_one_stdin(
        args.key.iter().chain(&args.cert).chain(&args.crl).chain(files.into_iter().flatten()),
    )?;
    let (forward, timeout, idle_timeout) =
        (args.forward.clone(), shared.timeout, shared.idle_timeout);
    let service = Arc::new(Service { config: config(args)?, forward, timeout, idle_timeout });
    net::runtime()?.block_on(async {
        let serve = |stream| Arc::clone(&service).serve(stream);
        Listener::bind(&args.listen).await?.run(shared.max_connections, timeout, serve).await;
        Ok(Report::done(json!({})))
    })
}

fn config(args: &Serve) -> Result<ServerConfig> {
    let clients = match (&args.clients, &args.client_ca) {
        (Some(path), _) => ClientAuth::required(credentials::allow_list(path)?),
        (_, Some(path)) => ClientAuth::required(credentials::authorities(path, &args.crl, None)?),
        (None, None) => ClientAuth::none(),
    };
    let identities =
        credentials::identities(&args.key, &args.cert, args.shared.passphrase_file.as_deref())?;
    let is_used =
        |kem: &&Kem| identities.iter().any(|identity| identity.public_key().kem() == **kem);
    let kems: Vec<_> = Kem::ALL.iter().filter(is_used).collect();

    let mut identities = identities.into_iter();
    let first = ServerConfig::new(identities.next().context("give --key")?, clients);
    let mut config = identities.fold(first, ServerConfig::add_identity);
    if args.show_key {
        config = config.show_raw_keys();
    }
    let schedule =
        Schedule::every(NonZero::new(args.period.as_secs()).context("--period is too short")?);
    for &kem in kems {
        config = config.ring(RotatingRing::generating(KeyRing::new(kem), schedule, system_rng())?);
    }
    Ok(config)
}

impl Service {
    async fn serve(self: Arc<Self>, stream: TcpStream) -> Result<()> {
        let address = stream.peer_addr()?;
        let handshake = async {
            // A load balancer's health check says nothing, and is not worth a line in the log.
            if matches!(stream.peek(&mut [0]).await, Ok(0) | Err(_)) {
                return Ok(None);
            }
            Secure::accept(&self.config, stream, &mut system_rng()).await.map(Some)
        };
        let Some(mut secure) = within(self.timeout, handshake).await.context("no handshake")?
        else {
            return Ok(());
        };
        let connection = secure.connection();
        let client = connection.peer().map_or("anonymous".into(), |peer| fingerprint(&peer.key));
        note(format!("{address}: {} handshake, client {client}", describe(connection.mode())));

        let relay = Relay::new(self.idle_timeout);
        let Some(forward) = &self.forward else {
            let (from, to) = tokio::io::split(secure);
            return Ok(relay.watch(relay.copy(from, to)).await?);
        };
        match net::connect(forward, self.timeout).await {
            Ok(plain) => Ok(relay.tunnel(secure, plain).await?),
            Err(error) => {
                secure.connection().abort();
                let _ = within(self.timeout, secure.flush()).await;
                Err(error).with_context(|| format!("cannot reach {forward}"))
            }
        }
    }
}
