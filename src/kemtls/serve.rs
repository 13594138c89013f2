//! `tacita kemtls serve`.

use std::num::NonZero;
use std::sync::Arc;

use anyhow::{Context, Result};
use kemtls_ss::Schedule;
use tacita_tunnel::{Admitted, Server, ServerSettings, Sharing, Station, Watched};

use super::credentials::{Cas, Files, Identities};
use super::daemon::{self, Sockets};
use super::events;
use crate::args::kemtls::Serve;
use crate::output::Report;
use crate::process::forbid_core_dumps;
use crate::{input, log};

pub(super) fn run(args: &Serve) -> Result<Report> {
    let shared = &args.shared;
    log::keep(shared.log_format);
    forbid_core_dumps()?;
    let files = [&args.clients, &args.client_ca, &shared.passphrase_file];
    let inputs =
        args.key.iter().chain(&args.cert).chain(&args.crl).chain(files.into_iter().flatten());
    input::ensure_one_stdin(inputs.clone())?;

    let (admitted, admitted_files) = admitted(args)?;
    let mut own = Identities::new(&args.key, &args.cert, shared.passphrase_file.as_deref());
    let (identities, identity_files) = Watched::open(own.paths(), move || own.read(true))?;
    let settings = ServerSettings {
        forward: args.forward.clone(),
        schedule: Schedule::every(
            NonZero::new(args.period.as_secs()).context("--period is too short")?,
        ),
        shows_raw_keys: args.show_key,
        reads_proxy_header: args.accept_proxy_protocol,
        writes_proxy_header: args.proxy_protocol,
        key_log: daemon::key_log(shared.key_log.as_deref(), inputs)?,
    };
    let station = Station::new(daemon::limits(shared), |event| {
        events::log(event, "client", ToString::to_string);
    });
    let server = Server::new(Arc::clone(&station), settings, identities, admitted)?;

    daemon::run(&station, |stop| async {
        let (sharing, sharing_address) = match (&args.share_keys, &args.keys_from) {
            (Some(address), _) => {
                let listener = daemon::bind(address).await?;
                let address = listener.address()?;
                (Sharing::Source(listener), Some(address))
            }
            (_, source) => (source.clone().map_or(Sharing::Alone, Sharing::Follower), None),
        };
        let work = async {
            server.ready().await;
            let Sockets { main, admin } = Sockets::bind(&args.listen, shared).await?;
            sharing_address.into_iter().for_each(log::listening);
            daemon::beside(server.serve(main, stop), admin.map(|admin| server.serve_admin(admin)))
                .await;
            Ok(())
        };
        tokio::select! {
            result = work => result,
            never = server.maintain(sharing, identity_files, admitted_files) => match never {},
        }
    })
}

fn admitted(args: &Serve) -> Result<(Admitted, Watched<Admitted>)> {
    if let Some(path) = args.clients.clone() {
        let mut files = Files::default();
        return Watched::open([path.clone()], move || {
            Ok(Some(Arc::new(files.allow_list(&path)?) as _))
        });
    }
    let Some(path) = &args.client_ca else { return Watched::open([], || Ok(None)) };
    let (mut cas, allowed, denied) =
        (Cas::new(path, &args.crl, None), args.allow_name.clone(), args.deny_name.clone());
    Watched::open(cas.paths(), move || {
        Ok(Some(Arc::new(cas.read()?.allowing(allowed.clone()).denying(denied.clone())) as _))
    })
}
