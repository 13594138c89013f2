//! `tacita set serve`.

use std::path::Path;

use anyhow::Result;
use serde_json::json;
use tacita_set::Event;
use tacita_set::server::Server;

use super::advice::advise;
use super::files;
use crate::args::set::Serve;
use crate::input;
use crate::net::{self, Listener, listener, tls};
use crate::output::{Report, count, note};
use crate::process::forbid_core_dumps;

pub(super) fn run(args: &Serve) -> Result<Report> {
    forbid_core_dumps()?;
    let server = server(args)?;
    net::runtime()?.block_on(async {
        let listener = Listener::bind_if(&args.listen, |ip| Ok(server.may_listen_on(ip)?)).await?;
        let result = listener.hand_to(|socket, stop| server.serve_until(socket, stop)).await;
        result.transpose()?;
        Ok(Report::done(json!({})))
    })
}

fn server(args: &Serve) -> Result<Server> {
    let key = args.key.clone();
    let server =
        if input::is_stdin(&key) { Server::new(files::ring(&key)?) } else { Server::open(&key)? };
    let mut server = (server.protocols(&args.protocol))
        .timeout(args.timeout)
        .max_connections(args.max_connections)
        .on_event(move |event| log(event, &key));
    if let (Some(chain), Some(key)) = (&args.tls_cert, &args.tls_key) {
        // Without the feature, this fails and says so.
        #[cfg_attr(not(feature = "aws-lc"), expect(unused_variables))]
        let config = tls::server_config(chain, key)?;
        #[cfg(feature = "aws-lc")]
        {
            server = server.tls(config);
        }
    }
    if let Some(path) = &args.tokens {
        server = server.quotas(files::quotas(path)?.period(args.quota_period));
    }
    Ok(if args.public { server.public() } else { server })
}

fn log(event: Event<'_>, key: &Path) {
    match event {
        Event::Answered { items, token, .. } => {
            let client = token.map(|line| format!(" for the token on line {line}"));
            note(format!("answered {}{}", count(items, "item"), client.unwrap_or_default()));
        }
        Event::Failed { peer, error } => note(format!("{peer}: {}", advise(error))),
        Event::KeysRead(keys) => {
            note(format!("{}: it now has {}", key.display(), count(keys, "key")));
        }
        Event::KeysKept(error) => {
            note(format!("warning: keeping the keys read earlier: {}", advise(error)));
        }
        Event::CannotAccept(error) => listener::note_cannot_accept(error),
        Event::Stopping(open) => listener::note_stopping(open),
        _ => {}
    }
}
