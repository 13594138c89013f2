//! `tacita kemtls connect`.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use kemtls_ss::{
    Alert, ClientConfig, Error, Identity, Kem, KnownServer, PublicKey, RetryPolicy, Time,
};
use serde_json::json;
use tokio::net::TcpStream;
use tokio::sync::SetOnce;
use tokio::time::sleep;

use super::relay::{Relay, Secure};
use super::state::State;
use super::{credentials, describe, system_rng};
use crate::args::kemtls::Connect;
use crate::net::{self, Listener, within};
use crate::output::{Report, note};
use crate::process::forbid_core_dumps;
use crate::{files, input};

/// The alerts by which a server says that a key is wrong: its own, or the client's.
const REFUSALS: [Alert; 5] = [
    Alert::HANDSHAKE_FAILURE,
    Alert::BAD_CERTIFICATE,
    Alert::CERTIFICATE_REQUIRED,
    Alert::BAD_RECORD_MAC,
    Alert::DECRYPT_ERROR,
];

/// Once the server has closed, input that is slower than this is not waited for.
const STDIN_PATIENCE: Duration = Duration::from_millis(300);

struct Client {
    address: String,
    config: ClientConfig,
    state: State,
    timeout: Duration,
    idle_timeout: Duration,
}

pub(super) fn run(args: &Connect) -> Result<Report> {
    forbid_core_dumps()?;
    let (client, runtime) = (Arc::new(Client::new(args)?), net::runtime()?);
    let result = runtime.block_on(async {
        let Some(address) = &args.listen else { return client.pipe().await.map(Report::aside) };
        let serve = |stream| Arc::clone(&client).tunnel(stream);
        Listener::bind(address)
            .await?
            .run(args.shared.max_connections, client.timeout, serve)
            .await;
        Ok(Report::done(json!({})))
    });
    // A read of stdin may never return.
    runtime.shutdown_background();
    result
}

impl Client {
    fn new(args: &Connect) -> Result<Self> {
        let inputs =
            [&args.key, &args.cert, &args.server_key, &args.ca, &args.shared.passphrase_file];
        let stdin = args.listen.is_none().then(|| "-".into());
        let mut inputs = inputs.into_iter().flatten().chain(&args.crl);
        input::ensure_one_stdin(inputs.clone().chain(&stdin))
            .context("stdin is piped to the server")?;
        let clashes = args
            .state
            .as_ref()
            .is_some_and(|state| inputs.any(|input| files::is_same(input, state)));
        anyhow::ensure!(!clashes, "--state needs a file of its own");

        let passphrase_file = args.shared.passphrase_file.as_deref();
        let identity =
            credentials::identities(args.key.as_slice(), args.cert.as_slice(), passphrase_file)?
                .pop();
        let pinned = args.server_key.as_deref().map(credentials::public_key).transpose()?;
        let authorities = args
            .ca
            .as_ref()
            .map(|path| credentials::authorities(path, &args.crl, args.name.as_deref()))
            .transpose()?;
        let first_contact = pinned.map(KnownServer::pinned).unwrap_or_default();
        let adopt = |stored: KnownServer| match &authorities {
            _ if args.bootstrap => None,
            Some(authorities) => stored.is_trusted_by(authorities, Time::now()).then_some(stored),
            // Any certificate that came with the key is of no account now.
            None if stored.key() == first_contact.key() => {
                first_contact.clone().with_semi_static(stored.semi_static()?.clone()).ok()
            }
            None => None,
        };
        let state = State::open(args.state.as_deref(), first_contact.clone(), adopt)?;

        let like =
            state.get().key().or(identity.as_ref().map(Identity::public_key)).map(PublicKey::kem);
        let mut config = ClientConfig::new()
            .group(args.group.or(like).unwrap_or(Kem::MlKem768))
            .suites(&[args.cipher]);
        if args.paper_retry {
            config = config.retry_policy(RetryPolicy::Identify);
        }
        if let Some(identity) = identity {
            config = config.identity(if args.key_id { identity.by_key_id() } else { identity });
        }
        if let Some(authorities) = authorities {
            config = config.verifier(authorities);
        }
        let (timeout, idle_timeout) = (args.shared.timeout, args.shared.idle_timeout);
        Ok(Self { address: args.address.clone(), config, state, timeout, idle_timeout })
    }

    async fn connect(&self) -> io::Result<Secure> {
        let (before, dial) = (self.state.get(), || net::connect(&self.address, self.timeout));
        let mut known = before.clone();
        let result = within(
            self.timeout,
            Secure::connect(&self.config, &mut known, dial, &mut system_rng()),
        )
        .await;
        if known != before {
            self.state.set(known);
        }
        result
    }

    /// Ends when the server has closed, and stdin has ended or has nothing ready.
    async fn pipe(&self) -> Result<Report> {
        let mut has_connected = false;
        let session = async {
            let mut secure = self.connect().await?;
            has_connected = true;
            let mode = describe(secure.connection().mode());
            let (relay, (from_peer, to_peer)) =
                (Relay::new(self.idle_timeout), tokio::io::split(secure));
            let has_closed = SetOnce::new();
            let download = async {
                relay.copy(from_peer, tokio::io::stdout()).await?;
                has_closed.set(()).map_err(io::Error::other)
            };
            let patience = || async {
                has_closed.wait().await;
                sleep(STDIN_PATIENCE).await;
            };
            let upload = relay.copy_until(tokio::io::stdin(), to_peer, patience);
            relay.watch(async { tokio::try_join!(download, upload).map(drop) }).await.map(|()| mode)
        };
        match session.await {
            Ok(mode) => Ok(Report::done(json!({ "handshake": mode }))),
            Err(error) if is_refusal(&error, has_connected) => {
                note(format!("{}: {error}", self.address));
                note(
                    "does each side have the key that the other trusts? After a change under a CA, give --bootstrap",
                );
                Ok(Report::new(false, Vec::new(), json!({ "refused": error.to_string() })))
            }
            Err(error) => Err(error).with_context(|| self.server()),
        }
    }

    async fn tunnel(self: Arc<Self>, plain: TcpStream) -> Result<()> {
        plain.set_zero_linger()?;
        let secure = self.connect().await.with_context(|| self.server())?;
        Relay::new(self.idle_timeout).tunnel(secure, plain).await.with_context(|| self.server())
    }

    fn server(&self) -> String {
        format!("the server at {}", self.address)
    }
}

fn is_refusal(error: &io::Error, has_connected: bool) -> bool {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(Error::PeerAlert(alert)) => REFUSALS.contains(alert),
        // A server answers an id that it does not know as if it were another key's.
        Some(Error::Protocol(Alert::BAD_RECORD_MAC | Alert::DECRYPT_ERROR, _)) => !has_connected,
        other => matches!(other, Some(Error::Refused(_))),
    }
}
