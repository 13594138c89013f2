//! Getting the function's values from a query server, one batch to a connection.

use std::io::{self, ErrorKind};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ovuf::{Client, Protocol, PublicKey, Step, Value};
use rustls::pki_types::ServerName;
use tacita_core::{Prg, Secret};
use tokio_rustls::TlsConnector;

use super::proxy;
use crate::args::set::Query;
use crate::net::{self, tls, within};
use crate::set::wire::{self, Access, Channel};
use crate::{input, output};

const MAX_PAD: usize = 1 << 24;
/// The waits before a batch is tried again, perhaps on another replica.
const RETRIES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

pub(super) struct Remote {
    address: String,
    tls: Option<(TlsConnector, ServerName<'static>)>,
    token: Secret<Vec<u8>>,
    protocol: Protocol,
    timeout: Duration,
}

impl Remote {
    pub(super) fn new(args: &Query) -> Result<Self> {
        ensure!(args.pad <= MAX_PAD, "--pad is at most {MAX_PAD}");
        ensure!(!args.server.contains(['@', '?']), "--server takes no password: use --token-file");
        let (address, tls) = match args.server.trim_end_matches('/').split_once("://") {
            None => (args.server.as_str(), None),
            Some(("tls", address)) => {
                let host = address.rsplit_once(':').map_or(address, |(host, _)| host);
                let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned());
                let name = name.with_context(|| format!("--server {}", args.server))?;
                (address, Some((tls::connector(args.ca.as_deref())?, name)))
            }
            Some(_) => bail!("--server {}: give HOST:PORT or tls://HOST:PORT", args.server),
        };
        proxy::ensure_none_for(&net::with_host(address))?;
        let mut token = Secret::default();
        if let Some(path) = &args.token_file {
            token = Secret::new(input::read_passphrase(path)?.trim_ascii().to_vec());
            ensure!(
                (1..=wire::MAX_TOKEN_LEN).contains(&token.len()),
                "{}: its first line is not a token",
                input::name(path)
            );
        }
        Ok(Self {
            address: address.into(),
            tls,
            token,
            protocol: args.protocol,
            timeout: args.timeout,
        })
    }

    /// The value of each item, and the bytes that they cost. At least `pad` items are asked about.
    pub(super) fn evaluate(
        &self,
        key: &PublicKey,
        items: &[&[u8]],
        pad: usize,
        rng: &mut Prg,
    ) -> Result<(Vec<Value>, usize)> {
        let (total, size) = (items.len().max(pad), wire::batch_size(self.protocol));
        let (runtime, progress) = (net::runtime()?, output::progress("Asking", total as u64));
        let (mut values, mut traffic) = (Vec::with_capacity(items.len()), 0);
        for start in (0..total).step_by(size) {
            let filler = rng.bytes::<32>();
            let batch: Vec<_> = (start..total)
                .take(size)
                .map(|i| items.get(i).copied().unwrap_or(&filler))
                .collect();
            let mut waits = RETRIES.into_iter();
            let (answers, bytes) = loop {
                let result = runtime.block_on(self.session(key, &batch, total - start, rng));
                match (result, waits.next()) {
                    (Err(error), Some(wait)) if is_dropped(&error) => thread::sleep(wait),
                    (Err(error), None) if is_dropped(&error) => {
                        return Err(
                            error.context("no answer: is it running, and does it need tls://?")
                        );
                    }
                    (result, _) => break result?,
                }
            };
            values.extend(answers.into_iter().take(items.len() - values.len()));
            traffic += bytes;
            progress.inc(batch.len() as u64);
        }
        Ok((values, traffic))
    }

    async fn session(
        &self,
        key: &PublicKey,
        items: &[&[u8]],
        planned: usize,
        rng: &mut Prg,
    ) -> Result<(Vec<Value>, usize)> {
        // The items are hashed before the server can time it.
        let (mut client, mut message) = Client::start(key, self.protocol, items, rng)?;
        let mut channel = self.connect().await?;
        let access = Access { token: &self.token, planned: planned as u64 };
        unless_gone(channel.send(&access.to_bytes()).await)?;
        loop {
            unless_gone(channel.send(&message).await)?;
            let reply = channel.receive(self.protocol.max_message_len(items.len())).await?;
            if let Some(reason) = wire::as_refusal(&reply) {
                bail!("it refused the query: {reason}");
            }
            match client.step(&reply)? {
                Step::Send(next, bytes) => (client, message) = (next, bytes),
                Step::Done(values) => return Ok((values, channel.traffic)),
            }
        }
    }

    async fn connect(&self) -> Result<Channel> {
        let stream = net::connect(&self.address, self.timeout).await?;
        let Some((tls, name)) = &self.tls else {
            ensure!(
                self.token.is_empty() || stream.peer_addr()?.ip().to_canonical().is_loopback(),
                "the token would cross the network in the clear: use tls://"
            );
            return Ok(Channel::new(stream, self.timeout));
        };
        let stream = within(self.timeout, tls.connect(name.clone(), stream)).await;
        Ok(Channel::new(stream.context("TLS failed (--ca names a private CA)")?, self.timeout))
    }
}

/// A server that has gone may have said why. The next read finds that, or else fails too.
fn unless_gone(sent: io::Result<()>) -> io::Result<()> {
    sent.or_else(|error| match error.kind() {
        ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => Ok(()),
        _ => Err(error),
    })
}

/// Whether the server went away, as a replica does when it restarts.
fn is_dropped(error: &anyhow::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, UnexpectedEof};
    let kind = error.downcast_ref().map(io::Error::kind);
    matches!(kind, Some(BrokenPipe | ConnectionRefused | ConnectionReset | UnexpectedEof))
}
