//! `tacita kemtls connect`.

use std::io;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kemtls_ss::{Alert, Identity, KnownServer, RetryPolicy};
use serde_json::json;
use tacita_tunnel::{Client, ClientSettings, Error, Station, Trusted, Watched, mode_name};

use super::credentials::{Cas, Files, Identities};
use super::daemon::{self, Sockets};
use super::{events, state};
use crate::args::kemtls::Connect;
use crate::output::{Report, note};
use crate::process::forbid_core_dumps;
use crate::{files, input, log, net};

/// What is needed to word a failure.
#[derive(Clone)]
struct Wording {
    server: String,
    is_pinned: bool,
    by_key_id: bool,
}

pub(super) fn run(args: &Connect) -> Result<Report> {
    let shared = &args.shared;
    if args.listen.is_some() {
        log::keep(shared.log_format);
    }
    forbid_core_dumps()?;
    let inputs = [&args.key, &args.cert, &args.server_key, &args.ca, &shared.passphrase_file];
    let (inputs, stdin) =
        (inputs.into_iter().flatten().chain(&args.crl), args.listen.is_none().then(|| "-".into()));
    input::ensure_one_stdin(inputs.clone().cloned().chain(stdin).collect::<Vec<_>>().iter())
        .context("stdin is piped to the server")?;
    let clashes = args
        .state
        .as_ref()
        .is_some_and(|state| inputs.clone().any(|input| files::is_same(input, state)));
    ensure!(!clashes, "--state needs a file of its own");

    let ((identity, identity_files), (trusted, trusted_files)) = (identity(args)?, trusted(args)?);
    let stored =
        args.state.as_deref().map(state::read).transpose()?.flatten().filter(|_| !args.bootstrap);
    let settings = ClientSettings {
        server: args.address.clone(),
        group: args.group,
        suite: args.cipher,
        retry: if args.paper_retry { RetryPolicy::Identify } else { RetryPolicy::Anonymous },
        key_log: daemon::key_log(shared.key_log.as_deref(), inputs.chain(&args.state))?,
    };
    let wording = Wording {
        server: args.address.to_string(),
        is_pinned: args.server_key.is_some(),
        by_key_id: args.key_id,
    };
    let (for_log, path) = (wording.clone(), args.state.clone());
    let station = Station::new(daemon::limits(shared), move |event| {
        events::log(event, "server", |error| for_log.of(error));
    });
    let store = move |known: &KnownServer| path.iter().for_each(|path| state::write(path, known));
    let client = Client::new(
        Arc::clone(&station),
        settings,
        (identity, trusted),
        stored.unwrap_or_default(),
        store,
    );

    let Some(address) = &args.listen else { return pipe(&client, &wording).map(Report::aside) };
    daemon::run(&station, |stop| async {
        let Sockets { main, admin } = Sockets::bind(address, shared).await?;
        tokio::select! {
            () = daemon::beside(client.serve(main, stop), admin.map(|admin| client.serve_admin(admin))) => Ok(()),
            never = client.maintain(identity_files, trusted_files) => match never {},
        }
    })
}

fn identity(args: &Connect) -> Result<(Option<Identity>, Watched<Option<Identity>>)> {
    let mut own = Identities::new(
        args.key.as_slice(),
        args.cert.as_slice(),
        args.shared.passphrase_file.as_deref(),
    );
    let show = if args.key_id { Identity::by_key_id } else { |identity| identity };
    Watched::open(own.paths(), move || Ok(own.read(false)?.pop().map(show)))
}

fn trusted(args: &Connect) -> Result<(Trusted, Watched<Trusted>)> {
    if let Some(path) = args.server_key.clone() {
        let mut files = Files::default();
        return Watched::open([path.clone()], move || files.public_key(&path).map(Trusted::Key));
    }
    let mut cas = Cas::new(
        args.ca.as_ref().context("give --ca or --server-key")?,
        &args.crl,
        args.name.as_deref(),
    );
    Watched::open(cas.paths(), move || Ok(Trusted::Authorities(cas.read()?.into())))
}

fn pipe(client: &Client, wording: &Wording) -> Result<Report> {
    let runtime = net::runtime()?;
    let result = runtime.block_on(client.pipe(tokio::io::stdin(), tokio::io::stdout()));
    // A read of stdin may never return.
    runtime.shutdown_background();
    match result {
        Ok(mode) => Ok(Report::done(json!({ "handshake": mode_name(mode) }))),
        // A reader such as `head` has all that it wants.
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
            Ok(Report::done(json!({})))
        }
        Err(Error::Output(error)) => Err(error).context("cannot write to stdout"),
        Err(Error::Input(error)) => Err(error).context("cannot read stdin"),
        Err(error) if let Some(refusal) = error.refusal() => {
            note(wording.of(&error));
            Ok(Report::new(false, Vec::new(), json!({ "refused": refusal.to_string() })))
        }
        Err(Error::Handshake(error) | Error::Peer(error)) => {
            Err(error).context(format!("the server at {}", wording.server))
        }
        Err(other) => Err(io::Error::other(wording.of(&other)).into()),
    }
}

impl Wording {
    /// A server tells no more than an alert, so this says what each alert means here.
    fn of(&self, error: &Error) -> String {
        use kemtls_ss::Error::{PeerAlert, Protocol};

        let meaning = match error.refusal() {
            Some(PeerAlert(Alert::CERTIFICATE_REQUIRED)) => {
                ": it admits no client without a key, so give --key"
            }
            Some(PeerAlert(Alert::BAD_CERTIFICATE)) => {
                ": it does not admit this client, and its log says why"
            }
            Some(PeerAlert(_)) if self.is_pinned => {
                ": it has another key than --server-key, or its log says why"
            }
            Some(PeerAlert(_)) => ": it has no certificate to show, or its log says why",
            Some(Protocol(..)) if self.by_key_id => ": is this client's key among its --clients?",
            _ => "",
        };
        match error {
            Error::Input(_) | Error::Output(_) | Error::Idle => error.to_string(),
            Error::Handshake(cause) => format!("the server at {}: {cause}{meaning}", self.server),
            _ => format!("the server at {}: {error}{meaning}", self.server),
        }
    }
}
