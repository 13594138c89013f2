//! `tacita demo kemtls`.

use std::time::Instant;

use anyhow::{Result, ensure};
use kemtls_ss::{
    AllowList, ClientAuth, ClientConfig, Connection, Identity, Kem, KeyRing, KnownServer, Mode,
    PrivateKey, Schedule, ServerConfig, Time,
};
use serde_json::json;
use tacita_core::Prg;

use crate::output::{Report, count};

const KEM: Kem = Kem::MlKem768;

pub(super) fn run(rng: &mut Prg) -> Result<Report> {
    let [server_key, client_key] = [(); 2].map(|()| PrivateKey::generate(KEM, rng));
    let (mut known, mut keys) =
        (KnownServer::pinned(server_key.public_key().clone()), KeyRing::new(KEM));
    keys.rotate(&Schedule::default(), Time::now(), rng);
    let clients: AllowList = [client_key.public_key()].into_iter().collect();
    let server =
        ServerConfig::new(Identity::new(server_key), ClientAuth::required(clients)).ring(keys);
    let (client, now) = (ClientConfig::new().identity(Identity::new(client_key)), Time::now());

    let mut report = Report::new(
        true,
        vec![format!("KEMTLS with semi-static keys: {KEM} only, and no signatures")],
        json!({}),
    );
    let visits = [
        (
            "first",
            Mode::Retry,
            "A device that knows the server's key connects",
            "the server is genuine, and its semi-static key",
        ),
        (
            "second",
            Mode::Matching,
            "It connects again, with its identity in its first flight",
            "the server is genuine",
        ),
    ];
    for (name, mode, title, learned) in visits {
        let (start, mut bytes, mut round_trips) = (Instant::now(), 0, 0);
        let (mut near, mut far) =
            (Connection::client(&client, &known, now, rng)?, Connection::server(&server, now, rng));
        while !near.is_established() {
            bytes += pass(&mut near, &mut far)? + pass(&mut far, &mut near)?;
            round_trips += 1;
        }
        bytes += pass(&mut near, &mut far)?;
        let microseconds = start.elapsed().as_micros();
        ensure!(
            far.peer().is_some() && near.mode() == Some(mode),
            "the handshake went wrong: please report this"
        );
        known = near.take_known_server().unwrap_or(known);

        report.lines.extend([
            String::new(),
            title.into(),
            format!("  client learns  {learned}"),
            "  server learns  which device this is; an observer does not".into(),
            format!(
                "  cost           {}, {bytes} bytes, {microseconds} µs",
                count(round_trips, "round trip")
            ),
        ]);
        report.json[name] =
            json!({ "round_trips": round_trips, "bytes": bytes, "microseconds": microseconds });
    }
    Ok(report)
}

fn pass(from: &mut Connection<'_>, to: &mut Connection<'_>) -> Result<usize> {
    let len = to.receive(from.outgoing())?;
    from.consume_outgoing(len);
    Ok(len)
}
