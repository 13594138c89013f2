//! `tacita set serve`. A connection carries one session, and only quotas outlive it.

mod quotas;
mod ring;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ovuf::{Protocol, Request, Server, ServerStep};
use serde_json::json;
use tacita_core::Prg;
use tokio::net::TcpStream;
use tokio::task::block_in_place;
use tokio_rustls::TlsAcceptor;

pub(super) use self::quotas::Quotas;
use self::ring::Ring;
use super::wire::{self, Access, Channel};
use crate::args::set::Serve;
use crate::net::{self, Listener, tls, within};
use crate::output::{Report, count, note};
use crate::process::forbid_core_dumps;

/// A client that has shown no token yet gets no longer than this for each step.
const OPENING_TIMEOUT: Duration = Duration::from_secs(5);

struct Service {
    ring: Ring,
    protocols: Vec<Protocol>,
    tls: Option<TlsAcceptor>,
    quotas: Option<Quotas>,
    timeout: Duration,
}

pub(super) fn run(args: &Serve, rng: &mut Prg) -> Result<Report> {
    forbid_core_dumps()?;
    let certificate = args.tls_cert.as_ref().zip(args.tls_key.as_ref());
    let service = Arc::new(Service {
        ring: Ring::open(&args.key)?,
        protocols: args.protocol.clone(),
        tls: certificate.map(|(chain, key)| tls::acceptor(chain, key)).transpose()?,
        quotas: args
            .tokens
            .as_ref()
            .map(|path| Quotas::read(path, args.quota_period))
            .transpose()?,
        timeout: args.timeout,
    });
    net::runtime()?.block_on(async {
        let approve = |address: IpAddr| {
            ensure!(
                address.to_canonical().is_loopback() || args.tokens.is_some() || args.public,
                "anyone who reaches {address} could test any number of items: give --tokens, or --public if you mean that"
            );
            Ok(())
        };
        let listener = Listener::bind_if(&args.listen, approve).await?;
        let serve = |stream| Arc::clone(&service).serve(stream, Prg::from_rng(rng));
        listener.run(args.max_connections, args.timeout, serve).await;
        Ok(Report::done(json!({})))
    })
}

impl Service {
    async fn serve(self: Arc<Self>, stream: TcpStream, mut rng: Prg) -> Result<()> {
        let timeout = self.timeout.min(OPENING_TIMEOUT);
        // A load balancer's health check says nothing, and is not worth a line in the log.
        if matches!(within(timeout, stream.peek(&mut [0])).await, Ok(0) | Err(_)) {
            return Ok(());
        }
        let mut channel = match &self.tls {
            Some(tls) => {
                Channel::new(within(timeout, tls.accept(stream)).await.context("TLS")?, timeout)
            }
            None => Channel::new(stream, timeout),
        };
        let result = self.session(&mut channel, &mut rng).await;
        if let Err(error) = &result
            && !error.is::<io::Error>()
        {
            channel.send(&wire::refusal(&error.to_string())).await?;
        }
        result
    }

    async fn session(&self, channel: &mut Channel, rng: &mut Prg) -> Result<()> {
        let access = tacita_core::Secret::new(channel.receive(wire::MAX_OPENING_LEN).await?);
        let request = channel.receive(wire::MAX_OPENING_LEN).await?;
        let (access, request) = (Access::from_bytes(&access)?, Request::from_bytes(&request)?);
        let (protocol, items) = (request.protocol(), request.items());
        let admit = |quotas| Quotas::charge(quotas, &access, items as u64, Instant::now());
        let charge = self.quotas.as_ref().map(admit).transpose()?;

        ensure!(self.protocols.contains(&protocol), "it does not run this --protocol");
        ensure!(items <= wire::batch_size(protocol), "the batch is too large");
        let keys = self.ring.keys();
        let key = keys.iter().find(|key| request.is_for(key.public_key()));
        let key = key.context("it does not hold the key of this set")?;

        channel.timeout = self.timeout;
        let (mut server, mut reply) = block_in_place(|| Server::start(key, &request, rng))?;
        loop {
            channel.send(&reply).await?;
            let message = channel.receive(protocol.max_message_len(items)).await?;
            let step = block_in_place(|| server.step(&message));
            if let Ok(ServerStep::Send(next, bytes)) = step {
                (server, reply) = (next, bytes);
                continue;
            }
            // The client has its answers, or has cheated. Any other end gives it its quota back.
            let client = charge.map(|charge| format!(" for the token on line {}", charge.keep()));
            channel.send(step?.reply()).await?;
            note(format!("answered {}{}", count(items, "item"), client.unwrap_or_default()));
            return Ok(());
        }
    }
}
